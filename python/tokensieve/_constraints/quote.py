"""Verbatim stretches of a document."""

from typing import Literal

from .. import _core
from .base import Constraint, checked_text


class Quote(Constraint, kind="quote"):
    """A verbatim stretch of `source` that cuts no `unit` in two.

    It is not empty, and has no whitespace at its ends. A run of whitespace inside it may be written
    as one space.

    Args:
        source: The document to quote from.
        unit: What a quotation may not cut: `"word"`, `"sentence"` or `"character"`.

    Raises:
        ConstraintError: The source has nothing to quote, or is too long.
    """

    def __init__(
        self, source: str, *, unit: Literal["word", "sentence", "character"] = "word"
    ) -> None:
        text, unit_name = checked_text(source, "the source"), checked_text(unit, "unit")
        self._build(lambda: _core.Constraint.quote(text, unit_name), source=text, unit=unit_name)
