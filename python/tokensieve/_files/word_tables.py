"""Telling a table from a list, and finding the column that holds the words."""

import math
import re
import unicodedata
from collections.abc import Iterable
from itertools import islice
from typing import NamedTuple

from .._errors import Keyword, Message

EVERY_COLUMN = "*"
EVERY_CELL = Keyword("column", f'"{EVERY_COLUMN}"')

# A header is looked for in the first rows, and a column is judged by its first cells.
_HEADER_DEPTH = 12
_SAMPLE_SIZE = 200

_WORD_LABEL = re.compile(
    r"((target|sight|spelling|key|base|root|english|new|banned|blocked|vocab(ulary)?) ?)?"
    r"((head ?)?word( ?list| ?form)?|lemma|term|phrase|vocab(ulary)?|brand( name)?)s?"
    r"|entry|entries|wort|wörter|vokabel|mots?|palabras?|parola|palavra|woord|слово|单词|単語"
)
# These name the word column only where nothing above does.
_VAGUE_WORD_LABEL = re.compile(r"english|name|text|token|item|expression|spelling|competitor")
# A closed set, since "Acme Company" and "Circuit City" are entries.
_QUALIFIER = (
    r"((first|last|full|given|family|display|company|competitor|rival|product|brand|business|parent"
    r"|customer|client|employee|student|contact|job|home|banned|blocked) ?)?"
)
# What a ban list is a list of.
_NAME_LABEL = re.compile(
    rf"{_QUALIFIER}(names?|compan(y|ies)|competitors?|rivals?|products?|organi[sz]ations?|vendors?"
    r"|suppliers?|manufacturers?|customers?|clients?|employees?|trademarks?|keywords?)"
    r"|business(es)?|firma|marke|empresa|marca|entreprise|marque|nombre|nom|nome"
)
# These often head a column, and are everyday words as well.
_FIELD_LABEL = re.compile(
    rf"{_QUALIFIER}(country|city|state|region|location|address|sector|industry|department|team"
    r"|title|role|owner|status|priority|email|e mail|phone|website|url|domain|code|type|language"
    r"|price|revenue|size|age|gender|year|ticker|headquarters|hq|contact|segment|division)"
    r"|market|land|stadt|branche|país|ciudad|pays|ville|secteur"
)
_OTHER_LABEL = re.compile(
    r"#|n|no|nr|num(ber)?|id|index|order|.*\brank|.*freq.*|count|total|score|dispersion"
    r"|pos|parts? of speech|(word )?(class|type)|tags?|category|topic|theme|group"
    r"|(cefr )?level|cefr|grade|band|unit|week|lesson|chapter|page|difficulty|length|syllables"
    r"|definitions?|meanings?|translations?|description|examples?( sentences?)?|sentences?"
    r"|pronunciation|ipa|synonyms?|notes?|comments?|reason|replacement|severity|source|date"
)
SECTION = (
    r"(?:week|unit|lesson|grade|year|level|list|set|chapter|term|group|day|module|part|section"
    r"|stage|phase|topic|unidad|lección|tema|unité|leçon|lektion|kapitel)"
)
NUMBERED_TITLE = re.compile(rf"\b{SECTION} ?#?\d{{1,2}}[a-f]?\b", re.IGNORECASE)
_TITLE = re.compile(
    r".*\b(word ?list|vocab(ulary)?|spelling (list|words|test)|sight words)\b.*"
    r"|(?!(in )?other words)\w.* words|words (for|to|of) .*",
    re.IGNORECASE,
)

NUMBERING = re.compile(r"\d+[.)] +(?=[^\W\d])")
PART_OF_SPEECH = (
    r"(?:(?:proper|phrasal|modal|auxiliary|(?:in)?definite) )?"
    r"(?:noun|verb|adjective|adverb|pronoun|preposition|conjunction|determiner|article"
    r"|interjection|exclamation|numeral|number|particle|modal|auxiliary"
    r"|n|v|vt|vi|adj|adv|pron|prep|conj|det|art|interj|intj|exclam|num|aux|adp|propn|pl)"
)
_TAG = re.compile(
    rf"\(?{PART_OF_SPEECH}\.?([,/&; ]+{PART_OF_SPEECH}\.?)*\)?"
    r"|[abc][12]|nn[ps]*|vb[dgnpz]?|jj[rs]?|rb|dt|prp"
)
_NUMBER = re.compile(r"[-+#]?\d[\d.,'/: -]*(e[-+]?\d+)?[%)]?")
_PRONUNCIATION = re.compile(r"/[^/]+/|\[[^]]+\]")
_MISSING = re.compile(r"|[-–?]+|n/?a|nan|null|inf(inity)?|#.+[!?]|#n/a")


