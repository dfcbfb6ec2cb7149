"""Gives our back end to vLLM's `StructuredOutputManager`, in the engine's process."""

from collections.abc import Callable
from typing import Any

from .._core import VERSION
from .._errors import TokensieveError, VocabularyError
from ._backend import Backend
from ._fields import BACKEND_NAME, log


def start(stock: Callable[..., None], manager: Any, vllm_config: Any) -> None:
    """A tokenizer that can't be read stops the start-up, and not each request."""
    stock(manager, vllm_config)
    model = vllm_config.model_config
    if model.skip_tokenizer_init or model.runner_type != "generate":
        return
    try:
        backend = Backend(vllm_config, manager.tokenizer, model.get_vocab_size())
    except TokensieveError as error:
        raise VocabularyError(
            f"tokensieve can't serve this model, unless with --tokenizer-mode hf: {error}"
        ) from error
    manager.backends[BACKEND_NAME] = backend
    log.info("Structured outputs are served by tokensieve %s", VERSION)


def get_backend(stock: Callable[..., Any], manager: Any, backend_name: str) -> Any:
    """Ours, even for a front end on another machine that names another."""
    return stock(manager, BACKEND_NAME)


def create_grammar(stock: Callable[..., Any], request: Any, backend: Backend) -> Any:
    return stock(request, backend.for_request(request.sampling_params))


def grammar_bitmask(
    stock: Callable[..., Any],
    manager: Any,
    requests: dict[str, Any],
    structured_output_request_ids: list[str],
    scheduled_spec_decode_tokens: dict[str, list[int]],
) -> Any:
    """vLLM's bookkeeping for drafts and reasoning costs more than a mask, so skip it if we can."""
    backend = manager.backends.get(BACKEND_NAME)
    if backend is None or backend.bitmask is None or not structured_output_request_ids:
        filled = stock(
            manager, requests, structured_output_request_ids, scheduled_spec_decode_tokens
        )
        if filled is not None and not manager.vllm_config.num_speculative_tokens:
            backend.bitmask = manager._grammar_bitmask.numpy()
        return filled
    bitmask, may_reason = backend.bitmask, manager.reasoner_cls is not None
    for row, request_id in enumerate(structured_output_request_ids):
        request = requests[request_id]
        structured = request.structured_output_request
        grammar = structured._grammar
        if may_reason and manager._get_constraint_bounds(request, ()).constraint_start:
            masked = manager._masked_reasoning_ends(request)
            manager._fill_bitmasks([(grammar, row, False, masked)])
        else:
            grammar.cursor.fill(bitmask, row)
    return bitmask[: len(structured_output_request_ids)]
