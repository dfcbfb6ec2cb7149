"""Cutting a word file into lines and cells, without its comments, fences and list markers."""

import re
import unicodedata
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from .text import LINE_END
from .word_tables import LineError, Row, quote

_INVISIBLE = re.compile("[\ufeff\u200b\u2060\u00ad\u200e\u200f]|\x1a\\Z")
_ODD_SPACE = re.compile(r"[^\S \t\r\n]")
_ODD_LINE_END = re.compile("[\v\f\x85\u2028\u2029]")  # Word processors paste these.
_FENCE = re.compile(r"(```|~~~)[`~]* ?\w*")
# Rules, empty rows of a table, and a worksheet's "Name: ____".
_DECORATION = re.compile(r'[-=_*~|:+,;"\s]*|(\w+: ?_{3,}+\s*)+')
# A table's first column is often headed "#", and may hold a spreadsheet's error.
_CELL_WITH_HASH = re.compile(r'(#|#N/A|#[A-Z/0]+[!?]) ?[,;\t|] ?[\w"]')
_QUOTED = r'"((?:[^"]|"")*+)"'
_OPEN_QUOTE = re.compile(r'(?:^|[,;\t]) *+"(?:[^"]|"")++\Z')
_CLOSING_QUOTE = re.compile(r'(?:[^"]|"")*+" *(?:[,;\t]|$)')
_MAX_LINES_IN_A_ROW = 100

_BULLET = re.compile(r"\s*[•◦▪▫‣●○■□·☐\uf0b7\uf0a7]\s*(?=\S)")
_MARKER = re.compile(
    r"\s*(?:(?:[-*+–—](?: \[[ xX]\])?|\(?\d+[.):]|\d+ [-–]|\(?[a-z]\))\s+(?=\S)"
    r"|\d+[.)](?=[^\W\d]))"
)
_RANK = re.compile(r"\s*(\d{1,9}) +(?=\S)")


class Line(NamedTuple):
    number: int
    text: str


def content_lines(text: str, *, phrases: bool) -> list[Line]:
    """Return the lines that say something. A quoted cell may make one of several."""
    text = _ODD_LINE_END.sub("\n", _INVISIBLE.sub("", text))
    texts = LINE_END.split(unicodedata.normalize("NFC", _ODD_SPACE.sub(" ", text)))
    lines = [
        line
        for line in _join_quoted(texts)
        if line.text.strip() and not _is_comment(line, texts, phrases)
    ]
    if not phrases:
        return [line for line in lines if not _is_decoration(line.text.strip())]
    # A fence may itself be banned, so only a pair around everything is dropped.
    if len(lines) > 2 and all(_FENCE.fullmatch(lines[at].text.strip()) for at in (0, -1)):
        lines = lines[1:-1]
    return [line for line in lines if not re.fullmatch(r"\|( *:?-+:? *\|)+", line.text)]


def without_markers(lines: list[Line], *, phrases: bool) -> list[Line]:
    """Remove bullets and numbering. A phrase keeps a marker that its neighbours lack."""
    markers = [_BULLET]
    if not phrases or sum(bool(_MARKER.match(line.text)) for line in lines) > len(lines) / 2:
        markers.append(_MARKER)
    ranks = [int(rank[1]) for line in lines if (rank := _RANK.match(line.text))]
    if len(ranks) > max(1, len(lines) / 2) and all(b == a + 1 for a, b in pairwise(ranks)):
        markers.append(_RANK)

    def strip(text: str) -> str:
        found = next(filter(None, (marker.match(text) for marker in markers)), None)
        return text[found.end() :] if found else text

    return [Line(number, strip(text)) for number, text in lines]


def split_cells(line: Line, separator: str) -> Row:
    """Cut a line at a separator, which is a pattern, as CSV does but forgiving stray spaces."""
    text = line.text
    if '"' not in text:
        return Row(line.number, [cell.strip() for cell in re.split(separator, text)])
    cell = re.compile(rf"(?: *{_QUOTED} *?|(.*?))(?:({separator})|\Z)", re.DOTALL)
    cells = []
    for found in cell.finditer(text):
        cells.append((found[2] if found[1] is None else found[1].replace('""', '"')).strip())
        if found[3] is None:
            break
    return Row(line.number, cells)


def outside_quotes(text: str) -> str:
    """Return a text of the same length, with whatever is in quotes blanked out."""
    return re.sub(_QUOTED, lambda found: "_" * len(found[0]), text) if '"' in text else text


def without_comment(line: Line, *, phrases: bool) -> Line:
    """Remove a comment from a line's end. `C#` and `Chanel #5` hold none."""
    if "#" not in line.text:
        return line
    start = r"(?<=[^\s,;|])\s++#\s+[^\s,;|]" if phrases else r"(?<=\S)\s++# *[^\W\d]"
    found = re.search(start, outside_quotes(line.text))
    return Line(line.number, line.text[: found.start()]) if found else line


def _join_quoted(texts: list[str]) -> Iterator[Line]:
    at = 0
    while at < len(texts):
        first, text = at, texts[at]
        while text.count('"') % 2 and _opens_a_cell(text):
            following = texts[at + 1 : first + _MAX_LINES_IN_A_ROW]
            quoted = (i for i, other in enumerate(following) if '"' in other.replace('""', ""))
            rest = next(quoted, None)
            if rest is None or not _CLOSING_QUOTE.match(following[rest]):
                raise LineError(first + 1, f"the quote in {quote(texts[first])} is never closed")
            at += rest + 1
            text = "\n".join(texts[first : at + 1])
        yield Line(first + 1, text.strip(" "))
        at += 1


def _opens_a_cell(text: str) -> bool:
    is_comment = text.lstrip().startswith("#")
    return not is_comment and any(map(str.isalnum, text)) and bool(_OPEN_QUOTE.search(text))


def _is_comment(line: Line, texts: list[str], phrases: bool) -> bool:
    text = line.text.strip()
    if not text.startswith("#") or _CELL_WITH_HASH.match(text):
        return False
    if not phrases or re.match(r"#+\s|#+[^\W\d].*\s|#+[-=*]{2}", text):
        return True
    if not text.strip("#"):
        neighbours = texts[max(line.number - 2, 0) : line.number + 1]
        if len(text) > 6 or any(re.match(r"\s*#+ +\S", other) for other in neighbours):
            return True
    raise LineError(
        line.number,
        f"{quote(text)} may be a comment or a phrase",
        'write a comment as "# text", and put a phrase in double quotes',
    )


def _is_decoration(text: str) -> bool:
    return bool(_FENCE.fullmatch(text) or _DECORATION.fullmatch(text))
