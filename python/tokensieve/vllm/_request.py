"""How a request carries its constraint: as versioned JSON that is data alone."""

import json
from functools import lru_cache
from typing import Any

from .._arguments import instance
from .._constraints.base import Constraint
from .._constraints.stored import restore, store
from .._errors import ArgumentError, ConstraintError, TokensieveError

KEY = "tokensieve"
MAX_CHARACTERS = 2 << 20
_CACHED_CONSTRAINTS = 128


def extra_args(constraint: Constraint) -> dict[str, str]:
    """What a request needs: its `vllm_xargs` over HTTP, or `SamplingParams(extra_args=...)`."""
    stored = store(instance(constraint, Constraint, "constraint"))
    return {KEY: _within_limit(json.dumps(stored, ensure_ascii=False, separators=(",", ":")))}


def is_constrained(params: Any) -> bool:
    return KEY in (params.extra_args or ())


def constraint_of(params: Any) -> Constraint:
    text = params.extra_args[KEY]
    if not isinstance(text, str):
        raise ConstraintError(
            f"expected the JSON string from tokensieve.vllm.extra_args, not {type(text).__name__}"
        )
    return _parsed(_within_limit(text))


def validate(params: Any) -> None:
    """Raise a `ValueError`, the one kind that vLLM turns into a refusal of just this request."""
    if not is_constrained(params):
        return
    if getattr(params, "structured_outputs", None) is not None:
        raise ArgumentError(
            f"{KEY}: a request can't also use vLLM's structured outputs, since two masks lead "
            "into dead ends; combine the constraints with & instead"
        )
    try:
        constraint_of(params)
    except TokensieveError as error:
        raise ConstraintError(f"{KEY}: {error}") from None


def _within_limit(text: str) -> str:
    if len(text) > MAX_CHARACTERS:
        raise ConstraintError(
            f"the constraint takes {len(text):,} characters of JSON, past a request's limit of "
            f"{MAX_CHARACTERS:,}"
        )
    return text


@lru_cache(_CACHED_CONSTRAINTS)
def _parsed(text: str) -> Constraint:
    """The same object for the same text, so that its states and masks are shared too."""
    try:
        stored = json.loads(text)
    except RecursionError:
        raise ConstraintError("the constraint's JSON is nested too deeply") from None
    except ValueError as error:
        raise ConstraintError(f"the constraint is not JSON: {error}") from None
    return restore(stored)
