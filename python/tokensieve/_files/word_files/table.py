"""The rows that every format becomes, and the faults that are found in them."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from ..text import MAX_FILE_BYTES

Column = str | int
Where = Mapping[Any, str | float | Iterable[str | float]]

EVERY = "*"
# Joins the values of a cell that holds several. It is no character, so no text has it.
JOINT = "\uffff"
NESTED = "{…}"
MAX_CELLS = 5_000_000
LIST_MARKS = "\t;,，、；،"

# The joiners U+200C and U+200D stay, since Persian words and emoji are spelt with them.
_INVISIBLE = re.compile("[\ufeff\xad\u061c\u200b\u200e\u200f\u202a-\u202e\u2060-\u2069]|\x1a\\Z")
_LINE_END = re.compile("\r\n?|[\v\f\x85\u2028\u2029]")
_ODD_SPACE = re.compile(r"[^\S \t\n]")


class Row(NamedTuple):
    line: int
    """From 1, or 0 in a format whose rows are not lines."""
    cells: list[str]
    typed: str = ""
    """The line as it was typed, where its separators may belong to a phrase."""

    def cell(self, index: int) -> str:
        return self.cells[index] if index < len(self.cells) else ""

    @property
    def filled(self) -> list[str]:
        return [cell for cell in self.cells if cell]


class Table(NamedTuple):
    rows: list[Row]
    names: list[str] | None = None
    """The names of the columns, where the format gives them. Then no row is a header."""
    is_spreadsheet: bool = False
    choices: Sequence[Column] = ()
    """The columns among which only the user can choose, if the format leaves that open."""
    by_name: "Callable[[], Table] | None" = None
    """The same data with each list as a column, for a user who names one."""


class LineError(Exception):
    """A fault in a word file, raised where the file's name is not known.

    `choices` are the values of `column` that may settle it, each with what it would read.
    """

    def __init__(
        self,
        line: int,
        problem: str,
        hint: str | None = None,
        *,
        kind: str = "syntax",
        choices: Mapping[Column, str] | None = None,
    ) -> None:
        super().__init__(problem)
        self.line, self.problem, self.hint, self.kind = line, problem, hint, kind
        self.choices = choices or {}


def spreadsheet(
    rows: Iterable[Row], names: list[str] | None = None, room: int = MAX_CELLS
) -> Table:
    """Gather rows from a format in which a gap or a repeat takes no room, and make them even."""
    kept: list[Row] = []
    width, characters = 1, 0
    for count, row in enumerate(rows, 1):
        width, characters = max(width, len(row.cells)), characters + sum(map(len, row.cells))
        if max(count, (len(kept) + 1) * width) > room or characters > MAX_FILE_BYTES:
            limit = f"{MAX_CELLS:,} cells or {MAX_FILE_BYTES >> 20} MiB of text"
            raise LineError(row.line, f"the table is over the limit of {limit}", kind="limit")
        if any(row.cells):
            kept.append(row)
    for row in kept:
        row.cells.extend([""] * (width - len(row.cells)))
    return Table(kept, names, is_spreadsheet=True)


def plain(text: str) -> str:
    """Return a text in NFC, with no invisible characters and one kind of space and hyphen."""
    text = _ODD_SPACE.sub(" ", _LINE_END.sub("\n", _INVISIBLE.sub("", text)))
    return unicodedata.normalize("NFC", text.replace("\u2010", "-").replace("\u2011", "-"))


def as_cell(value: object) -> str:
    """Return the text of a value that a format has typed, such as a number."""
    if isinstance(value, bool):
        return str(value).lower()
    text = "" if value is None else str(value)
    text = text if text.isascii() and text.isalnum() else plain(text).strip()
    return text.removesuffix(".0") if isinstance(value, float) else text


def quote(text: str) -> str:
    """Show a user's text in a message: short, and with control codes escaped."""
    text = text.strip(JOINT).replace(JOINT, ", ")
    return repr(text if len(text) <= 60 else text[:57] + "...")


def mostly(verdicts: Iterable[object]) -> bool:
    votes = [bool(verdict) for verdict in verdicts]
    return sum(votes) > len(votes) / 2
