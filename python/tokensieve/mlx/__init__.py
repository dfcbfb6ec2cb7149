"""Constraints for mlx-lm's `generate` and `stream_generate`. Nothing here needs torch."""

from .._errors import needing as _needing

with _needing("tokensieve.mlx"):
    from ._processor import LogitsProcessor

__all__ = ["LogitsProcessor"]
