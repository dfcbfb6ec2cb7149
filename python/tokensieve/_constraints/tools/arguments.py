"""Reads the arguments of a call back into JSON text, from any style."""

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from ..json_schema import JsonSchema
from .syntax import JSON_WORDS

Reading = tuple[str, int]
"""JSON text, and the offset at which what it was read from ends."""

_STRING = r""""(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+'"""
_NUMBER = r"-?[0-9]+(?:\.[0-9]+)?(?:[eE][+-]?[0-9]+)?"
_BARE_KEY = re.compile(r"[ \t\r\n]*+([^:}][^:]*?)[ \t\r\n]*:")
_UNDECLARED_KEY = re.compile(r"(?:[\w.$@-]|[^\0-\x7f])+")


def bracketed(text: str, at: int, style: dict[str, Any], words: list[str]) -> Reading | None:
    """The value that begins at `at`, in JSON, in Python's notation or with bare keys."""
    quote = style["quotes"]["marker"] if isinstance(style["quotes"], dict) else None
    string = _STRING if quote is None else f"{re.escape(quote)}.*?{re.escape(quote)}"
    known = dict(zip(words + JSON_WORDS, JSON_WORDS * 2, strict=True))
    word = "|".join(map(re.escape, known))
    token = re.compile(rf"[ \t\r\n]*(?:({string})|({word}|{_NUMBER}|[][{{}},:]))", re.DOTALL)
    parts: list[str] = []
    brackets: list[str] = []
    while not parts or brackets:
        expects_key = brackets[-1:] == ["{"] and parts[-1] in "{,"
        if quote and expects_key and (key := _BARE_KEY.match(text, at)):
            parts.append(_quoted(key[1]) + ":")
            at = key.end()
            continue
        if not (found := token.match(text, at)):
            return None
        at, (written, plain) = found.end(), found.groups()
        if written:
            inner = written[len(quote) : -len(quote)] if quote else _unescaped(written)
            if inner is None:
                return None
            parts.append(_quoted(inner))
            continue
        parts.append(known.get(plain, plain))
        if plain in "[{":
            brackets.append(plain)
        elif plain in "]}" and brackets:
            brackets.pop()
    return "".join(parts), at


def _quoted(string: str) -> str:
    return json.dumps(string, ensure_ascii=False)


def _unescaped(written: str) -> str | None:
    as_in_json = {"\\'": "'", '"': '\\"'}
    body = re.sub(r'\\.|"', lambda found: as_in_json.get(found[0], found[0]), written[1:-1])
    try:
        return str(json.loads(f'"{body}"'))
    except ValueError:
        return None


class _Open(NamedTuple):
    """An array or an object whose entries are being read."""

    bracket: str
    closing: str
    outer: "_Open | None"


class _Place(NamedTuple):
    written: str
    at: int
    inside: _Open


class FramedReader:
    """Only the schema tells a raw `2024` from a number, so it judges each reading in turn."""

    def __init__(self, text: str, style: dict[str, Any], schema: JsonSchema) -> None:
        self._text, self._style, self._schema = text, style, schema
        self._framing = style["framing"]

    def readings(self, at: int) -> Iterator[Reading]:
        pending = [_Place("{", at, _Open("}", "", None))]
        while pending:
            written, at, inside = place = pending.pop()
            mismatch = self._schema.explain(written)
            if mismatch is None:
                yield written, at
            elif mismatch.offset == len(written):
                if self._text.startswith(inside.closing, at):
                    closed = written + inside.bracket, at + len(inside.closing)
                    pending.append(_Place(*closed, inside.outer or inside))
                pending += reversed(list(self._after_entry(place)))

    def _after_entry(self, place: _Place) -> Iterator[_Place]:
        written, at, inside = place
        text, framing = self._text, self._framing
        is_item, is_first = inside.bracket == "]", written[-1] in "[{"
        opening, closing = framing["around_items"] if is_item else (framing["opening"], "")
        opening = opening if is_first else framing["separator"] + opening
        if not text.startswith(opening, at):
            return
        written, at = written + ("" if is_first else ","), at + len(opening)
        if not is_item:
            ends = (text.find(frame["before"], at) for frame in framing["frames"])
            key = text[at : min((end for end in ends if end >= 0), default=at)]
            if not (_UNDECLARED_KEY.fullmatch(key) or self._is_declared(key)):
                return
            written, at = f"{written}{_quoted(key)}:", at + len(key)
            if framing["after_repeated_key"] is not None:
                closing = key + framing["after_repeated_key"]
        yield from self._after_value(_Place(written, at, inside), closing)

    def _is_declared(self, key: str) -> bool:
        return json.dumps(key) in self._schema._arguments["schema"]

    def _after_value(self, place: _Place, closing: str) -> Iterator[_Place]:
        """The likelier readings come first: a value of another type, and then a raw string."""
        text, framing, raw = self._text, self._framing, []
        for frame in sorted(framing["frames"], key=lambda frame: -len(frame["before"])):
            if not text.startswith(frame["before"], place.at):
                continue
            at, after = place.at + len(frame["before"]), frame["after"] + closing
            if frame["stops"] is not None:
                if (end := text.find(frame["after"], at)) >= 0 and text.startswith(after, end):
                    written = place.written + _quoted(text[at:end])
                    raw.append(_Place(written, end + len(after), place.inside))
            elif framing["around_items"] and frame["types"] in (["array"], ["object"]):
                opening, bracket = "[]" if frame["types"] == ["array"] else "{}"
                yield _Place(place.written + opening, at, _Open(bracket, after, place.inside))
            elif reading := self._typed(frame["types"], at):
                value, end = reading
                if text.startswith(after, end):
                    yield _Place(place.written + value, end + len(after), place.inside)
        yield from raw

    def _typed(self, types: list[str], at: int) -> Reading | None:
        is_container = not {"array", "object"}.isdisjoint(types)
        words = self._style["words"] if is_container else self._framing["words"]
        reading = bracketed(self._text, at, self._style, words)
        if reading is None or self._text[at].isspace():
            return None
        first = reading[0][0]
        kinds = {"[": "array", "{": "object", '"': "string", "n": "null"}
        kind = kinds.get(first, "boolean" if first in "tf" else "number")
        return reading if kind in types or (kind == "number" and "integer" in types) else None
