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
    """The texts of a Lark grammar. `rules` defines rules or terminals by other constraints.

    A text matches if some split into terminals fits the rules: no terminal is greedy.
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
        """Read the grammar from a file."""
        source = read_text(path, encoding=encoding)
        with naming_file(path):
            return cls(source, start=start, rules=rules)
