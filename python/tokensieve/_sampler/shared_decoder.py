"""Next-token logits for many rows in one forward pass, whatever their prompts and lengths.

Nobody tells this decoder to fork, cut back or drop a row. Each round names its rows in full, and
each row takes over the cache of the earlier row that it has most in common with.

Rows end in the same column and are padded on the left, as transformers pads a batch. A row that
steps back is moved to the right rather than left with a gap, which a sliding window would count.
"""

import copy
import inspect
import math
import time
from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from transformers.cache_utils import DynamicCache, DynamicLayer

from .decoder import seconds_since, unwrapped
from .driver import Ask
from .tree import Tokens, common_length

_CACHE_NAMES = ("cache", "past_key_values")
_ATTENTION_LAYERS = {"full_attention", "sliding_attention"}
# The last stands for a layer that reads the keys of another.
_CACHE_LAYERS = ("DynamicLayer", "DynamicSlidingWindowLayer", "DummyLayer")
# These rotate by the length of the longest row, so a row's logits would depend on the others.
_ROPE_BY_LENGTH = ("dynamic", "longrope")


def can_share(model: Any) -> bool:
    """Whether all that the model remembers of a token is its keys and values."""
    inner = unwrapped(model)
    parameters = inspect.signature(inner.forward).parameters
    config = inner.config.get_text_config()
    rope = str(getattr(config, "rope_parameters", None) or getattr(config, "rope_scaling", None))
    return (
        {"position_ids", "attention_mask"} <= parameters.keys()
        and hasattr(config, "use_cache")
        and any(name in parameters for name in _CACHE_NAMES)
        and getattr(inner, "_supports_default_dynamic_cache", bool)()
        and not getattr(inner, "_is_stateful", False)
        and set(getattr(config, "layer_types", None) or ()) <= _ATTENTION_LAYERS
        and not any(kind in rope for kind in _ROPE_BY_LENGTH)
        and all(type(layer).__name__ in _CACHE_LAYERS for layer in _usual_layers(model))
    )


def _usual_layers(model: Any) -> list[Any]:
    layers: list[Any] = DynamicCache(config=model.config.get_text_config()).layers
    return layers


class _Block(NamedTuple):
    """The rows of one forward pass, and their cache."""

    rows: list[Tokens]
    cache: Any

    @property
    def width(self) -> int:
        return max(map(len, self.rows))


class _Source(NamedTuple):
    """Where the first `length` tokens of a row are cached."""

    length: int = 0
    block: int = 0
    row: int = 0


