"""From the model's logits to a drawn token: penalties, temperature, the mask and truncation."""

import math
import time
from typing import Any

import torch
import transformers

from .._core import Matcher
from .._errors import ArgumentError
from .._masks import allocate_bitmask, apply_bitmask
from .counts import Counts
from .options import AllowedTokens, Processor, Settings
from .task import Task
from .tree import Prefix, Scores

_CANDIDATES_SHOWN = 5
_DRAWN_FROM = 64
_LEAST_TEMPERATURE = 1e-6  # Keeps the logits finite; the draw is greedy long before.


class Scorer:
    def __init__(self, task: Task, counts: Counts, seed: int | None) -> None:
        self._prompt = task.prompt
        self._settings = task.settings
        self._counts = counts
        self._seed = seed
        self._penalties = _penalties(task.settings, task.lexicon.end_tokens, len(task.prompt))
        self._truncations = _truncations(task.settings)
        self._generator: torch.Generator | None = None
        self._bitmask = allocate_bitmask(1, task.lexicon.size)

    def score(self, prefix: Prefix, logits: torch.Tensor, *, penalise: bool = True) -> Scores:
        """Apply the penalties, the temperature and then the mask to one row, which is used up."""
        if penalise:
            logits = self.penalised(prefix, logits)
        if self._settings.samples:
            logits = logits / max(self._settings.temperature, _LEAST_TEMPERATURE)
        log_total = float(logits.logsumexp(0))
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

    def penalised(self, prefix: Prefix, logits: torch.Tensor) -> torch.Tensor:
        if self._penalties:
            input_ids = torch.tensor([self._prompt + prefix.tokens()], device=logits.device)
            for penalty in self._penalties:
                logits = penalty(input_ids, logits[None])[0]
        return logits

    def _masked(self, logits: torch.Tensor, matcher: Matcher | None) -> torch.Tensor:
        if matcher is None:
            return logits
        masked = logits.clone()
        started = time.perf_counter()
        matcher.fill_bitmask(self._bitmask)
        apply_bitmask(masked[None], self._bitmask)
        self._counts.mask_seconds += time.perf_counter() - started
        return masked

    def truncated(self, weights: torch.Tensor) -> torch.Tensor:
        """Top-k, top-p and min-p. They come after the mask, so they never empty a row."""
        for truncation in self._truncations:
            weights = truncation(None, weights[None])[0]
        return weights

    def generator(self, device: torch.device) -> torch.Generator | None:
        """With no seed, torch's own generator serves, so `torch.manual_seed` holds."""
        if self._generator is None and self._seed is not None:
            self._generator = torch.Generator(device).manual_seed(self._seed)
        return self._generator

    def draw(self, weights: torch.Tensor) -> int:
        if not self._settings.samples:
            return int(weights.argmax())
        probabilities = self.truncated(weights).softmax(0)
        return int(torch.multinomial(probabilities, 1, generator=self.generator(weights.device)))

    def draw_several(self, weights: torch.Tensor, count: int) -> list[int]:
        """Up to `count` different tokens, drawn from the likeliest few."""
        keys, tokens = weights.topk(min(max(count, _DRAWN_FROM), len(weights)))
        if keys[0] == -math.inf:
            return []
        if self._settings.samples:
            keys = self.shaken(self.truncated(keys))
        keys, places = keys.topk(min(count, len(keys)))
        drawn: list[int] = tokens[places[keys > -math.inf]].tolist()
        return drawn

    def shaken(self, weights: torch.Tensor) -> torch.Tensor:
        """With Gumbel noise, under which the largest are a sample without replacement."""
        noise = torch.empty_like(weights).exponential_(generator=self.generator(weights.device))
        return weights - noise.clamp_min(1e-30).log()


def share(log_part: float, log_total: float) -> float:
    return 0.0 if log_part == -math.inf else math.exp(min(0.0, log_part - log_total))


def _mass(logits: torch.Tensor, log_total: float) -> float:
    return share(float(logits.logsumexp(0)), log_total)


def likeliest(logits: torch.Tensor, log_total: float) -> dict[int, float]:
    values, tokens = logits.topk(min(_CANDIDATES_SHOWN, len(logits)))
    pairs = zip(tokens.tolist(), values.tolist(), strict=True)
    return {token: share(value, log_total) for token, value in pairs if value > -math.inf}


def _penalties(settings: Settings, end_ids: frozenset[int], prompt_length: int) -> list[Any]:
    """All that transformers applies before the temperature. These shape the model's own wish."""
    penalties: list[Any] = []
    if settings.repetition_penalty != 1:
        penalties.append(transformers.RepetitionPenaltyLogitsProcessor(settings.repetition_penalty))
    if settings.no_repeat_ngram_size:
        penalties.append(transformers.NoRepeatNGramLogitsProcessor(settings.no_repeat_ngram_size))
    # As in transformers, an end token is never a bad word.
    if bad := [list(ids) for ids in settings.bad_words_ids if ids[1:] or ids[0] not in end_ids]:
        penalties.append(transformers.NoBadWordsLogitsProcessor(bad))
    if settings.min_new_tokens:
        penalties.append(_no_end_before(prompt_length + settings.min_new_tokens, end_ids))
    if settings.prefix_allowed_tokens_fn is not None:
        penalties.append(_only_allowed(settings.prefix_allowed_tokens_fn))
    return [*penalties, *map(_checked, settings.logits_processor)]


def _no_end_before(length: int, end_ids: frozenset[int]) -> Processor:
    def process(input_ids: torch.Tensor, logits: torch.Tensor) -> torch.Tensor:
        if input_ids.shape[1] < length:
            logits[:, list(end_ids)] = -math.inf
        return logits

    return process


def _checked(processor: Processor) -> Processor:
    def process(input_ids: torch.Tensor, logits: torch.Tensor) -> torch.Tensor:
        processed = processor(input_ids, logits)
        name = getattr(processor, "__name__", type(processor).__name__)
        if not isinstance(processed, torch.Tensor) or processed.shape != logits.shape:
            raise ArgumentError(f"logits processor {name} must return scores of the same shape")
        if not float(processed.max()) < math.inf:
            raise ArgumentError(f"logits processor {name} gave NaN or infinite scores")
        return processed

    return process


def _only_allowed(allowed_tokens: AllowedTokens) -> Processor:
    """Where nothing is left, transformers' own raises or reopens bad words. We can step back."""

    def process(input_ids: torch.Tensor, logits: torch.Tensor) -> torch.Tensor:
        allowed = [int(token) for token in allowed_tokens(0, input_ids[0])]
        if allowed and not 0 <= min(allowed) <= max(allowed) < logits.shape[1]:
            raise ArgumentError("prefix_allowed_tokens_fn returned an id that the model lacks")
        kept = torch.full_like(logits, -math.inf)
        kept[:, allowed] = logits[:, allowed]
        return kept

    return process


def _truncations(settings: Settings) -> list[Any]:
    if not settings.samples:
        return []
    truncations: list[Any] = []
    if settings.top_k:
        truncations.append(transformers.TopKLogitsWarper(settings.top_k))
    if settings.top_p < 1:
        truncations.append(transformers.TopPLogitsWarper(settings.top_p))
    if settings.min_p:
        truncations.append(transformers.MinPLogitsWarper(settings.min_p))
    return truncations
