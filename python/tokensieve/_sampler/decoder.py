"""Next-token logits for any continuation of one prompt, with as little work as the cache allows."""

import contextlib
import copy
import inspect
import time
from collections.abc import Callable, Sequence
from typing import Any, Protocol, runtime_checkable

import torch
from transformers.cache_utils import DynamicCache, DynamicLayer

from .counts import Counts
from .driver import Ask
from .tree import Tokens, common_length

# The output field that holds the cache is also the argument that takes it back.
_CACHE_NAMES = ("cache", "past_key_values", "cache_params", "state")
_SNAPSHOT_EVERY = 4
_SNAPSHOTS_KEPT = 4


@runtime_checkable
class LogitsSource(Protocol):
    """What can stand in for a transformers model: a scripted table, or another runtime."""

    def next_logits(self, token_ids: list[int]) -> Any:
        """One logit for each id in the vocabulary, given the prompt and the tokens so far."""


class Decoder:
    """Asks a model about continuations of one prompt, and counts the cost."""

    def __init__(self, model: Any, prompt: Tokens) -> None:
        self.prompt = prompt
        self._model = model
        self._first_logits: torch.Tensor | None = None
        self._forward_passes = 0

    def logits(self, rows: Sequence[Tokens], counts: Counts) -> torch.Tensor:
        """Float32 logits, the caller's to change, for continuations of equal length."""
        started, passes_before = time.perf_counter(), self._forward_passes
        if self._first_logits is None:
            self._first_logits = self._compute([self.prompt])
            counts.prefill_seconds += seconds_since(started, self._first_logits)
            started = time.perf_counter()
        if rows[0]:
            logits = self._compute([self.prompt + row for row in rows]).clone()
            counts.decode_seconds += seconds_since(started, logits)
        else:
            logits = self._first_logits.expand(len(rows), -1).clone()
        counts.forward_passes += self._forward_passes - passes_before
        return logits

    def _compute(self, rows: list[Tokens]) -> torch.Tensor:
        self._forward_passes += 1
        answers = (self._model.next_logits(list(row)) for row in rows)
        return torch.stack([torch.as_tensor(logits, dtype=torch.float32) for logits in answers])


class CachingDecoder(Decoder):
    """Drives a transformers causal model, rewinding or reordering its cache as the rows demand.

    Only plain full-attention layers can be cropped: sliding-window, convolution and recurrent
    ones raise or, worse, give wrong logits. Those have a fixed size, so a few snapshots of them
    are kept, and the tokens since the nearest are fed again.
    """

    def __init__(self, model: Any, prompt: Tokens, *, may_rewind: bool = True) -> None:
        super().__init__(model, prompt)
        self._parameters = inspect.signature(unwrapped(model).forward).parameters
        self._may_rewind = may_rewind
        self._rope_switches = _rope_switches(unwrapped(model).config.get_text_config())
        self._cache: Any = None
        self._cache_name = ""
        self._rows: list[Tokens] = []
        self._snapshots: dict[int, Any] = {}

    @torch.inference_mode()
    def _compute(self, rows: list[Tokens]) -> torch.Tensor:
        if self._cache is not None:
            cached = len(self._rows[0])
            if len(rows) == len(self._rows) == 1:
                self._rewind(min(common_length(self._rows[0], rows[0]), len(rows[0]) - 1))
            else:
                self._reorder([row[:-1] for row in rows])
            # The passes that filled the cache, and those to come, must all rotate alike.
            lengths = cached, len(self._rows[0]) + 1, len(rows[0])
            if any(min(lengths) <= switch < max(lengths) for switch in self._rope_switches):
                self._cache = None
        if self._cache is None:
            self._snapshots.clear()
            return self._feed(rows, 0)
        # Some recurrent layers take several tokens at once for a new sequence.
        for end in range(len(self._rows[0]) + 1, len(rows[0])):
            self._feed([rows[0][:end]], end - 1)
        return self._feed(rows, len(rows[0]) - 1)

    def _feed(self, rows: list[Tokens], start: int) -> torch.Tensor:
        device = self._model.device
        positions = torch.arange(start, len(rows[0]), device=device)
        optional = {
            "logits_to_keep": 1,
            "position_ids": positions.expand(len(rows), -1),
            "cache_position": positions,
        }
        arguments = {name: value for name, value in optional.items() if name in self._parameters}
        if self._cache is not None:
            arguments[self._cache_name] = self._cache
        input_ids = torch.tensor([row[start:] for row in rows], device=device)
        output = self._model(input_ids=input_ids, use_cache=True, return_dict=True, **arguments)
        self._forward_passes += 1
        self._cache_name = next((name for name in _CACHE_NAMES if name in output), "")
        self._cache = output.get(self._cache_name)
        self._rows = rows
        self._take_snapshot()
        logits: torch.Tensor = output["logits"][:, -1].to(torch.float32, copy=True)
        return logits

    def _take_snapshot(self) -> None:
        length = len(self._rows[0])
        is_due = (length - len(self.prompt)) % _SNAPSHOT_EVERY == 0
        if is_due and self._may_rewind and len(self._rows) == 1 and not _is_plain(self._cache):
            self._snapshots[length] = _copy_all_but_plain_layers(self._cache)
            # The oldest stays: it is the prompt's, where each further text starts.
            for stale in list(self._snapshots)[1:-_SNAPSHOTS_KEPT]:
                del self._snapshots[stale]

    def _rewind(self, length: int) -> None:
        """Leave at most `length` tokens in the cache."""
        cached = self._rows[0]
        if length == len(cached):
            return
        if not _is_plain(self._cache):
            self._snapshots = {at: cache for at, cache in self._snapshots.items() if at <= length}
            if not self._snapshots:
                self._cache = None
                return
            length = max(self._snapshots)
            self._cache = _copy_all_but_plain_layers(self._snapshots[length])
        for layer in _plain_layers(self._cache):
            if (surplus := layer.get_seq_length() - length) > 0:
                layer.crop(-surplus)
        self._rows = [cached[:length]]

    def _reorder(self, parents: list[Tokens]) -> None:
        """Make the cache's rows those of `parents`, or drop it."""
        self._snapshots.clear()
        places = {row: place for place, row in enumerate(self._rows)}
        if hasattr(self._cache, "reorder_cache") and all(row in places for row in parents):
            order = torch.tensor([places[row] for row in parents], device=self._model.device)
            # In transformers 4, LFM2's cache fails on its layers that have no keys.
            with contextlib.suppress(IndexError):
                self._cache.reorder_cache(order)
                self._rows = parents
                return
        self._cache = None


