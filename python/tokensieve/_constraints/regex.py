"""Regular expressions."""

from .. import _core
from .base import Constraint, checked_text


class Regex(Constraint, kind="regex"):
    """Allows the texts that a regular expression matches in full.

    Anchors and word boundaries hold wherever they stand.

    Args:
        pattern: A regular expression, in the dialect of Rust's `regex`.

    Raises:
        ConstraintError: The pattern is malformed or too large, matches no text, or has look-around
            or a backreference.
    """

    def __init__(self, pattern: str) -> None:
        pattern = checked_text(pattern, "the pattern")
        self._build(lambda: _core.Constraint.regex(pattern), pattern=pattern)
