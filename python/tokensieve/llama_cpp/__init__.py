"""Constraints for llama-cpp-python's completions. Nothing here needs torch."""

from ._processor import LogitsProcessor

__all__ = ["LogitsProcessor"]
