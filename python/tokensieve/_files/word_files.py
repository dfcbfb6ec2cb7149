"""Word lists and ban lists, read from files as people and spreadsheets save them."""

import json
import os
import re
from collections.abc import Iterator
from pathlib import Path

from .._errors import ArgumentError, ArgumentTypeError, Message
from .faults import file_fault
from .text import read_text
from .word_forms import forms
from .word_lines import (
    Line,
    content_lines,
    outside_quotes,
    split_cells,
    without_comment,
    without_markers,
)
from .word_tables import (
    EVERY_CELL,
    EVERY_COLUMN,
    NUMBERED_TITLE,
    NUMBERING,
    PART_OF_SPEECH,
    SECTION,
    LineError,
    Row,
    chosen_column,
    heads_one_column,
    is_name_label,
    is_title,
    is_word_label,
    quote,
    word_column,
)

# Patterns, in the order that settles a tie: a semicolon file may have a decimal comma in each row.
_SEPARATORS = ("\t", ";", ",", r"\|")
# What people type between a word and its meaning or its count. Phrases may hold any of these.
_TYPED_SEPARATORS = (" [-–—=] ", ": ", "(?<! ) {2,}", r" (?=\d[\d.,]*$)")
_LIST_SEPARATOR = "[,;\t，、；،]"
_NO_SEPARATOR = "(?!)"

_TAGS = rf"{PART_OF_SPEECH}\.?(?:[,/ ]+{PART_OF_SPEECH}\.?){{0,5}}"
# "bank (river)", "run(v)" or "run v. A1". A tag in a cell of its own stays, to mark its column.
_NOTE = re.compile(
    rf"(?<=[^\W\d]|[*†)!?/\]])(?!(?<=\ba)\(n\))"
    rf"(?: \([^()\"\t]{{1,80}}\)| ?[(\[]{_TAGS}[)\]]| {_TAGS}(?<=\.)(?: [ABC][12])?$)",
    re.IGNORECASE,
)
# "cat /kæt/" or "cat [kæt]", but not "go/went/gone".
_PRONUNCIATION = re.compile(
    r'(?<=[^\W\d]|[*†).])(?: {0,9}/[^\s/,;"][^/\t;"]{0,80}(?<![ ,])/(?![^\s,;:|"])'
    r'| / [^/\t,;"]{1,80} /$| {1,9}\[[^][\t;"]{1,80}\])+'
)
_LEGEND = re.compile(r"[*†‡]+ ?(=|(denotes|means|indicates) |\w[^*]* words?\b)", re.IGNORECASE)
_MEANING = re.compile(rf" +(?!{_TAGS}(?<=\.))[^\W\d]", re.IGNORECASE)
_SECTION_HEADING = re.compile(
    rf"(?i:{SECTION} (one|two|three|four|five|six|seven|eight|nine|ten|[ivx]+|[a-z]))"
    r"|Topic|Theme|Title"
)
_ABBREVIATION = re.compile(r"(mrs?|ms|dr|st|etc|vs|[^.]*\..*)\.", re.IGNORECASE)
_INNER_APOSTROPHE = re.compile(r"(?<=\w)’(?=\w)")
_DAMAGE = re.compile(r"[\x00-\x08\n-\x1f\x7f-\x9f\ufffd]")
_MARKUP = re.compile(r"[<>{}\[\]()]|^[#/]|/$|: | [-–—=] ")
_BAN_TITLE = re.compile(
    r"((banned|blocked|forbidden) (words|phrases|terms|brands)|(ban|block) ?list"
    r"|(words|phrases|terms|brands) to (avoid|ban|block)):?",
    re.IGNORECASE,
)
_NAME_SUFFIX = re.compile(r"(inc|ltd|llc|co|jr|sr)\.?", re.IGNORECASE)
_PHRASE_WITH_COMMA = re.compile(
    r"(?i:^(well|oh|yes|no|sure|sorry|okay|hello|hey|however|certainly|of course), )"
    r"|^[^,;]*\d(,\d{3})+[^,;]*$"
    r"|[,;] ([Ii]|you|we|it|but|and|or|please)\b[^,;]*$"
)


