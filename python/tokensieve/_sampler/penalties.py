"""All that transformers applies before the temperature. These shape the model's own wish."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import partial

import numpy as np

from .._errors import ArgumentError
from . import arrays
from .arrays import Array
from .options import AllowedTokens, Processor, Settings
from .tree import Tokens

Penalty = Callable[[Tokens, Array], Array]
"""Takes the ids so far, with the prompt, and one row of logits, which it may change."""


def penalties_of(settings: Settings, end_ids: frozenset[int], prompt_length: int) -> list[Penalty]:
    penalties: list[Penalty] = []
    if settings.repetition_penalty != 1:
        penalties.append(partial(_repetition, settings.repetition_penalty))
    if settings.no_repeat_ngram_size:
        penalties.append(partial(_no_repeated_ngram, settings.no_repeat_ngram_size))
    # As in transformers, an end token is never a bad word.
    if bad := [ids for ids in settings.bad_words_ids if ids[1:] or ids[0] not in end_ids]:
        penalties.append(_no_bad_words(bad))
    if settings.min_new_tokens:
        penalties.append(partial(_no_end_before, prompt_length + settings.min_new_tokens, end_ids))
    if settings.prefix_allowed_tokens_fn is not None:
        penalties.append(partial(_only_allowed, settings.prefix_allowed_tokens_fn))
    return penalties + [partial(_processed, processor) for processor in settings.logits_processor]


def _ruled_out(row: Array, tokens: Iterable[int]) -> Array:
    row[[token for token in tokens if token < len(row)]] = -math.inf
    return row


def _repetition(penalty: float, ids: Tokens, row: Array) -> Array:
    seen = np.unique(ids)
    seen = seen[seen < len(row)]
    values = row[seen]
    row[seen] = arrays.replaced(values / penalty, values < 0, values * penalty)
    return row


def _no_repeated_ngram(size: int, ids: Tokens, row: Array) -> Array:
    if len(ids) < size:
        return row
    ngrams = np.lib.stride_tricks.sliding_window_view(np.array(ids), size)
    begin_alike = (ngrams[:, :-1] == ngrams[-1, 1:]).all(axis=1)
    return _ruled_out(row, set(ngrams[begin_alike, -1].tolist()))


def _no_bad_words(words: list[Tokens]) -> Penalty:
    endings: defaultdict[Tokens, list[int]] = defaultdict(list)
    for word in words:
        endings[word[:-1]].append(word[-1])
    lengths = set(map(len, endings))

    def penalty(ids: Tokens, row: Array) -> Array:
        tails = (ids[len(ids) - length :] for length in lengths if length <= len(ids))
        return _ruled_out(row, (token for tail in tails for token in endings.get(tail, ())))

    return penalty


def _no_end_before(length: int, end_ids: frozenset[int], ids: Tokens, row: Array) -> Array:
    return _ruled_out(row, end_ids) if len(ids) < length else row


def _only_allowed(allowed_tokens: AllowedTokens, ids: Tokens, row: Array) -> Array:
    """Where nothing is left, transformers' own raises or reopens bad words. We can step back."""
    allowed = [int(token) for token in allowed_tokens(0, arrays.id_row_like(row, ids)[0])]
    if allowed and not 0 <= min(allowed) <= max(allowed) < len(row):
        raise ArgumentError("prefix_allowed_tokens_fn returned an id that the model lacks")
    return arrays.only(row, allowed)


def _processed(processor: Processor, ids: Tokens, row: Array) -> Array:
    scores = processor(arrays.id_row_like(row, ids), row[None])
    name = getattr(processor, "__name__", type(processor).__name__)
    is_alike = arrays.is_numpy(scores) == arrays.is_numpy(row)
    if not is_alike or getattr(scores, "shape", None) != (1, len(row)):
        raise ArgumentError(f"logits processor {name} must return scores of the same shape")
    if not float(scores.max()) < math.inf:
        raise ArgumentError(f"logits processor {name} gave NaN or infinite scores")
    return scores[0]