class Row(NamedTuple):
    """The cells of one line of a file."""

    line: int
    cells: list[str]

    def cell(self, index: int) -> str:
        return self.cells[index] if index < len(self.cells) else ""

    @property
    def filled(self) -> list[str]:
        return [cell for cell in self.cells if cell]


class LineError(Exception):
    """A fault in a word file, raised where the file's name is not known."""

    def __init__(
        self, line: int | None, problem: str, hint: str | None = None, *, kind: str = "syntax"
    ) -> None:
        super().__init__(problem)
        self.line, self.problem, self.hint, self.kind = line, problem, hint, kind


def is_title(text: str) -> bool:
    """Say whether a text reads as a heading, such as `Week 3` or `Our spelling words`."""
    if " " not in text or len(text) > 200:
        return False
    return bool(NUMBERED_TITLE.search(text) or (text[0].isupper() and _TITLE.fullmatch(text)))


def is_word_label(text: str) -> bool:
    return bool(_WORD_LABEL.fullmatch(_label(text)))


def is_name_label(text: str) -> bool:
    return bool(_NAME_LABEL.fullmatch(_label(text)))


def heads_one_column(rows: list[Row], *, phrases: bool, may_ask: bool) -> bool:
    """Say whether the first row of a spreadsheet's only column is its header."""
    first, *below = ("".join(row.filled[:1]) for row in rows[:_SAMPLE_SIZE])
    # A label that an alphabetical list goes on from is an entry: word, work, world.
    if first[:2] == below[0][:2] and first < below[0] and (is_word_label(first) or not phrases):
        return False
    if is_word_label(first):
        return True
    if not _is_field(first) or len(first) < 3 or not _mostly(len(r.filled) == 1 for r in rows):
        return False
    is_capitalised = first[0].isupper()
    stands_out = _mostly(cell[:1].isupper() != is_capitalised for cell in below)
    is_name = is_name_label(first)
    if is_name and (phrases or (" " not in first and (is_capitalised or stands_out))):
        return True
    if first == "English" and stands_out:
        return True
    if may_ask and (is_name or is_capitalised or stands_out):
        raise _header_doubt(rows[0])
    return False


def quote(text: str) -> str:
    """Show a user's text in a message: short, and with control codes escaped."""
    return repr(text if len(text) <= 60 else text[:57] + "...")


def chosen_column(rows: list[Row], column: str | int) -> list[Row]:
    """Return the column that the user asked for, without its header."""
    header = _find_header(rows)
    if isinstance(column, str):
        for at, row in enumerate(rows[:_HEADER_DEPTH]):
            named = [i for i, cell in enumerate(row.cells) if _label(cell) == _label(column)]
            is_above_header = header is not None and at < header and len(row.filled) == 1
            if len(named) > 1:
                raise _doubt(row, f"several columns are named {quote(column)}", named)
            if named and not is_above_header:
                return _column(rows[at + 1 :], named[0])
        if not (column.isdecimal() and len(column) < 9):
            row = rows[header or 0]
            names = ", ".join(map(quote, row.filled[:20]))
            raise LineError(
                row.line,
                f"no column is named {quote(column)}; this row has {names}",
                kind="invalid",
            )
        column = int(column)
    body = _below_titles(rows) if header is None else rows[header + 1 :]
    width = max(len(row.cells) for row in rows)
    if not 1 <= column <= width:
        raise LineError(
            rows[0].line, f"there is no column {column}; they go from 1 to {width}", kind="invalid"
        )
    cells = _column(body, column - 1)
    if cells and all(_NUMBER.fullmatch(row.cells[0]) for row in cells):
        raise LineError(
            cells[0].line,
            f"column {column} holds only numbers",
            "columns count from 1",
            kind="invalid",
        )
    return cells


