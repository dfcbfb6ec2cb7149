"""CSV, and lists as people type them: lines with comments, markers, headings and one separator."""

import re
from itertools import pairwise

from .cells import QUOTED, Line, outside_quotes, records, split
from .glosses import LIKELY_GLOSS, WORD_CLASS, has_gloss, headword
from .headings import without_headings, without_legend
from .table import JOINT, LIST_MARKS, LineError, Row, Table, mostly, plain, quote

_FENCE = re.compile(r"(```|~~~)[`~]* ?\w*")
# Fences, rules, empty rows of a table, and a worksheet's "Name: ____".
_DECORATION = re.compile(rf'{_FENCE.pattern}|[-=_*~|:+,;"\s]*|(\w+: ?_{{3,}}+\s*)+')
_MARKDOWN_RULE = re.compile(r"\|( *:?-+:? *\|)+|:?-{3,}:?( *\| *:?-{3,}:?)+")
# A table's first column is often headed "#", and may hold a spreadsheet's error.
_CELL_WITH_HASH = re.compile(r'(#|#N/A|#[A-Z/0]+[!?]) ?[,;\t|] ?[\w"]|"#"')
_BULLET = re.compile(r"\s*(?:[•◦▪▫‣●○■□·☐\uf0b7\uf0a7]\s*(?=\S)|[-*] +(?=\w))")
_MARKER = re.compile(
    r"\s*(?:(?:[-*+–—](?: \[[ xX]\])?|\(?\d+[.):]|\d+ [-–]|\(?[a-z]\))\s+(?=\S)"
    r"|\d+[.)、](?=[^\W\d]))"
)
_RANK = re.compile(r"\s*(\d{1,9}) +(?=\S)")
_OTHER_QUOTES = re.compile(
    rf"(^|[{LIST_MARKS}] *)['‘“「](\w[^\t]{{0,200}}?)['’”」](?= *(?:[{LIST_MARKS}]|$))"
)
_NOTE_WITH_COMMA = re.compile(
    r'(?<=\w) \([^()",;\t]{1,80}[,;][^()"\t]{1,80}\)|(?<=\w)\(\w+\.?, ?\w+\.?\)'
    rf"|(?<=[a-z]\.)(?:, {WORD_CLASS}\.){{1,5}}(?=(?: [ABC][12])?$)"
)

# The patterns that people type between an entry and its meaning, its replacement or its count.
_ARROW = r"(?<=[^\s<=-])\s*+(?:[→⇒⟶➔➜]|[-=]{1,2}>)\s*+(?=[\w\"'(“‘])"
_DASH_OR_COLON = (" [-–—=] ", r"(?<=\w)=(?=\w)", ": |：")
_BEFORE_A_NOTE = r" \((?=[^()]+\)$)"
_GAP = "(?<! ) {2,}"
_BESIDE_A_NUMBER = r"(?<! ) ++(?=\d[\d.,]*+%?(?: |$))|(?<=\d)(?<![^\W\d]\d) ++"
_GLOSS = LIKELY_GLOSS.pattern


def table(text: str, *, is_spreadsheet: bool, phrases: bool) -> Table:
    lines = _content(list(records(plain(text))), phrases)
    separator = None
    if lines and (declared := re.fullmatch(r'"?sep=([^"])"?[,;\t]*', lines[0].text, re.IGNORECASE)):
        separator, lines, is_spreadsheet = declared[1], lines[1:], True
    lines = [_tidied(line, is_spreadsheet, phrases) for line in _without_markers(lines, phrases)]
    lines, are_groups = without_headings(lines, phrases=phrases)
    texts = [outside_quotes(line.text).strip() for line in lines[:1000]]
    if are_groups:
        rows = [Row(line.number, [_as_list(split(line, ","))]) for line in lines]
        return Table(rows, ["entry"])
    separator = separator or _separator(texts, lines, phrases)
    if separator == _GLOSS:
        return _glossary(lines)
    if len(separator) > 1:
        rows = [_typed_row(line, separator, phrases) for line in lines]
        # A phrase may hold any of these.
        choices = (1,) if separator == _BEFORE_A_NOTE else (1, 2)
        return Table(rows, None, is_spreadsheet, choices if phrases else ())
    if not phrases and not mostly(separator in text for text in texts):
        lines = [Line(n, text if '"' in text else _up_to_gloss(text)) for n, text in lines]
    # A spreadsheet has put quotes around any phrase that holds its separator.
    is_sure = phrases and is_spreadsheet and separator.isascii()
    rows = [Row(x.number, _cells(x, separator), "" if is_sure else x.text) for x in lines]
    return Table(rows, None, is_spreadsheet)


def _content(lines: list[Line], phrases: bool) -> list[Line]:
    """Return the lines that say something."""
    kept = [
        line
        for at, line in enumerate(lines)
        if line.text.strip() and not ("#" in line.text and _is_comment(lines, at, phrases))
    ]
    if not phrases:
        return without_legend([x for x in kept if not _DECORATION.fullmatch(x.text.strip())])
    # A fence may itself be banned, so only a pair around everything is dropped.
    if len(kept) > 2 and all(_FENCE.fullmatch(kept[at].text.strip()) for at in (0, -1)):
        kept = kept[1:-1]
    return [line for line in kept if not _MARKDOWN_RULE.fullmatch(line.text)]


def _is_comment(lines: list[Line], at: int, phrases: bool) -> bool:
    text = lines[at].text.strip()
    if not text.startswith("#") or _CELL_WITH_HASH.match(text):
        return False
    if not phrases or re.match(r"#+\s|#+[^\W\d][^,;\t]*?[,;]? (?!#)|#+[-=*]{2}", text):
        return True
    neighbours = lines[max(at - 1, 0) : at + 2]
    is_in_a_comment = any(re.match(r"#+ +\S", other.text) for other in neighbours)
    if not text.strip("#") and (len(text) > 6 or is_in_a_comment):
        return True
    hint = 'write a comment as "# text", and put a phrase in double quotes'
    raise LineError(lines[at].number, f"{quote(text)} may be a comment or a phrase", hint)


