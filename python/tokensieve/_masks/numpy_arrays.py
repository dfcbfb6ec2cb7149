"""Masks for numpy. Nothing here loads torch."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._errors import ArgumentError, ArgumentTypeError
from .shapes import check_shapes

Bitmask = NDArray[np.int32]

# For each float type that the Rust kernel takes: an integer as wide, and minus infinity in it.
_BIT_PATTERNS: dict[np.dtype[Any], tuple[type, int]] = {
    np.dtype(np.float32): (np.int32, 0xFF80_0000),
    np.dtype(np.float16): (np.int16, 0xFC00),
}


def allocate(shape: tuple[int, int]) -> Bitmask:
    return np.full(shape, -1, np.int32)


def empty_bitmask(rows: int, vocabulary_size: int) -> Bitmask:
    return np.empty((rows, (vocabulary_size + 31) // 32), np.int32)


def bitmask_of(tokens: Iterable[int], vocabulary_size: int) -> Bitmask:
    """One row that allows just these tokens."""
    words = np.zeros_like(empty_bitmask(1, vocabulary_size)[0], np.uint32)
    for token in tokens:
        words[token // 32] |= np.uint32(1 << token % 32)
    return words.view(np.int32)


def apply(logits: NDArray[Any], bitmask: object) -> None:
    logits, words = np.asarray(logits), _array(bitmask)
    _check(logits, words)
    if logits.size == 0:
        return
    words = np.require(words, requirements=["C_CONTIGUOUS", "ALIGNED"])
    pattern = _BIT_PATTERNS.get(logits.dtype)
    if pattern and _has_plain_rows(logits):
        _core.apply_bitmask(logits.view(pattern[0]), words, pattern[1])
    else:
        _apply_with_numpy(logits, words)


def masked_row(scores: NDArray[Any], bitmask: Bitmask) -> NDArray[np.float32]:
    """New scores under one row of mask. If that leaves no token, the allowed ones are reopened."""
    masked = np.array(scores, np.float32)
    # The kernel makes its own checks, and those of `apply` would cost as much as it does.
    _core.apply_bitmask(masked.view(np.int32), bitmask, _BIT_PATTERNS[masked.dtype][1])
    if masked[masked.argmax()] == -np.inf:
        masked.fill(0)
        apply(masked, bitmask)
    return masked


def _has_plain_rows(logits: NDArray[Any]) -> bool:
    flags, strides = logits.flags, logits.strides
    are_apart = strides[-1] == logits.itemsize and strides[0] >= logits.shape[-1] * logits.itemsize
    return flags.aligned and (flags.c_contiguous or are_apart)


def _apply_with_numpy(logits: NDArray[Any], words: Bitmask) -> None:
    """The path for any float type and layout."""
    octets = words.astype("<i4", copy=False).view(np.uint8)
    forbidden = np.unpackbits(octets, axis=-1, bitorder="little") == 0
    rows, covered = np.atleast_2d(logits), min(logits.shape[-1], forbidden.shape[-1])
    np.copyto(rows[:, :covered], -np.inf, where=forbidden[..., :covered])
    rows[:, covered:] = -np.inf


def _array(bitmask: Any) -> NDArray[Any]:
    if isinstance(bitmask, np.ndarray):
        return np.asarray(bitmask)
    if not hasattr(bitmask, "cpu"):
        kind = type(bitmask).__name__
        raise ArgumentTypeError(f"the bitmask must be a tensor or an array, not {kind}")
    try:
        return np.asarray(bitmask.cpu().numpy())
    except (TypeError, RuntimeError) as error:
        raise ArgumentTypeError(f"the bitmask can't be used as an array: {error}") from None


def _check(logits: NDArray[Any], words: NDArray[Any]) -> None:
    if logits.dtype.kind != "f":
        raise ArgumentTypeError(f"the logits must be floats, not {logits.dtype}")
    if not logits.flags.writeable:
        raise ArgumentError("the logits must be writable, not read-only")
    if words.dtype != np.int32:
        raise ArgumentTypeError(f"the bitmask must be int32, not {words.dtype}")
    check_shapes(logits.shape, words.shape)
    axes = zip(logits.shape, logits.strides, strict=True)
    if logits.size and any(length > 1 and stride == 0 for length, stride in axes):
        raise ArgumentError("the logits share memory among their entries: copy them first")
