"""Constraints on the phrases in a text."""

import unicodedata
from collections.abc import Iterable
from os import PathLike
from typing import Literal, Self

from .. import _core
from .._arguments import instance, integer
from .._errors import ConstraintError
from .._files.faults import naming_file
from .._files.word_files import read_entries
from .base import Constraint, checked_text, checked_texts

_Match = Literal["start", "word", "anywhere"]
_MAX_TIMES = 1_000_000_000  # The engine's limit on a repeat.


class Ban(Constraint, kind="ban"):
    """Any text without these phrases, in any case and spacing.

    `match="start"` bans a phrase that begins at a word's start, whatever follows. `"word"` needs
    both of its edges, and `"anywhere"` neither.
    """

    def __init__(self, phrases: Iterable[str], *, match: _Match = "start") -> None:
        listed = checked_texts(phrases, "phrases")
        checked_text(match, "match")
        # An accent may be written with its letter or apart from it, and both read the same.
        accented = [phrase for phrase in listed if not phrase.isascii()]
        composed = [unicodedata.normalize("NFC", phrase) for phrase in accented]
        decomposed = [unicodedata.normalize("NFD", phrase) for phrase in accented]
        self._build(
            lambda: _core.Constraint.ban([*listed, *composed, *decomposed], match),
            phrases=listed,
            match=match,
        )

    @classmethod
    def from_file(
        cls,
        path: str | PathLike[str],
        *,
        match: _Match = "start",
        column: str | int | None = None,
        encoding: str | None = None,
    ) -> Self:
        """Read the phrases from a list or a table. `column` is a header, or a number from 1."""
        phrases = read_entries(path, column=column, encoding=encoding, phrases=True)
        with naming_file(path):
            return cls(phrases, match=match)

    @property
    def phrases(self) -> tuple[str, ...]:
        """The banned phrases, as they were given or read."""
        return tuple(self._arguments["phrases"])


class Require(Constraint, kind="require"):
    """Any text in which each of these phrases occurs, as whole words."""

    def __init__(self, phrases: Iterable[str]) -> None:
        listed = checked_texts(phrases, "phrases")
        self._build(lambda: _core.Constraint.require(listed), phrases=listed)


class AtMost(Constraint, kind="at_most"):
    """Any text in which `phrase` occurs at most `times` times, as whole words."""

    def __init__(self, phrase: str, times: int) -> None:
        if isinstance(times, int) and times > _MAX_TIMES:
            raise ConstraintError(f"times is over the limit of {_MAX_TIMES}", kind="limit")
        phrase, times = checked_text(phrase, "phrase"), integer(times, "times", most=_MAX_TIMES)
        self._build(lambda: _core.Constraint.at_most(phrase, times), phrase=phrase, times=times)


class Choice(Constraint, kind="choice"):
    """Exactly one of these strings."""

    def __init__(self, strings: Iterable[str]) -> None:
        listed = checked_texts(strings, "strings")
        self._build(lambda: _core.Constraint.choice(listed), strings=listed)


class After(Constraint, kind="after"):
    """Anything up to the first `marker`, as one token or spelt out, and then `constraint`."""

    def __init__(self, marker: str, constraint: Constraint) -> None:
        checked_text(marker, "marker")
        instance(constraint, Constraint, "constraint")
        self._build(
            lambda: _core.Constraint.after(marker, constraint._native),
            marker=marker,
            constraint=constraint,
        )
