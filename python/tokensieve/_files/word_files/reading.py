"""From a file to its entries: which parser it gets, and how its faults are reported."""

import os
from collections.abc import Callable, Iterable, Mapping
from numbers import Real
from pathlib import Path

from ..._errors import ArgumentError, ArgumentTypeError, Keyword, Message
from ..faults import file_fault
from ..text import decode_text, read_bytes
from . import anki, data, typed, workbooks
from .columns import entry_cells
from .entries import phrases_in, words_in
from .shapes import NUMBER
from .table import EVERY, Column, LineError, Table, Where, as_cell, quote


def read_entries(
    path: str | os.PathLike[str],
    *,
    column: Column | None = None,
    where: Where | None = None,
    sheet: Column | None = None,
    encoding: str | None = None,
    phrases: bool = False,
) -> list[str]:
    """Return the entries of a word file, in order and each once.

    With `phrases`, an entry may hold any symbol, and nothing is taken for a note on a word.
    """
    for name, value in ("column", column), ("sheet", sheet):
        if value is not None:
            _check_name(value, name)
    wanted = _checked_where(where)

    def read(table: Table, column: Column | None) -> list[str]:
        cells = entry_cells(table, column, wanted, phrases=phrases)
        return list(phrases_in(cells) if phrases else words_in(cells))

    entries: list[str] = []
    place, table = "", Table([])
    try:
        tables = _tables(path, sheet, encoding, phrases)
        for name, table in tables.items():
            place = f"in the sheet {quote(name)}, " * (len(tables) > 1 or sheet is not None)
            entries += read(table, column)
    except LineError as error:
        hint = _hint(error, lambda choice: read(table, choice))
        problem = place + error.problem
        raise file_fault(path, error.line or None, problem, hint, kind=error.kind) from None
    if not entries:
        raise file_fault(path, None, "the file has no entries", kind="empty")
    return list(dict.fromkeys(entries))


def _tables(
    path: str | os.PathLike[str],
    sheet: Column | None,
    encoding: str | None,
    phrases: bool,
) -> dict[str, Table]:
    content = read_bytes(path)
    if workbooks.is_workbook(content):
        return workbooks.sheets(content, sheet)
    text = decode_text(content, path, encoding=encoding)
    if sheet is not None:
        raise LineError(0, "this is no .xlsx workbook, so it has no sheets", kind="invalid")
    ending = Path(os.fsdecode(path)).suffix.lower()
    if data.is_data(text, ending):
        return {"": data.table(text, ending, phrases=phrases)}
    if anki.is_deck(text):
        return {"": anki.table(text)}
    return {"": typed.table(text, is_spreadsheet=ending in (".csv", ".tsv"), phrases=phrases)}


def _hint(error: LineError, read: Callable[[Column], list[str]]) -> str | None:
    """Advise only the columns that can be read, and that give more than numbers."""
    advice: list[str | Keyword] = []
    for choice, what in error.choices.items():
        try:
            entries = read(choice)
        except LineError:
            continue
        if sum(bool(NUMBER.fullmatch(entry)) for entry in entries) < len(entries) / 4:
            value = f'"{EVERY}"' if choice == EVERY else repr(choice)
            joint = "pass " if not advice else ", or " if choice == EVERY else ", "
            advice += [joint, Keyword("column", value), f" {what}"]
    if error.hint and advice:
        return Message(error.hint, ", or ", *advice)
    return Message(*advice) if advice else error.hint


def _check_name(value: object, what: str) -> None:
    if isinstance(value, bool) or not isinstance(value, str | int):
        raise ArgumentTypeError(f"{what} must be a name or a number, not {type(value).__name__}")
    if isinstance(value, str) and not value.strip():
        raise ArgumentError(f"{what} must be a name or a number, not an empty string")


def _checked_where(where: object) -> dict[Column, list[str]]:
    if not isinstance(where, Mapping | None):
        raise ArgumentTypeError(
            f"where must be a dict from columns to their values, not {type(where).__name__}"
        )
    wanted = {}
    for column, given in (where or {}).items():
        _check_name(column, "each key of where")
        is_several = isinstance(given, Iterable) and not isinstance(given, str | bytes)
        values = list(given) if is_several else [given]
        if not all(isinstance(value, str | Real) for value in values):
            raise ArgumentTypeError(f"where[{column!r}] must hold strings or numbers")
        wanted[column] = [as_cell(value) for value in values]
    return wanted
