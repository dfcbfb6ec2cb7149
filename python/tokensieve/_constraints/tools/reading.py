"""Reads a turn back into a message."""

import re
from collections.abc import Iterator
from functools import cache
from typing import Any

from ..json_text import loaded
from .arguments import FramedReader, Reading, bracketed
from .definitions import Function
from .syntax import ARGUMENTS, FREE, ID, MAY_END, NAME, TEXT, THOUGHT, Syntax, pieces
from .tag import arguments_schema

Message = dict[str, Any]
_GROUPS = {THOUGHT: "thought", TEXT: "text", NAME: "name", ID: "id"}


class TurnReader:
    """The text must match the turn's tag."""

    def __init__(self, syntax: Syntax, functions: list[Function]) -> None:
        self._syntax = syntax
        self._names = sorted((function["name"] for function in functions), key=len, reverse=True)
        by_name = {function["name"]: function for function in functions}
        self._schema_of = cache(lambda name: arguments_schema(by_name[name]))
        self._regex = cache(self._compiled)

    def message(self, text: str) -> Message | None:
        for lead, at in self._matches(self._syntax.leads, text, 0):
            if read := self._calls(text, at):
                calls, tail = read
                return _message(lead | tail) | {"tool_calls": calls}
        reply = self._ending(self._syntax.replies, text, 0)
        return None if reply is None else _message(reply)

    def _calls(self, text: str, at: int) -> tuple[list[Message], dict[str, str]] | None:
        calls: list[Message] = []
        between = self._syntax.between
        while True:
            for call, end in self._call(text, at):
                if (tail := self._ending(self._syntax.tails, text, end)) is not None:
                    return [*calls, call], tail
                if between is not None and text.startswith(between, end):
                    break
            else:
                return None
            calls.append(call)
            at = end + len(between)

    def _call(self, text: str, at: int) -> Iterator[tuple[Message, int]]:
        for pattern in filter(None, (self._syntax.call, self._syntax.empty_call)):
            head, has_arguments, tail = pattern.partition(ARGUMENTS)
            for before, start in self._matches([head], text, at):
                readings = (
                    self._arguments(text, start, before) if has_arguments else [("{}", start)]
                )
                for arguments, middle in readings:
                    for after, end in self._matches([tail], text, middle):
                        yield _tool_call(before | after, loaded(arguments)), end

    def _arguments(self, text: str, at: int, known: dict[str, str]) -> Iterator[Reading]:
        style = self._syntax.style
        if not style["framing"]:
            yield from filter(None, [bracketed(text, at, style, style["words"])])
        elif "name" in known:
            yield from FramedReader(text, style, self._schema_of(known["name"])).readings(at)

    def _ending(self, patterns: list[str], text: str, at: int) -> dict[str, str] | None:
        found = self._matches(patterns, text, at, is_last=True)
        return next((groups for groups, _ in found), None)

    def _matches(
        self, patterns: list[str], text: str, at: int, *, is_last: bool = False
    ) -> Iterator[tuple[dict[str, str], int]]:
        for pattern in patterns:
            if found := self._regex(pattern, is_last).match(text, at):
                groups = found.groupdict("")
                free = [groups.get("thought", ""), groups.get("text", "")]
                if not any(stop in each for stop in self._syntax.stops for each in free):
                    yield groups, found.end()

    def _compiled(self, pattern: str, is_last: bool) -> re.Pattern[str]:
        parts, seen = [], set()
        for piece in pieces(pattern):
            if piece in seen:
                parts.append(f"(?P={_GROUPS[piece]})" if piece == NAME else self._plain(piece))
            elif piece in _GROUPS:
                seen.add(piece)
                parts.append(f"(?P<{_GROUPS[piece]}>{self._plain(piece)})")
            else:
                parts.append(self._plain(piece))
        closing = ")?" * pattern.count(MAY_END) + (r"\Z" if is_last else "")
        return re.compile("".join(parts) + closing, re.DOTALL)

    def _plain(self, piece: str) -> str:
        if piece == NAME:
            return "|".join(map(re.escape, self._names))
        if piece in FREE:
            return ".*?"
        return "(?:" if piece == MAY_END else self._syntax.regex_of(piece) or re.escape(piece)


def _message(groups: dict[str, str]) -> Message:
    message = {"role": "assistant", "content": groups.get("text", "").strip()}
    if thought := groups.get("thought", "").strip():
        message["reasoning_content"] = thought
    return message


def _tool_call(groups: dict[str, str], arguments: Any) -> Message:
    call = {"type": "function", "function": {"name": groups["name"], "arguments": arguments}}
    return {"id": groups["id"], **call} if "id" in groups else call
