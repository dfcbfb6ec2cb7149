"""The output of a file of prompts: a line of JSON for each row, which is also the run's memory."""

import json
import os
import re
from collections import Counter
from pathlib import Path
from typing import Any

from ..._errors import Message
from ..._files.rows import Row, fault
from ..._run_records import START_AGAIN, digest

_OUR_FIELDS = ("text", "finish_reason", "is_complete", "backtracks", "value", "error")


def own_fields(row: Row) -> dict[str, Any]:
    """A field that has the name of one of ours gains `input_` before it."""
    fields = {}
    for name, value in row.cells.items():
        free = name
        while free in _OUR_FIELDS or (free != name and free in row.cells):
            free = f"input_{free}"
        if name.strip() or value:
            fields[free] = value
    return fields


def key_of(fields: dict[str, Any]) -> str:
    """The same for a row and for its line of the output."""
    return digest(sorted(pair for pair in fields.items() if pair[0] not in _OUR_FIELDS))


class Answers:
    def __init__(self, path: Path) -> None:
        self._path = path
        self.counts: Counter[str] = Counter()
        """How many lines there are for each key."""
        self.failures = 0

    def recover(self, wanted: Counter[str]) -> None:
        """Count the lines so far. A last one that a crash cut short is removed."""
        data = self._path.read_bytes() if self._path.exists() else b""
        *lines, last = data.split(b"\n")
        is_cut = _fields(last) is None
        for number, line in enumerate(lines if is_cut else [*lines, last], start=1):
            if not line.strip():
                continue
            fields = _fields(line)
            if fields is None or self.counts[key_of(fields)] >= wanted[key_of(fields)]:
                advice = Message("no row of the input gave this line: delete it, ", START_AGAIN)
                raise fault(self._path, number, advice)
            self._count(fields)
        if last and is_cut:
            os.truncate(self._path, len(data) - len(last))
        elif last:
            self._write("")

    def append(self, fields: dict[str, Any], *, value: str | None = None) -> None:
        """`value` is JSON, and is copied as it stands, so that no number is rounded."""
        line = json.dumps(fields)
        if value is not None:
            one_line = re.sub(r"[\r\n]\s*", " ", value.strip())
            in_ascii = re.sub(r"[^\0-~]+", lambda found: json.dumps(found[0])[1:-1], one_line)
            line = f'{line[:-1]}, "value": {in_ascii}}}'
        self._write(line)
        self._count(fields)

    def _write(self, line: str) -> None:
        with self._path.open("ab") as file:
            file.write(line.encode() + b"\n")
            file.flush()
            os.fsync(file.fileno())

    def _count(self, fields: dict[str, Any]) -> None:
        self.counts[key_of(fields)] += 1
        self.failures += not fields.get("is_complete")


def _fields(line: bytes) -> dict[str, Any] | None:
    try:
        fields = json.loads(line)
    except (ValueError, RecursionError):
        return None
    return fields if isinstance(fields, dict) else None
