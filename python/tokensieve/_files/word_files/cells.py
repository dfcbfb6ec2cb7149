"""Cutting a text into records, and a record into cells, by the rules of CSV."""

import csv
import re
from collections.abc import Iterator
from typing import NamedTuple

from ..text import MAX_FILE_BYTES
from .table import LineError, quote

QUOTED = r'"(?:[^"]++|"")*+"'
# A line, with the line breaks of its quoted cells. A comment or a bare quote opens no cell.
_RECORD = re.compile(
    rf"^(?:(?! *# )(?=.*\w)(?:(?<![^\n,;\t|]) *+{QUOTED}(?= *(?:[,;\t|]|$))|[^\n,;\t|]++|.)*+|.*)",
    re.MULTILINE,
)


class Line(NamedTuple):
    number: int
    text: str


def records(text: str) -> Iterator[Line]:
    number = 1
    for record in _RECORD.findall(text) if '"' in text else text.split("\n"):
        yield Line(number, record.strip(" "))
        number += 1 + record.count("\n")


def split(line: Line, separator: str) -> list[str]:
    """Quotes that don't wrap a whole cell are part of its text."""
    cells = line.text.split(separator)
    if '"' in line.text:
        csv.field_size_limit(max(csv.field_size_limit(), MAX_FILE_BYTES))
        text = re.sub(f'" +(?={re.escape(separator)})', '"', line.text)
        try:
            skips = separator != " "
            [cells] = csv.reader([text], delimiter=separator, skipinitialspace=skips, strict=True)
        except csv.Error:
            is_open = any(re.match(' *".', cell) and cell.count('"') % 2 for cell in cells)
            if is_open and any(map(str.isalnum, text)):
                raise LineError(
                    line.number, f"the quote in {quote(line.text)} is never closed"
                ) from None
    return [cell.strip() for cell in cells]


def outside_quotes(text: str) -> str:
    """Return a text of the same length, with whatever is in quotes blanked out."""
    return re.sub(QUOTED, lambda found: "_" * len(found[0]), text) if '"' in text else text
