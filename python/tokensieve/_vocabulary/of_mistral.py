"""Reads a tokenizer of mistral-common, bare or inside transformers' `MistralCommonBackend`."""

import json
from collections.abc import Hashable
from typing import Any

from .. import _core
from .reading import Reading

_SENTENCEPIECE_DECODER = [
    {"type": "Replace", "pattern": {"String": "▁"}, "content": " "},
    {"type": "ByteFallback"},
    {"type": "Fuse"},
    {"type": "Strip", "content": " ", "start": 1, "stop": 0},
]
# SentencePiece keeps this space at the start of a text, where it drops that of "▁".
_SPACE_AS_A_BYTE = "<0x20>"


def recognises(tokenizer: Any) -> bool:
    return _bare(tokenizer) is not None


def state(tokenizer: Any) -> Hashable:
    return None


def read(tokenizer: Any) -> Reading:
    bare = _bare(tokenizer)
    ids = range(bare.n_words)
    if hasattr(bare, "id_to_byte_piece"):
        special = {bare.id_to_piece(token): token for token in range(bare.num_special_tokens)}
        table = _core.TokenTable([bare.id_to_byte_piece(token) or None for token in ids], special)
    else:
        pieces = [bare.id_to_piece(token) for token in ids]
        special = {
            piece: token
            for token, piece in enumerate(pieces)
            if bare._model.IsControl(token) or token == bare.unk_id or piece == _SPACE_AS_A_BYTE
        }
        described = {
            "model": {"vocab": pieces},
            "decoder": {"type": "Sequence", "decoders": _SENTENCEPIECE_DECODER},
            "added_tokens": [{"id": i, "content": c, "special": True} for c, i in special.items()],
        }
        table = _core.TokenTable.from_huggingface(json.dumps(described), {})
    return Reading(
        table,
        end_tokens=[bare.eos_id],
        special_tokens=frozenset(special.values()),
        decode=lambda outer, ids: _bare(outer).decode(ids),
    )


def _bare(tokenizer: Any) -> Any:
    """The `Tekkenizer` or `SentencePieceTokenizer` within, or None."""
    for wrapped in "tokenizer", "instruct_tokenizer", "tokenizer":
        # Asking a tokenizer of transformers for an attribute that it lacks is slow.
        tokenizer = getattr(tokenizer, "__dict__", {}).get(wrapped, tokenizer)
    is_bare = all(hasattr(type(tokenizer), name) for name in ("n_words", "id_to_piece", "eos_id"))
    return tokenizer if is_bare else None
