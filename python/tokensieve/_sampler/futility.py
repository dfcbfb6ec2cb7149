"""Telling when a step back can't help, because the constraint would do the same again.

Tokens are compared without their whitespace, since grammars leave that free almost everywhere.
"""

from collections.abc import Iterator, Sequence

from .._decoding.lexicon import Lexicon
from . import arrays
from .arrays import Array
from .tree import Prefix

_NOT_TEXT = b"\xff"  # No UTF-8 holds this byte.


def was_forced(lexicon: Lexicon, choices: Sequence[tuple[Array, int]]) -> bool:
    """Whether each token, drawn from its weights, could have differed only in how it is split."""
    rest = b""
    for weights, token in reversed(choices):
        rest = _spelling(lexicon, token) + rest
        for other in _open_spellings(lexicon, weights):
            if not (rest.startswith(other) or other.startswith(rest)):
                return False
    return True


def is_about_punctuation(lexicon: Lexicon, prefix: Prefix, weights: Array, wanted: int) -> bool:
    """Whether the model has finished its word, and only the punctuation after it is at issue.

    A date's `-` or a JSON string's `"` follows any other word as well. Going back would trade a
    right year for one that the model likes to see before a hyphen.
    """
    if prefix.piece[-1:].isalnum() and _starts_word(lexicon.token_bytes(wanted) or b""):
        return False
    best = _spelling(lexicon, int(weights.argmax()))[:1]
    if best and not _starts_word(best) and best == _spelling(lexicon, wanted)[:1]:
        return True
    marks = set()
    for spelling in filter(None, _open_spellings(lexicon, weights)):
        marks.add(spelling[0])
        if len(marks) > 1 or _starts_word(spelling):
            return False
    return bool(marks)


def _open_spellings(lexicon: Lexicon, weights: Array) -> Iterator[bytes]:
    return (_spelling(lexicon, token) for token in arrays.open_tokens(weights))


def _spelling(lexicon: Lexicon, token: int) -> bytes:
    data = lexicon.token_bytes(token)
    return b"%b%d;" % (_NOT_TEXT, token) if data is None else b"".join(data.split())


def _starts_word(data: bytes) -> bool:
    first = data[:1]
    return first.isalnum() or b"\x80" <= first < _NOT_TEXT
