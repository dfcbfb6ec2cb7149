"""Constraints on a vLLM server.

Start it with `--logits-processors tokensieve.vllm:LogitsProcessor`, and give a request
`extra_args(constraint)`. Only the server needs vLLM installed.
"""

from typing import TYPE_CHECKING as _TYPE_CHECKING

from ._request import extra_args

__all__ = ["LogitsProcessor", "extra_args"]

if _TYPE_CHECKING:
    from ._plugin import LogitsProcessor
else:

    def __getattr__(name: str) -> object:
        if name != "LogitsProcessor":
            raise AttributeError(f"module 'tokensieve.vllm' has no attribute {name!r}")
        from ._plugin import LogitsProcessor

        return LogitsProcessor