def word_column(rows: list[Row], *, is_spreadsheet: bool, phrases: bool) -> list[Row] | None:
    """Return the words of a table, or None if the rows are a list in which every cell counts."""
    header = _find_header(rows)
    if header is not None:
        return _column_under(rows[header], rows[header + 1 :], phrases)
    body = _below_titles(rows)
    first, columns = body[0], _filled_columns(body)
    is_known = _is_field if phrases else _is_label
    if is_spreadsheet and len(body) == 1 and len(columns) > 1 and all(map(is_known, first.filled)):
        return []
    if len(body) < 2 or len(columns) < 2:
        return None
    if all(is_title(cell) or _names_a_word_class(cell) for cell in first.filled):
        return [Row(row.line, [cell]) for row in body[1:] for cell in row.filled]
    is_numbered_grid = all(NUMBERING.match(row.cell(columns[1])) for row in body[:2])
    if is_numbered_grid:
        return None
    if unsure := _possible_header(body, is_spreadsheet, phrases):
        raise _header_doubt(unsure)
    if not _is_even(body):
        return None
    candidates = [index for index in columns if _may_hold_words(body, index, phrases)]
    if len(candidates) < len(columns):
        return _only_column(first, body, candidates)
    are_pairs = len(columns) == 2 and all(len(row.filled) == 2 for row in body)
    has_topics = any(_repeats(body, index) for index in columns)
    if len(first.filled) > 1 and any(is_word_label(c) or c == "English" for c in first.cells):
        if is_spreadsheet or are_pairs or has_topics:
            return _column_under(first, body[1:], phrases)
        raise _header_doubt(first)
    if is_spreadsheet and _has_header_case(first, body[1:]):
        raise _header_doubt(first)
    # An editor may capitalise the first word of each line in a word list.
    cases = {_case_of(body, index) for index in (columns if phrases else columns[1:])}
    has_kinds = is_spreadsheet and len(cases - {None}) > 1
    if has_topics or has_kinds or (are_pairs and (is_spreadsheet or not phrases)):
        raise _doubt(first, "this may be a table with no header, or a list", columns)
    return None


def _possible_header(rows: list[Row], is_spreadsheet: bool, phrases: bool) -> Row | None:
    """Return the first full row, if some of its cells read as the names of columns."""
    width = max(len(row.filled) for row in rows[:_HEADER_DEPTH])
    at = next(at for at, row in enumerate(rows) if len(row.filled) == width)
    cells, below = rows[at].filled, rows[at + 1 :]
    if width < 2 or not below or any(map(is_word_label, cells)):
        return None
    if any(_NUMBER.fullmatch(cell) or _TAG.fullmatch(cell) for cell in cells):
        return None
    fields = sum(map(_is_field, cells))
    is_capitalised = all(cell[0].isupper() for cell in cells)
    is_even = _is_even(rows[at:])
    if fields > width / 2 and (is_even or phrases):
        return rows[at]
    is_styled = (is_spreadsheet and (phrases or is_capitalised)) or (phrases and is_capitalised)
    return rows[at] if fields and is_even and is_styled and "English" not in cells else None


def _has_header_case(first: Row, below: list[Row]) -> bool:
    """Say whether a row of capitalised cells stands over a column in lower case."""
    is_capitalised = all(cell[0].isupper() for cell in first.filled)
    return is_capitalised and any(_case_of(below, i) == "lower" for i in range(len(first.cells)))


def _case_of(rows: list[Row], index: int) -> str | None:
    """Return how all of a column's cells begin, if there are several and they agree."""
    initials = [row.cell(index)[0] for row in rows[:_SAMPLE_SIZE] if row.cell(index)]
    if len(initials) < 2:
        return None
    if all(map(str.islower, initials)):
        return "lower"
    return "upper" if all(map(str.isupper, initials)) else None


