"""The constrained requests of a worker's batch. It reads vLLM's objects, but imports none."""

import logging
from typing import Any

import torch

from .._decoding.ahead import start_preparing, stop_preparing
from .._decoding.lexicon import Lexicon
from .._decoding.requests import Request, bitmask_after
from .._masks.torch_tensors import masked_copy, reopen
from ._request import constraint_of, is_constrained

# Under vLLM's own logger, so that its handlers and levels apply.
_log = logging.getLogger("vllm.tokensieve")


class Slots:
    def __init__(self, tokenizer: Any, states: Any) -> None:
        """`states` is vLLM's `LogitsProcRequestState`."""
        self._tokenizer, self._states = tokenizer, states
        self._size: int = states.vocab_size
        # A tokenizer that can't be read stops the start-up, and not each request.
        self._end_tokens = Lexicon(tokenizer, self._size).end_tokens
        self._requests: dict[int, Request] = {}

    def add(self, slot: int, params: Any) -> bool:
        """Give `slot` to a new or resumed request, and say whether it is constrained."""
        self._requests.pop(slot, None)
        if not is_constrained(params):
            return False
        stops = [token for token in params.all_stop_token_ids if 0 <= token < self._size]
        ends = stops or self._end_tokens
        request = self._requests[slot] = Request(ends, self._size, _log)
        with request.failing_alone():
            lexicon = Lexicon(self._tokenizer, self._size, ends)
            room = self._states.all_token_ids.gpu.shape[1] - int(self._states.prompt_len.np[slot])
            budget = max(0, min(room, params.max_tokens or room))
            constraint = constraint_of(params)
            request.start(constraint, lexicon, budget)
            busy_cores = torch.get_num_threads() if self._states.all_token_ids.gpu.is_cpu else 1
            start_preparing([constraint], lexicon, busy_cores=busy_cores)
        return True

    def apply(self, logits: torch.Tensor, context: Any) -> torch.Tensor:
        """Mask, in place, the rows of constrained requests. `context` is a `LogitsContext`."""
        ours = [slot for slot in context.idx_mapping_np.tolist() if slot in self._requests]
        if not ours:
            return logits
        self._read_committed_tokens(ours)
        layout = context.expanded_idx_mapping, context.expanded_local_pos, context.input_ids
        slots, depths, fed = torch.stack([column.long() for column in layout]).tolist()
        # Only now, since reading from the device waited for the model.
        stop_preparing()
        numbers = [number for number, slot in enumerate(slots) if slot in self._requests]
        requests = [self._requests[slots[number]] for number in numbers]
        drafts = [fed[number - depths[number] + 1 : number + 1] for number in numbers]
        bitmask = bitmask_after(requests, drafts, self._size)
        masked, starved = masked_copy(logits[numbers], bitmask)
        for row in starved:
            reopen(masked[row], bitmask[row])
        logits[numbers] = masked
        return logits

    def _read_committed_tokens(self, slots: list[int]) -> None:
        """Catch up with each request's history, which only grows, in one read for the batch."""
        lengths = self._states.total_len.gpu[slots].tolist()
        unread = {}
        for slot, length in zip(slots, lengths, strict=True):
            if (output := self._requests[slot].output) is not None:
                known = int(self._states.prompt_len.np[slot]) + len(output.tokens)
                unread[slot] = range(known, length)
        rows = [slot for slot, places in unread.items() for _ in places]
        columns = [place for places in unread.values() for place in places]
        if not rows:
            return
        tokens = iter(self._states.all_token_ids.gpu[rows, columns].tolist())
        for slot, places in unread.items():
            self._requests[slot].commit([next(tokens) for _ in places])
