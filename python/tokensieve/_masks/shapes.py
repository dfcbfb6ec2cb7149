"""The check of shapes that every array library shares."""

from collections.abc import Sequence

from .._errors import ArgumentError


def check_shapes(logits: Sequence[int], bitmask: Sequence[int]) -> None:
    for what, shape in ("the logits", logits), ("the bitmask", bitmask):
        if len(shape) not in (1, 2):
            raise ArgumentError(f"{what} must have 1 or 2 dimensions, not {len(shape)}")
    rows, masks = (shape[0] if len(shape) == 2 else 1 for shape in (logits, bitmask))
    if masks not in (1, rows):
        raise ArgumentError(f"the bitmask has {masks} rows, but the logits have {rows}")