def _find_header(rows: list[Row]) -> int | None:
    """Return the index of the row that surely names the columns."""
    width = len(_filled_columns(rows[:_SAMPLE_SIZE]))
    found = None
    full_rows = 0
    for at, row in enumerate(rows[:_HEADER_DEPTH]):
        if _is_header(row, rows[at + 1 : at + _SAMPLE_SIZE], is_first=full_rows == 0):
            if any(map(is_word_label, row.cells)):
                return at
            found = at
        # One row of group names may stand above a header; more rows are data.
        full_rows += len(row.filled) >= max(width, 3)
        if full_rows > 1:
            break
    return found


def _is_header(row: Row, below: list[Row], *, is_first: bool) -> bool:
    cells = row.filled
    if not below or any(_NUMBER.fullmatch(cell) for cell in cells):
        return False
    if len(cells) == 1:  # pandas gives its column of row numbers no name.
        is_indexed = not row.cells[0] and _mostly(map(_NUMBER.fullmatch, _values(below, 0)))
        return is_indexed and is_word_label(cells[0])
    for index, cell in enumerate(row.cells):
        if _is_missing(cell) or _TAG.fullmatch(_fold(cell)):
            continue
        values = _values(below, index)
        if _is_label(cell) and _mostly(_NUMBER.fullmatch(v) or _TAG.fullmatch(v) for v in values):
            return True
        is_text = not any(character.isdigit() for character in cell)
        if is_first and is_text and values and all(map(_NUMBER.fullmatch, values)):
            return True
    # Most labels are common words too, so a list may begin with a few.
    fits = _mostly(len(other.filled) <= len(row.cells) for other in below)
    labels = sum(map(_is_label, cells))
    names_words = any(map(is_word_label, cells))
    if labels == len(cells):
        return is_first and (fits or names_words)
    # Everyday words such as "name" and "city" head a table only where not all is in lower case.
    has_capitals = any(cell[0].isupper() for other in (row, *below) for cell in other.filled)
    fields = sum(map(_is_field, cells))
    is_named = fields == len(cells) or (fields >= max(3, len(cells) - 1) and cells[0][0].isupper())
    if is_named and has_capitals and _is_even([row, *below]):
        return is_first and fits
    return is_first and fits and names_words and labels > len(cells) / 2


def _column_under(header: Row, body: list[Row], phrases: bool) -> list[Row]:
    for label in (_WORD_LABEL, _VAGUE_WORD_LABEL):
        named = [i for i, cell in enumerate(header.cells) if label.fullmatch(_label(cell))]
        # "Term" may also be a school term, and "Entry" a running number.
        named = [i for i in named if not _mostly(map(_NUMBER.fullmatch, _values(body, i)))]
        if named:
            break
    else:
        named = [
            index
            for index in _filled_columns(body)
            if not _is_label(header.cell(index)) and _may_hold_words(body, index, phrases)
        ]
        if any(is_name_label(header.cell(index)) for index in named):
            named = [i for i in named if not _FIELD_LABEL.fullmatch(_label(header.cell(i)))]
    if named and _label(header.cell(named[0])) == "name":
        # Beside "Company", a name may be that of a contact.
        named = sorted({*named, *(i for i, cell in enumerate(header.cells) if is_name_label(cell))})
    if named == [len(header.cells) - 1]:
        # An unquoted comma earlier in the row would have moved the entry.
        for row in body:
            if any(row.cells[len(header.cells) :]):
                raise LineError(
                    row.line,
                    "this row has more cells than the header",
                    "quote the text with commas",
                )
    return _only_column(header, body, named)


def _only_column(first: Row, body: list[Row], candidates: list[int]) -> list[Row]:
    if len(candidates) == 1:
        return _column(body, candidates[0])
    if candidates:
        raise _doubt(first, "several columns may hold the entries", candidates)
    raise _doubt(first, "no column seems to hold words", _filled_columns([first]))


def _doubt(row: Row, problem: str, columns: list[int]) -> LineError:
    choices = [
        Message(Keyword("column", str(i + 1)), f" for {quote(row.cell(i))}, ") for i in columns[:6]
    ]
    return LineError(
        row.line, problem, Message("pass ", *choices, "or ", EVERY_CELL, " for every cell")
    )


