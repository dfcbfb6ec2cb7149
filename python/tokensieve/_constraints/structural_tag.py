"""Structural tags, the form in which servers ask for tool calls among free text."""

from collections.abc import Mapping
from os import PathLike
from typing import Any, Self

from .. import _core
from .._errors import ArgumentTypeError
from .._files.faults import naming_file
from .._files.text import read_text
from .base import Constraint, checked_text
from .json_text import as_json


class StructuralTag(Constraint, kind="structural_tag"):
    """Allows free text with structured parts, in the form in which servers ask for tool calls.

    The model may spell a marker out, or write it with special tokens.

    Args:
        spec: The tag, as a dict or as JSON text. It is `{"type": "structural_tag", "format": ...}`,
            or the older form with `structures` and `triggers`.

    Raises:
        ConstraintError: The tag is malformed, is too large, or matches no text. The error's
            `pointer` names the place.
    """

    _has_json = _has_markers = True

    def __init__(self, spec: Mapping[str, Any] | str) -> None:
        if isinstance(spec, Mapping):
            spec = as_json(spec, "the structural tag")
        elif not isinstance(spec, str):
            hint = ": use from_file" if isinstance(spec, PathLike) else ""
            raise ArgumentTypeError(
                f"spec must be a dict or JSON text, not {type(spec).__name__}{hint}"
            )
        source = checked_text(spec, "the structural tag")
        self._build(lambda: _core.Constraint.structural_tag(source), spec=source)

    @classmethod
    def from_file(cls, path: str | PathLike[str], *, encoding: str | None = None) -> Self:
        """Read a structural tag from a JSON file.

        Args:
            path: The file to read.
            encoding: The file's encoding, such as `"cp1251"`. Unicode and Windows-1252 need none.

        Returns:
            The structural tag.

        Raises:
            FileError: The file is missing or can't be read.
            ConstraintError: The file can't be decoded, or `StructuralTag` refuses it. The message
                names the file.
            ArgumentError: The encoding is unknown.
        """
        source = read_text(path, encoding=encoding)
        with naming_file(path):
            return cls(source)
