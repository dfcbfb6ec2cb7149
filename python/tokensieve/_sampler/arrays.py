"""What a search does to logits, where torch and numpy spell it differently.

Logits stay in the library and on the device that the model gave them in. torch is reached only
through its tensors, so a model that gives numpy arrays runs without it.
"""

import math
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np

Array: TypeAlias = Any
"""A torch tensor or a numpy array. Indexing, arithmetic, `max` and `tolist` are alike in both."""


def is_numpy(array: Array) -> bool:
    return isinstance(array, np.ndarray)


def copied(array: Array) -> Array:
    return array.copy() if is_numpy(array) else array.clone()


def floats_like(array: Array, values: Sequence[float]) -> Array:
    return np.array(values, array.dtype) if is_numpy(array) else array.new_tensor(values)


def id_row_like(array: Array, ids: Sequence[int]) -> Array:
    """The `input_ids` of one sequence, beside `array`."""
    if is_numpy(array):
        return np.array([ids], np.int64)
    return _torch().tensor([ids], device=array.device)


def stacked(rows: Sequence[Array]) -> Array:
    return np.stack(rows) if is_numpy(rows[0]) else _torch().stack(rows)


def only(row: Array, tokens: list[int]) -> Array:
    """A new row in which every other token is ruled out."""
    kept = (np if is_numpy(row) else _torch()).full_like(row, -math.inf)
    kept[tokens] = row[tokens]
    return kept


def replaced(row: Array, where: Array, value: Array | float = -math.inf) -> Array:
    return (np if is_numpy(row) else _torch()).where(where, value, row)


def widened(rows: Array, width: int) -> Array:
    """Cut to `width` columns, or filled up with tokens that are ruled out."""
    missing = width - rows.shape[1]
    if missing <= 0:
        return rows[:, :width] if missing else rows
    if is_numpy(rows):
        return np.pad(rows, ((0, 0), (0, missing)), constant_values=-math.inf)
    return _torch().nn.functional.pad(rows, (0, missing), value=-math.inf)


def open_tokens(row: Array) -> list[int]:
    places = (row > -math.inf).nonzero()
    tokens: list[int] = (places[0] if is_numpy(row) else places[:, 0]).tolist()
    return tokens


def top(row: Array, count: int) -> tuple[Array, Array]:
    """Up to `count` of the largest values, largest first, and their places."""
    count = min(count, len(row))
    if not is_numpy(row):
        values, places = row.topk(count)
        return values, places
    places = np.argpartition(-row, count - 1)[:count]
    places = places[np.lexsort((places, -row[places]))]
    return row[places], places


def log_sum_exp(row: Array) -> float:
    if not is_numpy(row):
        return float(row.logsumexp(0))
    most = float(row.max(initial=-math.inf))
    return most if most == -math.inf else most + math.log(np.exp(row - most).sum())


def log_softmax(row: Array) -> Array:
    """A row in which every token is ruled out may become one of NaN."""
    if not is_numpy(row):
        return row.log_softmax(0)
    total = log_sum_exp(row)
    return row - (0.0 if total == -math.inf else total)


def softmax(row: Array) -> Array:
    return np.exp(log_softmax(row)) if is_numpy(row) else row.softmax(0)


class Dice:
    """One text's random numbers. With no seed, tensors use torch's own generator."""

    def __init__(self, seed: int | None) -> None:
        self._seed = seed
        self._generator: Any = None

    def draw(self, weights: Array) -> int:
        generator, shares = self._generator_for(weights), softmax(weights)
        if not is_numpy(weights):
            return int(shares.multinomial(1, generator=generator))
        sums = shares.cumsum(dtype=np.float64)
        return int(sums.searchsorted(generator.random() * sums[-1], side="right"))

    def shaken(self, weights: Array) -> Array:
        """With Gumbel noise, under which the largest are a sample without replacement."""
        generator = self._generator_for(weights)
        if is_numpy(weights):
            return weights + generator.gumbel(size=weights.shape).astype(weights.dtype)
        noise = weights.new_empty(weights.shape).exponential_(generator=generator)
        return weights - noise.clamp_min(1e-30).log()

    def _generator_for(self, weights: Array) -> Any:
        seed = self._seed
        if self._generator is None and is_numpy(weights):
            self._generator = np.random.default_rng(None if seed is None else seed % 2**64)
        elif self._generator is None and seed is not None:
            self._generator = _torch().Generator(weights.device).manual_seed(seed)
        return self._generator


def _torch() -> Any:
    import torch

    return torch
