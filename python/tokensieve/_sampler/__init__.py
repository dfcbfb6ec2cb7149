"""The backtracking sampler.

`sampler` is the public face. A call becomes a `Task`, which scores the prefixes of a `tree` with
a `decoder`; `search` and `beams` are the two ways to walk that tree.
"""

from .result import Result, Stream
from .sampler import Sampler

__all__ = ["Result", "Sampler", "Stream"]
