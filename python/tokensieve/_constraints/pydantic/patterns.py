"""Pydantic reads a pattern as Rust's `regex` or Python's `re` does, and a schema as ECMA-262."""

import re
import sys
from functools import cache
from re import _compiler, _parser  # type: ignore[attr-defined]
from typing import Any

from ..regex import Regex

# What means the same in all three dialects, or less in ECMA-262.
_ESCAPE = r"\\[dwsStnrf^$.*+?()[\]{}|/\\-]"
_MEMBER = rf"(?!&&|--|~~)(?:{_ESCAPE}|[^][\\])"
_COUNT = r"(?:[*+?]|\{[0-9]+,?[0-9]*\})(?!\+)"
_SHARED = re.compile(
    rf"(?:{_ESCAPE}|\[(?!\^[^]]*\\[dw])(?:{_MEMBER})+\]|\(\?[:=!]|\((?!\?)|{_COUNT}|[^][\\({{*+?])*+"
)
_ANCHORS = {"AT_BEGINNING_STRING": r"\A", "AT_END_STRING": r"\z"}
_LINE_ANCHORS = {"AT_BEGINNING": "^", "AT_END": "$"}


def is_shared(pattern: str | re.Pattern[str]) -> bool:
    if isinstance(pattern, str):
        return bool(_SHARED.fullmatch(pattern))
    return pattern.flags == re.UNICODE and is_shared(pattern.pattern)


def found_by_rust(pattern: str) -> Regex:
    """The strings in which `pattern` is found. The line feed ends any comment in it."""
    return Regex(f"(?s:.*)(?:{pattern}(?x)\n)(?s:.*)")


class UntranslatableError(Exception):
    """A construct that no schema's pattern can state."""


def from_python(pattern: str | re.Pattern[str]) -> str:
    """The pattern for a schema, with its flags worked into its classes."""
    compiled = re.compile(pattern)
    return _sequence(_parser.parse(compiled.pattern, compiled.flags), compiled.flags)


def _sequence(nodes: Any, flags: int) -> str:
    return "".join(_node(operation, value, flags) for operation, value in nodes)


def _node(operation: Any, value: Any, flags: int) -> str:
    match str(operation), value:
        case "LITERAL" | "NOT_LITERAL" | "ANY" | "IN", _:
            return _class(operation, tuple(value) if isinstance(value, list) else value, flags)
        case "MAX_REPEAT" | "MIN_REPEAT" | "POSSESSIVE_REPEAT" as name, (least, most, body):
            count = f"{{{least},{'' if most == _parser.MAXREPEAT else most}}}"
            manner = {"MIN_REPEAT": "?", "POSSESSIVE_REPEAT": "+"}.get(name, "")
            return f"(?:{_sequence(body, flags)}){count}{manner}"
        case "SUBPATTERN", (_, added, removed, body):
            return f"(?:{_sequence(body, _compiler._combine_flags(flags, added, removed))})"
        case "BRANCH", (_, options):
            return f"(?:{'|'.join(_sequence(option, flags) for option in options)})"
        case "ASSERT" | "ASSERT_NOT" as name, (1, body):
            return f"(?{'=' if name == 'ASSERT' else '!'}{_sequence(body, flags)})"
        case "AT", _ if str(value) in _ANCHORS:
            return _ANCHORS[str(value)]
        case "AT", _ if str(value) in _LINE_ANCHORS:
            anchor = _LINE_ANCHORS[str(value)]
            return f"(?m:{anchor})" if flags & re.MULTILINE else anchor
    raise UntranslatableError


@cache
def _class(operation: Any, value: Any, flags: int) -> str:
    """`re` itself says which characters one node takes, under these flags."""
    if str(operation) == "LITERAL" and not flags & re.IGNORECASE:
        return rf"\u{{{value:X}}}"
    state = _parser.State()
    state.flags = flags
    one = _parser.SubPattern(state, [(operation, value)])
    run = _parser.SubPattern(state, [(_parser.MAX_REPEAT, (1, _parser.MAXREPEAT, one))])
    runs = _compiler.compile(run, flags).finditer(_every_character())
    return "[" + "".join(rf"\u{{{m.start():X}}}-\u{{{m.end() - 1:X}}}" for m in runs) + "]"


@cache
def _every_character() -> str:
    return "".join(map(chr, range(sys.maxunicode + 1)))
