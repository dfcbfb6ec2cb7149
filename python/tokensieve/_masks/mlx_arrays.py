"""Masks for MLX, whose arrays are lazy: nothing here waits for the logits."""

import math

import mlx.core as mx
import numpy as np

from .numpy_arrays import Bitmask


def masked_copy(logits: mx.array, words: Bitmask) -> mx.array:
    """One row of logits under its mask. If that leaves no token, the allowed ones are reopened."""
    octets = words.astype("<i4", copy=False).view(np.uint8)
    is_allowed = mx.array(np.unpackbits(octets, count=logits.shape[-1], bitorder="little") == 1)
    masked = mx.where(is_allowed, logits, -math.inf)
    return mx.where(is_allowed & (masked.max() == -math.inf), 0, masked)
