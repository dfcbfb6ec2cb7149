"""Word lists."""

import unicodedata
from collections.abc import Iterable
from os import PathLike
from typing import Self

from .. import _core
from .._arguments import instance
from .._files.faults import naming_file
from .._files.word_files import read_entries
from .base import Constraint, checked_text, checked_texts
from .english import headwords, with_inflections

_PUNCTUATION = ".,!?;:'\"-()’‘“”—–…"


class Words(Constraint, kind="words"):
    """Texts of listed words alone: as listed, in lower case, Capitalised or in UPPER case.

    `inflect` adds English inflections, and `digits` makes a run of digits a word. Words are
    separated by spaces, line feeds and the characters of `punctuation`.
    """

    def __init__(
        self,
        words: Iterable[str],
        *,
        inflect: bool = False,
        digits: bool = False,
        punctuation: str = _PUNCTUATION,
    ) -> None:
        listed = checked_texts(words, "words")
        # Models write an accented letter as one character, however the list was typed.
        apart = [word for word in listed if not unicodedata.is_normalized("NFC", word)]
        listed += tuple(sorted({unicodedata.normalize("NFC", w) for w in apart} - {*listed}))
        if instance(inflect, bool, "inflect"):
            listed = tuple(with_inflections(listed))
        instance(digits, bool, "digits")
        checked_text(punctuation, "punctuation")
        # The forms themselves are stored, so that new tables never change an old pickle.
        self._build(
            lambda: _core.Constraint.words(listed, digits, punctuation),
            words=listed,
            digits=digits,
            punctuation=punctuation,
        )

    @classmethod
    def english(
        cls,
        *,
        extra: Iterable[str] = (),
        inflect: bool = True,
        digits: bool = False,
        punctuation: str = _PUNCTUATION,
    ) -> Self:
        """3,000 English headwords for learners, and the names and topic words in `extra`."""
        words = checked_texts(extra, "extra") + headwords()
        return cls(words, inflect=inflect, digits=digits, punctuation=punctuation)

    @classmethod
    def from_file(
        cls,
        path: str | PathLike[str],
        *,
        extra: Iterable[str] = (),
        column: str | int | None = None,
        encoding: str | None = None,
        inflect: bool = False,
        digits: bool = False,
        punctuation: str = _PUNCTUATION,
    ) -> Self:
        """Read the words from a list or a table, and add those in `extra`.

        `column` is a header, or a number from 1.
        """
        if added := checked_texts(extra, "extra"):
            Words(added)  # A fault in these is not the file's.
        words = dict.fromkeys([*read_entries(path, column=column, encoding=encoding), *added])
        with naming_file(path):
            return cls(words, inflect=inflect, digits=digits, punctuation=punctuation)

    @property
    def entries(self) -> tuple[str, ...]:
        """The listed words, with the forms that `inflect` added."""
        return tuple(self._arguments["words"])
