"""What a reader takes out of a tokenizer."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from .. import _core
from .._errors import VocabularyError

# A bare tokenizer has no notion of an end token, so these well-known names stand in.
END_NAMES = ("<|endoftext|>", "<|end_of_text|>", "</s>", "<eos>", "<|im_end|>", "<|eot_id|>")
_PROBES = 64


@dataclass
class Reading:
    """What was read from one tokenizer, and the vocabularies that were made of it."""

    table: _core.TokenTable
    end_tokens: list[int]
    special_tokens: frozenset[int]
    """Ids that are never text, whether or not they end one."""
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
