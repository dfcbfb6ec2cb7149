"""Bitmasks: `int32[rows, ceil(size / 32)]`, with token `t` at bit `t % 32` of word `t // 32`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from . import _core
from ._arguments import integer
from ._errors import ArgumentError, ArgumentTypeError

if TYPE_CHECKING:
    import numpy as np
    import torch
    from numpy.typing import NDArray

# For each float type that the Rust kernel takes: an integer as wide, and minus infinity in it.
_BIT_PATTERNS = {
    "torch.float32": ("int32", 0xFF80_0000),
    "torch.float16": ("int16", 0xFC00),
    "torch.bfloat16": ("int16", 0xFF80),
}


def allocate_bitmask(rows: int, vocab_size: int) -> torch.Tensor:
    """A bitmask on the CPU that allows every token."""
    import torch

    shape = integer(rows, "rows"), (integer(vocab_size, "vocab_size", least=1) + 31) // 32
    return torch.full(shape, -1, dtype=torch.int32, device="cpu")


def apply_bitmask(
    logits: torch.Tensor | NDArray[np.floating[Any]], bitmask: torch.Tensor | NDArray[np.int32]
) -> None:
    """Set each forbidden logit to minus infinity, in place.

    A bitmask of one row serves every row. Logits past the bitmask's end are forbidden.
    """
    import torch

    if not (isinstance(logits, torch.Tensor) and isinstance(bitmask, torch.Tensor)):
        logits, bitmask = _tensor(logits, "the logits"), _tensor(bitmask, "the bitmask")
    is_writable_here = logits.is_cpu and not logits.requires_grad
    pattern = _BIT_PATTERNS.get(str(logits.dtype)) if is_writable_here else None
    is_plain = logits.is_contiguous() and bitmask.is_contiguous() and bitmask.is_cpu
    # Python's checks would cost half as much as the kernel, which makes its own.
    if not (pattern and is_plain and bitmask.dtype is torch.int32):
        _check(logits, bitmask)
    if pattern and (is_plain or logits.stride(-1) == 1):
        bits = logits.view(getattr(torch, pattern[0])).numpy()
        words = bitmask if is_plain else bitmask.cpu().contiguous()
        _core.apply_bitmask(bits, words.numpy(), pattern[1])
    elif logits.is_cuda:
        from ._cuda import apply_on_gpu

        apply_on_gpu(logits, bitmask, apply_with_torch)
    else:
        apply_with_torch(logits, bitmask)


def apply_with_torch(logits: torch.Tensor, bitmask: torch.Tensor) -> None:
    """The path for any device, float type and layout."""
    import torch

    words = bitmask.to(logits.device)
    words = words[0] if words.dim() == 2 and len(words) == 1 else words
    lanes = torch.arange(32, dtype=torch.int32, device=logits.device)
    forbidden = (words.unsqueeze(-1) >> lanes).bitwise_and_(1).flatten(-2) == 0
    covered = min(logits.shape[-1], forbidden.shape[-1])
    logits[..., :covered].masked_fill_(forbidden[..., :covered], -torch.inf)
    logits[..., covered:] = -torch.inf


def _tensor(array: object, what: str) -> torch.Tensor:
    import numpy as np
    import torch

    if isinstance(array, torch.Tensor):
        return array
    if not isinstance(array, np.ndarray):
        raise ArgumentTypeError(f"{what} must be a tensor or an array, not {type(array).__name__}")
    if not array.flags.writeable:
        if array.dtype.kind == "f":
            raise ArgumentError(f"{what} must be writable, not read-only")
        array = array.copy()
    try:
        return torch.from_numpy(array)
    except (TypeError, ValueError) as error:
        raise ArgumentTypeError(f"{what} can't be used as a tensor: {error}") from None


def _check(logits: torch.Tensor, bitmask: torch.Tensor) -> None:
    import torch

    if not logits.is_floating_point():
        raise ArgumentTypeError(f"the logits must be floats, not {logits.dtype}")
    if bitmask.dtype != torch.int32:
        raise ArgumentTypeError(f"the bitmask must be int32, not {bitmask.dtype}")
    for what, tensor in ("the logits", logits), ("the bitmask", bitmask):
        if tensor.dim() not in (1, 2):
            raise ArgumentError(f"{what} must have 1 or 2 dimensions, not {tensor.dim()}")
    rows, masks = (t.shape[0] if t.dim() == 2 else 1 for t in (logits, bitmask))
    if masks not in (1, rows):
        raise ArgumentError(f"the bitmask has {masks} rows, but the logits have {rows}")
    if not logits.is_contiguous() and 0 in logits.stride():
        raise ArgumentError("the logits share memory among their entries: clone them first")
