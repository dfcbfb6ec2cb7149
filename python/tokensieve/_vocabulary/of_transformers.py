"""Reads a tokenizer of transformers, through the `tokenizers.Tokenizer` inside it."""

from collections.abc import Hashable
from typing import Any

from .._errors import VocabularyError
from . import of_tokenizers
from .reading import Reading


def recognises(tokenizer: Any) -> bool:
    has_backend = getattr(tokenizer, "backend_tokenizer", None) is not None
    return has_backend or hasattr(tokenizer, "convert_ids_to_tokens")


def state(tokenizer: Any) -> Hashable:
    return of_tokenizers.state(_backend(tokenizer)), tokenizer.eos_token_id


def read(tokenizer: Any) -> Reading:
    backend = _backend(tokenizer)
    # Whisper's timestamps are plain added tokens, which its `decode` leaves out.
    added = [i for i, token in backend.get_added_tokens_decoder().items() if not token.special]
    reading = of_tokenizers.read(backend, {i for i in added if not _decode(tokenizer, [i, i])})
    reading.decode = _decode
    if tokenizer.eos_token_id is not None:
        reading.end_tokens = [tokenizer.eos_token_id]
    return reading


def _decode(tokenizer: Any, ids: list[int]) -> str:
    text: str = tokenizer.decode(ids, clean_up_tokenization_spaces=False)
    return text


def _backend(tokenizer: Any) -> Any:
    if (backend := getattr(tokenizer, "backend_tokenizer", None)) is None:
        raise VocabularyError(
            f"this tokenizer can't be read exactly: {type(tokenizer).__name__} decodes in Python "
            "code, not by a tokenizer.json; load its fast version"
        )
    return backend


def end_token_ids(tokenizer: Any, generation_config: Any = None) -> tuple[int, ...]:
    """The ids that end a text: the generation config's, then the tokenizer's.

    Chat models often end a turn with an id that only one of the two names.
    """
    found: list[int] = []
    for source in (generation_config, tokenizer):
        ids: Any = getattr(source, "eos_token_id", None)
        if hasattr(ids, "tolist"):
            ids = ids.tolist()
        if ids is not None:
            found.extend([ids] if isinstance(ids, int) else ids)
    return tuple(dict.fromkeys(found))
