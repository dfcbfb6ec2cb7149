"""Word lists."""

import unicodedata
from collections.abc import Iterable
from os import PathLike
from typing import Self

from .. import _core
from .._arguments import instance, integer
from .._files.faults import naming_file
from .._files.word_files import Where, read_entries
from .base import Constraint, are_ascii, checked_text, checked_texts
from .english import commonest, with_inflections
from .found import Found, found_in

_PUNCTUATION = ".,!?;:'\"-()’‘“”—–…"


class Words(Constraint, kind="words"):
    """Texts of listed words alone: as listed, in lower case, Capitalised or in UPPER case.

    Args:
        words: The list. An entry may have several words.
        inflect: Whether to add English plurals, tenses and comparatives.
        digits: Whether a run of digits is a word.
        punctuation: The marks that may separate words, besides spaces and line feeds.
        spaces: With `False`, words may also follow each other directly, and wide punctuation
            separates them too.

    Raises:
        ConstraintError: The list is empty or too large, or an entry is blank.
    """

    def __init__(
        self,
        words: Iterable[str],
        *,
        inflect: bool = False,
        digits: bool = False,
        punctuation: str = _PUNCTUATION,
        spaces: bool = True,
    ) -> None:
        listed = checked_texts(words, "words")
        if not are_ascii(listed):
            # Models write an accented letter as one character, however the list was typed.
            apart = [word for word in listed if not unicodedata.is_normalized("NFC", word)]
            listed += tuple(sorted({unicodedata.normalize("NFC", w) for w in apart} - {*listed}))
        if instance(inflect, bool, "inflect"):
            listed = tuple(with_inflections(listed))
        instance(digits, bool, "digits")
        checked_text(punctuation, "punctuation")
        instance(spaces, bool, "spaces")
        # The forms themselves are stored, so that new tables never change an old pickle.
        self._build(
            lambda: _core.Constraint.words(listed, digits, punctuation, spaces),
            words=listed,
            digits=digits,
            punctuation=punctuation,
            **({} if spaces else {"spaces": False}),
        )

    @classmethod
    def english(
        cls,
        *,
        size: int = 3000,
        extra: Iterable[str] = (),
        inflect: bool = True,
        digits: bool = False,
        punctuation: str = _PUNCTUATION,
    ) -> Self:
        """English headwords for learners. Other options are those of `Words`.

        Args:
            size: How many of the commonest to keep, from 300 to 3,000. All the function words stay.
            extra: More words, such as names and the words of a topic.

        Raises:
            ArgumentError: `size` is out of range.
        """
        words = checked_texts(extra, "extra")
        words += commonest(integer(size, "size", least=300, most=3000))
        return cls(words, inflect=inflect, digits=digits, punctuation=punctuation)

    @classmethod
    def from_file(
        cls,
        path: str | PathLike[str],
        *,
        extra: Iterable[str] = (),
        column: str | int | None = None,
        where: Where | None = None,
        sheet: str | int | None = None,
        encoding: str | None = None,
        inflect: bool = False,
        digits: bool = False,
        punctuation: str = _PUNCTUATION,
        spaces: bool = True,
    ) -> Self:
        """Read the words from a list or a table. Other options are those of `Words`.

        Args:
            path: The file to read.
            extra: More words.
            column: The column to read: a header, a number from 1, or `"*"` for every cell.
            where: Keeps the rows that have one of its values in each of its columns, as in
                `{"level": ["A1", "A2"]}`.
            sheet: The sheet of a workbook: a name, a number from 1, or `"*"` for all.
            encoding: The encoding, for a file that is not Unicode or Windows-1252.

        Raises:
            FileError: The file is missing or can't be read.
            ConstraintError: It is malformed or ambiguous. The message names the place.
        """
        if added := checked_texts(extra, "extra"):
            Words(added)  # A fault in these is not the file's.
        listed = read_entries(path, column=column, where=where, sheet=sheet, encoding=encoding)
        words = dict.fromkeys([*listed, *added])
        with naming_file(path):
            return cls(
                words, inflect=inflect, digits=digits, punctuation=punctuation, spaces=spaces
            )

    @property
    def entries(self) -> tuple[str, ...]:
        """The listed words, with the forms that `inflect` added."""
        return tuple(self._arguments["words"])

    def unknown(self, text: str) -> list[Found]:
        """Every word of `text` that the list doesn't allow, in order."""
        unlisted = [(start, end) for start, end, is_listed in self._judged(text) if not is_listed]
        return found_in(text, unlisted)

    def coverage(self, text: str) -> float:
        """The share of the words of `text` that the list allows: 1 if it has no words."""
        verdicts = [is_listed for _, _, is_listed in self._judged(text)]
        return sum(verdicts) / len(verdicts) if verdicts else 1.0

    def _judged(self, text: str) -> list[tuple[int, int, bool]]:
        return self._native.judge_words(checked_text(text, "the text", is_constraint=False))
