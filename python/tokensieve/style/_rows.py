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

from .._errors import ArgumentError, ArgumentTypeError, ConstraintError, DataError
from .._files import LINE_END, MAX_FILE_BYTES, file_fault, read_text

_DELIMITERS = ",;\t|"
_NO_DELIMITER = "\x1f"
_TITLE_LINES = 20
_FENCED = re.compile(r"(\s*)```\w*(\n.*\n)```\s*", re.DOTALL)
_BETWEEN_OBJECTS = re.compile(r"(?:[\s,\[\]\ufeff]+|(?:#|//).*)*")
_STARTS_AS_JSON = re.compile(r"(?:\s+|(?:#|//).*)*+(?:\[\s*)?\{")


class Table:
    """A JSON Lines or CSV file that needs more than its path to be read.

    `columns` maps our names to the file's, as in `{"text": "Body"}`.
    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        *,
        columns: Mapping[str, str] | None = None,
        encoding: str | None = None,
    ) -> None:
        columns = {} if columns is None else columns
        if not isinstance(columns, Mapping) or not all(
            isinstance(name, str) for pair in columns.items() for name in pair
        ):
            raise ArgumentTypeError("columns must map our names to the file's, as strings")
        try:
            text = read_text(path, encoding=encoding)
        except ConstraintError as error:
            raise DataError(str(error)) from None
        self._path, self._columns, self._text = path, dict(columns), text


Source = str | os.PathLike[str] | Table | Iterable[Mapping[str, Any] | str]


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
        return DataError(str(file_fault(path, line, message)))
    return DataError(message if line is None else f"row {line}: {message}")


def read(source: Source, required: Sequence[str], optional: Sequence[str] = ()) -> list[Row]:
    """Every row, checked before any work starts, so that a late fault costs no hours."""
    if isinstance(source, str | os.PathLike):
        source = Table(source)
    names = {name: name for name in (*required, *optional)}
    if isinstance(source, Table):
        for unknown in source._columns.keys() - names.keys():
            raise ArgumentError(f"no column {unknown!r} is read here, only {_listed(names)}")
        path, names = source._path, names | source._columns
        found = parse(source._text, path, [names[name] for name in required])
    elif isinstance(source, Iterable) and not isinstance(source, Mapping | bytes):
        path, found = None, _given_rows(source, required)
    else:
        raise ArgumentTypeError(f"expected a path, a Table or rows, not {type(source).__name__}")
    rows = [_selected(row, names) for row in found]
    if not rows:
        raise fault(path, None, "there are no rows")
    for row in rows:
        for column in required:
            row[column]
    return rows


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


def _given_rows(items: Iterable[Any], required: Sequence[str]) -> Iterator[Row]:
    for number, item in enumerate(items, 1):
        if isinstance(item, str) and len(required) == 1:
            item = {required[0]: item}
        if not isinstance(item, Mapping):
            raise fault(None, number, f"expected a dict with {_listed(required)}, not {item!r:.40}")
        yield Row(item, None, number)


def _selected(row: Row, names: Mapping[str, str]) -> Row:
    cells = {}
    for ours, theirs in names.items():
        values = [value for name, value in row.cells.items() if _folded(name) == _folded(theirs)]
        if len(values) > 1:
            raise row.fault(f"there are two columns named {theirs!r}")
        if values:
            cells[ours] = values[0]
    return Row(cells, row.path, row.line, row.may_have_decimal_comma)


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
        if not "".join(cells).strip() or [_folded(cell) for cell in cells] == header:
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
    wanted = {_folded(name) for name in required}
    for number, line in enumerate(lines[:_TITLE_LINES], 1):
        # In a table of one column, a comma is only a comma.
        for delimiter in _NO_DELIMITER + _DELIMITERS:
            cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
            if wanted <= set(names := [_folded(cell) for cell in cells]):
                return number, delimiter, names
    number, first = next((n, line.strip()) for n, line in enumerate(lines, 1) if line.strip())
    raise fault(path, number, f"expected a header with {_listed(required)}, not {first[:80]!r}")


def _folded(name: object) -> str:
    words = re.split(r"[\s_\-\ufeff\u200b]+", unicodedata.normalize("NFKC", str(name)).casefold())
    return "_".join(filter(None, words))


def _listed(names: Iterable[str]) -> str:
    return ", ".join(map(repr, names))
