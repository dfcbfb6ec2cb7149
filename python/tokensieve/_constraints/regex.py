"""Regular expressions."""

from .. import _core
from .base import Constraint, checked_text


class Regex(Constraint, kind="regex"):
    """The texts that `pattern` matches in full, in the dialect of Rust's `regex`.

    Anchors and word boundaries hold wherever they stand. Look-around and backreferences are
    refused.
    """

    def __init__(self, pattern: str) -> None:
        pattern = checked_text(pattern, "the pattern")
        self._build(lambda: _core.Constraint.regex(pattern), pattern=pattern)
