"""The one place that picks a table's entries: by `column`, by `where`, or by what it holds."""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from operator import attrgetter

from . import headers, labels, lists, shapes
from .entries import NUMBERING
from .glosses import WORD_CLASS
from .table import EVERY, JOINT, Column, LineError, Row, Table, mostly, quote


def entry_cells(
    table: Table, column: Column | None, where: Mapping[Column, list[str]], *, phrases: bool
) -> list[Row]:
    """Return the rows, cut down to the cells that are entries."""
    names = [name for name in (column, *where) if isinstance(name, str) and name != EVERY]
    if table.by_name and any(name not in (table.names or ()) for name in names):
        table = table.by_name()
    header, body = _header_and_body(table, names, phrases, seeks=bool(where) or column != EVERY)
    if not body:
        return lists.phrase_list(table.rows) if phrases and header is None else []
    if column == EVERY:
        return [lists.divided(row) for row in _kept(header, body, where)]
    if column is not None:
        index = _index(header, body, column)
    elif table.choices and not (header and all(map(labels.is_field, header.filled))):
        error = _doubt(header or body[0], "only some of this may be entries", table.choices)
        error.hint = "put double quotes around each phrase" if body[0].line else None
        raise error
    elif header is not None:
        index = _under_header(header, body, phrases)
    elif (guess := _without_header(table, body, phrases)) is not None:
        index, body = guess
    else:
        return _every_cell(table, _kept(header, body, where), phrases)
    kept = _kept(header, shapes.without_total(body), where)
    cells = [Row(row.line, [row.cell(index)]) for row in kept if row.cell(index)]
    are_numbers = cells and all(shapes.NUMBER.fullmatch(row.cells[0]) for row in cells)
    if isinstance(column, int) and are_numbers:
        problem = f"column {column} holds only numbers"
        raise LineError(cells[0].line, problem, "columns count from 1", kind="invalid")
    if header is None and column and table.names is None and table.is_spreadsheet and not where:
        cells = headers.below_lone_header(cells, phrases=phrases, may_ask=False)
    return cells if phrases else [row for row in cells if not _is_section(row)]


def _header_and_body(
    table: Table, names: list[str], phrases: bool, *, seeks: bool
) -> tuple[Row | None, list[Row]]:
    """`names` are the columns that the user speaks of. Only with `seeks` is a row a header."""
    rows = [row for row in table.rows if any(row.cells)]
    if table.names is not None or not rows:
        return Row(0, table.names) if table.names else None, rows
    if set(map(labels.label, names)).isdisjoint(map(labels.label, rows[0].cells)):
        rows = headers.below_title(rows, is_spreadsheet=table.is_spreadsheet, phrases=phrases)
    at = headers.find_header(rows, names) if seeks else None
    return (None, rows) if at is None else (rows[at], rows[at + 1 :])


def _is_section(row: Row) -> bool:
    """A heading such as `Unit 2` may stand between the lines of a table."""
    return bool(row.line and labels.NUMBERED_TITLE.match(row.cells[0]))


def _index(header: Row | None, body: list[Row], column: Column) -> int:
    top = header or body[0]
    if isinstance(column, str):
        cells = [] if header is None else header.cells
        named = [i for i, cell in enumerate(cells) if cell == column] or [
            i for i, cell in enumerate(cells) if labels.label(column) in _names(cell)
        ]
        if len(named) > 1:
            raise _doubt(top, f"several columns are named {quote(column)}", _numbers(named))
        if named:
            return named[0]
        if not (column.isdecimal() and len(column) < 9):
            known = ", ".join(map(quote, top.filled[:20]))
            problem = f"no column is named {quote(column)}" + f"; there are {known}" * bool(known)
            raise LineError(top.line, problem, kind="invalid")
    width = max(len(row.cells) for row in (top, *body))
    if not 1 <= int(column) <= width:
        problem = f"there is no column {column}; they go from 1 to {width}"
        raise LineError(top.line, problem, kind="invalid")
    return int(column) - 1


def _names(cell: str) -> tuple[str, str]:
    return labels.label(cell), labels.label(cell).partition(" (")[0]


def _kept(header: Row | None, rows: list[Row], where: Mapping[Column, list[str]]) -> list[Row]:
    for column, values in where.items():
        index, wanted = _index(header, rows, column), set(map(_as_text, values))
        cells = [row.cell(index).split(JOINT) for row in rows]
        kept = [r for r, cell in zip(rows, cells, strict=True) if wanted & {*map(_as_text, cell)}]
        if not kept:
            seen = list(dict.fromkeys(value for cell in cells for value in cell if value))
            problem = (
                f"where keeps no rows: none has {' or '.join(map(quote, values)) or 'a value'} "
                f"in the column {column!r}, which holds {', '.join(map(quote, seen[:12]))}"
            )
            raise LineError(0, problem, kind="empty")
        rows = kept
    return rows


def _as_text(value: str) -> str:
    """Case and width don't matter, nor does the `.0` that a program may give a whole number."""
    return re.sub(r"(?<=\w)\.0*$", "", unicodedata.normalize("NFKC", value).casefold())


