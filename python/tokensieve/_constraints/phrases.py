"""Constraints on the phrases in a text."""

import unicodedata
from collections.abc import Iterable, Sequence
from os import PathLike
from typing import Any, Literal, Self, cast

from .. import _core
from .._arguments import instance, integer
from .._errors import ConstraintError
from .._files.faults import naming_file
from .._files.word_files import Where, read_entries
from .base import Constraint, checked_text, checked_texts, if_set, parsed
from .english import phrase_forms
from .found import Found, found_in

_Match = Literal["start", "word", "anywhere"]
_MAX_TIMES = 1_000_000_000  # The engine's limit on a repeat.


class Ban(Constraint, kind="ban"):
    """Any text without these phrases, in any case and spacing.

    Args:
        phrases: What may not occur.
        match: `"start"` bans a phrase that begins at a word's start, whatever follows. `"word"`
            needs both of its edges, and `"anywhere"` neither.
        case_sensitive: Whether only the given case is banned.
        loose: Also bans a phrase with accents added or dropped, in wide or look-alike letters, or
            with invisible characters or Markdown emphasis inside.
        patterns: Regexes that may match nowhere.

    Raises:
        ConstraintError: A phrase is blank, a pattern is malformed, or the list is too large.
    """

    _finder: _core.PhraseFinder | None = None
    _in_json: _core.Constraint | None = None

    def __init__(
        self,
        phrases: Iterable[str],
        *,
        match: _Match = "start",
        case_sensitive: bool = False,
        loose: bool = False,
        patterns: Iterable[str] = (),
    ) -> None:
        listed, patterns = checked_texts(phrases, "phrases"), checked_texts(patterns, "patterns")
        self._options = {
            "phrases": _with_accents(listed),
            "mode": checked_text(match, "match"),
            "case_sensitive": instance(case_sensitive, bool, "case_sensitive"),
            "loose": instance(loose, bool, "loose"),
            "patterns": patterns,
        }
        self._build(
            lambda: _core.Constraint.ban(self._options),
            phrases=listed,
            match=match,
            **if_set(
                case_sensitive=case_sensitive or None,
                loose=loose or None,
                patterns=patterns or None,
            ),
        )

    @classmethod
    def from_file(
        cls,
        path: str | PathLike[str],
        *,
        match: _Match = "start",
        case_sensitive: bool = False,
        loose: bool = False,
        patterns: Iterable[str] = (),
        column: str | int | None = None,
        where: Where | None = None,
        sheet: str | int | None = None,
        encoding: str | None = None,
    ) -> Self:
        """Read the phrases from a list or a table, with the options of `Words.from_file`."""
        phrases = read_entries(
            path, column=column, where=where, sheet=sheet, encoding=encoding, phrases=True
        )
        with naming_file(path):
            return cls(
                phrases, match=match, case_sensitive=case_sensitive, loose=loose, patterns=patterns
            )

    @property
    def phrases(self) -> tuple[str, ...]:
        """The banned phrases, as they were given or read."""
        return tuple(self._arguments["phrases"])

    def find(self, text: str) -> list[Found]:
        """All that is banned in `text`, from the left. Of two that overlap, the first is given."""
        checked_text(text, "the text", is_constraint=False)
        if self._finder is None:
            self._finder = _core.PhraseFinder(self._options)
        return found_in(text, self._finder.find(text))

    def _unescaped(self) -> _core.Constraint:
        if self._in_json is None:
            self._in_json = _core.Constraint.ban_unescaped(self._options)
        return self._in_json


