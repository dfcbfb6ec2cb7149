"""Grammars in GBNF."""

import re
from collections.abc import Mapping
from os import PathLike
from typing import Self

from .. import _core
from .._errors import ArgumentTypeError, ConstraintError
from .._files.faults import naming_file
from .._files.text import read_text
from .base import Constraint, checked_names, checked_text

# One line with no rule or comment in it, and with a file's ending or a folder.
_PATH = re.compile(r"(?!.*::=)[^\n\r#\"]*(\.\w{1,8}|[/\\][\w-]+)")
_FROM_FILE = "to read a file, use Grammar.from_file"


class Grammar(Constraint, kind="grammar"):
    """The texts of a GBNF grammar. `rules` defines rules by other constraints."""

    def __init__(
        self, source: str, *, root: str = "root", rules: Mapping[str, Constraint] | None = None
    ) -> None:
        if isinstance(source, PathLike):
            raise ArgumentTypeError(f"the grammar must be a str, not a path: {_FROM_FILE}")
        source, root = checked_text(source, "the grammar"), checked_text(root, "root")
        if len(source) < 1024 and _PATH.fullmatch(source):
            raise ConstraintError(
                f"{source!r} looks like a path, not a grammar: {_FROM_FILE}",
                kind="invalid",
                hint=_FROM_FILE,
            )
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
        """Read the grammar from a file."""
        source = read_text(path, encoding=encoding)
        with naming_file(path):
            return cls(source, root=root, rules=rules)

    @property
    def warnings(self) -> tuple[str, ...]:
        """Remarks on unused, redefined and endless rules."""
        return tuple(_core.Constraint.grammar_warnings(*self._native_arguments))
