"""Long runs that write as they go and pick up where they stopped.

Each input row gives one output row, kept or set aside, whose `key` is a hash of the input. The
output is thus its own record of progress, and stays true if people move or correct its rows.
"""

import codecs
import csv
import io
import json
import os
import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tqdm.auto import tqdm

from .._errors import ArgumentError, ArgumentTypeError, DataError, Message
from .._files.rows import Row, fault, parse
from .._run_records import START_AGAIN, check_record, digest, locked, write_record
from ._rows import Table

MODEL_LABELLED = "model-labelled"

_DELIMITERS = {".csv": ",", ".tsv": "\t", ".jsonl": None, ".ndjson": None}
_QUOTED_CELLS = re.compile(rb'(?:"(?:[^"]|"")*+(?:"[,\t]?|\Z))++')
_LAST_CELL = re.compile(rb'"k[0-9a-f]{16}"')

Cells = dict[str, Any]


@dataclass(frozen=True)
class Summary:
    """What the files of a run hold, counting the rows from before it was resumed.

    Attributes:
        output: The file of the rows that were kept.
        kept: How many rows that has.
        review: The file of the rows that were set aside, each with its `reason`. It exists only if
            there are any.
        set_aside: How many rows that has.
    """

    output: Path
    kept: int
    review: Path
    set_aside: int

    def __str__(self) -> str:
        aside = f", {self.set_aside} set aside in {self.review}" if self.set_aside else ""
        return f"{self.kept} kept in {self.output}{aside}"


def run(
    rows: Sequence[Row],
    work: Callable[[Row, int], Cells],
    output: str | os.PathLike[str],
    *,
    columns: Sequence[str],
    settings: Mapping[str, Any],
    overwrite: bool,
    is_instant: bool = False,
) -> Summary:
    """Write `work(row, seed)` for each row not yet done. A result with a `reason` is set aside.

    Work that `is_instant` is done afresh, so that it follows its input.
    """
    path = checked_output(output, rows[0].path)
    kept = _Sheet(path, columns, has_reasons=False)
    aside = _Sheet(_review_path(path), columns, has_reasons=True)
    record = path.with_name(f"{path.name}.run.json")
    keyed = dict(zip(_keys(rows), rows, strict=True))
    with locked(path):
        has_rows = [sheet.path for sheet in (kept, aside) if sheet.has_content()]
        if has_rows and not overwrite:
            check_record(record, settings, has_rows[0])
        if overwrite or is_instant:
            kept.path.unlink(missing_ok=True)
            aside.path.unlink(missing_ok=True)
        write_record(record, settings)
        done = set()
        for row in (*kept.recover(), *aside.recover()):
            if (key := row.optional("key")) and key not in keyed:
                raise row.fault(
                    Message("no row of the input gave this one: delete it, ", START_AGAIN)
                )
            done.add(key)
        left = [key for key in keyed if key not in done]
        name = settings["step"]
        for key in tqdm(left, name, len(rows), initial=len(rows) - len(left), unit="row"):
            with _naming(keyed[key]):
                # A row's seed ignores its place, so a resumed run equals an unbroken one.
                cells = work(keyed[key], int(digest([settings.get("seed"), key])[:15], 16))
            (aside if cells.get("reason") else kept).append(cells, key)
    return Summary(kept.path, kept.count, aside.path, aside.count)


def checked_output(output: str | os.PathLike[str], source: str | os.PathLike[str] | None) -> Path:
    path = as_path(output)
    if path.suffix.lower() not in _DELIMITERS:
        raise ArgumentError(f"can't write {path}: the name must end in .jsonl, .csv or .tsv")
    for written in (path, _review_path(path)):
        if written.is_dir():
            raise ArgumentError(f"can't write {written}: it is a folder")
        if source is not None and written.resolve() == Path(source).resolve():
            raise ArgumentError(f"can't write {written}: it is the input")
    return path


def as_path(value: object, what: str = "output") -> Path:
    if not isinstance(value, str | os.PathLike):
        raise ArgumentTypeError(f"{what} must be a string or a Path, not {type(value).__name__}")
    return Path(value)


def _review_path(path: Path) -> Path:
    return path.with_name(f"{path.stem}.review{path.suffix}")


