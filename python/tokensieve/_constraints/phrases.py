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
    """Allows any text that holds none of some phrases, however the text is cut into tokens.

    Case is ignored by default, and a space in a phrase stands for any run of whitespace.
    Misspellings and synonyms are not banned unless you list them.

    Args:
        phrases: The phrases that may not occur.
        match (str): Where a phrase is banned. `"start"` bans it at the start of a word, whatever
            follows, so `art` rules out `artist` but not `cart`. `"word"` bans it only as whole
            words, and `"anywhere"` bans it inside words too.
        case_sensitive: Whether a phrase is banned only in the case in which it is given.
        loose: Whether to ban disguises too: a phrase with accents added or dropped, in wide or
            look-alike letters, or with invisible characters or Markdown emphasis inside.
        patterns: Regular expressions that may match nowhere in the text. The other arguments don't
            apply to them, so write `(?i)` to ignore case.

    Raises:
        ConstraintError: A phrase is blank, a pattern is malformed, `match` is unknown, or the list
            is too large.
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
        """Read a ban list from a file. `phrases` then shows what was read.

        Args:
            path: A list or a table, in any format that `Words.from_file` reads.
            match (str): As in `Ban`.
            case_sensitive: As in `Ban`.
            loose: As in `Ban`.
            patterns: As in `Ban`.
            column: The column to read, where a table has several that could be meant. Give its
                header in any case, its number from 1, or `"*"` for every cell. In JSON, it may name
                a list.
            where (dict | None): Keeps only the rows that have one of the given values in each given
                column, as in `{"level": ["A1", "A2"]}`. Values are compared as text, in any case.
            sheet: The sheet of a workbook to read: its name, its number from 1, or `"*"` for all.
            encoding: The file's encoding, such as `"cp1251"`. Unicode and Windows-1252 need none.

        Returns:
            The ban.

        Raises:
            FileError: The file is missing or can't be read.
            ConstraintError: The file is malformed, could be read in several ways, or gives no
                entries. The message names the line, and the argument that would settle it.
            ArgumentError: The encoding is unknown.
        """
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
        """Find everything in a text that is banned.

        Args:
            text: The text to check.

        Returns:
            The banned phrases and matches of patterns, with their places, from the left. Where two
            overlap, the first is given, at its longest.

        Raises:
            ArgumentError: The text holds half of a surrogate pair.
        """
        checked_text(text, "the text", is_constraint=False)
        if self._finder is None:
            self._finder = _core.PhraseFinder(self._options)
        return found_in(text, self._finder.find(text))

    def _unescaped(self) -> _core.Constraint:
        if self._in_json is None:
            self._in_json = _core.Constraint.ban_unescaped(self._options)
        return self._in_json


class Require(Constraint, kind="require"):
    """Allows any text in which each of some phrases occurs as whole words, in any order.

    A mask only keeps the text from ending without a phrase. `Sampler` also steers the phrases in
    early. In either case, ask for them in the prompt too.

    Args:
        phrases: The phrases that must occur. An item may itself be a list of phrases, of which one
            is enough.
        inflect: Whether any English form of a phrase counts, such as `ran` for `run`, or `gave up`
            for `give up`.
        case_sensitive: Whether a phrase counts only in the case in which it is given.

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
    """Allows any text in which a phrase occurs, as whole words, at most so many times.

    Args:
        phrase: The phrase to count.
        times: The most occurrences that are allowed, counted without overlap.
        case_sensitive: Whether the phrase counts only in the case in which it is given.

    Raises:
        ConstraintError: The phrase is blank, or `times` is over 1,000,000,000.
        ArgumentError: `times` is negative.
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
    """Allows only a text that is exactly one of some strings.

    Args:
        strings: The allowed texts, in their exact case and spacing.

    Raises:
        ConstraintError: The list is empty or too large.
    """

    def __init__(self, strings: Iterable[str]) -> None:
        listed = checked_texts(strings, "strings")
        self._build(lambda: _core.Constraint.choice(listed), strings=listed)


class After(Constraint, kind="after"):
    """Leaves the text free up to a marker, and constrains what follows it.

    This lets a reasoning model think before it answers. The marker must come, and its first
    occurrence counts. Special tokens may stand in the free text, apart from end tokens.

    Args:
        marker: The string that ends the free text, such as `</think>`. The model may spell it out
            or write it with special tokens.
        constraint: What the text after the marker must satisfy.
        max_characters: The greatest length of the free text. By default it has no limit.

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
        """Parse the text after the marker, with the inner constraint's own `parse`.

        Args:
            text: The whole text, with its free part and the marker.

        Returns:
            What the inner constraint's `parse` returns.

        Raises:
            ArgumentError: The text does not match, or the inner constraint has no `parse`.
        """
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
