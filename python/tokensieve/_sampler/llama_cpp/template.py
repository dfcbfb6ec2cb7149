"""Runs a chat template in a sandbox, with the helpers that transformers gives it.

llama-cpp-python's own formatter passes no options to a template, and in some versions escapes
JSON as for HTML, which is not what a model was trained on.
"""

import json
import re
from collections.abc import Mapping
from datetime import datetime
from functools import lru_cache
from typing import Any, NoReturn

from ..._errors import ArgumentError, ArgumentTypeError

# These tags only mark the assistant's words for training.
_GENERATION_TAG = re.compile(r"(\{%[-+]?\s*)(end)?generation(?=\s*[-+]?%\})")


def rendered(source: str | None, messages: list[Any], variables: Mapping[str, Any]) -> str:
    if not source:
        raise ArgumentError("this model has no chat template")
    if any(map(callable, variables.get("tools") or ())):
        raise ArgumentTypeError("with llama.cpp, give each tool as a dict, not as a function")
    unset = {"tools": None, "documents": None, "add_generation_prompt": False}
    text: str = _compiled(source).render({**unset, **variables, "messages": messages})
    return text


@lru_cache(8)
def _compiled(source: str) -> Any:
    from jinja2.sandbox import ImmutableSandboxedEnvironment  # llama-cpp-python requires it.

    environment = ImmutableSandboxedEnvironment(
        trim_blocks=True, lstrip_blocks=True, extensions=["jinja2.ext.loopcontrols"]
    )
    environment.filters["tojson"] = _to_json
    environment.globals["raise_exception"] = _refuse
    environment.globals["strftime_now"] = lambda form: datetime.now().strftime(form)
    return environment.from_string(_GENERATION_TAG.sub(r"\1\2with", source))


def _to_json(value: Any, ensure_ascii: bool = False, **options: Any) -> str:
    return json.dumps(value, ensure_ascii=ensure_ascii, **options)


def _refuse(message: str) -> NoReturn:
    raise ArgumentError(message)
