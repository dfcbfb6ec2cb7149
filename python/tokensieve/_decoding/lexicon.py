"""The tokens of one generation: what each spells, and which of them end the text."""

import codecs
from collections.abc import Iterable
from typing import Any, NamedTuple

from .._constraints.base import Constraint
from .._core import Matcher
from .._vocabulary.sharing import shared_vocabulary


class Spelt(NamedTuple):
    """What some tokens add to a text."""

    piece: str = ""
    """The whole characters."""
    pending: bytes = b""
    """The start of a character that is not whole yet."""
    has_text: bool = False
    """Whether any token so far was text, since the first may be spelt another way."""


NOTHING = Spelt()


class Lexicon:
    """A tokenizer's shared vocabulary, under end tokens that default to the tokenizer's."""

    def __init__(self, tokenizer: Any, size: int, end_tokens: Iterable[int] | None = None) -> None:
        self.vocabulary, ends = shared_vocabulary(tokenizer, size, end_tokens)
        self.size = self.vocabulary.size
        self.end_tokens = frozenset(ends)
        self._markers: dict[int, bytes] = {}

    def keep_markers(self, tokenizer: Any) -> None:
        """From now on, `spell` gives the names of special tokens, apart from end tokens."""
        added = getattr(tokenizer, "added_tokens_decoder", {}).items()
        self._markers = {i: str(token).encode() for i, token in added if i not in self.end_tokens}

    def matcher(self, constraint: Constraint, budget: int | None = None) -> Matcher:
        return Matcher(constraint, self.vocabulary, budget, eos_token_ids=self.end_tokens)

    def token_bytes(self, token: int, *, first: bool = False) -> bytes | None:
        """An end token adds no text, even if it does in other generations."""
        return None if token in self.end_tokens else self.vocabulary.token_bytes(token, first=first)

    def spell(self, tokens: Iterable[int], after: Spelt = NOTHING) -> Spelt:
        """The one way from tokens to text. `after` is what the tokens just before these gave."""
        parts, has_text = [after.pending], after.has_text
        for token in tokens:
            if (data := self.token_bytes(token, first=not has_text)) is not None:
                parts.append(data)
                has_text = True
            elif token in self._markers:
                parts.append(self._markers[token])
        unread = b"".join(parts)
        piece, used = codecs.utf_8_decode(unread, "replace", False)
        return Spelt(piece, unread[used:], has_text)