class SharedDecoder:
    def __init__(self, model: Any) -> None:
        self._model = model
        self._parameters = inspect.signature(unwrapped(model).forward).parameters
        self._cache_name = next(name for name in _CACHE_NAMES if name in self._parameters)
        self._blocks: list[_Block] = []

    def answer(self, asks: Sequence[Ask]) -> list[torch.Tensor]:
        wanted = [[ask.prompt + row for row in ask.rows] for ask in asks]
        sources = self._sources(dict.fromkeys(row for rows in wanted for row in rows))
        # A pass feeds every row as many tokens as its neediest, so like needs go together.
        groups: defaultdict[int, dict[Tokens, _Source]] = defaultdict(dict)
        for row, source in sources.items():
            groups[math.ceil(math.log2(len(row) - source.length) / 2)][row] = source

        logits: dict[Tokens, torch.Tensor] = {}
        blocks = []
        for group in groups.values():
            started = time.perf_counter()
            block, answers = self._feed(group, may_consume=len(groups) == 1)
            seconds = seconds_since(started, answers)
            blocks.append(block)
            logits.update(zip(group, answers, strict=True))
            for ask, rows in zip(asks, wanted, strict=True):
                if any(row in group for row in rows):
                    ask.counts.add_pass(seconds, is_prefill=not ask.counts.forward_passes)
        self._blocks = blocks
        return [torch.stack([logits[row] for row in rows]) for rows in wanted]

    def _sources(self, rows: dict[Tokens, None]) -> dict[Tokens, _Source]:
        cached = {
            row: _Source(len(row), number, place)
            for number, block in enumerate(self._blocks)
            for place, row in enumerate(block.rows)
        }

        def nearest(before: Tokens) -> _Source:
            shared = (
                at._replace(length=common_length(other, before)) for other, at in cached.items()
            )
            return max(shared, default=_Source())

        return {row: cached.get(row[:-1]) or nearest(row[:-1]) for row in rows}

    @torch.inference_mode()
    def _feed(
        self, sources: dict[Tokens, _Source], *, may_consume: bool
    ) -> tuple[_Block, torch.Tensor]:
        rows, device = list(sources), self._model.device
        fed = max(len(row) - source.length for row, source in sources.items())
        width = max(map(len, rows))
        kept = [at._replace(length=max(0, len(row) - fed)) for row, at in sources.items()]
        cache = self._as_it_is(kept) if may_consume else None
        if cache is None:
            cache = self._gathered(kept, width - fed)

        padding = torch.tensor([width - len(row) for row in rows], device=device)
        positions = torch.arange(width, device=device) - padding[:, None]
        arguments = {
            "input_ids": torch.tensor(
                [(row[:1] * fed + row)[-fed:] for row in rows], device=device
            ),
            "attention_mask": (positions >= 0).long(),
            "position_ids": positions[:, -fed:].clamp_min(0),
            self._cache_name: cache,
        }
        if "logits_to_keep" in self._parameters:
            arguments["logits_to_keep"] = 1
        output = self._model(**arguments, use_cache=True, return_dict=True)
        return _Block(rows, cache), output["logits"][:, -1].float()

    def _as_it_is(self, kept: list[_Source]) -> Any:
        """The cache of the last pass, if every row of it simply goes on."""
        for number, block in enumerate(self._blocks):
            if kept == [_Source(len(row), number, place) for place, row in enumerate(block.rows)]:
                return block.cache
        return None

    def _gathered(self, kept: list[_Source], width: int) -> Any:
        """A new cache of `width` columns, each of whose rows ends with the tokens of a source."""
        cache = DynamicCache()
        if not width:
            # Even a layer with a sliding window keeps every token, so that rows can be cut back.
            cache.layers = [
                DynamicLayer() if getattr(layer, "is_sliding", False) else layer  # type: ignore[no-untyped-call]
                for layer in _usual_layers(self._model)
            ]
            return cache
        numbers = sorted({source.block for source in kept if source.length})
        blocks = {number: self._blocks[number] for number in numbers}
        indexes: dict[tuple[int, torch.device], torch.Tensor] = {}

        def gather(parts: list[torch.Tensor]) -> torch.Tensor:
            heads, size, device = parts[0].shape[1], parts[0].shape[3], parts[0].device
            if (heads, device) not in indexes:
                indexes[heads, device] = _index(blocks, kept, width, heads).to(device)
            vectors = [part.reshape(-1, size) for part in parts]
            joined = torch.cat(vectors) if len(vectors) > 1 else vectors[0]
            return joined.index_select(0, indexes[heads, device]).view(-1, heads, width, size)

        for layers in zip(*(block.cache.layers for block in blocks.values()), strict=True):
            layer = copy.copy(layers[0])
            if getattr(layer, "keys", None) is not None:
                layer.keys = gather([each.keys for each in layers])
                layer.values = gather([each.values for each in layers])
            cache.layers.append(layer)
        return cache


def _index(blocks: dict[int, _Block], kept: list[_Source], width: int, heads: int) -> torch.Tensor:
    """For each row, head and column of a new cache, its place among the vectors of `blocks`."""
    starts, total = {}, 0
    for number, block in blocks.items():
        starts[number] = total
        total += len(block.rows) * heads * block.width
    layout = []
    for length, number, row in kept:
        if length:
            stride = blocks[number].width
            first = starts[number] + row * heads * stride + stride - len(blocks[number].rows[row])
            layout.append((first, stride, length))
        else:
            layout.append((0, 0, 0))
    first, strides, lengths = torch.tensor(layout).T[:, :, None, None]
    # Padding repeats the row's first token, and the attention mask hides it.
    columns = (torch.arange(width) - (width - lengths)).clamp_min(0)
    index: torch.Tensor = first + torch.arange(heads)[:, None] * strides + columns
    return index.flatten()