def read_entries(
    path: str | os.PathLike[str],
    *,
    column: str | int | None = None,
    encoding: str | None = None,
    phrases: bool = False,
) -> list[str]:
    """Return the entries of a word file, in order, each once and in NFC.

    `column` is a header's name, a number counted from 1, or `"*"` for every cell. With `phrases`,
    an entry may hold any symbol, and nothing is taken for a note on a word.
    """
    if isinstance(column, bool) or not isinstance(column, str | int | None):
        raise ArgumentTypeError(f"column must be a name or a number, not {type(column).__name__}")
    if isinstance(column, str) and not column.strip():
        raise ArgumentError("column must be a name or a number, not an empty string")
    text = read_text(path, encoding=encoding)
    is_spreadsheet = Path(os.fsdecode(path)).suffix.lower() in (".csv", ".tsv")
    try:
        rows = _entry_rows(content_lines(text, phrases=phrases), column, is_spreadsheet, phrases)
        entries = [entry for row in rows for entry in _entries(row, phrases)]
    except LineError as error:
        raise file_fault(path, error.line, error.problem, error.hint, kind=error.kind) from None
    if not entries:
        raise file_fault(path, None, "the file has no entries", kind="empty")
    return list(dict.fromkeys(entries))


def _entry_rows(
    lines: list[Line], column: str | int | None, is_spreadsheet: bool, phrases: bool
) -> list[Row]:
    """Return the rows of a file, cut down to the cells that are entries."""
    if column in (None, EVERY_COLUMN) and (array := _json_array(lines)) is not None:
        return [Row(lines[0].number, array)]
    separator = None
    if lines and (declared := re.fullmatch(r'"?sep=(.)"?[,;\t]*', lines[0].text, re.IGNORECASE)):
        separator, lines, is_spreadsheet = re.escape(declared[1]), lines[1:], True
    if not is_spreadsheet:
        lines = [without_comment(line, phrases=phrases) for line in lines]
    lines = without_markers(lines if phrases else _without_legend(lines), phrases=phrases)
    if not phrases:
        lines = _without_title(lines)
        headed = _without_topics([Line(number, _without_notes(text)) for number, text in lines])
        lines = [_without_heading(line) for line in headed]
        groups = sum(new != old and "," in new.text for new, old in zip(lines, headed, strict=True))
        if column is None and groups > len(lines) / 2:
            return _word_list(lines, _LIST_SEPARATOR)
    separator = separator or _find_separator(lines, phrases)
    rows = [row for line in lines if (row := _table_row(line, separator)).filled]
    if rows and column is None:
        words = word_column(rows, is_spreadsheet=is_spreadsheet, phrases=phrases)
        if words is not None:
            return _without_sections(words, phrases)
    elif rows and column is not None and column != EVERY_COLUMN:
        cells = chosen_column(rows, column)
        if len(cells) == len(rows):
            cells = _below_heading(cells, is_spreadsheet, phrases, may_ask=False)
        return _without_sections(cells, phrases)
    if column == EVERY_COLUMN:
        return [_table_row(line, f"{_LIST_SEPARATOR}|{separator}") for line in lines]
    if not phrases:
        rows = _word_list(lines, separator)
    elif not is_spreadsheet:
        rows = _phrase_list(lines, separator)
    return _below_heading(rows, is_spreadsheet, phrases, may_ask=True)


def _json_array(lines: list[Line]) -> list[str] | None:
    if not lines or not re.match(r'\[\s*("|$)', lines[0].text):
        return None
    try:
        array = json.loads("".join(line.text for line in lines))
    except (ValueError, RecursionError):
        return None
    return array if all(isinstance(item, str) for item in array) else None


def _without_title(lines: list[Line]) -> list[Line]:
    """Drop a first line such as `My pets`, set off by a gap from entries that look different."""
    if len(lines) < 3:
        return lines
    first, second, third = lines[:3]
    is_set_off = second.number > first.number + 1 and third.number == second.number + 1
    is_phrase = first.text[0].isupper() and re.fullmatch("[^,;:\t ]+ [^,;:\t]+[,;\t]*", first.text)
    differs = not second.text[0].isupper() or is_word_label(second.text)
    is_annotated = re.search("|".join(_TYPED_SEPARATORS), first.text)
    return lines[1:] if is_set_off and is_phrase and differs and not is_annotated else lines


def _without_legend(lines: list[Line]) -> list[Line]:
    """Drop a line such as `* tricky words`, which explains the mark on `because*`."""
    kept = [line for line in lines if not _LEGEND.match(line.text)]
    is_marked = len(kept) < len(lines) and any(re.search(r"\w[*†‡]", line.text) for line in kept)
    return kept if is_marked else lines


