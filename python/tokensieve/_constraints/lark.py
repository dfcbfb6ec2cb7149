"""Grammars in Lark."""

from collections.abc import Mapping
from os import PathLike
from typing import Self

from .. import _core
from .._files.faults import naming_file
from .._files.text import read_text
from .base import Constraint, checked_names, checked_text
from .grammar_source import checked_source


class Lark(Constraint, kind="lark"):
    """The texts of a Lark grammar.

    A text matches if some split into terminals fits the rules: no terminal is greedy.

    Args:
        source: The grammar.
        start: The rule that the whole text must match.
        rules: More rules or terminals, each defined by a constraint.

    Raises:
        ConstraintError: The grammar is malformed, is too large, matches no text, or uses what can't
            be enforced.
    """

    def __init__(
        self, source: str, *, start: str = "start", rules: Mapping[str, Constraint] | None = None
    ) -> None:
        source, start = checked_source(source, "Lark"), checked_text(start, "start")
        given, self._has_json = checked_names(rules, "rules"), "%json" in source
        self._build(
            lambda: _core.Constraint.lark(
                source, start, [(name, rule._native) for name, rule in given.items()]
            ),
            source=source,
            start=start,
            rules=given,
        )

    @classmethod
    def from_file(
        cls,
        path: str | PathLike[str],
        *,
        start: str = "start",
        rules: Mapping[str, Constraint] | None = None,
        encoding: str | None = None,
    ) -> Self:
        """Read the grammar from a file. Other options are those of `Lark`.

        Args:
            path: The file to read.
            encoding: The encoding, for a file that is not Unicode or Windows-1252.

        Raises:
            FileError: The file is missing or can't be read.
            ConstraintError: It is malformed or ambiguous. The message names the place.
        """
        source = read_text(path, encoding=encoding)
        with naming_file(path):
            return cls(source, start=start, rules=rules)
