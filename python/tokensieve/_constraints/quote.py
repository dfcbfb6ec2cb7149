"""Verbatim stretches of a document."""

from typing import Literal

from .. import _core
from .base import Constraint, checked_text


class Quote(Constraint, kind="quote"):
    """Allows only a verbatim stretch of a document, for evidence that a model must not invent.

    A quotation is not empty, and has no whitespace at its ends. A run of whitespace inside it may
    be written as it stands, or as one space.

    Args:
        source: The document to quote from.
        unit: What a quotation may not cut in two: a `"word"`, a `"sentence"` or a `"character"`.

    Raises:
        ConstraintError: The source has nothing to quote or is over 2 MiB, or the unit is unknown.
    """

    def __init__(
        self, source: str, *, unit: Literal["word", "sentence", "character"] = "word"
    ) -> None:
        text, unit_name = checked_text(source, "the source"), checked_text(unit, "unit")
        self._build(lambda: _core.Constraint.quote(text, unit_name), source=text, unit=unit_name)
