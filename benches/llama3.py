"""The 128,256 tokens of Llama 3, on which every mask is timed."""

import os
from importlib.metadata import distribution
from pathlib import Path

from transformers import PreTrainedTokenizerFast
from transformers.convert_slow_tokenizer import TikTokenConverter

import tokensieve as ts

_CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "tokensieve-bench"


def load_tokenizer() -> PreTrainedTokenizerFast:
    """Convert the file in Meta's `llama-models` package, the first time only."""
    converted = _CACHE / "llama3.json"
    if not converted.exists():
        source = distribution("llama-models").locate_file("llama_models/llama3/tokenizer.model")
        backend = TikTokenConverter(vocab_file=str(source)).converted()
        backend.add_special_tokens(["<|end|>", *(f"<|unused_{n}|>" for n in range(255))])
        _CACHE.mkdir(parents=True, exist_ok=True)
        backend.save(str(converted))
    return PreTrainedTokenizerFast(tokenizer_file=str(converted), eos_token="<|end|>")


def token_bytes(tokenizer) -> list[bytes | None]:
    vocabulary = ts.Vocabulary.from_tokenizer(tokenizer)
    return [vocabulary.token_bytes(token) for token in range(vocabulary.size)]
