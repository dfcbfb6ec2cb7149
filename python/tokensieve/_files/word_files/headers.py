"""Which rows stand above the entries: a title, and the names of the columns."""

from . import shapes
from .labels import is_ban_title, is_field, is_label, is_name_label, is_title, is_word_label, label
from .table import EVERY, Column, LineError, Row, mostly

_DEPTH = 12


def below_title(rows: list[Row], *, is_spreadsheet: bool, phrases: bool) -> list[Row]:
    """Drop the lone cells at the top that read as a title, or that a gap sets off as one."""
    for _ in range(_DEPTH):
        if len(rows) < 2 or not _is_title(rows[: shapes.SAMPLE_SIZE], is_spreadsheet, phrases):
            break
        rows = rows[1:]
    return rows


def _is_title(rows: list[Row], is_spreadsheet: bool, phrases: bool) -> bool:
    top, *below = rows
    if len(top.filled) > 1:
        return False
    text, following = top.filled[0], below[0].filled[0]
    is_over_a_table = (is_spreadsheet or len(top.cells) > 1) and len(below[0].filled) > 1
    if (is_over_a_table and is_title(text)) or (text.startswith("# ") and not top.typed):
        return True
    is_set_off = below[0].line > top.line + 1
    if phrases:
        is_over_a_header = is_word_label(following) or is_name_label(following)
        return is_ban_title(text) or (is_spreadsheet and is_set_off and is_over_a_header)
    is_dense = len(below) > 1 and below[1].line == below[0].line + 1
    differs = not following[0].isupper() or is_word_label(following)
    is_phrase = text[0].isupper() and " " in text and ":" not in text
    return (is_title(text) and '"' not in top.typed) or (
        is_set_off and is_dense and differs and is_phrase
    )


def find_header(rows: list[Row], names: list[str]) -> int | None:
    """Return the index of the row that has one of `names`, or else surely names the columns."""
    width = len(shapes.filled_columns(rows[: shapes.SAMPLE_SIZE]))
    found, full_rows = None, 0
    for at, row in enumerate(rows[:_DEPTH]):
        if _is_header(row, rows[at + 1 : at + shapes.SAMPLE_SIZE], is_first=full_rows == 0):
            found = at
            if any(map(is_word_label, row.cells)):
                break
        # One row of group names may stand above a header; more rows are data.
        full_rows += len(row.filled) >= max(width, 3)
        if full_rows > 1:
            break
    for at, row in enumerate(rows[:_DEPTH]):
        is_above = found is not None and at < found and len(row.filled) == 1
        if names and label(names[0]) in map(label, row.cells) and not is_above:
            return at
    return found


def _is_header(row: Row, below: list[Row], *, is_first: bool) -> bool:
    cells = row.filled
    if not below or any(map(shapes.NUMBER.fullmatch, cells)):
        return False
    if len(cells) < 2:  # pandas gives its column of row numbers no name.
        return not row.cells[0] and shapes.holds_numbers(below, 0) and is_word_label("".join(cells))
    for index, cell in enumerate(row.cells[: shapes.SAMPLE_SIZE]):
        if shapes.is_missing(cell) or shapes.is_figure(cell):
            continue
        values = shapes.values(below, index)
        if is_label(cell) and mostly(map(shapes.is_figure, values)):
            return True
        is_text = not any(map(str.isdigit, cell))
        if is_first and is_text and values and all(map(shapes.NUMBER.fullmatch, values)):
            return True
    if any(map(shapes.is_figure, cells)) and not cells[0][0].isupper():
        return False  # As "word n." is.
    # Most labels are common words too, so a list may begin with a few.
    fits = mostly(len(other.filled) <= len(row.cells) for other in below)
    labels, fields = sum(map(is_label, cells)), sum(map(is_field, cells))
    names_words = any(map(is_word_label, cells))
    if labels == len(cells):
        return is_first and (fits or names_words)
    # Everyday words such as "name" and "city" head a table only where not all is in lower case.
    has_capitals = any(cell[0].isupper() for other in (row, *below) for cell in other.filled)
    is_named = fields == len(cells) or (fields >= max(3, len(cells) - 1) and cells[0][0].isupper())
    is_general = is_named and has_capitals and shapes.is_even([row, *below])
    return is_first and fits and (is_general or (names_words and labels > len(cells) / 2))


def refuse_possible_header(rows: list[Row], *, is_spreadsheet: bool, phrases: bool) -> None:
    """Ask about the first full row, if some of its cells read as the names of columns."""
    width = max(len(row.filled) for row in rows[:_DEPTH])
    at = next(at for at, row in enumerate(rows) if len(row.filled) == width)
    cells = rows[at].filled
    if (
        width < 2
        or at + 1 == len(rows)
        or any(is_word_label(c) or shapes.is_figure(c) for c in cells)
    ):
        return
    fields, is_even = sum(map(is_field, cells)), shapes.is_even(rows[at:])
    is_styled = is_spreadsheet + phrases + all(cell[0].isupper() for cell in cells) >= 2
    if (fields > width / 2 and (is_even or phrases)) or (
        fields and is_even and is_styled and "English" not in cells
    ):
        raise header_doubt(rows[at])


def below_lone_header(rows: list[Row], *, phrases: bool, may_ask: bool) -> list[Row]:
    """Drop what heads a spreadsheet's only column, unless it may as well be the first entry."""
    if not rows or len(rows[0].filled) != 1:
        return rows
    first, *below = ("".join(row.filled[:1]) for row in rows[: shapes.SAMPLE_SIZE])
    # A label that an alphabetical list goes on from is an entry: word, work, world.
    goes_on = below and first[:2] == below[0][:2] and first < below[0]
    if goes_on and (is_word_label(first) or not phrases):
        return rows
    if is_word_label(first):
        return rows[1:]
    if not is_field(first) or len(first) < 3 or not mostly(len(r.filled) == 1 for r in rows):
        return rows
    is_capitalised, is_name = first[0].isupper(), is_name_label(first)
    stands_out = mostly(cell[:1].isupper() != is_capitalised for cell in below)
    if is_name and (phrases or (" " not in first and (is_capitalised or stands_out))):
        return rows[1:]
    if first == "English" and stands_out:
        return rows[1:]
    if may_ask and below and (is_name or is_capitalised or stands_out):
        raise header_doubt(rows[0])
    return rows


def header_doubt(row: Row) -> LineError:
    # By name, since a column that is chosen by number would keep an unknown header.
    choices: dict[Column, str] = dict.fromkeys(row.filled[:6], "for what is under it")
    problem = "this row may be a header, or entries"
    return LineError(row.line, problem, choices=choices | {EVERY: "for every cell"})