def _keys(rows: Sequence[Row]) -> Iterator[str]:
    seen: Counter[str] = Counter()
    for row in rows:
        content = digest([row.optional(column) for column in row.cells])
        seen[content] += 1
        # The letter keeps spreadsheets from reading a key as a number.
        yield "k" + digest([content, seen[content]])


@contextmanager
def _naming(row: Row) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if not isinstance(error, DataError):
            error.add_note(str(row.fault("the run stopped at this row")))
        raise


class _Sheet:
    """An output file that grows by whole rows."""

    def __init__(self, path: Path, columns: Sequence[str], *, has_reasons: bool) -> None:
        self.path = path
        self.count = 0
        self._delimiter = _DELIMITERS[path.suffix.lower()]
        # Both tables have the same columns, so that a row can move from one to the other.
        reason = ["reason"] if has_reasons or self._delimiter else []
        self._columns = (*columns, *reason, "key")
        # Without the mark, Excel garbles UTF-8.
        self._header = codecs.BOM_UTF8 + self._csv_line(self._columns) if self._delimiter else b""
        self._lead: bytes | None = self._header
        """What goes before the next row. None if the file can take no more."""

    def has_content(self) -> bool:
        return self.path.is_file() and self.path.stat().st_size > 0

    def recover(self) -> list[Row]:
        """The rows so far. One that a crash cut short is removed."""
        if not self.has_content():
            return []
        data = self.path.read_bytes()
        length = 0 if self._header.startswith(data) else self._whole_length(data)
        if length == 0:
            os.truncate(self.path, 0)
            return []
        if self._is_in_our_form(data):
            os.truncate(self.path, length)
            self._lead = b"" if data.endswith(b"\n", 0, length) else b"\n"
            text = data[:length].decode("utf-8-sig", "replace")
        else:
            self._lead, text = None, Table(self.path)._text
        rows = list(parse(text, self.path, ["key"]))
        self.count = len(rows)
        return rows

    def _is_in_our_form(self, data: bytes) -> bool:
        """Spreadsheets drop needless quotes, which does no harm."""
        if not self._delimiter:
            return b"\0" not in data
        return data.partition(b"\n")[0].translate(None, b'"\r') == self._header.translate(
            None, b'"\r\n'
        )

    def _whole_length(self, data: bytes) -> int:
        """All but a last row that begins as ours do and lacks their end. People's rows stay."""
        end = data.rfind(b"\n") + 1
        if self._delimiter:
            # A line end inside quotes ends no row.
            quotes = data.count(b'"', 0, end)
            while quotes % 2:
                start = data.rfind(b"\n", 0, end - 1) + 1
                quotes, end = quotes - data.count(b'"', start, end), start
            is_cut = _QUOTED_CELLS.fullmatch(data, end) and not _LAST_CELL.search(data, end)
        else:
            is_cut = data.startswith(b"{", end) and not _is_json(data[end:])
        return end if is_cut else len(data)

    def append(self, cells: Cells, key: str) -> None:
        if self._lead is None:
            raise fault(
                self.path, None, Message("it was saved in another form since: ", START_AGAIN)
            )
        row = {name: cells.get(name, "") for name in self._columns} | {"key": key}
        if self._delimiter:
            line = self._csv_line([_as_text_in_spreadsheets(value) for value in row.values()])
        else:
            line = json.dumps(row, ensure_ascii=False).encode() + b"\n"
        with self.path.open("ab") as file:
            file.write(self._lead + line)
            file.flush()
            os.fsync(file.fileno())
        self._lead = b""
        self.count += 1

    def _csv_line(self, cells: Sequence[object]) -> bytes:
        line = io.StringIO()
        csv.writer(line, delimiter=self._delimiter or ",", quoting=csv.QUOTE_ALL).writerow(cells)
        return line.getvalue().encode()


def _as_text_in_spreadsheets(value: object) -> object:
    """A leading space keeps a text from running as a formula, and our reader drops it."""
    return f" {value}" if isinstance(value, str) and value.startswith(tuple("=+-@")) else value


def _is_json(line: bytes) -> bool:
    try:
        json.loads(line)
    except ValueError:
        return False
    return True
