"""Reads a tokenizer as mlx-lm's streaming detokenizer spells it, which drops a first space."""

import copy
import dataclasses
from collections.abc import Hashable
from typing import Any
from weakref import WeakKeyDictionary

from .. import _core
from . import of_transformers
from .openings import table_without_first_space
from .reading import Reading

_SENTENCEPIECE_SPACES = ("▁", "<0x20>")


class Streamed:
    """The parts of a `TokenizerWrapper` that make its texts."""

    def __init__(self, wrapper: Any) -> None:
        self.inner = wrapper._tokenizer
        self._detokenizer = wrapper.detokenizer
        spaces = map(of_transformers._backend(self.inner).token_to_id, _SENTENCEPIECE_SPACES)
        self.lost_spaces = [i for i in spaces if i is not None and not self.spell([i, i])]
        """Tokens of one space, any number of which vanish from the start of a text."""

    def spell(self, ids: list[int]) -> str:
        detokenizer = copy.copy(self._detokenizer)
        detokenizer.reset()
        for token in ids:
            detokenizer.add_token(token)
        detokenizer.finalize()
        text: str = detokenizer.text
        return text


_streamed: WeakKeyDictionary[Any, Streamed] = WeakKeyDictionary()


def streamed(wrapper: Any) -> Streamed:
    """The same object each time, so that it is read once."""
    if wrapper not in _streamed:
        _streamed[wrapper] = Streamed(wrapper)
    return _streamed[wrapper]


def recognises(tokenizer: Any) -> bool:
    return isinstance(tokenizer, Streamed)


def state(tokenizer: Streamed) -> Hashable:
    return of_transformers.state(tokenizer.inner)


def read(tokenizer: Streamed) -> Reading:
    inner = tokenizer.inner
    reading = of_transformers.read(inner)
    probe, decode = inner.encode(" a", add_special_tokens=False), reading.decode
    if tokenizer.spell(probe) == decode(inner, probe):
        return dataclasses.replace(reading, decode=lambda outer, ids: decode(outer.inner, ids))
    plain = _core.Vocabulary(reading.table, len(reading.table), reading.end_tokens)
    texts = [plain.token_bytes(token, False) for token in range(plain.size)]
    names = {token: str(name) for token, name in inner.added_tokens_decoder.items()}
    table = table_without_first_space(texts, names)
    return dataclasses.replace(reading, table=table, decode=Streamed.spell)
