"""JSON, JSON Lines and YAML: lists, records, and objects that are keyed by entry or by group."""

import json
import re
from collections.abc import Iterable
from itertools import zip_longest
from typing import Any

from .table import JOINT, NESTED, LineError, Row, Table, as_cell, quote, spreadsheet

MAX_DEPTH = 64

_JSON_LINES = (".jsonl", ".ndjson")
_YAML = (".yaml", ".yml")
# No JSON string goes over a line's end, so these lines are never part of one.
_COMMENT_OR_FENCE = re.compile(r"^[ \t]*(?:#|//|```|~~~).*|\x1a\Z", re.MULTILINE)
_STARTS_AS_JSON = re.compile(
    r"""(?:\s+|(?:#|//|```|~~~).*)*+[\[{][\[{\s]*+(?:"(?:[^"\\\n]|\\.)++"|'[^'\n]+')\s*[\],:]"""
)
_STRING_OR_BRACKET = re.compile(r'"(?:[^"\\\n]++|\\.)*+"?|([\[{])|([\]}])')
_SPACE = re.compile(r"[\s\ufeff]*")
_ABOUT_THE_LIST = re.compile(
    r"[$_].*|(created|updated|generated).*|description|name|title|version|source|licen[cs]e|author"
    r"|lang(uage)?|date|url|id|comments?|notes?|remarks|count|total|meta(data)?|info"
)


def is_data(text: str, ending: str) -> bool:
    return ending in (".json", *_JSON_LINES, *_YAML) or bool(_STARTS_AS_JSON.match(text))


def table(text: str, ending: str, *, phrases: bool) -> Table:
    text = re.sub("\r\n?", "\n", text)
    values = _yaml_values(text) if ending in _YAML else _json_values(text)
    is_one = len(values) == 1 and (ending not in _JSON_LINES or isinstance(values[0], list))
    name, value = "entry", values[0] if is_one else values
    while isinstance(value, dict):
        keys = [k for k, v in value.items() if type(v) is list or not _ABOUT_THE_LIST.fullmatch(k)]
        if len(keys) != 1 or not isinstance(value[keys[0]], list | dict):
            return _keyed(value, has_headings=ending in _YAML and not phrases)
        name, value = keys[0], value[keys[0]]
    if not isinstance(value, list):
        form = "YAML" if ending in _YAML else "JSON"
        raise LineError(0, f"this {form} holds one value, not a list", kind="invalid")
    if any(isinstance(item, dict) for item in value):
        return _records(value)
    rows = [item if isinstance(item, list) else [item] for item in value]
    is_deep = any(isinstance(cell, list) for row in rows for cell in row)
    names = None if any(len(row) > 1 for row in rows) else [name]
    return _table(rows, names)._replace(choices=(1, 2) if is_deep else ())


def _keyed(value: dict[str, Any], *, has_headings: bool) -> Table:
    """An object is a table whose first column is its keys."""
    groups = [[each] if isinstance(each, dict) else each for each in value.values()]
    if groups and all(map(_is_records, groups)):
        keyed = [(key, r) for key, group in zip(value, groups, strict=True) for r in group]
        if set.intersection(*(set(record) for _, record in keyed)):
            return _records([{"": key} | record for key, record in keyed])
    lists = {key: [*each] for key, each in value.items() if isinstance(each, list | dict)}
    pairs = _table((value | lists).items(), [])
    if not lists:
        return pairs

    def by_name() -> Table:
        columns = list(lists.values())
        if len(lists) == 1 and _is_records(columns[0]):
            return _records(columns[0])
        return _table(zip_longest(*columns), list(lists))

    # In YAML, `animals:` above a list is a heading, as it is in plain text.
    if has_headings and all(isinstance(each, list) for each in value.values()):
        return pairs._replace(names=["group", "entry"], by_name=by_name)
    return pairs._replace(choices=[*list(lists)[:4], 1, 2], by_name=by_name)


def _is_records(value: object) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(v, dict) for v in value)


