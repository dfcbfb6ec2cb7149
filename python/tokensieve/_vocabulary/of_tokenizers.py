"""Reads a bare `Tokenizer` of tokenizers before 1.0."""

import json
from collections.abc import Collection, Hashable
from typing import Any

from .. import _core
from .._errors import VocabularyError
from .reading import END_NAMES, Reading


def recognises(tokenizer: Any) -> bool:
    return hasattr(tokenizer, "to_str") and hasattr(tokenizer, "get_added_tokens_decoder")


def state(backend: Any) -> Hashable:
    added = backend.get_added_tokens_decoder().items()
    flags = tuple((token_id, token.special) for token_id, token in added)
    return backend.get_vocab_size(with_added_tokens=False), flags, repr(backend.decoder)


def read(backend: Any, silent: Collection[int] = ()) -> Reading:
    """`silent` are added tokens that are not flagged as special, and yet are no text."""
    added = backend.get_added_tokens_decoder()
    special = frozenset(i for i, token in added.items() if token.special or i in silent)
    listed = [{"id": i, "content": t.content, "special": i in special} for i, t in added.items()]
    # The JSON has an added token as it was given, but the decoder sees it normalised.
    pieces = {i: backend.id_to_token(i) for i in added if i not in special}
    try:
        described = _without_merges(backend) or json.loads(backend.to_str())
    except Exception as error:  # tokenizers raises the bare class for a part written in Python
        raise VocabularyError(f"this tokenizer can't be read exactly: {error}") from None
    return Reading(
        _core.TokenTable.from_huggingface(json.dumps(described | {"added_tokens": listed}), pieces),
        end_tokens=[
            i for i, token in added.items() if token.special and token.content in END_NAMES
        ],
        special_tokens=special,
        decode=lambda tokenizer, ids: tokenizer.decode(ids),
        added_tokens=list(pieces),
    )


def _without_merges(backend: Any) -> dict[str, Any] | None:
    """The JSON of a BPE tokenizer, less the merges that take most of the time to write."""
    model, decoder = backend.model, backend.decoder
    if type(model).__name__ != "BPE" or decoder is None:
        return None
    pieces = list(map(model.id_to_token, range(backend.get_vocab_size(with_added_tokens=False))))
    if None in pieces:
        return None  # Its ids have gaps.
    return {
        "model": {"vocab": pieces, "unk_token": model.unk_token},
        "decoder": json.loads(decoder.__getstate__()),
    }