def _without_markers(lines: list[Line], phrases: bool) -> list[Line]:
    """Remove bullets and numbering. A phrase keeps a number that its neighbours lack."""
    markers = [_BULLET]
    if not phrases or mostly(_MARKER.match(line.text) for line in lines):
        markers.append(_MARKER)
    ranks = [int(rank[1]) for line in lines if (rank := _RANK.match(line.text))]
    if len(ranks) > max(1, len(lines) / 2) and all(b == a + 1 for a, b in pairwise(ranks)):
        markers.append(_RANK)
    marker = re.compile("^(?:" + "|".join(each.pattern for each in markers) + ")")
    return [Line(number, marker.sub("", text)) for number, text in lines]


def _tidied(line: Line, is_spreadsheet: bool, phrases: bool) -> Line:
    """Remove what would pass for a cell: a comment at the end, or a note with a comma."""
    text = line.text
    if text.isalpha():
        return line
    if "#" in text and not is_spreadsheet:
        # "C#" and "Chanel #5" hold none.
        start = r"(?<=[^\s,;|])\s++#\s+[^\s,;|]" if phrases else r"(?<=\S)\s++# *[^\W\d]"
        if comment := re.search(start, outside_quotes(text)):
            text = text[: comment.start()]
    if '"' not in text:
        text = _OTHER_QUOTES.sub(r'\1"\2"', text)
    return Line(line.number, text if phrases else _NOTE_WITH_COMMA.sub("", text))


def _separator(texts: list[str], lines: list[Line], phrases: bool) -> str:
    """Return the character, or the longer pattern, that the most lines have."""

    def leading(pattern: str) -> int:
        before = re.compile(f"[^,;\t|]*?(?:{pattern})")
        return sum(bool(before.match(text[:200])) for text in texts)

    counts = {pattern: leading(pattern) for pattern in (_ARROW, *_DASH_OR_COLON)}
    if phrases:
        counts |= {pattern: leading(pattern) for pattern in (_BEFORE_A_NOTE, " / ")}
        # Names end in numbers too, but they have capitals.
        counts[_BESIDE_A_NUMBER] = leading(r"^[a-z][^A-Z]* \d[\d.,]*$")
    else:
        counts[_GAP] = leading(_GAP)
        counts[_BESIDE_A_NUMBER] = leading(r"^\d[\d.,]* | \d[\d.,]*$| \d[\d.]* \d")
        counts[_GLOSS] = sum(map(has_gloss, texts))
    # A meaning may hold commas, so these win a tie, but most lines must have them.
    least = max(len(texts) / 2, 1 if phrases else 0)
    counts = {pattern: count for pattern, count in counts.items() if count > least}
    # These divide a ban list only if most of its lines have them.
    rare = [m for m in LIST_MARKS if not m.isascii() and not mostly(m in text for text in texts)]
    rare += [] if mostly(re.search(r"^\| .+ \|$|\w ?\| ?\w", text) for text in texts) else ["|"]
    # In this order, since a file with semicolons may have a decimal comma in each row.
    marks = [mark for mark in f"{LIST_MARKS}|" if not (phrases and mark in rare)]
    counts |= {mark: sum(mark in text for text in texts) for mark in marks}
    best = max(counts, key=counts.__getitem__)
    is_weak = phrases and counts[best] <= len(texts) / 2
    if is_weak and any(re.search(_ARROW, outside_quotes(x.text)) for x in lines if " " in x.text):
        return _ARROW
    return best if counts[best] else "\t"


def _cells(line: Line, separator: str) -> list[str]:
    if separator == "|" and len(line.text) > 2 and line.text[0] == line.text[-1] == "|":
        line = Line(line.number, line.text[1:-1])  # The borders of a Markdown table.
    return split(line, separator)


def _typed_row(line: Line, separator: str, phrases: bool) -> Row:
    tabbed = re.sub(f"({QUOTED})|{separator}", lambda at: at[1] or "\t", line.text.strip())
    first, *rest = split(Line(line.number, tabbed), "\t")
    if phrases and '"' not in tabbed:
        rest = [_as_list([cell]) for cell in rest]
    return Row(line.number, [first, *rest])


def _as_list(cells: list[str]) -> str:
    items = cells if len(cells) > 1 else re.split(f"[{LIST_MARKS}]", cells[0])
    return JOINT.join(item.strip() for item in items)


def _up_to_gloss(text: str) -> str:
    return headword(text) if not text.isalpha() and has_gloss(text) else text


def _glossary(lines: list[Line]) -> Table:
    """A line without a gloss is a heading if it is a capital, or a title above the first gap."""
    first = next(
        at for at, line in enumerate(lines) if has_gloss(outside_quotes(line.text).strip())
    )
    gaps = [at for at in range(1, first + 1) if lines[at].number > lines[at - 1].number + 1]
    is_titled = gaps and not any(
        re.fullmatch(r"[a-z].*|[A-Z][a-z]+", t) for _, t in lines[: gaps[0]]
    )
    rows = []
    for number, text in lines[gaps[0] if is_titled else 0 :]:
        text = text[1:-1] if re.fullmatch(QUOTED, text) else text
        if not re.fullmatch("[A-Z]", text):
            gloss = LIKELY_GLOSS.search(text)
            rows.append(Row(number, [text, text[gloss.end() :].strip() if gloss else ""]))
    return Table(rows, ["entry", "meaning"])
