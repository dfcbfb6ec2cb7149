"""Next-token logits from a `Llama`'s own context, which holds one text and is cut back."""

import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from ..._errors import ModelError
from ..._vocabulary.of_llama_cpp import checked_llama, library
from ..arrays import Array
from ..driver import Ask
from ..tree import Tokens, common_length


class Decoder:
    def __init__(self, llm: Any) -> None:
        self._llm = llm

    def answer(self, asks: Sequence[Ask]) -> list[Array]:
        with driving(self._llm):
            return [self._answer(ask) for ask in asks]

    def _answer(self, ask: Ask) -> Array:
        logits = {}
        # In this order, each row has most in common with the one before it.
        for row in sorted(set(ask.rows)):
            started = time.perf_counter()
            logits[row] = self._feed(ask.prompt + row)
            is_prefill = not ask.counts.forward_passes
            ask.counts.add_pass(time.perf_counter() - started, is_prefill=is_prefill)
        return np.stack([logits[row] for row in ask.rows])

    def _feed(self, ids: Tokens) -> Array:
        llm = self._llm
        # Read anew each time, since its owner may use the model between two pieces of a stream.
        cached = tuple(llm.input_ids[: llm.n_tokens].tolist())
        llm.n_tokens = self._cut_back(common_length(cached, ids[:-1]))
        llm.eval(ids[llm.n_tokens :])
        return logits_at(llm._ctx, -1, llm.n_vocab())

    def _cut_back(self, length: int) -> int:
        """How many tokens stay. A recurrent state, or a window that has slid on, can't be cut."""
        engine, memory = library(), self._llm._ctx.memory
        window = engine.llama_model_n_swa(self._llm._model.model)
        has_slid = window and engine.llama_memory_seq_pos_min(memory, 0) > max(0, length - window)
        if has_slid or not engine.llama_memory_seq_rm(memory, 0, length, -1):
            engine.llama_memory_clear(memory, True)
            return 0
        return length


@contextmanager
def driving(llm: Any) -> Iterator[None]:
    """One thread at a time may use a model, as two calls of `astream` would try to."""
    with vars(llm).setdefault("_tokensieve_lock", threading.Lock()):
        checked_llama(llm)
        try:
            yield
        except ModelError:
            raise
        except RuntimeError as error:
            raise ModelError(f"llama.cpp could not run the model: {error}") from error


def logits_at(context: Any, place: int, size: int) -> Array:
    """A copy of the logits after one token of the last batch."""
    if not (pointer := context.get_logits_ith(place)):
        raise ModelError("llama.cpp gave no logits: load the model without embedding=True")
    return np.ctypeslib.as_array(pointer, shape=(size,)).copy()
