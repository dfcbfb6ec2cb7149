"""Reads the tokens of a `llama_cpp.Llama`, as its own completions spell them or as we do."""

import ctypes
from collections.abc import Hashable
from typing import Any

from .. import _core
from .._errors import ArgumentTypeError, ModelError, VocabularyError, needing
from .openings import table_without_first_space
from .reading import Reading

# `Llama.detokenize` has a buffer of this size, and leaves a longer token out of the text.
_LONGEST_RETURNED = 32


def is_llama(model: Any) -> bool:
    """Told by name, since `isinstance` would have to load the library."""
    return any(
        (base.__module__, base.__name__) == ("llama_cpp.llama", "Llama")
        for base in type(model).__mro__
    )


def checked_llama(llm: Any) -> Any:
    if not is_llama(llm):
        library()
        raise ArgumentTypeError(f"expected a llama_cpp.Llama, not {type(llm).__name__}")
    # llama.cpp would read freed memory.
    if llm._model.model is None:
        raise ModelError("this Llama has been closed")
    return llm


def library() -> Any:
    with needing("a GGUF model"):
        import llama_cpp
    return llama_cpp


class Pieces:
    """A model's tokens. A reading of this has all, and one of the `Llama` those it returns."""

    def __init__(self, llm: Any) -> None:
        self._llm = checked_llama(llm)
        engine, vocab = library(), llm._model.vocab
        if llm._model.vocab_type() in (engine.LLAMA_VOCAB_TYPE_NONE, engine.LLAMA_VOCAB_TYPE_WPM):
            raise VocabularyError("this model has no tokenizer that can be read exactly")
        write_piece, buffer = engine.llama_token_to_piece, ctypes.create_string_buffer(256)

        def piece(token: int) -> bytes | None:
            nonlocal buffer
            while (size := write_piece(vocab, token, buffer, len(buffer), 0, False)) < 0:
                buffer = ctypes.create_string_buffer(-size)
            return ctypes.string_at(buffer, size) or None

        tokens = range(llm.n_vocab())
        self.texts = [piece(token) for token in tokens]
        self.end_tokens = [token for token in tokens if engine.llama_vocab_is_eog(vocab, token)]
        self.special = {
            token: engine.llama_vocab_get_text(vocab, token).decode(errors="replace")
            for token in tokens
            if self.texts[token] is None
        }
        # SentencePiece puts a space before a text, which is no part of it.
        self.adds_space = self._joined(llm._model.tokenize(b"a", False, False)) == b" a"

    def spell(self, ids: list[int]) -> str:
        return self._joined(ids).removeprefix(b" " * self.adds_space).decode(errors="replace")

    def _joined(self, ids: list[int]) -> bytes:
        return b"".join(self.texts[token] or b"" for token in ids)


def recognises(tokenizer: Any) -> bool:
    return isinstance(tokenizer, Pieces) or is_llama(tokenizer)


def state(tokenizer: Any) -> Hashable:
    if is_llama(tokenizer):
        checked_llama(tokenizer)
    return None


def read(tokenizer: Any) -> Reading:
    is_ours = isinstance(tokenizer, Pieces)
    pieces = tokenizer if is_ours else Pieces(tokenizer)
    if is_ours and pieces.adds_space:
        table = table_without_first_space(pieces.texts, pieces.special)
    else:
        texts = pieces.texts if is_ours else _returned_by(tokenizer, pieces.texts)
        table = _core.TokenTable(texts, {name: token for token, name in pieces.special.items()})
    return Reading(
        table,
        end_tokens=pieces.end_tokens,
        special_tokens=frozenset(pieces.special),
        decode=Pieces.spell if is_ours else _completion,
    )


def _returned_by(llm: Any, texts: list[bytes | None]) -> list[bytes | None]:
    return [
        text if text and (len(text) <= _LONGEST_RETURNED or llm.detokenize([token])) else None
        for token, text in enumerate(texts)
    ]


def _completion(llm: Any, ids: list[int]) -> str:
    text: bytes = llm.detokenize(ids, prev_tokens=ids)
    return text.decode(errors="replace")
