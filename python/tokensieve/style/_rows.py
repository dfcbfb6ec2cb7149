"""The rows that a step reads: from a file, or given as they are."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from .._errors import ArgumentError, ArgumentTypeError, ConstraintError, DataError, message_of
from .._files.rows import Row, fault, folded, listed, parse
from .._files.text import read_text


class Table:
    """A file of rows that needs more than its path to be read. Pass it in place of the path.

    Args:
        path: A file of JSON Lines, a JSON array or CSV, of up to 64 MiB.
        columns: What each of our columns is called in the file, as in `{"text": "Body"}`.
        encoding: The file's encoding, such as `"cp1251"`. Unicode and Windows-1252 need none.

    Raises:
        FileError: The file is missing or can't be read.
        DataError: It is too large, or can't be decoded as text.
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
            raise DataError(message_of(error)) from None
        self._path, self._columns, self._text = path, dict(columns), text


Source = str | os.PathLike[str] | Table | Iterable[Mapping[str, Any] | str]


def read(source: Source, required: Sequence[str], optional: Sequence[str] = ()) -> list[Row]:
    """Every row, checked before any work starts, so that a late fault costs no hours."""
    if isinstance(source, str | os.PathLike):
        source = Table(source)
    names = {name: name for name in (*required, *optional)}
    if isinstance(source, Table):
        for unknown in source._columns.keys() - names.keys():
            raise ArgumentError(f"no column {unknown!r} is read here, only {listed(names)}")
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


def _given_rows(items: Iterable[Any], required: Sequence[str]) -> Iterator[Row]:
    for number, item in enumerate(items, 1):
        if isinstance(item, str) and len(required) == 1:
            item = {required[0]: item}
        if not isinstance(item, Mapping):
            raise fault(None, number, f"expected a dict with {listed(required)}, not {item!r:.40}")
        yield Row(item, None, number)


def _selected(row: Row, names: Mapping[str, str]) -> Row:
    cells = {}
    for ours, theirs in names.items():
        values = [value for name, value in row.cells.items() if folded(name) == folded(theirs)]
        if len(values) > 1:
            raise row.fault(f"there are two columns named {theirs!r}")
        if values:
            cells[ours] = values[0]
    return Row(cells, row.path, row.line, row.may_have_decimal_comma)
