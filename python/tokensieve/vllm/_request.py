"""Where vLLM's sampling parameters hold a constraint."""

from typing import Any

from .._constraints.base import Constraint
from .._decoding.payload import from_payload, to_payload
from .._errors import ArgumentError, ConstraintError, LimitError, TokensieveError, in_context

KEY = "tokensieve"


def extra_args(constraint: Constraint) -> dict[str, str]:
    """Write a constraint in the form in which a request to vLLM carries it.

    This needs no vLLM on the client. The server must run `tokensieve.vllm:LogitsProcessor`.

    Args:
        constraint: Any constraint or combination.

    Returns:
        The request's `vllm_xargs` over HTTP, or the `extra_args` of its `SamplingParams`.

    Raises:
        ConstraintError: As JSON, the constraint has more than 2,097,152 characters.
    """
    return {KEY: to_payload(constraint)}


def is_constrained(params: Any) -> bool:
    return KEY in (params.extra_args or ())


def constraint_of(params: Any) -> Constraint:
    text = params.extra_args[KEY]
    if not isinstance(text, str):
        raise ConstraintError(
            f"expected the JSON string from tokensieve.vllm.extra_args, not {type(text).__name__}",
            kind="invalid",
        )
    return from_payload(text)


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
    except ConstraintError as error:
        raise in_context(error, KEY) from None
    except TokensieveError as error:
        kind = "limit" if isinstance(error, LimitError) else "invalid"
        raise ConstraintError(f"{KEY}: {error}", kind=kind) from None
