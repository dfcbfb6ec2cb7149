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
    """The texts of a GBNF grammar.

    Args:
        source: The grammar.
        root: The rule that the whole text must match.
        rules: More rules, each defined by a constraint.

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
        """Read the grammar from a file. Other options are those of `Grammar`.

        Args:
            path: The file to read.
            encoding: The encoding, for a file that is not Unicode or Windows-1252.

        Raises:
            FileError: The file is missing or can't be read.
            ConstraintError: It is malformed or ambiguous. The message names the place.
        """
        source = read_text(path, encoding=encoding)
        with naming_file(path):
            return cls(source, root=root, rules=rules)

    @property
    def warnings(self) -> tuple[str, ...]:
        """Remarks on unused, redefined and endless rules."""
        return tuple(_core.Constraint.grammar_warnings(*self._native_arguments))
