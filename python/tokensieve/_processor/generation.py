"""One generation: from its rows and their scores to masked scores."""

import warnings

import torch

from .._core import Matcher, fill_bitmasks
from .._errors import ArgumentError, DeadEndError
from .batch import Batch, Ids
from .call import Call
from .rows import Row
from .rules import Judge
from .scores import bitmask_of, empty_bitmask, masked_copy, reopen
from .settings import Settings

_CLASH = (
    "another logits processor removed every token that the constraint allows, so the constraint "
    "overrode it; the usual causes are min_new_tokens, no_repeat_ngram_size, bad_words_ids and "
    "forced_eos_token_id"
)
_CONTEXT_SHOWN = 40


class Generation:
    def __init__(self, settings: Settings, call: Call, prompts: Ids, width: int) -> None:
        _check_prompt_count(settings, call, len(prompts))
        vocabulary = settings.vocabulary(width, call.end_tokens)
        budget = settings.budget
        if budget is not None and call.max_length is not None:
            budget = min(budget, max(0, call.max_length - prompts.shape[1]))
        matchers = [Matcher(part, vocabulary, budget) for part in settings.constraints]
        self.batch = Batch(prompts, matchers, vocabulary.size)
        self.width = width
        self._call = call
        self._bitmask = empty_bitmask(len(prompts), vocabulary.size)
        # A row that is over gets an id on which the loop really stops.
        stops = [token for token in call.end_tokens if token < vocabulary.size]
        self._closing = bitmask_of(stops or vocabulary.eos_token_ids, vocabulary.size)
        self._has_warned = False
        self._judge = None
        if settings.rules:
            self._judge = Judge(
                settings.rules,
                vocabulary,
                budget=budget,
                wanted=call.candidates,
                most_tries=settings.max_candidates,
            )

    def step(self, generated: list[bytes], scores: torch.Tensor) -> torch.Tensor:
        rows, bitmask = self.batch.follow(generated), self._bitmask
        fill_bitmasks([row.matcher for row in rows], bitmask)
        closed = [number for number, row in enumerate(rows) if not row.is_open]
        for number in closed:
            bitmask[number] = self._closing
        masked, starved = masked_copy(scores, bitmask)
        for number in starved + [number for number in closed if rows[number].is_dead]:
            reopen(masked[number], bitmask[number])
            if rows[number].is_open and not self._has_warned:
                self._has_warned = True
                warnings.warn(_CLASH, RuntimeWarning, stacklevel=3)
        if self._judge is not None:
            self._apply_rules(self._judge, rows, scores, masked)
        return masked

    def _apply_rules(
        self, judge: Judge, rows: list[Row], scores: torch.Tensor, masked: torch.Tensor
    ) -> None:
        going_on, stuck = [], []
        for number, row in enumerate(rows):
            if not row.is_open:
                continue
            if self._call.has_beams and judge.refused(row.tokens):
                reopen(masked[number], self._closing)
            elif judge.narrow(row.tokens, masked[number]):
                going_on.append(number)
            else:
                reopen(masked[number], self._closing)
                stuck.append(number)
        for number in stuck:
            context = judge.text(rows[number].tokens)[-_CONTEXT_SHOWN:]
            self._report_dead_end(number, context, going_on, scores[number])

    def _report_dead_end(
        self, number: int, context: str, going_on: list[int], scores: torch.Tensor
    ) -> None:
        """Raise where the row is sure to be returned, and warn where it may be."""
        call = self._call
        if call.has_beams and call.rows_per_prompt:
            prompt = number // call.rows_per_prompt
            if any(other // call.rows_per_prompt == prompt for other in going_on):
                return
        if call.has_drafts and scores.max() == scores[scores.isfinite()].min():
            return  # Prompt lookup probes its drafts with equal, made-up scores.
        place = f"after {context!r}" if context else "at the start of the text"
        message = f"the rules refused all of the best candidates {place} in row {number}"
        may_be_a_beam = call.has_beams or (call.rows_per_prompt is None and bool(going_on))
        if not (may_be_a_beam or call.has_drafts):
            raise DeadEndError(f"{message}: raise max_candidates, or use Sampler, which steps back")
        warnings.warn(f"{message}, so the row was ended there", RuntimeWarning, stacklevel=5)


def _check_prompt_count(settings: Settings, call: Call, rows: int) -> None:
    count = len(settings.constraints)
    if not settings.is_per_prompt:
        return
    if call.rows_per_prompt is None:
        if rows % count:
            raise ArgumentError(f"{rows} rows can't be shared evenly among {count} constraints")
    elif rows != count * call.rows_per_prompt:
        raise ArgumentError(
            f"a list of {count} constraints needs as many prompts in each generate() call, not "
            f"{rows // call.rows_per_prompt}; with pipeline, set batch_size={count}"
        )
