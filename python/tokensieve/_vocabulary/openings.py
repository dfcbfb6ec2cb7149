"""A table of tokens for an engine that drops the space at the start of a text."""

import json
from collections.abc import Mapping, Sequence

from .. import _core

# The core reads such a table only from a tokenizer's JSON, so bytes are spelt as GPT-2 spells them.
_UNPRINTABLE = [*range(0x21), *range(0x7F, 0xA1), 0xAD]
_BYTE_LEVEL = {byte: 0x100 + place for place, byte in enumerate(_UNPRINTABLE)}
_DECODERS = [{"type": "ByteLevel"}, {"type": "Strip", "content": " ", "start": 1, "stop": 0}]


def table_without_first_space(
    texts: Sequence[bytes | None], names: Mapping[int, str]
) -> _core.TokenTable:
    """`names` are those of the special tokens."""
    added = [
        {"id": token, "content": names.get(token, f"<{token}>"), "special": True}
        for token, text in enumerate(texts)
        if text is None
    ]
    pieces = [(text or b"").decode("latin-1").translate(_BYTE_LEVEL) for text in texts]
    described = {
        "model": {"vocab": pieces},
        "decoder": {"type": "Sequence", "decoders": _DECODERS},
        "added_tokens": added,
    }
    return _core.TokenTable.from_huggingface(json.dumps(described), {})
