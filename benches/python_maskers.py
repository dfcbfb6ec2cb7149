"""Two plain Python maskers for a word list, which give the same masks as `Words`.

Each computes a whole mask at every step, and keeps no mask from one step to the next.
"""

import re
from itertools import product

import tokensieve as ts

_PLAIN = ' \n.,!?;:"()‘“”—–…'
_ENDINGS = ("'m", "'re", "'ve", "'ll", "'d", "n't", "'t")


def spellings(words) -> set[str]:
    """Every way to write one word: its cases, possessives and contractions."""

    def cases(word):
        parts = ({part, part.lower(), part.capitalize()} for part in word.split("'"))
        return {"'".join(choice) for choice in product(*parts)}

    found = set()
    for word in words:
        found |= {case + ending for case in cases(word) for ending in ("", "'s")}
        found |= {word.upper() + ending for ending in ("", "'s", "'S")}
    # The table of contractions is the engine's, so it is asked which of these exist.
    constraint = ts.Words(words)
    stems = [word.lower() for word in words] + ["wo", "sha"]
    for short in filter(constraint.matches, map("".join, product(stems, _ENDINGS))):
        found |= {short, short.capitalize(), short.upper()}
    return found


class _Masker:
    def __init__(self, tokens, end_token):
        self.tokens = [(token, text) for token, text in enumerate(tokens) if text]
        self.bytes_of = tokens
        self.end_token = end_token

    def _bitmask(self, allowed):
        bits = bytearray((len(self.bytes_of) + 31) // 32 * 4)
        for token in allowed:
            bits[token >> 3] |= 1 << (token & 7)
        return bits


class DecodeAndCheck(_Masker):
    """Decodes the last word with each candidate after it, and checks the string."""

    _GAP = re.compile(f"['-]*[{_PLAIN}]['{_PLAIN}-]*|['-]{{2,}}")

    def __init__(self, words, tokens, end_token):
        super().__init__(tokens, end_token)
        self.words = spellings(words)
        self.prefixes = {word[:end] for word in self.words for end in range(len(word) + 1)}

    def _is_whole(self, piece):
        if piece.endswith(("'", "-")):
            piece = piece[:-1]
        first, hyphen, second = piece.partition("-")
        return not piece or (first in self.words and (not hyphen or second in self.words))

    def _is_begun(self, piece):
        first, hyphen, second = piece.partition("-")
        begun = (
            first in self.words and second in self.prefixes if hyphen else first in self.prefixes
        )
        return begun or self._is_whole(piece)

    def _check(self, data, check_last):
        try:
            text = data.decode()
        except UnicodeDecodeError:
            return False
        *done, last = self._GAP.split(text.replace("’", "'"))
        return check_last(last) and all(map(self._is_whole, done))

    def _can_go_on(self, data):
        if not data.endswith((b"\xe2", b"\xe2\x80")):
            return self._check(data, self._is_begun)
        # Half a character may yet become an apostrophe or a separator.
        before = data[: data.rindex(b"\xe2")]
        return any(self._check(before + end, self._is_begun) for end in (b"'", b" "))

    def mask(self, text: bytes):
        tail = b" " + text.rpartition(b" ")[2]
        allowed = [token for token, data in self.tokens if self._can_go_on(tail + data)]
        if self._check(tail, self._is_whole):
            allowed.append(self.end_token)
        return self._bitmask(allowed)


class TrieWalk(_Masker):
    """Walks a trie of the tokens beside an automaton of the words, and prunes dead branches."""

    _COMPLETE = -1

    def __init__(self, words, tokens, end_token):
        super().__init__(tokens, end_token)
        self.trie = ({}, [])
        for token, data in self.tokens:
            node = self.trie
            for byte in data:
                node = node[0].setdefault(byte, ({}, []))
            node[1].append(token)

        self.start, after_hyphen, after_joiner = {}, {}, {}
        spelt = spellings(words)
        self._add_words(self.start, spelt, after_hyphen)
        self._add_words(after_hyphen, spelt, after_joiner)
        for state in self.start, after_hyphen, after_joiner:
            self._end_on(state, _PLAIN + "'’-")

    def _link(self, state, characters, target):
        for character in characters:
            *leading, last = character.encode()
            inner = state
            for byte in leading:
                inner = inner.setdefault(byte, {})
            inner[last] = target

    def _end_on(self, state, separators):
        state[self._COMPLETE] = True
        self._link(state, separators, self.start)

    def _after(self, state, character):
        if ord(character) not in state:
            self._link(state, "'’" if character == "'" else character, {})
        return state[ord(character)]

    def _add_words(self, root, words, after_hyphen):
        for word in words:
            state = root
            for character in word:
                state = self._after(state, character)
            self._end_on(state, _PLAIN)
            self._end_on(self._after(state, "'"), _PLAIN + "'’-")
            self._link(state, "-", after_hyphen)

    def mask(self, text: bytes):
        state = self.start
        for byte in text.rpartition(b" ")[2]:
            state = state[byte]
        allowed = [self.end_token] if self._COMPLETE in state else []
        stack = [(self.trie[0], state)]
        while stack:
            children, state = stack.pop()
            for byte in children.keys() & state.keys():
                below, tokens = children[byte]
                allowed += tokens
                if below:
                    stack.append((below, state[byte]))
        return self._bitmask(allowed)


MASKERS = {"Python, decode and check": DecodeAndCheck, "Python, trie walk": TrieWalk}
