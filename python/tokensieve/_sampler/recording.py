"""Noting how each token was chosen, and making a result or a refusal of the notes."""

import dataclasses
import math
from collections.abc import Sequence

from .._errors import Message, Refused
from .._trace import Backtrack, Candidate, FinishReason, Step, StepKind, Totals, Trace
from . import arrays
from .arrays import Array
from .counts import Counts
from .result import Result
from .scoring import Scorer, likeliest, share
from .task import Task
from .tree import Prefix, Scores

_CONTEXT_SHOWN = 40


class Recorder:
    def __init__(self, task: Task, counts: Counts, scorer: Scorer) -> None:
        self._task = task
        self._counts = counts
        self._scorer = scorer

    def record(
        self,
        prefix: Prefix,
        scores: Scores,
        weights: Array,
        *,
        kind: StepKind = "own",
        allowed_mass: float | None = None,
    ) -> None:
        """Note on `prefix` how its last token was chosen from `weights`."""
        log_open = arrays.log_sum_exp(weights)
        tokens = list({*scores.favourites, *likeliest(weights, log_open), prefix.token})
        candidates = [
            Candidate(token, self.label(token), scores.probability(token), share(w, log_open))
            for token, w in zip(tokens, weights[tokens].tolist(), strict=True)
        ]
        candidates.sort(key=lambda candidate: (-candidate.before, candidate.token_id))
        if kind == "own" and weights[candidates[0].token_id] == -math.inf:
            kind = "replacement"
        if kind == "own" and scores.is_fixed:
            kind = "fixed"
        prefix.step = Step(
            token_id=prefix.token,
            text=prefix.piece,
            kind=kind,
            allowed_mass=scores.allowed_mass if allowed_mass is None else allowed_mass,
            by_budget=scores.allowed_mass
            < self._task.settings.min_mass
            <= scores.mass_without_budget,
            candidates=tuple(candidates),
            was_hurried=scores.is_hurried,
        )
        if self._task.settings.output_scores:
            prefix.step_scores = self._scorer.truncated(weights)

    def label(self, token: int) -> str:
        """How a token reads on its own."""
        if (data := self._task.lexicon.token_bytes(token)) is not None:
            return data.decode(errors="backslashreplace")
        is_named = token < len(self._task.tokenizer)
        return (is_named and self._task.tokenizer.convert_ids_to_tokens(token)) or f"<{token}>"

    def result(
        self,
        prefix: Prefix,
        backtracks: Sequence[Backtrack],
        score: float | None,
        is_complete: bool,
    ) -> Result:
        has_stopped = prefix.has_ended or prefix.has_stopped
        trace = self._trace(prefix, backtracks, "stop" if has_stopped else "length", is_complete)
        scores = tuple(link.step_scores for link in prefix.path() if link.step_scores is not None)
        return Result(trace, scores if self._task.settings.output_scores else None, score)

    def refusal(self, prefix: Prefix, why: str, backtracks: Sequence[Backtrack] = ()) -> Refused:
        place = f"after {context_of(prefix)!r}" if prefix.depth else "at the start of the text"
        trace = self._trace(prefix, backtracks, "refused", is_complete=False)
        message = Message(f"no way on {place}: ", why)
        return Refused(message, dataclasses.replace(trace, refusal=str(message)))

    def _trace(
        self,
        prefix: Prefix,
        backtracks: Sequence[Backtrack],
        finish_reason: FinishReason,
        is_complete: bool,
    ) -> Trace:
        return Trace(
            prompt=self._task.prompt_text,
            model=self._task.model_name,
            finish_reason=finish_reason,
            is_complete=is_complete,
            steps=tuple(link.step for link in prefix.path() if link.step),
            backtracks=tuple(backtracks),
            totals=Totals(**dataclasses.asdict(self._counts)),
            drafts=tuple(draft for link in prefix.path() for draft in link.drafts),
        )


def context_of(prefix: Prefix) -> str:
    """The last few words of `prefix`."""
    return prefix.tail(_CONTEXT_SHOWN)
