"""Masks for torch."""

import numpy as np
import torch

from .. import _core
from .._errors import ArgumentError, ArgumentTypeError
from .cuda import apply_on_gpu
from .numpy_arrays import Bitmask
from .shapes import check_shapes

# For each float type that the Rust kernel takes: an integer as wide, and minus infinity in it.
_BIT_PATTERNS = {
    torch.float32: (torch.int32, 0xFF80_0000),
    torch.float16: (torch.int16, 0xFC00),
    torch.bfloat16: (torch.int16, 0xFF80),
}

# The score of a token that is open only because a row must have one. No beam that takes it can
# win, and it stays finite in float16 and under any sane temperature.
LAST_RESORT = -1e4


def allocate(shape: tuple[int, int]) -> torch.Tensor:
    return torch.full(shape, -1, dtype=torch.int32, device="cpu")


def apply(logits: torch.Tensor, bitmask: torch.Tensor | Bitmask) -> None:
    if not isinstance(bitmask, torch.Tensor):
        bitmask = _tensor(bitmask)
    is_writable_here = logits.is_cpu and not logits.requires_grad
    pattern = _BIT_PATTERNS.get(logits.dtype) if is_writable_here else None
    is_plain = logits.is_contiguous() and bitmask.is_contiguous() and bitmask.is_cpu
    # Python's checks would cost half as much as the kernel, which makes its own.
    if not (pattern and is_plain and bitmask.dtype is torch.int32):
        _check(logits, bitmask)
    if pattern and (is_plain or logits.stride(-1) == 1):
        bits = logits.view(pattern[0]).numpy()
        words = bitmask if is_plain else bitmask.cpu().contiguous()
        _core.apply_bitmask(bits, words.numpy(), pattern[1])
    elif logits.is_cuda:
        apply_on_gpu(logits, bitmask, apply_with_torch)
    else:
        apply_with_torch(logits, bitmask)


def apply_with_torch(logits: torch.Tensor, bitmask: torch.Tensor) -> None:
    """The path for any device, float type and layout."""
    words = bitmask.to(logits.device)
    words = words[0] if words.dim() == 2 and len(words) == 1 else words
    lanes = torch.arange(32, dtype=torch.int32, device=logits.device)
    forbidden = (words.unsqueeze(-1) >> lanes).bitwise_and_(1).flatten(-2) == 0
    covered = min(logits.shape[-1], forbidden.shape[-1])
    logits[..., :covered].masked_fill_(forbidden[..., :covered], -torch.inf)
    logits[..., covered:] = -torch.inf


def masked_copy(scores: torch.Tensor, bitmask: Bitmask) -> tuple[torch.Tensor, list[int]]:
    """New scores under `bitmask`, and the rows in which all are minus infinity."""
    is_plain = scores.is_cpu and scores.dtype is torch.float32 and not scores.requires_grad
    if is_plain and scores.is_contiguous():
        masked = torch.empty_like(scores)
        return masked, _core.copy_masked(masked.numpy(), scores.numpy(), bitmask)
    masked = scores.clone(memory_format=torch.contiguous_format)
    apply(masked, bitmask)
    best = masked.amax(dim=1).tolist()
    return masked, [row for row, score in enumerate(best) if score == -torch.inf]


def reopen(scores: torch.Tensor, words: Bitmask) -> None:
    """Overwrite one row of scores with the tokens that `words` allows, as a last resort."""
    scores.fill_(LAST_RESORT)
    apply(scores, words)


def best_tokens(scores: torch.Tensor, most: int) -> list[int]:
    """The open tokens of one row of scores, best first."""
    values, tokens = scores.topk(min(most, len(scores)))
    return tokens[values > -torch.inf].tolist()


def keep_only(scores: torch.Tensor, tokens: list[int]) -> None:
    kept = scores[tokens]
    scores.fill_(-torch.inf)
    scores[tokens] = kept


def _tensor(bitmask: object) -> torch.Tensor:
    if not isinstance(bitmask, np.ndarray):
        kind = type(bitmask).__name__
        raise ArgumentTypeError(f"the bitmask must be a tensor or an array, not {kind}")
    try:
        return torch.from_numpy(bitmask if bitmask.flags.writeable else bitmask.copy())
    except (TypeError, ValueError) as error:
        raise ArgumentTypeError(f"the bitmask can't be used as a tensor: {error}") from None


def _check(logits: torch.Tensor, bitmask: torch.Tensor) -> None:
    if not logits.is_floating_point():
        raise ArgumentTypeError(f"the logits must be floats, not {logits.dtype}")
    if bitmask.dtype != torch.int32:
        raise ArgumentTypeError(f"the bitmask must be int32, not {bitmask.dtype}")
    check_shapes(logits.shape, bitmask.shape)
    if not logits.is_contiguous() and 0 in logits.stride():
        raise ArgumentError("the logits share memory among their entries: clone them first")
