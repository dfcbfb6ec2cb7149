"""One call's model, constraint and settings: all that both searches ask about a prefix."""

import codecs
import math
import time
from collections.abc import Sequence
from typing import Any

import torch
import transformers

from .. import Constraint, Matcher, Vocabulary, allocate_bitmask, apply_bitmask
from .._errors import ArgumentError, ModelError, Refused
from .._rules import allows
from .._trace import Backtrack, Candidate, FinishReason, Step, StepKind, Totals, Trace
from .decoder import Decoder
from .options import AllowedTokens, Settings
from .result import Result
from .tree import Prefix, Scores

_CANDIDATES_SHOWN = 5
_CONTEXT_SHOWN = 40
_LEAST_TEMPERATURE = 1e-6  # Keeps the logits finite; the draw is greedy long before.


class Task:
    def __init__(
        self,
        decoder: Decoder,
        vocabulary: Vocabulary,
        constraint: Constraint | None,
        settings: Settings,
        *,
        tokenizer: Any,
        prompt_text: str,
        model_name: str,
    ) -> None:
        self.decoder = decoder
        self.vocabulary = vocabulary
        self.settings = settings
        self.end_ids = frozenset(vocabulary.eos_token_ids)
        self._tokenizer = tokenizer
        self._prompt_text = prompt_text
        self._model_name = model_name
        self._penalties = _penalties(settings, self.end_ids)
        self._truncations = _truncations(settings)
        self._generator: torch.Generator | None = None
        self._bitmask = allocate_bitmask(1, vocabulary.size)
        self.reset_counts()

        started = time.perf_counter()
        self.root = Prefix()
        if constraint is not None:
            budget = settings.max_new_tokens if settings.budget else None
            self.root.matcher = Matcher(constraint, vocabulary, max_tokens=budget)
            if settings.budget:
                self.root.matcher_without_budget = Matcher(constraint, vocabulary)
        self._compile_seconds = time.perf_counter() - started

    def reset_counts(self) -> None:
        self.decoder.reset_counts()
        self._mask_seconds = self._compile_seconds = self._rule_seconds = 0.0
        self._rule_calls = 0

    def is_over(self, prefix: Prefix) -> bool:
        return prefix.has_ended or prefix.depth >= self.settings.max_new_tokens

    def extend(self, prefix: Prefix, token: int) -> Prefix:
        """`prefix` and one more token, which its mask must allow."""
        has_ended = token in self.end_ids
        data = None if has_ended else self.vocabulary.token_bytes(token, first=not prefix.has_text)
        unread = prefix.pending + (data or b"")
        piece, used = codecs.utf_8_decode(unread, "replace", False)
        started = time.perf_counter()
        matcher = _advanced(prefix.matcher, token)
        matcher_without_budget = _advanced(prefix.matcher_without_budget, token)
        self._mask_seconds += time.perf_counter() - started
        return Prefix(
            parent=prefix,
            token=token,
            depth=prefix.depth + 1,
            piece=piece,
            pending=unread[used:],
            has_text=prefix.has_text or data is not None,
            has_ended=has_ended,
            matcher=matcher,
            matcher_without_budget=matcher_without_budget,
        )

    def logits(self, prefixes: Sequence[Prefix]) -> torch.Tensor:
        logits = self.decoder.logits([prefix.tokens() for prefix in prefixes])
        if logits.ndim != 2:
            raise ModelError(f"expected one row of logits, not the shape {tuple(logits.shape[1:])}")
        if not float(logits.max()) < math.inf:
            raise ModelError(f"the model gave NaN or infinite logits at token {prefixes[0].depth}")
        if (missing := self.vocabulary.size - logits.shape[1]) != 0:
            logits = torch.nn.functional.pad(logits, (0, missing), value=-math.inf)
        return logits

    def score(self, prefix: Prefix, logits: torch.Tensor, *, penalise: bool = True) -> Scores:
        """Apply the penalties, the temperature and then the mask to one row, which is used up."""
        if penalise and self._penalties:
            input_ids = torch.tensor([self.decoder.prompt + prefix.tokens()], device=logits.device)
            for penalty in self._penalties:
                logits = penalty(input_ids, logits[None])[0]
        if self.settings.samples:
            logits = logits / max(self.settings.temperature, _LEAST_TEMPERATURE)
        log_total = float(logits.logsumexp(0))
        favourites = _likeliest(logits, log_total)
        masked = self._masked(logits, prefix.matcher)
        mass = mass_without_budget = _mass(masked, log_total)
        if mass < self.settings.min_mass and prefix.matcher_without_budget is not None:
            unhurried = self._masked(logits, prefix.matcher_without_budget)
            mass_without_budget = _mass(unhurried, log_total)
        return Scores(masked, log_total, mass, mass_without_budget, favourites)

    def _masked(self, logits: torch.Tensor, matcher: Matcher | None) -> torch.Tensor:
        if matcher is None:
            return logits
        masked = logits.clone()
        started = time.perf_counter()
        matcher.fill_bitmask(self._bitmask)
        apply_bitmask(masked[None], self._bitmask)
        self._mask_seconds += time.perf_counter() - started
        return masked

    def truncated(self, weights: torch.Tensor) -> torch.Tensor:
        """Top-k, top-p and min-p. They come after the mask, so they never empty a row."""
        for truncation in self._truncations:
            weights = truncation(None, weights[None])[0]
        return weights

    def generator(self, device: torch.device) -> torch.Generator | None:
        """With no seed, torch's own generator serves, so `torch.manual_seed` holds."""
        if self._generator is None and self.settings.seed is not None:
            self._generator = torch.Generator(device).manual_seed(self.settings.seed)
        return self._generator

    def draw(self, weights: torch.Tensor) -> int:
        if not self.settings.samples:
            return int(weights.argmax())
        probabilities = self.truncated(weights).softmax(0)
        return int(torch.multinomial(probabilities, 1, generator=self.generator(weights.device)))

    def rules_allow(self, prefix: Prefix) -> bool:
        """Whether the rules let the last token of `prefix` stand."""
        if self._must_be_whole(prefix):
            return self._ask_rules(prefix, finished=True)
        return not prefix.piece or self._ask_rules(prefix, finished=False)

    def _must_be_whole(self, prefix: Prefix) -> bool:
        return prefix.has_ended or (self.settings.budget and self.is_over(prefix))

    def _ask_rules(self, prefix: Prefix, *, finished: bool) -> bool:
        if not self.settings.rules:
            return True
        text = prefix.text()
        for rule in self.settings.rules:
            started = time.perf_counter()
            verdict = allows(rule, text, finished)
            self._rule_seconds += time.perf_counter() - started
            self._rule_calls += 1
            if not verdict:
                return False
        return True

    def record(
        self,
        prefix: Prefix,
        scores: Scores,
        weights: torch.Tensor,
        *,
        kind: StepKind = "own",
        allowed_mass: float | None = None,
    ) -> None:
        """Note on `prefix` how its last token was chosen from `weights`."""
        log_open = float(weights.logsumexp(0))
        tokens = list({*scores.favourites, *_likeliest(weights, log_open), prefix.token})
        candidates = [
            Candidate(token, self.label(token), scores.probability(token), _share(w, log_open))
            for token, w in zip(tokens, weights[tokens].tolist(), strict=True)
        ]
        candidates.sort(key=lambda candidate: (-candidate.before, candidate.token_id))
        if kind == "own" and weights[candidates[0].token_id] == -math.inf:
            kind = "replacement"
        prefix.step = Step(
            token_id=prefix.token,
            text=prefix.piece,
            kind=kind,
            allowed_mass=scores.allowed_mass if allowed_mass is None else allowed_mass,
            by_budget=scores.allowed_mass < self.settings.min_mass <= scores.mass_without_budget,
            candidates=tuple(candidates),
        )
        if self.settings.output_scores:
            prefix.step_scores = self.truncated(weights)

    def label(self, token: int) -> str:
        """How a token reads on its own."""
        if (data := self.vocabulary.token_bytes(token)) is not None:
            return data.decode(errors="backslashreplace")
        is_named = token < len(self._tokenizer)
        return (is_named and self._tokenizer.convert_ids_to_tokens(token)) or f"<{token}>"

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
        trace = self._trace(
            prefix, backtracks, "stop" if prefix.has_ended else "length", is_complete
        )
        scores = tuple(link.step_scores for link in path if link.step_scores is not None)
        return Result(trace, scores if self.settings.output_scores else None, score)

    def refusal(self, prefix: Prefix, why: str, backtracks: Sequence[Backtrack] = ()) -> Refused:
        place = f"after {context_of(prefix)!r}" if prefix.depth else "at the start of the text"
        trace = self._trace(prefix, backtracks, "refused", is_complete=False)
        return Refused(f"no way on {place}: {why}", trace)

    def _trace(
        self,
        prefix: Prefix,
        backtracks: Sequence[Backtrack],
        finish_reason: FinishReason,
        is_complete: bool,
    ) -> Trace:
        totals = Totals(
            prompt_tokens=len(self.decoder.prompt),
            forward_passes=self.decoder.forward_passes,
            rule_calls=self._rule_calls,
            prefill_seconds=self.decoder.prefill_seconds,
            decode_seconds=self.decoder.decode_seconds,
            mask_seconds=self._mask_seconds,
            compile_seconds=self._compile_seconds,
            rule_seconds=self._rule_seconds,
        )
        return Trace(
            prompt=self._prompt_text,
            model=self._model_name,
            finish_reason=finish_reason,
            is_complete=is_complete,
            steps=tuple(link.step for link in prefix.path() if link.step),
            backtracks=tuple(backtracks),
            totals=totals,
        )


