"""vLLM calls `register` in each of its processes, whether or not it is to use tokensieve."""

import os

from .._errors import ArgumentError

VARIABLE = "TOKENSIEVE_VLLM_BACKEND"


def register() -> None:
    """vLLM only logs an error in importing this module, but stops at one in this call."""
    value = os.environ.get(VARIABLE, "")
    if value.lower() in ("", "0", "false"):
        return
    if value.lower() not in ("1", "true"):
        raise ArgumentError(f"{VARIABLE} must be 1 or 0, not {value!r}")
    from ._hooks import install

    install(VARIABLE)
