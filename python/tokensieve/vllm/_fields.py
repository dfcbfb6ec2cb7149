"""From vLLM's `StructuredOutputsParams` to a constraint."""

import logging
from typing import Any

from vllm.v1.structured_output.backend_types import StructuredOutputOptions
from vllm.v1.structured_output.request import get_structured_output_key

from .._decoding.source_cache import SourceCache
from .._decoding.sources import MAX_WHITESPACE, Kind, Source

BACKEND_NAME = "tokensieve"

log = logging.getLogger("vllm.tokensieve")
cache = SourceCache(log)

_KINDS: dict[Any, Kind] = {
    StructuredOutputOptions.JSON: "json",
    StructuredOutputOptions.JSON_OBJECT: "json",
    StructuredOutputOptions.REGEX: "regex",
    StructuredOutputOptions.CHOICE: "choice",
    StructuredOutputOptions.GRAMMAR: "grammar",
    StructuredOutputOptions.STRUCTURAL_TAG: "structural_tag",
}


def source_of_key(option: Any, text: str, *settings: Any) -> Source:
    """`settings` are the request's and the server's. Either may turn a freedom of JSON off."""
    if option is StructuredOutputOptions.JSON_OBJECT:
        text = '{"type": "object"}'
    if _KINDS[option] != "json":
        return Source(_KINDS[option], text)
    is_compact = any(
        setting.disable_any_whitespace or getattr(setting, "whitespace_pattern", None) is not None
        for setting in settings
    )
    extra_keys = not any(setting.disable_additional_properties for setting in settings)
    return Source("json", text, 0 if is_compact else MAX_WHITESPACE, extra_keys)


def source_of(fields: Any) -> Source:
    option, text = get_structured_output_key(fields)
    return source_of_key(option, text, fields)