def _without_notes(text: str) -> str:
    if "/" in text or "[" in text:
        text = _NOTE.sub("", text)
        # Where a meaning follows, the pronunciation is all that divides it from the word.
        text = _PRONUNCIATION.sub(lambda at: " -" * bool(_MEANING.match(at.string, at.end())), text)
    return _NOTE.sub("", text)


def _without_topics(lines: list[Line]) -> list[Line]:
    """Drop `Unit 1: Animals`, which names the words below it, but not `Week 1: cat, dog`."""
    kept = []
    for at, line in enumerate(lines):
        heading, _, rest = line.text.strip('",;\t').partition(":")
        topic, beside = rest.strip(), lines[at + 1 if at + 1 < len(lines) else at - 1].text
        # A run of such lines leaves no other place for the words.
        is_in_a_run = ":" in beside and beside.split()[:1] == heading.split()[:1]
        is_heading = topic and not re.search("[,;\t|]", heading) and _is_heading(heading)
        if not is_heading or is_in_a_run:
            kept.append(line)
            continue
        is_several, is_capitalised = re.search(_LIST_SEPARATOR, topic), not topic[0].islower()
        if is_capitalised and not is_several:
            continue
        is_last = at + 1 == len(lines)
        if is_last or (is_several and (not is_capitalised or re.search(_LIST_SEPARATOR, beside))):
            kept.append(line)
            continue
        raise LineError(
            line.number,
            f"{quote(topic)} may be a topic or entries",
            "put # before a heading, or move entries to the next line",
        )
    return kept


def _without_sections(cells: list[Row], phrases: bool) -> list[Row]:
    """Drop the headings, such as `Unit 2`, between the rows of a word table."""
    return cells if phrases else [row for row in cells if not NUMBERED_TITLE.match(row.cells[0])]


def _is_heading(text: str) -> bool:
    return is_title(text) or bool(_SECTION_HEADING.fullmatch(text))


def _without_heading(line: Line) -> Line:
    """Remove `Animals:` or `Week 1:` from before words, but not `cat:` from before its meaning."""
    heading, colon, rest = line.text.partition(":")
    if not colon or re.search('[,;\t"|]', heading):
        return line
    items = rest.strip(" ,;\t").split(",")
    is_topic = heading[:1].isupper() and len(items) > 1 and all(i.count(" ") < 3 for i in items)
    return Line(line.number, rest) if items == [""] or is_topic or _is_heading(heading) else line


def _find_separator(lines: list[Line], phrases: bool) -> str:
    """Return the separator that the most lines have."""
    texts = [outside_quotes(line.text).strip() for line in lines[:1000]]

    def count(separator: str) -> int:
        return sum(bool(re.search(separator, text)) for text in texts)

    candidates = [separator for separator in _SEPARATORS if count(separator)]
    if phrases and count(r"^\| .+ \|$") <= len(texts) / 2:
        # Outside a Markdown table a bar is part of a phrase: <|end|>.
        candidates = [separator for separator in candidates if separator != r"\|"]
    if not phrases:
        # A meaning may hold commas, so these win a tie where they come first in the line.
        typed = [s for s in _TYPED_SEPARATORS if count(f"^[^,;\t|]*?(?:{s})") > len(texts) / 2]
        candidates = typed + candidates
    return max(candidates, key=count, default=_NO_SEPARATOR)


def _table_row(line: Line, separator: str) -> Row:
    text = line.text
    if separator.endswith(r"\|") and len(text) > 2 and text[0] == text[-1] == "|":
        line = Line(line.number, text[1:-1])  # The borders of a Markdown table.
    return split_cells(line, separator)


def _word_list(lines: list[Line], separator: str) -> list[Row]:
    rows = []
    for line in lines:
        row = _table_row(line, f"{_LIST_SEPARATOR}|{separator}")
        cells = [cell for cell in row.filled if not is_title(cell) or '"' in line.text]
        if len(cells) > 2:  # A list may end as a sentence does: "red, green, and blue."
            last = re.sub(r"^(and|or) (?=\S+$)", "", cells[-1])
            cells[-1] = last if _ABBREVIATION.fullmatch(last) else last.removesuffix(".")
        if cells:
            rows.append(Row(line.number, cells))
    long_rows = [row for row in rows if len(row.cells) == 1 and row.cells[0].count(" ") >= 2]
    if len(long_rows) > len(rows) / 2:
        raise LineError(
            long_rows[0].line,
            f"{quote(long_rows[0].cells[0])} may be one entry or several",
            Message("put commas between words, or pass ", EVERY_CELL, " to keep each line whole"),
        )
    return rows


