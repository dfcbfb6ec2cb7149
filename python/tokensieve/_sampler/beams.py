"""Beam search under a constraint, with transformers' scoring and its former diverse groups."""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

from . import arrays
from .arrays import Array
from .driver import Asking
from .result import Result
from .tree import Prefix, Scores
from .writer import Writer


@dataclass(frozen=True, slots=True)
class _Beam:
    prefix: Prefix
    score: float


@dataclass(slots=True)
class _Group:
    running: list[_Beam]
    finished: dict[str, _Beam] = field(default_factory=dict)
    """By text, since one text has many tokenizations."""


class BeamSearch:
    def __init__(self, writer: Writer) -> None:
        self._writer = writer
        self._task = task = writer.task
        self._scorer, self._recorder = writer.scorer, writer.recorder
        self._settings = task.settings
        self._width = self._settings.num_beams // self._settings.num_beam_groups
        self._groups = [
            _Group([_Beam(task.root, 0.0)]) for _ in range(self._settings.num_beam_groups)
        ]

    def results(self) -> Asking[list[Result]]:
        """The best texts found, best first and all different."""
        best = self._task.root
        if self._task.is_over(best):
            return [self._writer.result(best, score=0.0)]
        while prefixes := self._running_prefixes():
            best = prefixes[0]
            logits = yield from self._writer.logits(prefixes)
            rows = zip(prefixes, map(arrays.log_softmax, logits), strict=True)
            scores = {
                # A row of `-inf` has become one of NaN.
                prefix: self._scorer.score(prefix, arrays.replaced(row, row != row))
                for prefix, row in rows
            }
            taken: Counter[int] = Counter()
            for group in self._groups:
                if group.running:
                    self._advance(group, scores, taken)
                    taken.update(beam.prefix.token for beam in group.running)
        finished = [beam for group in self._groups for beam in group.finished.values()]
        if not finished:
            raise self._recorder.refusal(best, "every beam was refused or met a dead end")
        finished.sort(key=lambda beam: -beam.score)
        wanted = finished[: self._settings.num_return_sequences]
        return [self._writer.result(beam.prefix, score=beam.score) for beam in wanted]

    def _running_prefixes(self) -> list[Prefix]:
        return list(dict.fromkeys(beam.prefix for g in self._groups for beam in g.running))

    def _advance(self, group: _Group, scores: dict[Prefix, Scores], taken: Counter[int]) -> None:
        running: list[_Beam] = []
        rank = refusals = 0
        for parent, token, score in self._candidates(group.running, scores, taken):
            prefix = self._writer.extend(parent, token)
            is_over = self._task.is_over(prefix)
            if is_over and rank >= self._width:
                if prefix.has_ended:
                    continue
                break
            if is_over and not self._is_news(group, prefix, score):
                continue
            if not self._writer.rules_allow(prefix):
                refusals += 1
                if refusals > self._settings.max_refusals:
                    break
                continue
            rank += 1
            self._recorder.record(prefix, scores[parent], scores[parent].logits)
            if is_over:
                self._finish(group, prefix, score)
            else:
                running.append(_Beam(prefix, score))
                if len(running) == self._width:
                    break
        group.running = running if self._may_improve(group, running) else []

    def _candidates(
        self, beams: list[_Beam], scores: dict[Prefix, Scores], taken: Counter[int]
    ) -> Iterator[tuple[Prefix, int, float]]:
        """Every allowed continuation with its summed score, in the order to try them."""
        rows = arrays.stacked([scores[beam.prefix].logits for beam in beams])
        for token, count in taken.items():
            rows[:, token] -= self._settings.diversity_penalty * count
        if self._settings.samples:
            rows = arrays.stacked([self._truncated(row) for row in rows])
        totals = (rows + arrays.floats_like(rows, [b.score for b in beams])[:, None]).flatten()
        keys = self._scorer.dice.shaken(totals) if self._settings.samples else arrays.copied(totals)
        while True:
            values, places = arrays.top(keys, 2 * self._width)
            places = places[values > -math.inf]
            if not len(places):
                return
            keys[places] = -math.inf
            batch = zip(totals[places].tolist(), places.tolist(), strict=True)
            for total, place in sorted(batch, key=lambda pair: -pair[0]):
                row, token = divmod(place, rows.shape[1])
                yield beams[row].prefix, token, total

    def _truncated(self, row: Array) -> Array:
        return row if row.max() == -math.inf else self._scorer.truncated(row)

    def _normalised(self, prefix: Prefix, score: float) -> float:
        return score / math.pow(prefix.depth, self._settings.length_penalty)

    def _is_news(self, group: _Group, prefix: Prefix, score: float) -> bool:
        text = prefix.text()
        if text in group.finished:
            return self._normalised(prefix, score) > group.finished[text].score
        return not any(text in other.finished for other in self._groups)

    def _finish(self, group: _Group, prefix: Prefix, score: float) -> None:
        group.finished[prefix.text()] = _Beam(prefix, self._normalised(prefix, score))
        if len(group.finished) > self._width:
            del group.finished[min(group.finished, key=lambda text: group.finished[text].score)]

    def _may_improve(self, group: _Group, running: list[_Beam]) -> bool:
        """The heuristic of transformers' `early_stopping=False`."""
        if len(group.finished) < self._width:
            return True
        worst = min(beam.score for beam in group.finished.values())
        return any(self._normalised(beam.prefix, beam.score) > worst for beam in running)