def _records(records: list[Any]) -> Table:
    for item in records:
        if not isinstance(item, dict):
            raise LineError(
                0, f"{quote(_cell(item))} stands among objects in this JSON or YAML", kind="invalid"
            )
    names = list(dict.fromkeys(key for record in records for key in record))
    return _table((map(record.get, names) for record in records), names)


def _table(rows: Iterable[Iterable[Any]], names: list[str] | None) -> Table:
    cells = (Row(0, [_cell(value) for value in row]) for row in rows)
    return spreadsheet(cells, None if names is None else [as_cell(name) for name in names])


def _cell(value: object) -> str:
    if isinstance(value, list):
        return "".join((NESTED if isinstance(v, list) else _cell(v)) + JOINT for v in value)
    return NESTED if isinstance(value, dict) else as_cell(value)


def _json_values(text: str) -> list[Any]:
    text = _COMMENT_OR_FENCE.sub("", text)
    depth = 0
    for found in _STRING_OR_BRACKET.finditer(text):
        depth = max(0, depth + bool(found[1]) - bool(found[2]))
        _check_depth(depth, "JSON", text, found.start())
    # Numbers stay as they were written.
    decoder = json.JSONDecoder(
        object_pairs_hook=_object, parse_int=str, parse_float=str, parse_constant=str
    )
    values, end = [], 0
    while (gap := _SPACE.match(text, end)) and gap.end() < len(text):
        try:
            value, end = decoder.raw_decode(text, gap.end())
        except json.JSONDecodeError as error:
            problem = f"this is not valid JSON: {error.msg.removesuffix(' at')}"
            raise LineError(error.lineno, f"{problem} at column {error.colno}") from None
        values.append(value)
    return values


def _yaml_values(text: str) -> list[Any]:
    import yaml

    class Loader(yaml.BaseLoader):  # It makes only strings, so `no` and `null` stay words.
        def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> Any:
            return _object([(str(key), value) for key, value in self.construct_pairs(node, deep)])

    text, depth = re.sub(r"(?m)^```.*", "", text), 0
    if hidden := re.search(r"(?m)^ *- +#\w.*", text):
        problem = f"YAML takes {quote(hidden[0].strip())} for a comment"
        raise LineError(text.count("\n", 0, hidden.start()) + 1, problem, "put it in quotes")
    try:
        for event in yaml.parse(text, Loader):
            depth += isinstance(event, yaml.CollectionStartEvent)
            depth -= isinstance(event, yaml.CollectionEndEvent)
            start: Any = event.start_mark
            _check_depth(depth, "YAML", text, start.index)
            if getattr(event, "anchor", None) or getattr(event, "tag", None):
                problem = "YAML's anchors, aliases and tags are not read"
                hint = "put quotes around an entry that begins with &, * or !"
                raise LineError(start.line + 1, problem, hint, kind="unsupported")
        return [value for value in yaml.load_all(text, Loader) if value]
    except yaml.YAMLError as error:
        mark, problem = getattr(error, "problem_mark", None), getattr(error, "problem", str(error))
        raise LineError(
            mark.line + 1 if mark else 0, f"this is not valid YAML: {problem}"
        ) from None


def _object(pairs: list[tuple[str, Any]]) -> Any:
    """A repeated key may not hide entries. Keys that count from 0 are how pandas writes a list."""
    if pairs and all(key == str(at) for at, (key, _) in enumerate(pairs)):
        return [value for _, value in pairs]
    made: dict[str, Any] = {}
    for key, value in pairs:
        if made.setdefault(key, value) != value and not re.fullmatch(r"[-\d.]+", str(value)):
            raise LineError(0, f"the key {quote(key)} occurs twice in one object", kind="invalid")
    return made


def _check_depth(depth: int, form: str, text: str, offset: int) -> None:
    if depth > MAX_DEPTH:
        problem = f"this {form} is nested deeper than the limit of {MAX_DEPTH}"
        raise LineError(text.count("\n", 0, offset) + 1, problem, kind="limit")
