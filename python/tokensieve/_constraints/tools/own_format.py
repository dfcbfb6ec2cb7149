"""A plain syntax for models whose template has none, and the chat that teaches it."""

import json
from collections.abc import Iterable, Mapping
from typing import Any

from .definitions import Function
from .syntax import ARGUMENTS, JSON_WORDS, NAME, TEXT, Syntax

_OPENING, _CLOSING = '<tool_call>\n{"name": "', "}\n</tool_call>"
_CALL = f'{NAME}", "arguments": {ARGUMENTS}'

SYNTAX = Syntax(
    leads=[TEXT + _OPENING, _OPENING],
    call=_CALL,
    between=f"{_CLOSING}\n{_OPENING}",
    tails=[_CLOSING],
    replies=[TEXT],
    # A model must not make up a result, either.
    stops=["<tool_call>", "</tool_call>", "<tool_response", "</tool_response"],
    style={"words": JSON_WORDS, "quotes": "json", "framing": None},
    is_ours=True,
)


def instructions(functions: list[Function]) -> str:
    listed = "\n".join(json.dumps(function, ensure_ascii=False) for function in functions)
    example = _written("the tool's name", '{"an argument": "its value"}')
    return (
        f"You can call these tools:\n{listed}\n\nTo call one, write:\n{example}\n"
        "You will be given its result. Then answer in a plain sentence."
    )


def taught(messages: Iterable[Mapping[str, Any]], lesson: str) -> list[dict[str, Any]]:
    """The chat with `lesson` in its first message, and its calls and results as plain text."""
    chat: list[dict[str, Any]] = []
    was_result = False
    for message in messages:
        role, content = message["role"], message.get("content") or ""
        if calls := message.get("tool_calls"):
            content = "\n".join(filter(None, [content, *map(_as_text, calls)]))
        if role == "tool":
            content = f"<tool_response>\n{content}\n</tool_response>"
        if role == "tool" and was_result:
            # Many templates insist that the roles alternate.
            chat[-1]["content"] += f"\n{content}"
        else:
            chat.append({"role": "user" if role == "tool" else role, "content": content})
        was_result = role == "tool"
    # Not every template takes a system message, so none is added.
    for first in chat[:1]:
        if isinstance(first["content"], str):
            first["content"] = f"{lesson}\n\n{first['content']}"
        else:
            first["content"] = [{"type": "text", "text": lesson}, *first["content"]]
    return chat


def _as_text(call: Mapping[str, Any]) -> str:
    function = call.get("function", call)
    arguments = function.get("arguments", {})
    if not isinstance(arguments, str):
        arguments = json.dumps(arguments, ensure_ascii=False)
    return _written(function["name"], arguments)


def _written(name: str, arguments: str) -> str:
    return _OPENING + _CALL.replace(NAME, name).replace(ARGUMENTS, arguments) + _CLOSING
