"""From a syntax and some tools to the structural tag of a turn."""

import json
import re
from typing import Any

from ... import _core
from ..json_schema import JsonSchema
from ..json_text import as_json
from .definitions import Function
from .syntax import ARGUMENTS, FREE, MAY_END, NAME, PLACEHOLDERS, TEXT, Syntax, pieces

Format = dict[str, Any]


def compile_turn(
    syntax: Syntax, callable_: list[Function], *, may_reply: bool, parallel: bool
) -> _core.Constraint:
    options = [_format(syntax, reply) for reply in syntax.replies if may_reply]
    if callable_:
        leads, tails = (
            _either([_format(syntax, each) for each in patterns if may_reply or TEXT not in each])
            for patterns in (syntax.leads, syntax.tails)
        )
        options.append(_sequence([leads, _calls(syntax, callable_, parallel), tails]))
    tag = as_json({"format": _either(options)}, "a tool")
    return _core.Constraint.turn(tag, json.dumps(syntax.style))


def arguments_schema(function: Function) -> JsonSchema:
    """What the tag asks of the arguments, as JSON."""
    return JsonSchema(function["parameters"], order="any", extra_keys=False)


def _calls(syntax: Syntax, functions: list[Function], parallel: bool) -> Format:
    calls = [_call(syntax, syntax.call, functions)]
    if syntax.empty_call and (idle := list(filter(_needs_no_argument, functions))):
        calls.append(_call(syntax, syntax.empty_call, idle))
    return {
        "type": "tags_with_separator",
        "tags": [_tag("", _either(calls), "")],
        "separator": syntax.between or "",
        "at_least_one": True,
        "stop_after_first": not parallel or syntax.between is None,
    }


def _needs_no_argument(function: Function) -> bool:
    return not function["parameters"].get("required") and arguments_schema(function).matches("{}")


def _call(syntax: Syntax, pattern: str, functions: list[Function]) -> Format:
    """What comes before the name is written once, and the names are read as one trie."""
    shared, begin, rest = re.split(
        f"((?:{NAME}[^{PLACEHOLDERS}]*)+|(?={ARGUMENTS}))", pattern, maxsplit=1
    )

    def tag(function: Function) -> Format:
        name = function["name"]
        content = _format(syntax, rest.replace(NAME, name), function)
        return _tag(begin.replace(NAME, name), content, "")

    return _sequence([_format(syntax, shared), _either(list(map(tag, functions)))])


def _format(syntax: Syntax, pattern: str, function: Function | None = None) -> Format:
    pattern, may_end, rest = pattern.partition(MAY_END)
    elements: list[Format] = []
    for piece in pieces(pattern):
        if piece == ARGUMENTS and function:
            schema = {"json_schema": function["parameters"], "tool": function["name"]}
            elements.append({"type": "json_schema", "any_order": True, **schema})
        elif piece in FREE:
            elements.append(_tag("", {"type": "any_text", "excludes": syntax.stops}, ""))
        elif regex := syntax.regex_of(piece):
            elements.append({"type": "regex", "pattern": regex})
        elif elements and elements[-1]["type"] == "tag":
            elements[-1]["end"] = piece
        else:
            elements.append({"type": "const_string", "value": piece})
    if may_end:
        elements.append({"type": "optional", "content": _format(syntax, rest)})
    return _sequence(elements)


def _tag(begin: str, content: Format, end: str) -> Format:
    return {"type": "tag", "begin": begin, "content": content, "end": end}


def _either(options: list[Format]) -> Format:
    return {"type": "or", "elements": options}


def _sequence(elements: list[Format]) -> Format:
    if len(elements) > 1:
        return {"type": "sequence", "elements": elements}
    return elements[0] if elements else {"type": "const_string", "value": ""}
