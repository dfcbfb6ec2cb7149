"""A `llama_cpp.Llama` as the sampler's model and tokenizer. Nothing here imports torch."""

from .model import LlamaModel
from .tokenizer import LlamaTokenizer

__all__ = ["LlamaModel", "LlamaTokenizer"]
