"""The private names of vLLM that we wrap, since it has no registry of back ends.

None is wrapped unless all are as we know them.
"""

import inspect
import logging
from collections.abc import Callable
from functools import wraps
from importlib import import_module
from typing import Any, NamedTuple

from .._errors import TokensieveError

TESTED_VERSION = "0.35.0"

_log = logging.getLogger("vllm.tokensieve")
_is_installed = False


class Hook(NamedTuple):
    module: str
    name: str
    """A function, or a class and its method."""
    parameters: str
    """The names of its first parameters, which the wrapper takes too."""
    wrapper: str
    """Our module, and its function that is called instead, with vLLM's own function first."""


_MANAGER = "v1.structured_output"
_RENDERER = "renderers.online_renderer"
_CHAT = "entrypoints.openai.chat_completion.protocol", "ChatCompletionRequest"
_COMPLETION = "entrypoints.openai.completion.protocol", "CompletionRequest"
_RESPONSES = "entrypoints.openai.responses.protocol", "ResponsesRequest"
_TRANSCRIPTION = "entrypoints.speech_to_text.transcription.protocol", "TranscriptionRequest"
_TRANSLATION = "entrypoints.speech_to_text.translation.protocol", "TranslationRequest"

HOOKS = [
    Hook(_MANAGER, "StructuredOutputManager.__init__", "self vllm_config", "_manager.start"),
    Hook(
        _MANAGER,
        "StructuredOutputManager._get_backend",
        "self backend_name",
        "_manager.get_backend",
    ),
    Hook(
        _MANAGER,
        "StructuredOutputManager._create_grammar",
        "request backend",
        "_manager.create_grammar",
    ),
    Hook(
        "sampling_params",
        "SamplingParams._validate_structured_outputs",
        "self model_config structured_outputs_config tokenizer",
        "_admission.validate_structured_outputs",
    ),
    Hook(
        "v1.structured_output.backend_xgrammar",
        "validate_xgrammar_grammar",
        "sampling_params",
        "_admission.validate_constraint",
    ),
    Hook(
        "v1.engine.input_processor",
        "InputProcessor._validate_params",
        "self params",
        "_admission.validate_params",
    ),
    Hook(
        "entrypoints.generate.base.protocol",
        "validate_structural_tag_payload",
        "payload",
        "_routes.leave_tag_for_later",
    ),
    *(
        Hook(_RENDERER, f"OnlineRenderer.render_{route}", "self request", "_routes.render")
        for route in ("chat", "completion", "responses")
    ),
    *(
        Hook(module, f"{request}.to_sampling_params", "self", "_routes.to_sampling_params")
        for module, request in (_CHAT, _COMPLETION, _RESPONSES)
    ),
    *(
        Hook(module, f"{request}.to_beam_search_params", "self", "_routes.to_beam_search_params")
        for module, request in (_CHAT, _COMPLETION, _TRANSCRIPTION, _TRANSLATION)
    ),
]
# It takes the place of vLLM's logic and not just of a call, so no signature shows that it fits.
SHORTCUT = Hook(
    _MANAGER,
    "StructuredOutputManager.grammar_bitmask",
    "self requests structured_output_request_ids scheduled_spec_decode_tokens",
    "_manager.grammar_bitmask",
)


def install(variable: str) -> None:
    global _is_installed
    if _is_installed:
        return
    from vllm import __version__, envs

    if getattr(envs, "VLLM_USE_RUST_FRONTEND", False):
        raise TokensieveError(
            f"{variable} is set, but vLLM's Rust front end would pass over tokensieve's checks "
            "of each request: unset VLLM_USE_RUST_FRONTEND"
        )
    is_tested = __version__.partition("+")[0] == TESTED_VERSION
    hooks = [*HOOKS, SHORTCUT] if is_tested else HOOKS
    try:
        patches = [_patch(hook) for hook in hooks]
        import_module("._backend", __package__).check_base_classes()
    except (AttributeError, ImportError, TypeError) as error:
        raise TokensieveError(
            f"{variable} is set, but tokensieve does not fit vLLM {__version__}: {error}. "
            f"Install vLLM {TESTED_VERSION}, or unset the variable"
        ) from error
    for owner, name, replacement in patches:
        setattr(owner, name, replacement)
    _is_installed = True
    if not is_tested:
        _log.warning("tokensieve is tested with vLLM %s, not %s", TESTED_VERSION, __version__)


def _patch(hook: Hook) -> tuple[Any, str, Any]:
    """Where to put what."""
    owner: Any = import_module(f"vllm.{hook.module}")
    class_name, _, name = hook.name.rpartition(".")
    if class_name:
        owner = getattr(owner, class_name)
    stock = getattr(owner, name)
    module, _, function = hook.wrapper.partition(".")
    wrapper = getattr(import_module(f".{module}", __package__), function)
    _check_fit(hook, stock, wrapper)

    def plain(*arguments: Any, **options: Any) -> Any:
        return wrapper(stock, *arguments, **options)

    async def awaiting(*arguments: Any, **options: Any) -> Any:
        return await wrapper(stock, *arguments, **options)

    replacement = wraps(stock)(awaiting if inspect.iscoroutinefunction(stock) else plain)
    is_static = isinstance(inspect.getattr_static(owner, name), staticmethod)
    return owner, name, staticmethod(replacement) if is_static else replacement


def _check_fit(hook: Hook, stock: Callable[..., Any], wrapper: Callable[..., Any]) -> None:
    expected, found = hook.parameters.split(), list(inspect.signature(stock).parameters)
    passes_on_more = wrapper.__code__.co_flags & inspect.CO_VARKEYWORDS
    if (found[: len(expected)] if passes_on_more else found) != expected:
        raise TypeError(f"{hook.name} takes ({', '.join(found)}), not ({', '.join(expected)})")
    if inspect.iscoroutinefunction(stock) != inspect.iscoroutinefunction(wrapper):
        raise TypeError(f"{hook.name} has changed between async and not")
