"""The backtracking sampler.

`sampler` is the public face. A prompt becomes a `Task`, and each of its texts has a `Writer`, with
its own `scoring` and `recording`. `search`, `steering` and `beams` are the ways to walk a writer's
`tree`. They ask for logits, and the `driver` gets those from a decoder that suits the `model`.
Only that model, its decoders and `loading` import torch; `llama_cpp` stands in for them, and
`arrays` lets the rest take either library's logits.
"""

from .result import AsyncStream, Result, Stream
from .sampler import Sampler

__all__ = ["AsyncStream", "Result", "Sampler", "Stream"]
