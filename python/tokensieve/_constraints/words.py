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
    """Allows only listed words, with spaces, line feeds and punctuation around them.

    A word may be written as listed, in lower case, Capitalised or in UPPER case. The empty text
    matches too. Join the list with `Prose` to get whole sentences.

    Args:
        words: The word list. An entry may have several words, as `ice cream` does.
        inflect: Whether to add the English plurals, tenses and comparatives of the words.
        digits: Whether a run of ASCII digits counts as a word.
        punctuation: The marks that may separate words, besides spaces and line feeds. They replace
            the default ones, which suit English, and can't be letters or digits.
        spaces: With `False`, words may also follow each other directly, and wide punctuation such
            as `，。「」` separates them too. This suits Chinese and Japanese.

    Raises:
        ConstraintError: The list is empty or too large, an entry is blank, or `punctuation` holds a
            letter or a digit.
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
        """Make a word list from the built-in English headwords for learners.

        Args:
            size: How many of the commonest headwords to keep, from 300 to 3,000. Function words,
                such as `the` and `of`, are all kept at any size.
            extra: More words to allow, such as names and the words of a topic.
            inflect: As in `Words`, but on by default.
            digits: As in `Words`.
            punctuation: As in `Words`.

        Returns:
            The word list.

        Raises:
            ArgumentError: `size` is out of range.
            ConstraintError: An entry of `extra` is blank, or `punctuation` holds a letter or a
                digit.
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
        """Read a word list from a file. `entries` then shows what was read.

        Args:
            path: A plain list, a CSV, TSV or Markdown table, JSON, JSON Lines, YAML, an `.xlsx`
                workbook or an export of Anki in plain text.
            extra: More words to allow. Pass another list's `entries` to merge the two.
            column: The column to read, where a table has several that could be meant. Give its
                header in any case, its number from 1, or `"*"` for every cell. In JSON, it may name
                a list.
            where (dict | None): Keeps only the rows that have one of the given values in each given
                column, as in `{"level": ["A1", "A2"]}`. Values are compared as text, in any case.
            sheet: The sheet of a workbook to read: its name, its number from 1, or `"*"` for all.
            encoding: The file's encoding, such as `"cp1251"`. Unicode and Windows-1252 need none.
            inflect: As in `Words`.
            digits: As in `Words`.
            punctuation: As in `Words`.
            spaces: As in `Words`.

        Returns:
            The word list.

        Raises:
            FileError: The file is missing or can't be read.
            ConstraintError: The file is malformed, could be read in several ways, or gives no
                entries. The message names the line, and the argument that would settle it.
            ArgumentError: The encoding is unknown.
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
        """Find every word of a text that the list doesn't allow.

        Words are cut as in `Prose`, so a sign between words that the list doesn't allow is not
        reported.

        Args:
            text: The text to check.

        Returns:
            The unlisted words with their places, in order.

        Raises:
            ArgumentError: The text holds half of a surrogate pair.
        """
        unlisted = [(start, end) for start, end, is_listed in self._judged(text) if not is_listed]
        return found_in(text, unlisted)

    def coverage(self, text: str) -> float:
        """Measure how much of a text the list allows.

        Args:
            text: The text to check.

        Returns:
            The share of its words that are allowed, from 0 to 1. A text with no words gives 1.

        Raises:
            ArgumentError: The text holds half of a surrogate pair.
        """
        verdicts = [is_listed for _, _, is_listed in self._judged(text)]
        return sum(verdicts) / len(verdicts) if verdicts else 1.0

    def _judged(self, text: str) -> list[tuple[int, int, bool]]:
        return self._native.judge_words(checked_text(text, "the text", is_constraint=False))
