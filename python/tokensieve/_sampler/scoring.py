"""From the model's logits to a drawn token: penalties, temperature, the mask and truncation."""

import math
import time

from .._core import Matcher
from .._masks import allocate_bitmask, apply_bitmask
from . import arrays
from .arrays import Array
from .counts import Counts
from .penalties import penalties_of
from .task import Task
from .tree import Prefix, Scores
from .truncation import truncated

_CANDIDATES_SHOWN = 5
_DRAWN_FROM = 64
_LEAST_TEMPERATURE = 1e-6  # Keeps the logits finite; the draw is greedy long before.


class Scorer:
    def __init__(self, task: Task, counts: Counts, seed: int | None) -> None:
        self._prompt = task.prompt
        self._settings = task.settings
        self._counts = counts
        self.dice = arrays.Dice(seed)
        self._penalties = penalties_of(task.settings, task.lexicon.end_tokens, len(task.prompt))
        self._bitmask = allocate_bitmask(1, task.lexicon.size, library="numpy")

    def score(self, prefix: Prefix, logits: Array, *, penalise: bool = True) -> Scores:
        """Apply the penalties, the temperature and then the mask to one row, which is used up."""
        if penalise:
            logits = self.penalised(prefix, logits)
        if self._settings.samples:
            logits = logits / max(self._settings.temperature, _LEAST_TEMPERATURE)
        log_total = arrays.log_sum_exp(logits)
        favourites = likeliest(logits, log_total)
        masked = self._masked(logits, prefix.matcher)
        mass = mass_without_budget = _mass(masked, log_total)
        is_hurried = False
        is_overruled = bool(favourites) and masked[next(iter(favourites))] == -math.inf
        is_low = mass < self._settings.min_mass
        if (is_low or is_overruled) and prefix.matcher_without_budget is not None:
            unhurried = self._masked(logits, prefix.matcher_without_budget)
            mass_without_budget = _mass(unhurried, log_total) if is_low else mass
            is_hurried = bool(unhurried.max() > masked.max())
        return Scores(masked, log_total, mass, mass_without_budget, favourites, is_hurried)

    def penalised(self, prefix: Prefix, logits: Array) -> Array:
        if self._penalties:
            ids = self._prompt + prefix.tokens()
            for penalty in self._penalties:
                logits = penalty(ids, logits)
        return logits

    def _masked(self, logits: Array, matcher: Matcher | None) -> Array:
        if matcher is None:
            return logits
        masked = arrays.copied(logits)
        started = time.perf_counter()
        matcher.fill_bitmask(self._bitmask)
        apply_bitmask(masked[None], self._bitmask)
        self._counts.mask_seconds += time.perf_counter() - started
        return masked

    def truncated(self, weights: Array) -> Array:
        return truncated(weights, self._settings)

    def draw(self, weights: Array) -> int:
        if not self._settings.samples:
            return int(weights.argmax())
        return self.dice.draw(self.truncated(weights))

    def draw_several(self, weights: Array, count: int) -> list[int]:
        """Up to `count` different tokens, drawn from the likeliest few."""
        keys, tokens = arrays.top(weights, max(count, _DRAWN_FROM))
        if keys[0] == -math.inf:
            return []
        if self._settings.samples:
            keys = self.dice.shaken(self.truncated(keys))
        keys, places = arrays.top(keys, count)
        drawn: list[int] = tokens[places[keys > -math.inf]].tolist()
        return drawn


def share(log_part: float, log_total: float) -> float:
    return 0.0 if log_part == -math.inf else math.exp(min(0.0, log_part - log_total))


def _mass(logits: Array, log_total: float) -> float:
    return share(arrays.log_sum_exp(logits), log_total)


def likeliest(logits: Array, log_total: float) -> dict[int, float]:
    values, tokens = arrays.top(logits, _CANDIDATES_SHOWN)
    pairs = zip(tokens.tolist(), values.tolist(), strict=True)
    return {token: share(value, log_total) for token, value in pairs if value > -math.inf}
