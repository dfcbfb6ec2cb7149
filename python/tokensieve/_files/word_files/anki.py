"""Anki's "Notes in Plain Text", whose first lines say how to read the rest."""

import html
import re

from .cells import records, split
from .table import JOINT, LineError, Row, Table, plain, quote

_SETTING = re.compile(
    r"#(separator|html|tags|columns|notetype|deck|(?:notetype|deck|tags|guid) column):(.*)"
)
_SEPARATORS = {"tab": "\t", "comma": ",", "semicolon": ";", "space": " ", "pipe": "|", "colon": ":"}
_BREAK = re.compile(r"</?(?:br|div|p|li)\b[^<>]*>", re.IGNORECASE)
_TAG = re.compile(r"</?[a-zA-Z][^<>]*>")
_SOUND = re.compile(r"\[sound:[^][]*\]")


def is_deck(text: str) -> bool:
    return bool(_SETTING.match(text)) and not text.startswith(("#tags:", "#deck:"))


def table(text: str) -> Table:
    lines = [line for line in records(plain(text)) if line.text.strip()]
    settings = {found[1]: found[2] for line in lines if (found := _SETTING.match(line.text))}
    named = settings.get("separator", "tab")
    separator = _SEPARATORS.get(named.strip().lower(), named)
    if len(separator) != 1 or separator == '"':
        raise LineError(1, f"{quote(named)} is not a separator that Anki knows")
    has_html = settings.get("html", "").strip().lower() != "false"
    rows = [
        Row(line.number, [_text(cell, has_html) for cell in split(line, separator)])
        for line in lines
        if not line.text.startswith("#")
    ]
    given = dict(enumerate(settings.get("columns", "").split(separator)))
    for setting, number in settings.items():
        if setting.endswith(" column") and re.fullmatch(r" *\d{1,9} *", number):
            given[int(number) - 1] = setting.removesuffix(" column")
    width = max((len(row.cells) for row in rows), default=0)
    names = [given.get(index, "").strip() for index in range(width)]
    for row in rows:
        for index, cell in enumerate(row.cells):
            if names[index] == "tags":
                row.cells[index] = JOINT.join(cell.split())
    return Table(rows, names)


def _text(field: str, has_html: bool) -> str:
    if has_html:
        field = plain(html.unescape(_TAG.sub("", _BREAK.sub(" ", field))))
    return _SOUND.sub("", field).strip()
