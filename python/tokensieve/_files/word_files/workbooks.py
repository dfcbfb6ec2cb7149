"""The sheets of an .xlsx workbook."""

import io
import re
import warnings
import zipfile
from collections.abc import Iterator
from itertools import islice
from typing import Any

from ..._errors import Keyword, Message
from ..text import MAX_FILE_BYTES
from .labels import label
from .table import EVERY, MAX_CELLS, Column, LineError, Row, Table, as_cell, quote, spreadsheet

MAX_EXPANSION = 100
_LAST_ROW = 2**20
_ALWAYS_UNPACKED = 4 * 2**20
# Scripts save formulas with no value. Such a cell would pass for an empty one.
_BARE_FORMULA = re.compile(rb'(<c r="\w++"(?: s="\d++")?)><f>[^<]*+</f>(?:<v ?/>|<v></v>)?</c>')
_AS_AN_ERROR = rb'\1 t="e"><v>#UNCALCULATED!</v></c>'
_ABOUT_THE_LIST = re.compile(
    r"read ?me|notes?|about|info(rmation)?|instructions|licen[cs]e|legend|sources?|credits|cover"
)


def is_workbook(content: bytes) -> bool:
    return content.startswith(b"PK\x03\x04") and b"xl/workbook.xml" in content


def sheets(content: bytes, sheet: Column | None) -> dict[str, Table]:
    """Return the sheet that was asked for, or the only one that holds a list."""
    import openpyxl  # It takes as long to import as the rest of the package.

    try:
        with warnings.catch_warnings(action="ignore"):  # They are about styles and extensions.
            book = openpyxl.load_workbook(_unpacked(content), read_only=True, data_only=True)
            tables, room = {}, MAX_CELLS
            for each in _named(book, sheet):
                if (table := spreadsheet(_rows(each), room=room)).rows:
                    tables[each.title] = table
                    room -= len(table.rows) * len(table.rows[0].cells)
    except LineError:
        raise
    except Exception as error:  # The archive, its XML and openpyxl each have their own.
        problem = f"this workbook can't be read ({error!s:.100})"
        raise LineError(0, problem, "save it again, or as CSV") from None
    lists = {name: t for name, t in tables.items() if not _ABOUT_THE_LIST.fullmatch(label(name))}
    if sheet is None and len(lists or tables) > 1:
        choices = [Message(Keyword("sheet", repr(name)), ", ") for name in list(tables)[:20]]
        hint = Message("pass ", *choices, "or ", Keyword("sheet", f'"{EVERY}"'), " for all")
        raise LineError(0, "several sheets may hold the entries", hint)
    return lists or tables


def _unpacked(content: bytes) -> io.BytesIO:
    """Return the archive without compression, each part no longer than it claims to be."""
    limit = min(MAX_FILE_BYTES, max(_ALWAYS_UNPACKED, MAX_EXPANSION * len(content)))
    copy = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(content)) as packed, zipfile.ZipFile(copy, "w") as unpacked:
        if sum(part.file_size for part in packed.infolist()) > limit:
            most = f"{MAX_EXPANSION} times its size, or {MAX_FILE_BYTES >> 20} MiB"
            problem = f"the workbook unpacks to more than the limit of {most}"
            raise LineError(0, problem, "save the list as CSV", kind="limit")
        for part in packed.infolist():
            if part.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise ValueError("it is not packed as spreadsheets pack")
            text = packed.open(part).read(part.file_size)
            if b"<!ENTITY" in text.replace(b"\0", b""):
                raise ValueError("its XML defines entities")
            unpacked.writestr(part.filename, _BARE_FORMULA.sub(_AS_AN_ERROR, text))
    return copy


def _named(book: Any, sheet: Column | None) -> list[Any]:
    worksheets = book.worksheets
    if sheet is None or sheet == EVERY:
        return [each for each in worksheets if each.sheet_state == "visible"]
    named = [each for each in worksheets if each.title == sheet]
    named += [each for each in worksheets if label(each.title) == label(str(sheet))]
    numbered = [each for at, each in enumerate(worksheets, 1) if str(at) == str(sheet)]
    if found := named + numbered if isinstance(sheet, str) else numbered:
        return found[:1]
    names = ", ".join(quote(each.title) for each in worksheets[:20])
    raise LineError(0, f"there is no sheet {sheet!r}; the workbook has {names}", kind="invalid")


def _rows(sheet: Any) -> Iterator[Row]:
    sheet.reset_dimensions()  # Some programs state them wrongly.
    for line, values in enumerate(sheet.iter_rows(values_only=True), 1):
        if line > _LAST_ROW:
            raise ValueError(f"it has a row past the last, {_LAST_ROW:,}")
        if not values:
            continue
        # A format that was given to a whole row leaves thousands of empty cells at its end.
        filled = (at for at, value in enumerate(values, 1) if value is not None)
        width = max(islice(filled, len(values) - values.count(None)), default=0)
        yield Row(line, ["" if value is None else as_cell(value) for value in values[:width]])
