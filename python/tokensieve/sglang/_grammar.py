"""One request's constraint, behind SGLang's `BaseGrammarObject`."""

from dataclasses import replace
from typing import Any

import torch
from sglang.srt.constrained.base_grammar_backend import BaseGrammarObject
from sglang.srt.utils.device import is_pin_memory_available

from .._decoding.cursor import Cursor
from .._masks import allocate_bitmask, apply_bitmask


class Masks:
    """SGLang asks a grammar for these, or the back end when a request only has to think."""

    @staticmethod
    def allocate_vocab_mask(vocab_size: int, batch_size: int, device: Any) -> torch.Tensor:
        bitmask = allocate_bitmask(batch_size, vocab_size)
        return bitmask.pin_memory() if is_pin_memory_available() else bitmask

    @staticmethod
    def reset_vocab_mask(vocab_mask: torch.Tensor) -> None:
        vocab_mask.fill_(-1)

    @staticmethod
    def move_vocab_mask(vocab_mask: torch.Tensor, device: Any) -> torch.Tensor:
        return vocab_mask.to(device, non_blocking=True)

    @staticmethod
    def apply_vocab_mask(logits: torch.Tensor, vocab_mask: torch.Tensor) -> None:
        apply_bitmask(logits, vocab_mask)


class Grammar(Masks, BaseGrammarObject):  # type: ignore[misc]
    def __init__(self, cursor: Cursor, stats: Any, size: int) -> None:
        """`size` is what SGLang's cache is to charge for it, in bytes."""
        super().__init__()
        self.grammar_stats = stats
        self._cursor, self._size = cursor, size

    def accept_token(self, token: int) -> None:
        """SGLang answers a `ValueError` by aborting this request alone."""
        if not self.try_accept_tokens([token]):
            raise ValueError(self._cursor.fault or f"the constraint forbids token {token} here")

    def try_accept_tokens(self, tokens: list[int]) -> bool:
        is_taken = self._cursor.accept(tokens)
        if is_taken and tokens:
            self.current_token = tokens[-1]
        return is_taken

    def rollback(self, k: int) -> None:
        self._cursor.rollback(k)

    def is_terminated(self) -> bool:
        return self._cursor.is_finished

    def fill_vocab_mask(self, vocab_mask: torch.Tensor, idx: int) -> None:
        self._cursor.fill(vocab_mask.numpy(), idx)

    def copy(self) -> "Grammar":
        """The cache hands one to each request, and the default would be this very object."""
        stats = replace(self.grammar_stats, is_cache_hit=True, tree_traversal_time=[])
        return Grammar(self._cursor.fork(), stats, self._size)

    def memory_size_bytes(self) -> int:
        return self._size
