"""Reads a `Tokenizer` or a `CompiledTokenizer` of tokenizers 1.0 or later."""

import json
from collections.abc import Hashable
from typing import Any

from .. import _core
from .reading import END_NAMES, Reading

# GPT-2 writes printable bytes as themselves, and the others as U+0100 onwards.
_UNPRINTABLE = [*range(0x21), *range(0x7F, 0xA1), 0xAD]
_ALPHABET = [chr(0x100 + _UNPRINTABLE.index(b) if b in _UNPRINTABLE else b) for b in range(256)]


def recognises(tokenizer: Any) -> bool:
    return _is_compiled(tokenizer) or (
        hasattr(tokenizer, "compile") and hasattr(tokenizer, "to_str")
    )


def state(tokenizer: Any) -> Hashable:
    return None if _is_compiled(tokenizer) else hash(tokenizer.to_str())


def read(tokenizer: Any) -> Reading:
    compiled = tokenizer if _is_compiled(tokenizer) else tokenizer.compile()
    # A compiled tokenizer shows its decoder only to pickle.
    described = json.loads(compiled.__reduce__()[1][0])
    added = compiled.added_tokens
    # An added token gets its id, and its normalised text, when it is compiled.
    described["added_tokens"] = [
        {"id": i, "content": token.content, "special": token.special} for i, token in added.items()
    ]
    pieces = {i: compiled.id_to_token(i) for i, token in added.items() if not token.special}
    if "ByteLevel" in json.dumps(described["decoder"]):
        # Unlike earlier versions, this one does not read an added token by the byte alphabet.
        texts = {i: text for i in pieces if "\ufffd" not in (text := compiled.decode([i]))}
        pieces |= {i: "".join(_ALPHABET[byte] for byte in t.encode()) for i, t in texts.items()}
    special = {i: token.content for i, token in added.items() if token.special}
    # The reading is kept on the tokenizer, so it may not refer back to it.
    own = None if compiled is tokenizer else compiled
    return Reading(
        _core.TokenTable.from_huggingface(json.dumps(described), pieces),
        end_tokens=[i for i, content in special.items() if content in END_NAMES],
        special_tokens=frozenset(special),
        decode=lambda given, ids: (own or given).decode(ids),
        added_tokens=list(pieces),
    )


def _is_compiled(tokenizer: Any) -> bool:
    return hasattr(tokenizer, "decode_stream") and hasattr(tokenizer, "added_tokens")
