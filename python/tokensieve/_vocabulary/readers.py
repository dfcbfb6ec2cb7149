"""Finds the reader for a tokenizer, and runs it once for each."""

import weakref
from collections.abc import Hashable
from typing import Any, Protocol

from .._errors import ArgumentTypeError
from . import (
    of_llama_cpp,
    of_mistral,
    of_mlx,
    of_tiktoken,
    of_tokenizers,
    of_tokenizers_1,
    of_transformers,
)
from .reading import Reading


class _Reader(Protocol):
    """A module that reads one kind of tokenizer. It knows the kind by its attributes."""

    def recognises(self, tokenizer: Any, /) -> bool: ...

    def state(self, tokenizer: Any, /) -> Hashable:
        """What may change in the tokenizer, and calls for a new reading."""

    def read(self, tokenizer: Any, /) -> Reading: ...


_READERS: tuple[_Reader, ...] = (
    of_llama_cpp,
    of_mlx,
    of_tiktoken,
    of_mistral,
    of_transformers,
    of_tokenizers_1,
    of_tokenizers,
)

# By the tokenizer's id, since not all are hashable: its state when read, and the reading.
_readings: dict[int, tuple[Hashable, Reading]] = {}


def reading_of(tokenizer: Any) -> Reading:
    reader = _reader(tokenizer)
    state = reader.state(tokenizer)
    known = _readings.get(id(tokenizer)) or getattr(tokenizer, "__dict__", {}).get("_tokensieve")
    if known and known[0] == state:
        return known[1]
    reading = reader.read(tokenizer)
    try:
        weakref.finalize(tokenizer, _readings.pop, id(tokenizer), None)
        _readings[id(tokenizer)] = state, reading
    except TypeError:
        # `tokenizers.Tokenizer` takes no weak reference, and leaves attributes out of pickles.
        tokenizer._tokensieve = state, reading
    return reading


def _reader(tokenizer: Any) -> _Reader:
    for reader in _READERS:
        if reader.recognises(tokenizer):
            return reader
    raise ArgumentTypeError(
        "expected a tokenizer of transformers, tokenizers, tiktoken or mistral-common, "
        f"not {type(tokenizer).__name__}"
    )