class Require(Constraint, kind="require"):
    """Any text in which each of these phrases occurs, as whole words.

    Args:
        phrases: What must occur. An item may be a list of phrases, of which one is enough.
        inflect: Whether any English form of a phrase counts: `ran` for `run`, and `gave up` for
            `give up`.
        case_sensitive: Whether only the given case counts.

    Raises:
        ConstraintError: A phrase is blank, or there are too many.
    """

    def __init__(
        self,
        phrases: Iterable[str | Sequence[str]],
        *,
        inflect: bool = False,
        case_sensitive: bool = False,
    ) -> None:
        items = _checked_items(phrases)
        if instance(inflect, bool, "inflect"):
            items = tuple(tuple(phrase_forms(item)) for item in items)
        instance(case_sensitive, bool, "case_sensitive")
        # The forms themselves are stored, so that new tables never change an old pickle.
        self._build(
            lambda: _core.Constraint.require(items, case_sensitive),
            phrases=tuple(item[0] if len(item) == 1 else item for item in items),
            **if_set(case_sensitive=case_sensitive or None),
        )


class AtMost(Constraint, kind="at_most"):
    """Any text in which `phrase` occurs at most `times` times, as whole words.

    Args:
        phrase: What is counted.
        times: The most occurrences, counted without overlap.
        case_sensitive: Whether only the given case counts.

    Raises:
        ConstraintError: The phrase is blank.
    """

    def __init__(self, phrase: str, times: int, *, case_sensitive: bool = False) -> None:
        if isinstance(times, int) and times > _MAX_TIMES:
            raise ConstraintError(f"times is over the limit of {_MAX_TIMES}", kind="limit")
        phrase, times = checked_text(phrase, "phrase"), integer(times, "times", most=_MAX_TIMES)
        instance(case_sensitive, bool, "case_sensitive")
        self._build(
            lambda: _core.Constraint.at_most(phrase, times, case_sensitive),
            phrase=phrase,
            times=times,
            **if_set(case_sensitive=case_sensitive or None),
        )


class Choice(Constraint, kind="choice"):
    """Exactly one of these strings.

    Args:
        strings: The allowed texts, in their exact case and spacing.

    Raises:
        ConstraintError: There are none.
    """

    def __init__(self, strings: Iterable[str]) -> None:
        listed = checked_texts(strings, "strings")
        self._build(lambda: _core.Constraint.choice(listed), strings=listed)


class After(Constraint, kind="after"):
    """Anything up to the first `marker`, and then `constraint`.

    Special tokens may stand in the free text, apart from end tokens.

    Args:
        marker: What ends the free text, as one token or spelt out.
        constraint: What the text after the marker must satisfy.
        max_characters: The greatest length of the free text.

    Raises:
        ConstraintError: The marker is empty or too long.
    """

    def __init__(
        self, marker: str, constraint: Constraint, *, max_characters: int | None = None
    ) -> None:
        checked_text(marker, "marker")
        instance(constraint, Constraint, "constraint")
        if max_characters is not None:
            max_characters = integer(max_characters, "max_characters")
        self._build(
            lambda: _core.Constraint.after(marker, constraint._native, max_characters),
            marker=marker,
            constraint=constraint,
            **if_set(max_characters=max_characters),
        )

    def parse(self, text: str) -> Any:
        """Return what the constraint makes of the text after the marker. `text` must match."""
        rest = instance(text, str, "text").partition(self._arguments["marker"])[2]
        return parsed(self, text, rest)


def _with_accents(phrases: tuple[str, ...]) -> list[str]:
    """An accent may be written with its letter or apart from it, and both read the same."""
    accented = [phrase for phrase in phrases if not phrase.isascii()]
    composed = [unicodedata.normalize("NFC", phrase) for phrase in accented]
    return [*phrases, *composed, *(unicodedata.normalize("NFD", phrase) for phrase in accented)]


def _checked_items(phrases: object) -> tuple[tuple[str, ...], ...]:
    if isinstance(phrases, str | bytes) or not isinstance(phrases, Iterable):
        checked_texts(phrases, "phrases")  # Raises, and says what to pass.
    items = []
    for number, item in enumerate(cast("Iterable[object]", phrases), start=1):
        what = f"entry {number} of phrases"
        is_list = isinstance(item, list | tuple)
        items.append(checked_texts(item, what) if is_list else (checked_text(item, what),))
    return tuple(items)