class Decoders:
    """Answers a driver's asks one by one, with a decoder for each prompt."""

    def __init__(self, decoder_for: Callable[[Tokens], Decoder]) -> None:
        self._decoder_for = decoder_for
        self._decoders: dict[Tokens, Decoder] = {}

    def answer(self, asks: Sequence[Ask]) -> list[torch.Tensor]:
        # Every running search asks in each round, so a prompt that is missing frees its cache.
        self._decoders = {
            prompt: self._decoders.get(prompt) or self._decoder_for(prompt)
            for prompt in dict.fromkeys(ask.prompt for ask in asks)
        }
        return [self._decoders[ask.prompt].logits(ask.rows, ask.counts) for ask in asks]


def unwrapped(model: Any) -> Any:
    """The transformers model inside the wrappers of `torch.compile` and PEFT."""
    model = getattr(model, "_orig_mod", model)
    return model.get_base_model() if hasattr(model, "get_base_model") else model


def _rope_switches(config: Any) -> list[int]:
    """The lengths past which long RoPE rotates every position by other factors."""
    rope = getattr(config, "rope_parameters", None) or getattr(config, "rope_scaling", None) or {}
    by_layer_type = [each for each in rope.values() if isinstance(each, dict)]
    name = "original_max_position_embeddings"
    return [
        each.get(name) or getattr(config, name, None) or config.max_position_embeddings
        for each in by_layer_type or [rope]
        if each.get("rope_type", each.get("type")) in ("longrope", "su")
    ]


def _plain_layers(cache: Any) -> list[Any]:
    return [layer for layer in getattr(cache, "layers", ()) if type(layer) is DynamicLayer]


def _is_plain(cache: Any) -> bool:
    # A subclass may keep state of its own beside its layers.
    return type(cache) is DynamicCache and len(_plain_layers(cache)) == len(cache.layers)


def _copy_all_but_plain_layers(cache: Any) -> Any:
    """Plain layers grow with the text, so they are shared, and cropped on the way back."""
    return copy.deepcopy(cache, {id(layer): layer for layer in _plain_layers(cache)})


def seconds_since(started: float, logits: torch.Tensor) -> float:
    logits[0, 0].item()  # An accelerator has finished only once a value is read.
    return time.perf_counter() - started
