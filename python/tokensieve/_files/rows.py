"""Reading rows from JSON Lines and CSV, as people and spreadsheets save them."""

import csv
import io
import json
import os
import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from .._errors import DataError, Message
from .faults import place_in
from .text import LINE_END, MAX_FILE_BYTES

_DELIMITERS = ",;\t|"
_NO_DELIMITER = "\x1f"
_TITLE_LINES = 20
_FENCED = re.compile(r"(\s*)```\w*(\n.*\n)```\s*", re.DOTALL)
_BETWEEN_OBJECTS = re.compile(r"(?:[\s,\[\]\ufeff]+|(?:#|//).*)*")
_STARTS_AS_JSON = re.compile(r"(?:\s+|(?:#|//).*)*+(?:\[\s*)?\{")


@dataclass(frozen=True)
class Row:
    """The cells of one row, and where to find it."""

    cells: Mapping[str, Any]
    path: str | os.PathLike[str] | None
    line: int
    may_have_decimal_comma: bool = False

    def __getitem__(self, column: str) -> str:
        """A cell that must hold text."""
        value = self.cells.get(column)
        if value is not None and not isinstance(value, str):
            raise self.fault(
                f"{column!r} must be a string, not {json.dumps(value, default=str):.40}"
            )
        if not (text := self.optional(column)):
            raise self.fault(f"{column!r} is {'empty' if column in self.cells else 'missing'}")
        try:
            text.encode()
        except UnicodeEncodeError:
            raise self.fault(f"{column!r} holds half of a surrogate pair") from None
        return text

    def optional(self, column: str) -> str:
        value = self.cells.get(column)
        text = "" if value is None else str(value).replace("\0", "")
        return unicodedata.normalize("NFC", LINE_END.sub("\n", text)).strip()

    def fault(self, message: str) -> DataError:
        return fault(self.path, self.line, message)


def fault(path: str | os.PathLike[str] | None, line: int | None, message: str) -> DataError:
    if path is not None:
        return DataError(Message(place_in(path, line), ": ", message))
    return DataError(message if line is None else Message(f"row {line}: ", message))


def parse(text: str, path: str | os.PathLike[str], required: Sequence[str]) -> Iterator[Row]:
    """The contents tell the format, since files get renamed."""
    text = LINE_END.sub("\n", text).rstrip("\x1a")
    # Rows pasted from a chat come in a fence. Its lines stay, empty, to keep the numbering.
    if fenced := _FENCED.fullmatch(text):
        text = fenced[1] + fenced[2]
    is_named_json = os.fsdecode(path).lower().endswith((".jsonl", ".ndjson", ".json"))
    if is_named_json or _STARTS_AS_JSON.match(text):
        return _json_rows(text, path)
    return _csv_rows(text, path, required) if text.strip() else iter(())


def _json_rows(text: str, path: str | os.PathLike[str]) -> Iterator[Row]:
    """Objects, whether one a line, spread over lines or in an array."""
    decoder = json.JSONDecoder(strict=False, object_pairs_hook=_without_repeats)
    line, start, end = 1, 0, 0
    while (gap := _BETWEEN_OBJECTS.match(text, end)) and gap.end() < len(text):
        line, start = line + text.count("\n", start, gap.end()), gap.end()
        try:
            value, end = decoder.raw_decode(text, start)
        except (ValueError, RecursionError) as error:
            raise fault(path, line, f"this row is not valid JSON: {error}") from None
        if not isinstance(value, dict):
            raise fault(path, line, f"expected a JSON object, not {text[start:end]!r:.40}")
        yield Row(value, path, line)


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(cells := dict(pairs)) < len(pairs):
        raise ValueError("a key occurs twice")
    return cells


def _csv_rows(text: str, path: str | os.PathLike[str], required: Sequence[str]) -> Iterator[Row]:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_FILE_BYTES))
    lines = io.StringIO(text).readlines()
    skipped, delimiter, header = _header(lines, path, required)
    reader = csv.reader(lines[skipped:], delimiter=delimiter, skipinitialspace=True, strict=True)
    while True:
        line = skipped + reader.line_num + 1
        try:
            cells = next(reader)
        except StopIteration:
            return
        except csv.Error:
            advice = 'put the whole cell in quotes, and write each " inside it as ""'
            raise fault(path, line, f"a quote is out of place or never closed: {advice}") from None
        if not "".join(cells).strip() or [folded(cell) for cell in cells] == header:
            continue
        named = header + [""] * (len(cells) - len(header))
        last_named = max(index for index, name in enumerate(header) if name)
        if "".join(cells[last_named + 1 :]).strip():
            advice = f"put quotes around a text that holds {delimiter!r}"
            raise fault(path, line, f"this row has more cells than the header: {advice}")
        row: dict[str, str] = {}
        for name, cell in zip(named, cells, strict=False):
            # A repeated name stays apart, and is a fault only if that column is wanted.
            row[name + " " if name in row else name] = cell
        yield Row(row, path, line, may_have_decimal_comma=delimiter == ";")


def _header(
    lines: Sequence[str], path: str | os.PathLike[str], required: Sequence[str]
) -> tuple[int, str, list[str]]:
    """How many lines the header and any title above it take, the delimiter, and the names."""
    wanted = {folded(name) for name in required}
    for number, line in enumerate(lines[:_TITLE_LINES], 1):
        # In a table of one column, a comma is only a comma.
        for delimiter in _NO_DELIMITER + _DELIMITERS:
            cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
            if wanted <= set(names := [folded(cell) for cell in cells]):
                return number, delimiter, names
    number, first = next((n, line.strip()) for n, line in enumerate(lines, 1) if line.strip())
    raise fault(path, number, f"expected a header with {listed(required)}, not {first[:80]!r}")


def has_header(text: str, name: str) -> bool:
    """Whether `text` is a table with a column of that name."""
    try:
        _header(LINE_END.sub("\n", text).splitlines(keepends=True) or [""], "", [name])
    except (DataError, StopIteration, csv.Error):
        return False
    return True


def folded(name: object) -> str:
    words = re.split(r"[\s_\-\ufeff\u200b]+", unicodedata.normalize("NFKC", str(name)).casefold())
    return "_".join(filter(None, words))


def listed(names: Iterable[str]) -> str:
    return ", ".join(map(repr, names))
