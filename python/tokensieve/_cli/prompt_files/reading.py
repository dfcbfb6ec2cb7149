"""The rows of a file of prompts: plain lines, JSON Lines or a table."""

import json
import re
from pathlib import Path
from typing import Any

from ..._files.rows import Row, fault, folded, has_header, parse
from ..._files.text import LINE_END, read_text

_PROMPT_FIELDS = ("prompt", "messages")
_TABLE_ENDINGS = (".csv", ".tsv", ".jsonl", ".ndjson", ".json")
_STARTS_AS_JSON = re.compile(r'\s*(?:```\w*\s*)?(?:\[\s*)?\{\s*"')
_BETWEEN_PHRASES = re.compile(r"[,;|\t\n、，；]")


def read_rows(path: Path, encoding: str | None) -> list[Row]:
    text = read_text(path, encoding=encoding)
    is_table = path.suffix.lower() in _TABLE_ENDINGS
    # In a plain list, what stands above a line that looks like a header is no title.
    top = text if is_table else LINE_END.split(text.lstrip(), maxsplit=1)[0]
    header = next((name for name in _PROMPT_FIELDS if has_header(top, name)), None)
    if header or is_table or _STARTS_AS_JSON.match(text):
        rows = list(parse(text, path, [header or "prompt"]))
    else:
        lines = enumerate(LINE_END.split(text.rstrip("\x1a")), start=1)
        rows = [Row({"prompt": line.strip()}, path, at) for at, line in lines if line.strip()]
    if not rows:
        raise fault(path, None, "it holds no prompts")
    if not any(_names(row, field) for row in rows for field in _PROMPT_FIELDS):
        raise fault(path, None, "no row has a 'prompt' or a 'messages' field")
    for row in rows:
        _refuse_misnamed_phrases(row)
    return rows


def prompt_of(row: Row) -> str | list[Any]:
    prompt, messages = (_filled(row, field) for field in _PROMPT_FIELDS)
    if prompt and messages:
        raise row.fault("give either 'prompt' or 'messages', not both")
    if prompt and not isinstance(row.cells[prompt], list):
        return row[prompt]
    if not (name := prompt or messages):
        raise row.fault("'prompt' is empty or missing")
    chat = _as_data(row, name)
    if not isinstance(chat, list) or not all(isinstance(message, dict) for message in chat):
        raise row.fault(f"{name!r} must be a list of objects with 'role' and 'content'")
    return chat


def required_of(row: Row) -> list[Any]:
    """A list holds phrases, or lists of alternatives. A text is split at commas and the like."""
    if not (name := _filled(row, "require")):
        return []
    value = row.cells[name]
    if isinstance(value, str) and not row[name].startswith("["):
        return [phrase.strip() for phrase in _BETWEEN_PHRASES.split(row[name]) if phrase.strip()]
    if not isinstance(phrases := _as_data(row, name), list):
        raise row.fault(f"{name!r} must be a string or a list, not {json.dumps(value):.40}")
    return phrases


def _names(row: Row, field: str) -> list[str]:
    return [name for name in row.cells if folded(name) == field]


def _filled(row: Row, field: str) -> str | None:
    """The name under which the row holds something for `field`."""
    names = [name for name in _names(row, field) if row.optional(name)]
    if len(names) > 1:
        raise row.fault(f"{field!r} occurs twice")
    return names[0] if names else None


def _as_data(row: Row, name: str) -> Any:
    """A table's cell holds a list as JSON."""
    if not isinstance(row.cells[name], str):
        return row.cells[name]
    try:
        return json.loads(row[name], strict=False)
    except (ValueError, RecursionError) as error:
        raise row.fault(f"{name!r} is not a valid JSON list: {error}") from None


def _refuse_misnamed_phrases(row: Row) -> None:
    """Such a field would pass for one of the row's own, and its phrases would be dropped."""
    for name, value in row.cells.items():
        is_near = re.fullmatch(r"require[ds]?(_words|_phrases)?", folded(name))
        if is_near and isinstance(value, str | list) and not _names(row, "require"):
            raise row.fault(f"name the field {name!r} 'require' if it holds required phrases")
