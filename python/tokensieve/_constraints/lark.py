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
    """Allows the texts of a grammar in Lark's notation.

    A text matches if some way of splitting it into terminals fits the rules, so no terminal is
    greedy.

    Args:
        source: The text of the grammar. To read a file, use `from_file`.
        start: The rule that the whole text must match.
        rules: More rules or terminals that the grammar may use, each defined by a constraint.

    Raises:
        ConstraintError: The grammar is malformed, is too large, matches no text, or uses something
            that can't be enforced.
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
        """Read a Lark grammar from a file.

        Args:
            path: The file to read.
            start: As in `Lark`.
            rules: As in `Lark`.
            encoding: The file's encoding, such as `"cp1251"`. Unicode and Windows-1252 need none.

        Returns:
            The grammar.

        Raises:
            FileError: The file is missing or can't be read.
            ConstraintError: The file can't be decoded, or `Lark` refuses it. The message names the
                file.
            ArgumentError: The encoding is unknown.
        """
        source = read_text(path, encoding=encoding)
        with naming_file(path):
            return cls(source, start=start, rules=rules)