def context_of(prefix: Prefix) -> str:
    """The last few words of `prefix`."""
    text = ""
    while prefix.parent is not None and len(text) < _CONTEXT_SHOWN:
        text, prefix = prefix.piece + text, prefix.parent
    return text


def _advanced(matcher: Matcher | None, token: int) -> Matcher | None:
    if matcher is None:
        return None
    fork = matcher.fork()
    if not fork.advance(token):
        raise AssertionError(f"the mask allowed token {token}, which the matcher refuses")
    return fork


def _share(log_part: float, log_total: float) -> float:
    return 0.0 if log_part == -math.inf else math.exp(min(0.0, log_part - log_total))


def _mass(logits: torch.Tensor, log_total: float) -> float:
    return _share(float(logits.logsumexp(0)), log_total)


def _likeliest(logits: torch.Tensor, log_total: float) -> dict[int, float]:
    values, tokens = logits.topk(min(_CANDIDATES_SHOWN, len(logits)))
    pairs = zip(tokens.tolist(), values.tolist(), strict=True)
    return {token: _share(value, log_total) for token, value in pairs if value > -math.inf}


def _penalties(settings: Settings, end_ids: frozenset[int]) -> list[Any]:
    """What transformers applies before a custom processor. These shape the model's own wish."""
    penalties: list[Any] = []
    if settings.repetition_penalty != 1:
        penalties.append(transformers.RepetitionPenaltyLogitsProcessor(settings.repetition_penalty))
    # As in transformers, an end token is never a bad word.
    if bad := [list(ids) for ids in settings.bad_words_ids if ids[1:] or ids[0] not in end_ids]:
        penalties.append(transformers.NoBadWordsLogitsProcessor(bad))
    if settings.prefix_allowed_tokens_fn is not None:
        penalties.append(_only_allowed(settings.prefix_allowed_tokens_fn))
    return penalties


def _only_allowed(allowed_tokens: AllowedTokens) -> Any:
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
