"""The constrained requests of a worker's batch. It reads vLLM's objects, but imports none."""

import logging
from array import array
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import torch

from .._constraints.base import Constraint
from .._core import Matcher, fill_bitmasks
from .._errors import ArgumentError, BudgetError, TokensieveError
from .._processor.rows import Row
from .._processor.scores import Bitmask, bitmask_of, empty_bitmask, masked_copy, reopen
from .._vocabulary import Vocabulary
from ._request import constraint_of, is_constrained

# Under vLLM's own logger, so that its handlers and levels apply.
_log = logging.getLogger("vllm.tokensieve")


@dataclass
class _Request:
    closing: Bitmask
    """Its end tokens alone."""
    output: Row | None = None
    """Its committed tokens, or None once it has failed."""

    @contextmanager
    def failing_alone(self) -> Iterator[None]:
        """An error in a worker stops the server, so any error only ends this request."""
        try:
            yield
        except (KeyboardInterrupt, SystemExit):
            raise
        except BaseException as error:  # A panic in Rust is no `Exception`.
            self.output = None
            is_expected = isinstance(error, TokensieveError)
            _log.error("A constrained request was ended early: %r", error, exc_info=not is_expected)


class Slots:
    def __init__(self, tokenizer: Any, states: Any) -> None:
        """`states` is vLLM's `LogitsProcRequestState`."""
        self._tokenizer, self._states = tokenizer, states
        self._size: int = states.vocab_size
        # A tokenizer that can't be read stops the start-up, and not each request.
        self._end_tokens = Vocabulary.from_tokenizer(tokenizer, self._size).eos_token_ids
        self._requests: dict[int, _Request] = {}

    def add(self, slot: int, params: Any) -> bool:
        """Give `slot` to a new or resumed request, and say whether it is constrained."""
        self._requests.pop(slot, None)
        if not is_constrained(params):
            return False
        stops = [token for token in params.all_stop_token_ids if 0 <= token < self._size]
        ends = stops or self._end_tokens
        request = self._requests[slot] = _Request(bitmask_of(ends, self._size))
        with request.failing_alone():
            vocabulary = Vocabulary.from_tokenizer(self._tokenizer, self._size, ends)
            room = self._states.all_token_ids.gpu.shape[1] - int(self._states.prompt_len.np[slot])
            budget = max(0, min(room, params.max_tokens or room))
            request.output = Row(_matcher(constraint_of(params), vocabulary, budget))
        return True

    def apply(self, logits: torch.Tensor, context: Any) -> torch.Tensor:
        """Mask, in place, the rows of constrained requests. `context` is a `LogitsContext`."""
        ours = [slot for slot in context.idx_mapping_np.tolist() if slot in self._requests]
        if not ours:
            return logits
        self._read_committed_tokens(ours)
        layout = context.expanded_idx_mapping, context.expanded_local_pos, context.input_ids
        slots, depths, fed = torch.stack([column.long() for column in layout]).tolist()
        numbers = [number for number, slot in enumerate(slots) if slot in self._requests]
        requests = [self._requests[slots[number]] for number in numbers]
        drafts = [fed[number - depths[number] + 1 : number + 1] for number in numbers]
        bitmask = self._bitmask(requests, drafts)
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
            request, new = self._requests[slot], [next(tokens) for _ in places]
            with request.failing_alone():
                request.output = self._after(request.output, new)
                if request.output is not None and request.output.is_dead:
                    raise ArgumentError("vLLM committed a token that the constraint forbids")

    def _after(self, row: Row | None, tokens: list[int]) -> Row | None:
        if row is None or not tokens:
            return row
        return row.moved_to(row.ids + array("q", tokens).tobytes(), self._size)

    def _bitmask(self, requests: list[_Request], drafts: list[list[int]]) -> Bitmask:
        """A row for each request after its drafts. One that is over or has failed can only end."""
        matchers: dict[int, Matcher] = {}
        for number, (request, tokens) in enumerate(zip(requests, drafts, strict=True)):
            with request.failing_alone():
                if (row := self._after(request.output, tokens)) is not None and row.is_open:
                    matchers[number] = row.matcher
        filled = empty_bitmask(len(matchers), self._size)
        try:
            fill_bitmasks(matchers.values(), filled)
        except BaseException as error:
            if isinstance(error, KeyboardInterrupt | SystemExit):
                raise
            # The batch's error names no row, so find it.
            for place, (number, matcher) in enumerate(matchers.items()):
                with requests[number].failing_alone():
                    if requests[number].output is not None:
                        matcher.fill_bitmask(filled, place)
        bitmask = empty_bitmask(len(requests), self._size)
        bitmask[list(matchers)] = filled
        for number, request in enumerate(requests):
            if number not in matchers or request.output is None:
                bitmask[number] = request.closing
        return bitmask


def _matcher(constraint: Constraint, vocabulary: Vocabulary, budget: int) -> Matcher:
    try:
        return Matcher(constraint, vocabulary, budget)
    except BudgetError as error:
        # It is too late to refuse the request. Cut off, it at least ends with the reason "length".
        _log.warning("A constrained request will be cut off at its max_tokens: %s", error)
        return Matcher(constraint, vocabulary)
