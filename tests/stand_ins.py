"""What the samples in `data/released-0.1.0` were made with.

They name `Invoice`, `Speaker` and `Embedder`, and hold a hash of the source of `shorter`, so none
of these may change.
"""

from typing import Literal

import numpy as np
import pydantic

from tests.scripted import make_tokenizer, spelt


class Invoice(pydantic.BaseModel):
    currency: Literal["EUR", "USD"]
    total: int = pydantic.Field(gt=0)
    scan: pydantic.FilePath | None = None


def shorter(prompt, a, b):
    return None if len(a) == len(b) else "a" if len(a) < len(b) else "b"


class Speaker:
    """A model with no preferences."""

    def __init__(self):
        self.tokenizer = make_tokenizer([*map(spelt, map(chr, range(32, 127))), *spelt("éö")])
        self.tokenizer.chat_template = "{% for m in messages %}{{ m.content }}{% endfor %}"

    def next_logits(self, token_ids):
        return np.zeros(len(self.tokenizer))


class Embedder:
    def encode(self, texts, **options):
        return np.ones((len(texts), 1))
