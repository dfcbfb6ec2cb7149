"""The checks that every request meets before it reaches the engine, over HTTP or not."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from copy import copy
from typing import Any

from vllm.exceptions import VLLMValidationError
from vllm.sampling_params import check_json_nesting
from vllm.v1.worker.gpu.sample.logits_processor.loader import _cached_load_v2_logitsprocs

from .._decoding.sources import Source, check_allows_compact_json
from .._errors import TokensieveError
from ._fields import BACKEND_NAME, cache, source_of
from ._plugin import LogitsProcessor
from ._request import KEY


def validate_structured_outputs(
    stock: Callable[..., None],
    params: Any,
    model_config: Any,
    structured_outputs_config: Any,
    tokenizer: Any,
) -> None:
    """vLLM makes its own checks, and then asks xgrammar, where `validate_constraint` answers."""
    if structured_outputs_config is None or params.structured_outputs is None:
        return
    probe, config = copy(params), copy(structured_outputs_config)
    probe.structured_outputs = copy(params.structured_outputs)
    probe.structured_outputs._backend, config.backend = None, "xgrammar"
    stock(probe, model_config, config, tokenizer)
    params.structured_outputs._backend = BACKEND_NAME


def validate_constraint(_stock: Callable[..., None], sampling_params: Any) -> None:
    """Tool parsers ask this too, before they join a request's constraint to that of its tools."""
    check_fields(sampling_params.structured_outputs)


def validate_params(
    stock: Callable[..., Any], processor: Any, params: Any, *arguments: Any, **options: Any
) -> Any:
    check_extra_args(getattr(params, "extra_args", None), processor.model_config)
    return stock(processor, params, *arguments, **options)


def check_fields(fields: Any) -> None:
    # vLLM has its own words for a `json_object` of false.
    if fields is None or fields.json_object is False:
        return
    check_json_nesting(fields.json)
    check_json_nesting(fields.structural_tag, structural_tag=True)
    source = source_of(fields)
    with _refusing(""):
        cache.constraint(source)
    if source.kind == "json" and fields.whitespace_pattern is not None:
        with _refusing("whitespace_pattern: "):
            pattern = cache.constraint(Source("regex", fields.whitespace_pattern))
            check_allows_compact_json(pattern, "a pattern")


def check_extra_args(extra_args: Any, model_config: Any) -> None:
    if KEY not in (extra_args or ()):
        return
    processors = _cached_load_v2_logitsprocs(tuple(model_config.logits_processors or ()))
    if not any(issubclass(processor, LogitsProcessor) for processor in processors):
        raise VLLMValidationError(
            f"{KEY}: this server would ignore a constraint in vllm_xargs: start it with "
            "--logits-processors tokensieve.vllm:LogitsProcessor"
        )
    if isinstance(extra_args[KEY], str):  # The processor has its own words for anything else.
        with _refusing(f"{KEY}: "):
            cache.constraint(Source("payload", extra_args[KEY]))


@contextmanager
def _refusing(prefix: str) -> Iterator[None]:
    """vLLM answers this one error with HTTP 400 and its text."""
    try:
        yield
    except TokensieveError as error:
        raise VLLMValidationError(f"{prefix}{error}") from None
