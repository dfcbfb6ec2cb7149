"""Whole sentences, with counts."""

from collections.abc import Sequence

from .. import _core
from .._arguments import integer
from .._errors import ArgumentTypeError
from .base import Constraint

_Count = int | Sequence[int | None] | None
_Bounds = tuple[int, int | None]
_LARGEST = 2**32 - 1


class Prose(Constraint, kind="prose"):
    """Allows one or more whole, well-spaced sentences, of a length that you can limit.

    Each count is a number, which is the most that is allowed, or a pair `(least, most)`. So
    `words=90` allows up to 90 words, `words=(60, 90)` a range, and `words=(60, None)` 60 or more.

    Args:
        words (int | tuple | None): How many words the text has.
        sentences (int | tuple | None): How many sentences it has.
        sentence_words (int | tuple | None): How many words each sentence has.
        characters (int | tuple | None): How many code points the text has, spaces included.

    Raises:
        ConstraintError: No text can meet the counts, or one of words or sentences is over 10,000.
        ArgumentError: A count is negative.
    """

    def __init__(
        self,
        *,
        words: _Count = None,
        sentences: _Count = None,
        sentence_words: _Count = None,
        characters: _Count = None,
    ) -> None:
        given = {
            "words": words,
            "sentences": sentences,
            "sentence_words": sentence_words,
            "characters": characters,
        }
        bounds = {name: _bounds(count, name) for name, count in given.items()}
        stored = {name: pair for name, pair in bounds.items() if pair != (0, None)}
        self._build(lambda: _core.Constraint.prose(**bounds), **stored)

    def __repr__(self) -> str:
        return "<Prose" + "".join(f" {name}={pair}" for name, pair in self._arguments.items()) + ">"


def _bounds(count: _Count, name: str) -> _Bounds:
    pair = count if isinstance(count, tuple | list) else (0, count)
    if len(pair) != 2:
        raise ArgumentTypeError(f"{name} must be a number or a pair (least, most), not {count}")
    least, most = pair
    return _number(least, name), None if most is None else _number(most, name)


def _number(value: object, name: str) -> int:
    # The engine names its own limit, which is lower.
    return min(integer(value, name, most=2**63), _LARGEST)
