"""Reads a tiktoken `Encoding`."""

from collections.abc import Hashable
from typing import Any

from .. import _core
from .reading import END_NAMES, Reading


def recognises(encoding: Any) -> bool:
    return hasattr(encoding, "_mergeable_ranks")


def state(encoding: Any) -> Hashable:
    return None


def read(encoding: Any) -> Reading:
    tokens: list[bytes | None] = [None] * encoding.n_vocab
    for text, token in encoding._mergeable_ranks.items():
        tokens[token] = text
    special = dict(encoding._special_tokens)
    return Reading(
        _core.TokenTable(tokens, special),
        end_tokens=[special[name] for name in END_NAMES if name in special],
        special_tokens=frozenset(special.values()),
        decode=lambda tokenizer, ids: tokenizer.decode(ids),
    )
