"""The Triton kernel. Importing this module needs Triton."""

import torch
import triton
import triton.language as tl

_BLOCK = 2048


@triton.jit  # type: ignore[untyped-decorator]
def _forbid(  # type: ignore[no-untyped-def]  # Triton reads annotations as its own types.
    logits,
    row_stride,
    token_stride,
    width,
    words,
    words_row_stride,
    word_stride,
    word_count,
    BLOCK: tl.constexpr,
):
    # Offsets in a large batch pass 32 bits.
    row = tl.program_id(0).to(tl.int64)
    tokens = tl.program_id(1).to(tl.int64) * BLOCK + tl.arange(0, BLOCK)
    places = tokens // 32
    word = tl.load(
        words + row * words_row_stride + places * word_stride, mask=places < word_count, other=0
    )
    is_forbidden = (word >> (tokens % 32).to(tl.int32)) & 1 == 0
    tl.store(
        logits + row * row_stride + tokens * token_stride,
        tl.full([BLOCK], float("-inf"), tl.float32).to(logits.dtype.element_ty),
        mask=is_forbidden & (tokens < width),
    )


def launch(logits: torch.Tensor, words: torch.Tensor) -> None:
    """Both have 1 or 2 dimensions and any strides, and `words` has one row or one for each."""
    if logits.numel() == 0:
        return
    logits = torch.atleast_2d(logits)  # type: ignore[no-untyped-call]
    rows, width = logits.shape
    words = words.expand(rows, words.shape[-1])
    _forbid[rows, triton.cdiv(width, _BLOCK)](
        logits, *logits.stride(), width, words, *words.stride(), words.shape[1], BLOCK=_BLOCK
    )
