"""Takes the token table out of a tokenizer, once for each."""

from __future__ import annotations

import json
import weakref
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Any

from . import _core
from ._errors import ArgumentTypeError, VocabularyError

# A bare tokenizer has no notion of an end token, so these well-known names stand in.
_END_NAMES = ("<|endoftext|>", "<|end_of_text|>", "</s>", "<eos>", "<|im_end|>", "<|eot_id|>")
_PROBES = 64


@dataclass
class Reading:
    """What was read from one tokenizer, and the vocabularies that were made of it."""

    table: _core.TokenTable
    end_tokens: list[int]
    decode: Callable[[Any, list[int]], str]
    added_tokens: list[int] = field(default_factory=list)
    vocabularies: dict[object, Any] = field(default_factory=dict)

    def check(self, tokenizer: Any, vocabulary: _core.Vocabulary) -> None:
        """Compare some tokens with `decode`, which a subclass may have changed in Python."""
        size = vocabulary.size
        for token in [*range(0, size, size // _PROBES + 1), *self.added_tokens[:_PROBES]]:
            opening = vocabulary.token_bytes(token, True) if token < size else None
            if opening is None:
                continue
            ours = (opening + (vocabulary.token_bytes(token, False) or b"")).decode(
                errors="replace"
            )
            theirs = self.decode(tokenizer, [token, token])
            if ours != theirs and "\ufffd" not in ours:
                raise VocabularyError(
                    f"this tokenizer can't be read exactly: it decodes the ids {[token, token]} "
                    f"as {theirs!r}, where its own data says {ours!r}"
                )


# By the tokenizer's id, since not all are hashable: its state when read, and the reading.
_readings: dict[int, tuple[Hashable, Reading]] = {}


def reading_of(tokenizer: Any) -> Reading:
    state, read = _reader(tokenizer)
    known = _readings.get(id(tokenizer)) or getattr(tokenizer, "__dict__", {}).get("_tokensieve")
    if known and known[0] == state:
        return known[1]
    reading = read(tokenizer)
    try:
        weakref.finalize(tokenizer, _readings.pop, id(tokenizer), None)
        _readings[id(tokenizer)] = state, reading
    except TypeError:
        # `tokenizers.Tokenizer` takes no weak reference, and leaves attributes out of pickles.
        tokenizer._tokensieve = state, reading
    return reading


def _reader(tokenizer: Any) -> tuple[Hashable, Callable[[Any], Reading]]:
    """What may change in `tokenizer`, and the function that reads it."""
    if hasattr(tokenizer, "_mergeable_ranks"):
        return None, _read_tiktoken
    if (backend := getattr(tokenizer, "backend_tokenizer", None)) is not None:
        return (_state(backend), tokenizer.eos_token_id), _read_transformers
    if hasattr(tokenizer, "to_str") and hasattr(tokenizer, "get_added_tokens_decoder"):
        return _state(tokenizer), _read_tokenizers
    if hasattr(tokenizer, "convert_ids_to_tokens"):
        raise VocabularyError(
            f"this tokenizer can't be read exactly: {type(tokenizer).__name__} decodes in Python "
            "code, not by a tokenizer.json; load its fast version"
        )
    raise ArgumentTypeError(
        "expected a tokenizer of transformers, tokenizers or tiktoken, "
        f"not {type(tokenizer).__name__}"
    )


def _state(backend: Any) -> Hashable:
    added = backend.get_added_tokens_decoder().items()
    flags = tuple((token_id, token.special) for token_id, token in added)
    return backend.get_vocab_size(with_added_tokens=False), flags, repr(backend.decoder)


def _read_tokenizers(backend: Any) -> Reading:
    added = backend.get_added_tokens_decoder()
    # The JSON has an added token as it was given, but the decoder sees it normalised.
    pieces = {i: backend.id_to_token(i) for i, token in added.items() if not token.special}
    try:
        serialized = _without_merges(backend, added) or backend.to_str()
    except Exception as error:  # tokenizers raises the bare class for a part written in Python
        raise VocabularyError(f"this tokenizer can't be read exactly: {error}") from None
    return Reading(
        _core.TokenTable.from_huggingface(serialized, pieces),
        end_tokens=[
            i for i, token in added.items() if token.special and token.content in _END_NAMES
        ],
        decode=lambda tokenizer, ids: tokenizer.decode(ids),
        added_tokens=list(pieces),
    )


def _without_merges(backend: Any, added: dict[int, Any]) -> str | None:
    """The JSON of a BPE tokenizer, less the merges that take most of the time to write."""
    model, decoder = backend.model, backend.decoder
    if type(model).__name__ != "BPE" or decoder is None:
        return None
    pieces = list(map(model.id_to_token, range(backend.get_vocab_size(with_added_tokens=False))))
    if None in pieces:
        return None  # Its ids have gaps.
    needed = {
        "model": {"vocab": pieces, "unk_token": model.unk_token},
        "decoder": json.loads(decoder.__getstate__()),
        "added_tokens": [
            {"id": i, "content": token.content, "special": token.special}
            for i, token in added.items()
        ],
    }
    return json.dumps(needed)


def _read_transformers(tokenizer: Any) -> Reading:
    reading = _read_tokenizers(tokenizer.backend_tokenizer)
    reading.decode = lambda outer, ids: outer.decode(ids, clean_up_tokenization_spaces=False)
    if tokenizer.eos_token_id is not None:
        reading.end_tokens = [tokenizer.eos_token_id]
    return reading


def _read_tiktoken(encoding: Any) -> Reading:
    tokens: list[bytes | None] = [None] * encoding.n_vocab
    for text, token in encoding._mergeable_ranks.items():
        tokens[token] = text
    special = dict(encoding._special_tokens)
    return Reading(
        _core.TokenTable(tokens, special),
        end_tokens=[special[name] for name in _END_NAMES if name in special],
        decode=lambda tokenizer, ids: tokenizer.decode(ids),
    )
