"""Grammars in GBNF."""

from collections.abc import Mapping
from os import PathLike
from typing import Self

from .. import _core
from .._files.faults import naming_file
from .._files.text import read_text
from .base import Constraint, checked_names, checked_text
from .grammar_source import checked_source


class Grammar(Constraint, kind="grammar"):
    """Allows the texts of a grammar in GBNF, the notation of llama.cpp.

    Args:
        source: The text of the grammar. To read a file, use `from_file`.
        root: The rule that the whole text must match.
        rules: More rules that the grammar may use, each defined by a constraint, as in
            `{"story": ts.Words.english()}`.

    Raises:
        ConstraintError: The grammar is malformed, is too large, or matches no text.
    """

    def __init__(
        self, source: str, *, root: str = "root", rules: Mapping[str, Constraint] | None = None
    ) -> None:
        source, root = checked_source(source, "Grammar"), checked_text(root, "root")
        given = checked_names(rules, "rules")
        self._native_arguments = (source, root, [(name, c._native) for name, c in given.items()])
        self._build(
            lambda: _core.Constraint.grammar(*self._native_arguments),
            source=source,
            root=root,
            rules=given,
        )

    @classmethod
    def from_file(
        cls,
        path: str | PathLike[str],
        *,
        root: str = "root",
        rules: Mapping[str, Constraint] | None = None,
        encoding: str | None = None,
    ) -> Self:
        """Read a GBNF grammar from a file.

        Args:
            path: The file to read.
            root: As in `Grammar`.
            rules: As in `Grammar`.
            encoding: The file's encoding, such as `"cp1251"`. Unicode and Windows-1252 need none.

        Returns:
            The grammar.

        Raises:
            FileError: The file is missing or can't be read.
            ConstraintError: The file can't be decoded, or `Grammar` refuses it. The message names
                the file.
            ArgumentError: The encoding is unknown.
        """
        source = read_text(path, encoding=encoding)
        with naming_file(path):
            return cls(source, root=root, rules=rules)

    @property
    def warnings(self) -> tuple[str, ...]:
        """Remarks on unused, redefined and endless rules."""
        return tuple(_core.Constraint.grammar_warnings(*self._native_arguments))
