"""Masks a batch of scores, and leaves no row without a token."""

from collections.abc import Iterable

import numpy as np
import torch
from numpy.typing import NDArray

from .. import _core
from .._bitmask import apply_bitmask

Bitmask = NDArray[np.int32]

# The score of a token that is open only because a row must have one. No beam that takes it can
# win, and it stays finite in float16 and under any sane temperature.
LAST_RESORT = -1e4


def empty_bitmask(rows: int, vocabulary_size: int) -> Bitmask:
    return np.empty((rows, (vocabulary_size + 31) // 32), np.int32)


def bitmask_of(tokens: Iterable[int], vocabulary_size: int) -> Bitmask:
    """One row that allows just these tokens."""
    words = np.zeros_like(empty_bitmask(1, vocabulary_size)[0], np.uint32)
    for token in tokens:
        words[token // 32] |= np.uint32(1 << token % 32)
    return words.view(np.int32)


def masked_copy(scores: torch.Tensor, bitmask: Bitmask) -> tuple[torch.Tensor, list[int]]:
    """New scores under `bitmask`, and the rows in which all are minus infinity."""
    is_plain = scores.is_cpu and scores.dtype is torch.float32 and not scores.requires_grad
    if is_plain and scores.is_contiguous():
        masked = torch.empty_like(scores)
        return masked, _core.copy_masked(masked.numpy(), scores.numpy(), bitmask)
    masked = scores.clone(memory_format=torch.contiguous_format)
    apply_bitmask(masked, bitmask)
    best = masked.amax(dim=1).tolist()
    return masked, [row for row, score in enumerate(best) if score == -torch.inf]


def reopen(scores: torch.Tensor, words: Bitmask) -> None:
    """Overwrite one row of scores with the tokens that `words` allows, as a last resort."""
    scores.fill_(LAST_RESORT)
    apply_bitmask(scores, words)
