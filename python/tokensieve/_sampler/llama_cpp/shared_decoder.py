"""Next-token logits for many rows in one pass of llama.cpp, as drafts, beams and batches need.

A `Llama`'s own context holds one sequence, so this makes another over the same weights. Each row
takes over the cache of the earlier row that it has most in common with, which copies no keys.
"""

import logging
import time
import weakref
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..._errors import ModelError
from ..._vocabulary.of_llama_cpp import library
from ..arrays import Array
from ..driver import Ask
from ..tree import Tokens, common_length
from .decoder import driving, logits_at

# llama.cpp allows 64 sequences, and the rows of two passes exist at once.
_ROWS_A_PASS = 32
_SEQUENCES = 2 * _ROWS_A_PASS
_SPARE_TOKENS = 1024
_CACHE_IS_FULL = 1
# Keys of a GGUF file that show a recurrent layer. Older versions can't be asked about a hybrid.
_RECURRENT_KEYS = (".ssm.", ".shortconv.", ".wkv.")


def can_share(llm: Any) -> bool:
    """Whether another context would give the same logits, and can copy part of a sequence."""
    engine, model, about = library(), llm._model.model, llm.metadata
    is_hybrid = getattr(engine, "llama_model_is_hybrid", lambda _: False)(model)
    is_recurrent = any(part in key for key in about for part in _RECURRENT_KEYS)
    # Long RoPE rotates by other factors in a larger context.
    scaling = f"{about.get('general.architecture')}.rope.scaling"
    is_scaled = f"{scaling}.original_context_length" in about
    is_long = is_scaled and about.get(f"{scaling}.type") != "yarn"
    return not (is_hybrid or is_recurrent or is_long or llm.lora_path)


class SharedDecoder:
    def __init__(self, llm: Any) -> None:
        self._llm = llm
        self._context: Any = None
        self._batch: Any = None
        self._capacity = 0
        self._sequences: dict[Tokens, int] = {}

    def answer(self, asks: Sequence[Ask]) -> list[Array]:
        wanted = [[ask.prompt + row for row in ask.rows] for ask in asks]
        rows = sorted({row for rows in wanted for row in rows})
        logits: dict[Tokens, Array] = {}
        started = time.perf_counter()
        with driving(self._llm):
            for start in range(0, len(rows), _ROWS_A_PASS):
                group = rows[start : start + _ROWS_A_PASS]
                while (fed := self._context and self._feed(group)) is None:
                    self._grow(group)
                logits |= fed
        seconds = time.perf_counter() - started
        for ask in asks:
            ask.counts.add_pass(seconds, is_prefill=not ask.counts.forward_passes)
        return [np.stack([logits[row] for row in rows]) for rows in wanted]

    def _feed(self, rows: list[Tokens]) -> dict[Tokens, Array] | None:
        """None if the cache is full."""
        places = [(row, at) for row, kept in self._inherit(rows) for at in range(kept, len(row))]
        batch, size, logits = self._batch.batch, self._context.params.n_batch, {}
        for start in range(0, len(places), size):
            part = places[start : start + size]
            batch.n_tokens = len(part)
            for i, (row, at) in enumerate(part):
                batch.token[i], batch.pos[i], batch.logits[i] = row[at], at, at == len(row) - 1
                batch.n_seq_id[i], batch.seq_id[i][0] = 1, self._sequences[row]
            if (status := library().llama_decode(self._context.ctx, batch)) == _CACHE_IS_FULL:
                return None
            if status:
                raise ModelError(f"llama.cpp could not run the model: its status is {status}")
            for i, (row, at) in enumerate(part):
                if at == len(row) - 1:
                    logits[row] = logits_at(self._context, i, self._llm.n_vocab())
        return logits

    def _inherit(self, rows: list[Tokens]) -> list[tuple[Tokens, int]]:
        """Put `rows` in place of the cached ones. Each comes with how many tokens it has kept."""
        cached, kept = self._sequences, []
        free = sorted(set(range(_SEQUENCES)) - set(cached.values()))
        self._sequences = dict(zip(rows, free, strict=False))
        for row, sequence in self._sequences.items():
            before = row[:-1]
            near = [before] if before in cached else cached
            length, source = max(((common_length(o, before), o) for o in near), default=(0, ()))
            if length:
                self._context.kv_cache_seq_cp(cached[source], sequence, 0, length)
            kept.append((row, length))
        for sequence in cached.values():
            self._context.kv_cache_seq_rm(sequence, -1, -1)
        return kept

    def _grow(self, rows: list[Tokens]) -> None:
        """Start again, in a context at least twice as large."""
        llm, internals = self._llm, library()._internals
        self._context, self._sequences = None, {}
        self._capacity = max(2 * self._capacity, sum(map(len, rows)) + _SPARE_TOKENS)
        params = type(llm.context_params).from_buffer_copy(llm.context_params)
        params.n_ctx, params.n_seq_max = self._capacity, _SEQUENCES
        params.n_batch = max(params.n_batch, _SEQUENCES)
        params.n_ubatch = max(params.n_ubatch, _SEQUENCES)
        params.kv_unified, params.swa_full, params.embeddings = True, True, False
        log = logging.getLogger("llama-cpp-python")
        level = log.level
        # Even a quiet model would remark on the context's size at each call.
        log.setLevel(level if llm.verbose else logging.CRITICAL)
        try:
            self._context = internals.LlamaContext(model=llm._model, params=params, verbose=False)
        except ValueError:
            raise ModelError(
                f"llama.cpp has no room for a cache of {self._capacity} tokens: "
                "lower batch_size, drafts or num_beams"
            ) from None
        finally:
            log.setLevel(level)
        self._batch = internals.LlamaBatch(n_tokens=params.n_batch, embd=0, n_seq_max=1)
        _contexts_of(llm).add(self._context)


def _contexts_of(llm: Any) -> weakref.WeakSet[Any]:
    """Ours, which must be freed before the weights are, as when a stream is left unfinished."""
    if "_tokensieve_contexts" not in vars(llm):
        contexts = llm._tokensieve_contexts = weakref.WeakSet[Any]()
        llm._stack.callback(lambda: [context.close() for context in contexts])
    known: weakref.WeakSet[Any] = llm._tokensieve_contexts
    return known
