"""The backtracking sampler.

`sampler` is the public face. A prompt becomes a `Task`, and each of its texts a `Draft`, with its
own `scoring` and `recording`. `search` and `beams` are the two ways to walk a draft's `tree`. They
ask for logits, and the `driver` gets those from a `decoder`.
"""

from .result import Result, Stream
from .sampler import Sampler

__all__ = ["Result", "Sampler", "Stream"]
