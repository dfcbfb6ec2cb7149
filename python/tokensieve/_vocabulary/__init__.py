"""The bytes of each token. Each kind of tokenizer has a module `of_*`, listed in `readers`."""

from .vocabulary import Vocabulary

__all__ = ["Vocabulary"]
