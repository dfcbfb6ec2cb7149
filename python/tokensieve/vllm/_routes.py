"""The HTTP routes refuse a constraint that is bad, or that they would drop."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any

from vllm.exceptions import VLLMValidationError

from ._admission import check_extra_args, check_fields
from ._request import KEY

_REMOVED_FIELDS = ("guided_json", "guided_regex", "guided_choice", "guided_grammar")


async def render(
    stock: Callable[..., Awaitable[Any]],
    renderer: Any,
    request: Any,
    *arguments: Any,
    **options: Any,
) -> Any:
    """vLLM's own check comes after a stream has begun, which is too late for HTTP 400."""
    # Before too, or a tool parser would build the constraint on the event loop.
    await _check_constraints(request, renderer.model_config)
    rendered = await stock(renderer, request, *arguments, **options)
    if getattr(request, "tools", None):
        await _check_constraints(request, renderer.model_config)
    return rendered


def leave_tag_for_later(_stock: Callable[..., None], payload: Any, **_: Any) -> None:
    """vLLM would check the tag on the event loop, and put its own words in place of ours."""


def to_sampling_params(
    stock: Callable[..., Any], request: Any, *arguments: Any, **options: Any
) -> Any:
    _refuse_removed_fields(request)
    params = stock(request, *arguments, **options)
    if params.structured_outputs is None and _forces_a_call(request):
        raise VLLMValidationError(
            "this server's tool parser gives no constraint for this tool_choice, so the model "
            'might call no tool: use "auto"',
            parameter="tool_choice",
        )
    return params


def to_beam_search_params(
    stock: Callable[..., Any], request: Any, *arguments: Any, **options: Any
) -> Any:
    _refuse_removed_fields(request)
    if _fields_of(request) or _forces_a_call(request) or KEY in (request.vllm_xargs or ()):
        raise VLLMValidationError(
            "vLLM's beam search would ignore this request's constraint: leave out one of them",
            parameter="use_beam_search",
        )
    return stock(request, *arguments, **options)


async def _check_constraints(request: Any, model_config: Any) -> None:
    if fields := _fields_of(request):
        await asyncio.to_thread(check_fields, fields)
    if KEY in (request.vllm_xargs or ()):
        await asyncio.to_thread(check_extra_args, request.vllm_xargs, model_config)


def _fields_of(request: Any) -> Any:
    """A request with audio has no structured outputs."""
    is_audio = "structured_outputs" not in type(request).model_fields
    return None if is_audio else request.extract_structured_outputs()


def _forces_a_call(request: Any) -> bool:
    choice = getattr(request, "tool_choice", None)
    is_forced = choice == "required" or getattr(choice, "type", None) == "function"
    return is_forced and bool(getattr(request, "tools", None))


def _refuse_removed_fields(request: Any) -> None:
    for name in _REMOVED_FIELDS:
        if (request.model_extra or {}).get(name) is not None:
            raise VLLMValidationError(
                f"vLLM would ignore {name}: send it as structured_outputs."
                + name.removeprefix("guided_"),
                parameter=name,
            )