def _phrase_list(lines: list[Line], separator: str) -> list[Row]:
    """Read a ban list, in which a comma may divide phrases or belong to one."""
    whole = [split_cells(line, _NO_SEPARATOR) for line in lines]
    divided = [_table_row(line, f"[,\t]|{separator}") for line in lines]
    wordy = [at for at, line in enumerate(lines) if any(map(str.isalnum, line.text))]
    several = [at for at in wordy if len(divided[at].filled) > 1]
    lists = [at for at in several if not _reads_as_one_phrase(lines[at].text, divided[at])]
    ended = [at for at in wordy if not divided[at].cells[-1]]
    if not lists and (several or len(ended) < max(2, len(wordy) - 1)):
        return whole
    is_wrapped = len(wordy) == 2 and len(divided[wordy[0]].filled) > 2
    is_list = is_wrapped or len({*lists, *ended}) > len(wordy) / 2
    unsure = [
        at
        for at in several
        if _PHRASE_WITH_COMMA.search(outside_quotes(lines[at].text))
        or any(map(_NAME_SUFFIX.fullmatch, divided[at].cells[1:]))
    ]
    if is_list and not unsure:
        return [row if row.filled else kept for row, kept in zip(divided, whole, strict=True)]
    line = lines[(unsure if is_list else lists)[0]]
    raise LineError(
        line.number,
        f"{quote(line.text)} may be one phrase or several",
        Message(
            "put each on a line of its own, with double quotes around one that holds a separator, "
            "or pass ",
            EVERY_CELL,
            " to divide all",
        ),
    )


def _reads_as_one_phrase(text: str, row: Row) -> bool:
    if '"' in text or "\t" in text:
        return False
    first, *rest = row.filled
    if _PHRASE_WITH_COMMA.search(text) or all(map(_NAME_SUFFIX.fullmatch, rest)):
        return True
    is_sentence = first[0].isupper() and all(cell[0].islower() for cell in rest)
    return is_sentence and len(rest) == 1 and (" " in first or " " in rest[0])


def _below_heading(
    rows: list[Row], is_spreadsheet: bool, phrases: bool, *, may_ask: bool
) -> list[Row]:
    """Drop what heads a single column, unless it may as well be the first entry."""
    while len(rows) > 1 and len(rows[0].filled) == 1:
        first, second = rows[0].filled[0], "".join(rows[1].filled[:1])
        is_label = is_word_label(second) or is_name_label(second)
        is_above_header = is_spreadsheet and is_label and rows[1].line > rows[0].line + 1
        is_ban_title = _BAN_TITLE.fullmatch(first) or (first[-2:] == "s:" and is_name_label(first))
        if phrases and (is_above_header or is_ban_title):
            rows = rows[1:]
        elif is_spreadsheet and heads_one_column(rows, phrases=phrases, may_ask=may_ask):
            return rows[1:]
        else:
            break
    return rows


def _entries(row: Row, phrases: bool) -> Iterator[str]:
    for cell in row.filled:
        if damage := _DAMAGE.search(cell):
            problem = "a line break" if damage[0] == "\n" else f"U+{ord(damage[0]):04X}"
            raise LineError(
                row.line,
                f"{quote(cell)} holds {problem}",
                "remove it or retype the entry",
                kind="invalid",
            )
        cell = _INNER_APOSTROPHE.sub("'", " ".join(cell.split()))
        if phrases:
            if cell:
                yield re.sub(r"^“(\w[^“”]*)”$|^\*\*(\w[^*]*\w)\*\*$", r"\1\2", cell)
            continue
        # One cell may give a word's alternatives: "a, an" or "grey/gray".
        for item in map(str.strip, re.split("[,;]", cell)):
            if numbering := NUMBERING.match(item):
                item = item[numbering.end() :]
            words = [item] if item.isalpha() else forms(item, row.line)
            if any(map(_MARKUP.search, words)):
                raise LineError(
                    row.line, f"{quote(item)} is not a word", "remove or correct it", kind="invalid"
                )
            yield from filter(None, words)
