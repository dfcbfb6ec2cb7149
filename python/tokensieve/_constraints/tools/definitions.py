"""Tools as users give them, brought into the one form that chat templates take."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from ..._errors import ArgumentTypeError, ConstraintError, needing

Function = dict[str, Any]
"""The `function` of an OpenAI-style tool. It has a `name` and `parameters`."""

MAX_TOOLS = 10_000
# A name is written without escapes, between any model's markers.
_NAME = re.compile(r"[\w.:/@+-]{1,256}")
_SCHEMA_KEYS = ("parameters", "input_schema", "inputSchema")


def functions_of(tools: object) -> list[Function]:
    if isinstance(tools, str | bytes | Mapping) or not isinstance(tools, Iterable):
        raise ArgumentTypeError(f"tools must be a list, not {type(tools).__name__}")
    listed = list(tools)
    if not listed:
        raise ConstraintError("there is no tool to call", kind="empty")
    if len(listed) > MAX_TOOLS:
        raise ConstraintError(f"there are over {MAX_TOOLS} tools, the limit", kind="limit")
    functions = [_function(tool, index) for index, tool in enumerate(listed)]
    name, count = Counter(function["name"] for function in functions).most_common(1)[0]
    if count > 1:
        raise ConstraintError(f"{count} tools have the name {name!r}", kind="invalid")
    return functions


def _function(tool: object, index: int) -> Function:
    def refusal(reason: str) -> ConstraintError:
        return ConstraintError(f"tool {index + 1} {reason}", kind="invalid", pointer=f"/{index}")

    if callable(tool):
        tool = _described(tool)
    if not isinstance(tool, Mapping):
        raise ArgumentTypeError(
            f"tool {index + 1} must be a dict or a function, not {type(tool).__name__}"
        )
    if tool.get("type", "function") != "function":
        raise refusal(f"has the type {tool['type']!r:.40}: only functions with a name are tools")
    inner = tool.get("function", tool)
    if not isinstance(inner, Mapping) or not isinstance(name := inner.get("name"), str):
        raise refusal("has no name")
    if not _NAME.fullmatch(name):
        raise refusal(f"has the name {name!r:.60}: use up to 256 letters, digits and _ . : / @ + -")
    schema = next((inner[key] for key in _SCHEMA_KEYS if inner.get(key) is not None), None)
    if not schema:
        strays = [key for key, value in inner.items() if value and isinstance(value, Mapping)]
        if schema is None and strays:
            raise refusal(f"has {strays[0]!r:.40} but no 'parameters'")
        schema = {"properties": {}}
    if not isinstance(schema, Mapping) or schema.get("type", "object") != "object":
        raise refusal("has parameters that are not the schema of an object")
    rest = {key: value for key, value in inner.items() if key not in ("type", *_SCHEMA_KEYS)}
    return {**rest, "parameters": {"type": "object", **schema}}


def _described(function: Callable[..., Any]) -> Any:
    """By the same code that describes it to a chat template."""
    with needing("a tool given as a function"):
        from transformers.utils import chat_template_utils as describing

    try:
        return describing.get_json_schema(function)
    except Exception as error:  # Its errors share no base class.
        hint = "give it type hints and a docstring with an Args: section, or describe it in a dict"
        name = getattr(function, "__name__", type(function).__name__)
        raise ConstraintError(
            f"{name} can't be read as a tool ({error}): {hint}", kind="invalid", hint=hint
        ) from None
