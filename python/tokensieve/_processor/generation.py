"""One generation: from its rows and their scores to masked scores."""

import warnings

import torch

from .._decoding.batch import Batch, Ids
from .._decoding.judge import Judge
from .._decoding.rows import Row
from .._errors import ArgumentError, DeadEndError
from .._masks.torch_tensors import best_tokens, keep_only, masked_copy, reopen
from .call import Call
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
        lexicon = settings.lexicon(width, call.end_tokens)
        budget = settings.budget
        if budget is not None and call.max_length is not None:
            budget = min(budget, max(0, call.max_length - prompts.shape[1]))
        matchers = [lexicon.matcher(part, budget) for part in settings.constraints]
        # A row that is over gets an id on which the loop really stops.
        stops = [token for token in call.end_tokens if token < lexicon.size]
        self.batch = Batch(prompts, matchers, lexicon.size, stops or lexicon.end_tokens)
        self.width = width
        self._call = call
        self._lexicon = lexicon
        self._most_tries = settings.max_candidates
        self._has_warned = False
        self._judge = None
        if settings.rules:
            self._judge = Judge(settings.rules, lexicon, budget=budget, wanted=call.candidates)

    def step(self, generated: list[bytes], scores: torch.Tensor) -> torch.Tensor:
        rows = self.batch.follow(generated)
        bitmask = self.batch.bitmask()
        if self._call.hides_infinity:
            scores = scores.masked_fill(scores == torch.finfo(scores.dtype).min, -torch.inf)
        masked, starved = masked_copy(scores, bitmask)
        for number in starved + [number for number, row in enumerate(rows) if row.is_dead]:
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
                reopen(masked[number], self.batch.closing)
            elif passed := judge.passing(row.tokens, best_tokens(masked[number], self._most_tries)):
                keep_only(masked[number], passed)
                going_on.append(number)
            else:
                reopen(masked[number], self.batch.closing)
                stuck.append(number)
        for number in stuck:
            context = self._lexicon.spell(rows[number].tokens).piece[-_CONTEXT_SHOWN:]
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
