"""Our engine behind the two base classes of vLLM's structured outputs."""

import inspect
from copy import copy
from typing import Any, Self

import torch
from vllm.v1.structured_output.backend_types import StructuredOutputBackend, StructuredOutputGrammar

from .._decoding.cursor import Cursor
from .._decoding.lexicon import Lexicon
from .._decoding.source_cache import MASK_BYTES
from .._masks.numpy_arrays import Bitmask
from ._fields import cache, log, source_of_key


class Grammar(StructuredOutputGrammar):  # type: ignore[misc]
    def __init__(self, cursor: Cursor, ignores_end: bool) -> None:
        self.cursor, self._ignores_end = cursor, ignores_end

    def accept_tokens(self, request_id: str, tokens: list[int]) -> bool:
        return self.cursor.accept(tokens)

    def validate_tokens(self, tokens: list[int]) -> list[int]:
        return tokens[: self.cursor.count_acceptable(tokens)]

    def rollback(self, num_tokens: int) -> None:
        self.cursor.rollback(num_tokens)

    def fill_bitmask(self, bitmask: torch.Tensor, batch_index: int) -> None:
        self.cursor.fill(bitmask.numpy(), batch_index)

    def is_terminated(self) -> bool:
        """vLLM stops masking once this is true, so under `ignore_eos` free text would follow."""
        return self.cursor.is_finished and not self._ignores_end

    def reset(self) -> None:
        self.cursor.reset()


class Backend(StructuredOutputBackend):  # type: ignore[misc]
    def __init__(self, vllm_config: Any, tokenizer: Any, vocab_size: int) -> None:
        super().__init__(vllm_config, tokenizer, vocab_size)
        self.bitmask: Bitmask | None = None
        """The manager's own, as an array, once a batch has needed it."""
        self._lexicon = Lexicon(tokenizer, vocab_size)
        self._lexicon.vocabulary.cache_budget = MASK_BYTES
        self._settings = [vllm_config.structured_outputs_config]
        self._ignores_end = False

    def for_request(self, params: Any) -> Self:
        """`compile_grammar` is told the constraint, but none of the request's options."""
        backend = copy(self)
        backend._settings = [*self._settings, params.structured_outputs]
        backend._ignores_end = params.ignore_eos
        return backend

    def compile_grammar(
        self, request_type: Any, grammar_spec: str, stop_token_ids: set[int] | None = None
    ) -> Grammar:
        source = source_of_key(request_type, grammar_spec, *self._settings)
        constraint = cache.constraint(source, is_vetted=True)
        cache.make_room_in(self._lexicon.vocabulary)
        stops = [token for token in stop_token_ids or () if 0 <= token < self._lexicon.size]
        ends = stops or self._lexicon.end_tokens
        return Grammar(Cursor(constraint, self._lexicon.vocabulary, ends, log), self._ignores_end)

    def destroy(self) -> None:
        cache.clear()


def check_base_classes() -> None:
    """Raise a `TypeError` if vLLM's have gained a method, or changed one."""
    for ours, base in (Grammar, StructuredOutputGrammar), (Backend, StructuredOutputBackend):
        for name in sorted(base.__abstractmethods__):
            signatures = [
                list(inspect.signature(getattr(kind, name)).parameters) for kind in (ours, base)
            ]
            if name in ours.__abstractmethods__ or signatures[0] != signatures[1]:
                raise TypeError(f"{base.__name__}.{name} is new or has changed")