def _header_doubt(row: Row) -> LineError:
    # By name, since a column that is chosen by number would keep an unknown header.
    first, *others = (Keyword("column", quote(cell)) for cell in row.filled[:6])
    choices = Message(first, *(Message(" or ", other) for other in others))
    hint = Message("pass ", choices, " for what is under it, or ", EVERY_CELL, " for every cell")
    return LineError(row.line, "this row may be a header, or entries", hint)


def _column(rows: list[Row], index: int) -> list[Row]:
    if len(rows) > 2 and _is_total(rows[-1], rows[:-1]):
        rows = rows[:-1]
    return [Row(row.line, [row.cell(index)]) for row in rows if row.cell(index)]


def _is_total(row: Row, above: list[Row]) -> bool:
    """Tell a spreadsheet's row of sums from an entry for the word "total"."""
    if not any(_label(cell) in ("total", "totals", "grand total", "sum") for cell in row.cells):
        return False
    return any(
        math.isclose(_amount(cell), sum(_amount(other.cell(index)) for other in above))
        for index, cell in enumerate(row.cells)
        if _amount(cell) > 3  # Rank 3 is the sum of the ranks above it.
    )


def _amount(cell: str) -> float:
    try:
        return float(cell.replace(",", "").replace(" ", ""))
    except ValueError:
        return 0


def _below_titles(rows: list[Row]) -> list[Row]:
    for at, row in enumerate(rows[:_HEADER_DEPTH]):
        if len(row.filled) > 1 or not is_title(row.filled[0]):
            return rows[at:]
    return rows


def _filled_columns(rows: list[Row]) -> list[int]:
    return sorted({index for row in rows for index, cell in enumerate(row.cells) if cell})


def _is_even(rows: list[Row]) -> bool:
    """Say whether most rows have the same number of cells, and several."""
    widths = sorted(len(row.cells) for row in rows)
    usual = widths[len(widths) // 2]
    return usual > 1 and _mostly(width == usual for width in widths)


def _may_hold_words(rows: list[Row], index: int, phrases: bool) -> bool:
    values = _values(rows, index)
    if not values or _mostly(_NUMBER.fullmatch(v) or _TAG.fullmatch(v) for v in values):
        return False
    if len(values) > 3 and all(len(value) == 1 and value.isascii() for value in values):
        return False  # One-letter codes for parts of speech.
    return phrases or not _mostly(v.count(" ") >= 2 or _PRONUNCIATION.fullmatch(v) for v in values)


def _repeats(rows: list[Row], index: int) -> bool:
    """Say whether a column repeats itself, as one of topics does and one of words does not."""
    values = _values(rows, index)
    return len(set(values)) <= len(values) * 0.7


def _values(rows: list[Row], index: int) -> list[str]:
    cells = (row.cell(index) for row in islice(rows, _SAMPLE_SIZE))
    return [_fold(cell) for cell in cells if not _is_missing(cell)]


def _mostly(verdicts: Iterable[object]) -> bool:
    votes = [bool(verdict) for verdict in verdicts]
    return sum(votes) > len(votes) / 2


def _names_a_word_class(cell: str) -> bool:
    return len(cell) > 4 and bool(re.fullmatch(f"{PART_OF_SPEECH}s", _fold(cell)))


def _is_missing(cell: str) -> bool:
    return bool(_MISSING.fullmatch(_fold(cell)))


def _is_label(cell: str) -> bool:
    label = _label(cell)
    return any(names.fullmatch(label) for names in (_WORD_LABEL, _VAGUE_WORD_LABEL, _OTHER_LABEL))


def _is_field(cell: str) -> bool:
    return _is_label(cell) or is_name_label(cell) or bool(_FIELD_LABEL.fullmatch(_label(cell)))


def _label(cell: str) -> str:
    return " ".join(re.sub(r"[-_.:*]", " ", _fold(cell)).split())


def _fold(cell: str) -> str:
    # Nothing that we recognise is long, and the cut keeps every pattern quick.
    return unicodedata.normalize("NFKC", cell[:100]).casefold()