def _under_header(header: Row, body: list[Row], phrases: bool) -> int:
    if len(header.cells) == 1 and not header.line:
        return 0
    for names_entries in labels.is_word_label, labels.is_vague_word_label:
        # "Term" may also be a school term, and "Entry" a running number.
        named = [i for i, cell in enumerate(header.cells) if names_entries(cell)]
        named = [i for i in named if not shapes.holds_numbers(body, i)]
        if named:
            break
    else:
        named = [i for i in shapes.filled_columns(body) if not labels.is_label(header.cell(i))]
        named = [i for i in named if shapes.may_hold_entries(body, i, phrases)]
        if any(labels.is_name_label(header.cell(index)) for index in named):
            named = [i for i in named if not labels.is_everyday_label(header.cell(i))]
    if named and labels.label(header.cell(named[0])) == "name":
        # Beside "Company", a name may be that of a contact.
        named = sorted(
            {*named, *(i for i, c in enumerate(header.cells) if labels.is_name_label(c))}
        )
    index = _only(header if header.line else body[0], named)
    for row in body:
        # An unquoted comma earlier in the row would have moved the entry.
        if index == len(header.cells) - 1 and any(row.cells[len(header.cells) :]):
            hint = "quote the text with commas"
            raise LineError(row.line, "this row has more cells than the header", hint)
        if phrases and not row.line and not row.cell(index):
            problem = f"the record with {quote(row.filled[0])} has no {quote(header.cell(index))}"
            raise LineError(0, problem, choices={index + 1: "to pass over such records"})
    return index


def _without_header(table: Table, rows: list[Row], phrases: bool) -> tuple[int, list[Row]] | None:
    """Return the column of entries and its rows, or None for a list in which every cell counts."""
    first, columns = rows[0], shapes.filled_columns(rows)
    is_data, is_spreadsheet = not first.line, table.is_spreadsheet
    if len(columns) < 2 or _heads_lists(first):
        return None
    if len(rows) == 1 and not is_data:
        is_known = all(map(labels.is_field if phrases else labels.is_label, first.filled))
        names_words = any(map(labels.is_word_label, first.filled))
        is_likely = names_words and mostly(map(labels.is_field, first.filled))
        return (0, []) if is_spreadsheet and (is_known or is_likely) else None
    if all(NUMBERING.match(row.cell(columns[1])) for row in rows[:2]):
        return None
    if table.names is None:
        headers.refuse_possible_header(rows, is_spreadsheet=is_spreadsheet, phrases=phrases)
    if not shapes.is_even(rows):
        return None
    candidates = [index for index in columns if shapes.may_hold_entries(rows, index, phrases)]
    if len(candidates) < len(columns):
        return _only(first, candidates), rows
    are_pairs = len(columns) == 2 and (
        table.names is not None or all(len(r.filled) == 2 for r in rows)
    )
    has_topics = any(shapes.repeats(rows, index) for index in columns)
    is_named = any(labels.is_word_label(cell) or cell == "English" for cell in first.cells)
    if table.names is None and len(first.filled) > 1 and is_named:
        if is_spreadsheet or are_pairs or has_topics:
            return _under_header(first, rows[1:], phrases), rows[1:]
        raise headers.header_doubt(first)
    is_capitalised = is_spreadsheet and all(cell[0].isupper() for cell in first.filled)
    if is_capitalised and any((shapes.look(rows[1:], i) or "")[1:] == (False,) for i in columns):
        raise headers.header_doubt(first)
    looks = {index: look for index in columns if (look := shapes.look(rows, index))}
    # An editor may capitalise the first word of each line in a word list.
    cases = {case for i, (_, case) in looks.items() if phrases or i != columns[0]} - {None}
    differ = len({script for script, _ in looks.values()}) > 1 or (
        is_spreadsheet and len(cases) > 1
    )
    if has_topics or differ or (are_pairs and (is_spreadsheet or not phrases)):
        raise _doubt(first, "this may be a table with no header, or a list", _numbers(columns))
    return None


def _heads_lists(row: Row) -> bool:
    """Whether each column is a list of its own, under a title such as `Week 1` or `Nouns`."""
    plural = re.compile(f"(?=.{{5}}){WORD_CLASS}s", re.IGNORECASE)
    return len(row.filled) > 1 and all(
        labels.is_title(c) or plural.fullmatch(c) for c in row.filled
    )


def _every_cell(table: Table, rows: list[Row], phrases: bool) -> list[Row]:
    if len(rows) > 1 and _heads_lists(rows[0]):
        return rows[1:]
    if phrases:  # A line of separators alone is a phrase too.
        bare = [row for row in table.rows if row.typed and not any(row.cells)]
        rows = [
            row
            for row in lists.phrase_list(sorted(rows + bare, key=attrgetter("line")))
            if any(row.cells)
        ]
    else:
        rows = lists.word_list(rows)
    if table.is_spreadsheet and table.names is None:
        return headers.below_lone_header(rows, phrases=phrases, may_ask=True)
    return rows


def _only(row: Row, candidates: list[int]) -> int:
    if len(candidates) == 1:
        return candidates[0]
    if candidates:
        raise _doubt(row, "several columns may hold the entries", _numbers(candidates))
    raise _doubt(row, "no column seems to hold words", _numbers(shapes.filled_columns([row])))


def _numbers(indexes: Iterable[int]) -> list[Column]:
    return [index + 1 for index in indexes]


def _doubt(row: Row, problem: str, columns: Sequence[Column]) -> LineError:
    choices = {
        column: "for that list" if isinstance(column, str) else f"for {quote(row.cell(column - 1))}"
        for column in columns[:6]
        if isinstance(column, str) or row.cell(column - 1)
    }
    return LineError(row.line, problem, choices=choices | {EVERY: "for every cell"})
