"""Rows that are no table, in which every cell is an entry."""

import re

from .cells import outside_quotes
from .glosses import NOTE, headword
from .labels import is_title
from .table import EVERY, LIST_MARKS, LineError, Row, quote

_ABBREVIATION = re.compile(r"(mrs?|ms|dr|st|etc|vs|[^.]*\..*)\.", re.IGNORECASE)
_NAME_SUFFIX = re.compile(r"(inc|ltd|llc|co|jr|sr)\.?", re.IGNORECASE)
_WIDE_LIST = re.compile(r"\w{1,6}(，\w{1,6}){2,}")
_PHRASE_WITH_COMMA = re.compile(
    r"(?i:^(well|oh|yes|no|sure|sorry|okay|hello|hey|however|certainly|of course), )"
    r"|(?i:^tl;dr\b[^,;]*$)|^[^,;]*\d(,\d{3})+[^,;]*$"
    r"|[,;] ([Ii]|you|we|it|but|and|or|please)\b[^,;]*$"
)


def divided(row: Row, marks: str = LIST_MARKS) -> Row:
    """Cut a typed line at other marks than its file's separator too, unless it has quotes."""
    if not row.typed or '"' in row.typed or row.typed.isalpha():
        return row
    between = f"[{marks}]| / " if row.typed.count(" / ") > 1 else f"[{marks}]"
    return row._replace(cells=[c.strip() for cell in row.cells for c in re.split(between, cell)])


def word_list(rows: list[Row]) -> list[Row]:
    kept = []
    for row in map(divided, rows):
        cells = [cell for cell in row.filled if not is_title(cell) or '"' in row.typed]
        if len(cells) > 2:  # A list may end as a sentence does: "red, green, and blue."
            last = re.sub(r"^(and|or) (?=\S+$)", "", cells[-1])
            cells[-1] = last if _ABBREVIATION.fullmatch(last) else last.removesuffix(".")
        if cells:
            kept.append(Row(row.line, cells))
    long_rows = [row for row in kept if len(row.cells) == 1 and _is_long(row.cells[0])]
    if len(long_rows) > len(kept) / 2:
        problem = f"{quote(long_rows[0].cells[0])} may be one entry or several"
        hint = "put commas between words"
        raise LineError(long_rows[0].line, problem, hint, choices={EVERY: "to keep lines whole"})
    return kept


def _is_long(cell: str) -> bool:
    return cell.count(" ") >= 2 and NOTE.sub("", headword(cell)).count(" ") >= 2


def phrase_list(rows: list[Row]) -> list[Row]:
    """A comma divides phrases where most lines are lists, and else must belong to its phrase."""
    whole = [row if row.typed[:1] == '"' else _whole(row) for row in rows]
    cut = [divided(row, ",\t、") for row in rows]
    wordy = [row for row in cut if any(map(str.isalnum, row.typed))]
    several = [row for row in wordy if len(row.filled) > 1]
    unsure = [row for row in several if _has_inner_comma(row)]
    is_prose = bool(unsure) or len(several) < len(wordy)
    is_common = len(several) > len(wordy) / 2
    lists = [row for row in several if not _is_one_phrase(row, is_prose, is_common)]
    ended = [row for row in wordy if not row.cells[-1]]
    # Where most lines have no wide comma, it has cut none of them.
    lists += [row for row in wordy if len(row.cells) == 1 and _WIDE_LIST.fullmatch(row.typed)]
    if not lists and (several or len(ended) < max(2, len(wordy) - 1)):
        return whole
    is_wrapped = len(wordy) == 2 and len(wordy[0].filled) > 2
    is_list = is_wrapped or len({row.line for row in lists + ended}) > len(wordy) / 2
    if several and all(_may_be_a_sentence(row) for row in several):
        unsure = several
    if is_list and not unsure:
        return [row if row.filled else kept for row, kept in zip(cut, whole, strict=True)]
    row = (unsure if is_list else lists)[0]
    hint = "put each on a line of its own, with double quotes around one that holds a separator"
    problem = f"{quote(row.typed)} may be one phrase or several"
    raise LineError(row.line, problem, hint, choices={EVERY: "to divide all"})


def _whole(row: Row) -> Row:
    return Row(row.line, [row.typed]) if row.typed else row


def _has_inner_comma(row: Row) -> bool:
    is_phrase = _PHRASE_WITH_COMMA.search(outside_quotes(row.typed))
    is_mixed = "，" in "".join(row.cells) and '"' not in row.typed
    return bool(is_phrase) or is_mixed or any(map(_NAME_SUFFIX.fullmatch, row.cells[1:]))


def _may_be_a_sentence(row: Row) -> bool:
    """Whether it has the shape of `Good point, let me check`, as `Pepsi, diet coke` has too."""
    if len(row.filled) != 2 or re.search('["\t、]', row.typed):
        return False
    first, second = row.filled
    is_cased_so = first[0].isupper() and second[0].islower()
    return row.typed == f"{first}，{second}" or (is_cased_so and " " in first + second)


def _is_one_phrase(row: Row, is_among_phrases: bool, are_commas_common: bool) -> bool:
    if re.search('["\t、]| / .* / ', row.typed):
        return False
    if not re.search("[,;|]", row.typed):
        return not are_commas_common
    if _PHRASE_WITH_COMMA.search(row.typed) or all(map(_NAME_SUFFIX.fullmatch, row.filled[1:])):
        return True
    return is_among_phrases and _may_be_a_sentence(row)
