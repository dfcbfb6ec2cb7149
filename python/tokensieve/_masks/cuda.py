"""Applies a bitmask on a GPU: one pinned buffer, one asynchronous copy and one kernel."""

import warnings
from collections.abc import Callable
from importlib.util import find_spec

import torch

_KERNEL_TYPES = (torch.float32, torch.float16, torch.bfloat16, torch.float64)

_has_kernel = find_spec("triton") is not None

Apply = Callable[[torch.Tensor, torch.Tensor], None]


def apply_on_gpu(logits: torch.Tensor, bitmask: torch.Tensor, fallback: Apply) -> None:
    """`fallback` gets the logits and the uploaded bitmask wherever the kernel can't run."""
    with torch.cuda.device(logits.device):
        words = _uploaded(bitmask, logits.device)
        if not try_kernel(logits, words):
            fallback(logits, words)


def _uploaded(bitmask: torch.Tensor, device: torch.device) -> torch.Tensor:
    if not bitmask.is_cpu:
        return bitmask.to(device)
    # The caller may refill its bitmask at once, so the copy reads from a buffer of ours. torch's
    # allocator recycles pinned buffers, and never one from which a copy is still in flight.
    pinned = torch.empty(bitmask.shape, dtype=torch.int32, device="cpu", pin_memory=True)
    return pinned.copy_(bitmask).to(device, non_blocking=True)


def try_kernel(logits: torch.Tensor, words: torch.Tensor) -> bool:
    """Mask `logits` with Triton, and say whether that was possible."""
    global _has_kernel
    if not _has_kernel or logits.requires_grad or logits.dtype not in _KERNEL_TYPES:
        return False
    try:
        from .cuda_kernel import launch

        launch(logits, words)
    except (
        Exception
    ) as error:  # Triton needs a C compiler and a recent GPU, and fails in many ways.
        _has_kernel = False
        warnings.warn(
            f"Triton can't run here, so torch applies the masks: {error}",
            RuntimeWarning,
            stacklevel=5,
        )
    return _has_kernel
