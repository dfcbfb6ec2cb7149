"""What a column holds, judged by its first cells."""

import math
import re
import unicodedata

from .glosses import is_gloss, is_tag
from .labels import fold, label
from .table import JOINT, NESTED, Row, mostly

SAMPLE_SIZE = 200
NUMBER = re.compile(r"[-+#−(]?\d[\d.,'/: -]*(e[-+]?\d+)?[%)]?", re.IGNORECASE)
_MISSING = re.compile(r"|[-–?]+|n/?a|nan|null|inf(inity)?|#.+[!?]|#n/a")


def is_missing(cell: str) -> bool:
    return bool(_MISSING.fullmatch(fold(cell)))


def is_figure(cell: str) -> bool:
    """Whether it is a number or a tag, which no header and no column of entries is made of."""
    return bool(NUMBER.fullmatch(fold(cell))) or is_tag(fold(cell))


def values(rows: list[Row], index: int) -> list[str]:
    return [row.cell(index) for row in rows[:SAMPLE_SIZE] if not is_missing(row.cell(index))]


def holds_numbers(rows: list[Row], index: int) -> bool:
    return mostly(NUMBER.fullmatch(fold(cell)) for cell in values(rows, index))


def may_hold_entries(rows: list[Row], index: int, phrases: bool) -> bool:
    cells = values(rows, index)
    if not cells or mostly(is_figure(cell) or fold(NESTED) in fold(cell) for cell in cells):
        return False
    if len(cells) > 3 and all(len(cell) == 1 and cell.isascii() for cell in cells):
        return False  # One-letter codes for word classes.
    if set(map(fold, cells)) <= {"true", "false"} and (len(cells) > 1 or not rows[0].line):
        return False
    return phrases or not mostly(JOINT not in cell and is_gloss(fold(cell)) for cell in cells)


def filled_columns(rows: list[Row]) -> list[int]:
    return sorted({index for row in rows for index, cell in enumerate(row.cells) if cell})


def is_even(rows: list[Row]) -> bool:
    """Whether most rows have the same number of cells, and several."""
    widths = sorted(len(row.cells) for row in rows)
    usual = widths[len(widths) // 2]
    return usual > 1 and mostly(width == usual for width in widths)


def repeats(rows: list[Row], index: int) -> bool:
    """A column of topics does, and one of words does not."""
    cells = values(rows, index)
    return len(set(map(fold, cells))) <= len(cells) * 0.7


def look(rows: list[Row], index: int) -> tuple[str, bool | None] | None:
    """Return the script that all cells begin in, and whether all or none begin with a capital."""
    initials = [cell[0] for cell in values(rows, index) if cell[0].isalpha()]
    scripts = {unicodedata.name(initial, "?").split()[0] for initial in initials}
    scripts = {"CJK" if script in ("HIRAGANA", "KATAKANA") else script for script in scripts}
    if len(initials) < 2 or len(scripts) > 1:
        return None
    cases = set(map(str.isupper, initials))
    return scripts.pop(), cases.pop() if len(cases) == 1 else None


def without_total(rows: list[Row]) -> list[Row]:
    """Tell a spreadsheet's row of sums from an entry for the word "total"."""
    if len(rows) < 3 or not {"total", "totals", "grand total", "sum"} & {
        *map(label, rows[-1].cells)
    }:
        return rows
    is_total = any(
        math.isclose(_amount(cell), sum(_amount(row.cell(index)) for row in rows[:-1]))
        for index, cell in enumerate(rows[-1].cells[:SAMPLE_SIZE])
        if _amount(cell) > 3  # Rank 3 is the sum of the ranks above it.
    )
    return rows[:-1] if is_total else rows


def _amount(cell: str) -> float:
    try:
        return float(cell.replace(",", "").replace(" ", ""))
    except ValueError:
        return 0
