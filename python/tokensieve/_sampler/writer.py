"""One text in the making, with a random generator and counters of its own."""

import math
import time
from collections.abc import Sequence

import numpy as np

from .._core import Matcher
from .._decoding.ahead import stop_preparing
from .._decoding.lexicon import Spelt
from .._decoding.rules import allows
from .._errors import ModelError
from .._trace import Backtrack
from . import arrays
from .arrays import Array
from .counts import Counts
from .driver import Ask, Asking
from .recording import Recorder
from .result import Result
from .scoring import Scorer
from .task import Task
from .tree import Prefix


class Writer:
    """All that a search asks about a prefix. The beams of one search share a writer."""

    def __init__(self, task: Task, number: int = 0) -> None:
        """`number` says which of the task's texts this is."""
        self.task = task
        self._settings = task.settings
        self._counts = Counts(
            prompt_tokens=len(task.prompt), compile_seconds=0.0 if number else task.compile_seconds
        )
        self.scorer = Scorer(task, self._counts, seed_of(task.settings.seed, number))
        self.recorder = Recorder(task, self._counts, self.scorer)

    def logits(self, prefixes: Sequence[Prefix]) -> Asking[Array]:
        """A row for each of `prefixes`, which are equally long."""
        rows = [prefix.tokens() for prefix in prefixes]
        logits: Array = yield Ask(self.task.prompt, rows, self._counts)
        stop_preparing()
        if logits.ndim != 2:
            raise ModelError(f"expected one row of logits, not the shape {tuple(logits.shape[1:])}")
        if not float(logits.max()) < math.inf:
            raise ModelError(f"the model gave NaN or infinite logits at token {prefixes[0].depth}")
        return arrays.widened(logits, self.task.lexicon.size)

    def extend(self, prefix: Prefix, token: int) -> Prefix:
        """`prefix` and one more token, which its mask must allow."""
        lexicon = self.task.lexicon
        spelt = lexicon.spell([token], Spelt(prefix.piece, prefix.pending, prefix.has_text))
        started = time.perf_counter()
        matcher = _advanced(prefix.matcher, token)
        matcher_without_budget = _advanced(prefix.matcher_without_budget, token)
        self._counts.mask_seconds += time.perf_counter() - started
        child = Prefix(
            parent=prefix,
            token=token,
            depth=prefix.depth + 1,
            piece=spelt.piece,
            pending=spelt.pending,
            has_text=spelt.has_text,
            has_ended=token in lexicon.end_tokens,
            matcher=matcher,
            matcher_without_budget=matcher_without_budget,
        )
        child.has_stopped = self._meets_stop_string(child) and self._is_whole(child)
        return child

    def _meets_stop_string(self, prefix: Prefix) -> bool:
        """Whether a stop string ends within the last token."""
        for stop in self._settings.stop_strings:
            reach = len(prefix.piece) + len(stop) - 1
            if prefix.piece and stop in prefix.tail(reach)[-reach:]:
                return True
        return False

    def _is_whole(self, prefix: Prefix) -> bool:
        is_accepted = prefix.matcher is None or prefix.matcher.is_accepting
        return is_accepted and self._ask_rules(prefix, finished=True)

    def result(
        self, prefix: Prefix, backtracks: Sequence[Backtrack] = (), score: float | None = None
    ) -> Result:
        path = prefix.path()
        was_judged = bool(path) and self._must_be_whole(prefix)
        is_complete = (
            (prefix.matcher is None or prefix.matcher.is_accepting or prefix.has_ended)
            and not any(link.step and link.step.kind == "violation" for link in path)
            and (was_judged or self._ask_rules(prefix, finished=True))
        )
        return self.recorder.result(prefix, backtracks, score, is_complete)

    def rules_allow(self, prefix: Prefix) -> bool:
        """Whether the rules let the last token of `prefix` stand."""
        if prefix.has_stopped:
            return True
        if self._must_be_whole(prefix):
            return self._ask_rules(prefix, finished=True)
        return not prefix.piece or self._ask_rules(prefix, finished=False)

    def _must_be_whole(self, prefix: Prefix) -> bool:
        has_stopped = prefix.has_ended or prefix.has_stopped
        return has_stopped or (self._settings.budget and self.task.is_over(prefix))

    def _ask_rules(self, prefix: Prefix, *, finished: bool) -> bool:
        if not self._settings.rules:
            return True
        text = prefix.text()
        for rule in self._settings.rules:
            started = time.perf_counter()
            verdict = allows(rule, text, finished)
            self._counts.rule_seconds += time.perf_counter() - started
            self._counts.rule_calls += 1
            if not verdict:
                return False
        return True


def seed_of(seed: int | None, number: int) -> int | None:
    """Later texts get unrelated seeds: `seed + number` would repeat the texts of the next seed."""
    if seed is None or number == 0:
        return seed
    return int(
        np.random.SeedSequence(seed % 2**64, spawn_key=[number]).generate_state(1, np.uint64)[0]
    )


def _advanced(matcher: Matcher | None, token: int) -> Matcher | None:
    if matcher is None:
        return None
    fork = matcher.fork()
    if not fork.advance(token):
        raise AssertionError(f"the mask allowed token {token}, which the matcher refuses")
    return fork
