"""Top-k, top-p and min-p, as in transformers. They follow the mask, so they never empty a row."""

from . import arrays
from .arrays import Array
from .options import Settings


def truncated(row: Array, settings: Settings) -> Array:
    if not settings.samples:
        return row
    if settings.top_k:
        row = arrays.replaced(row, row < arrays.top(row, settings.top_k)[0][-1])
    if settings.top_p < 1:
        row = _nucleus(row, settings.top_p)
    if settings.min_p:
        shares = arrays.softmax(row)
        row = arrays.replaced(row, shares < settings.min_p * shares.max())
    return row


def _nucleus(row: Array, mass: float) -> Array:
    order = row.argsort()
    in_order = arrays.softmax(row[order]).cumsum(0) <= 1 - mass
    in_order[-1] = False
    is_dropped = arrays.copied(in_order)
    is_dropped[order] = in_order
    return arrays.replaced(row, is_dropped)
