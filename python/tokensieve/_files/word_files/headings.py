"""The lines and labels that name a part of a typed list: `Animals:`, `Unit 1: Food`."""

import re

from .cells import Line
from .labels import is_heading
from .table import LIST_MARKS, LineError, mostly, quote

_LEGEND = re.compile(r"[*†‡]+ ?(=|(denotes|means|indicates) |\w[^*]* words?\b)", re.IGNORECASE)
_LABELLED = re.compile(r'[*_]*+([^,;:\t"|：]{1,200}?)[*_]*+[:：](?:\*\*)?(.*)', re.DOTALL)
_SEPARATOR = re.compile(f"[{LIST_MARKS}]")


def without_headings(lines: list[Line], *, phrases: bool) -> tuple[list[Line], bool]:
    """Also say whether most lines were groups, as `Drinks: tea, milk` is."""
    if phrases:
        found = [_LABELLED.fullmatch(line.text) for line in lines]
        groups = [each for each in found if each and _is_group(each[1], each[2])]
        # "Utilize: use, employ" gives replacements.
        are_names = len(groups) > 1 and not any(group[2].strip()[:1].islower() for group in groups)
        is_named = are_names or any(group[1][-1] == "s" for group in groups)
        are_groups = is_named and len(groups) >= len(lines) / 2
        named = {group[0] for group in groups if is_named}
        texts = [_after_label(x.text) if are_groups or x.text in named else x.text for x in lines]
        return [
            line._replace(text=rest) for line, rest in zip(lines, texts, strict=True)
        ], are_groups
    kept = {line: _entries_of(lines, at) for at, line in enumerate(lines)}
    rests = {line: rest for line, rest in kept.items() if rest.strip(" ,;\t")}
    are_groups = mostly(rest != line.text and "," in rest for line, rest in rests.items())
    return [Line(line.number, rest) for line, rest in rests.items()], are_groups


def without_legend(lines: list[Line]) -> list[Line]:
    """Drop a line such as `* tricky words`, which explains the mark on `because*`."""
    kept = [line for line in lines if not _LEGEND.match(line.text)]
    is_marked = len(kept) < len(lines) and any(re.search(r"\w[*†‡]", line.text) for line in kept)
    return kept if is_marked else lines


def _entries_of(lines: list[Line], at: int) -> str:
    """Return a line less its heading. `cat:` before its meaning is none."""
    text = lines[at].text
    if ":" not in text or not (found := _LABELLED.fullmatch(text.strip('",;\t'))):
        return text
    heading, rest = found[1], found[2].strip(" ,;\t")
    if not is_heading(heading):
        is_whole = text[0] not in '",;\t' or not rest
        return rest if is_whole and (not rest or _is_group(heading, rest)) else text
    beside = lines[at + 1 if at + 1 < len(lines) else at - 1].text
    # A run of such lines leaves no other place for the words.
    is_in_a_run = ":" in beside and beside.split()[:1] == heading.split()[:1]
    is_several, is_capitalised = _SEPARATOR.search(rest), not rest[:1].islower()
    if is_capitalised and not is_several and not is_in_a_run:
        return ""
    is_list = is_several and (not is_capitalised or _SEPARATOR.search(beside))
    if is_in_a_run or is_list or at + 1 == len(lines):
        return _after_label(text)
    hint = "put # before a heading, or move entries to the next line"
    raise LineError(lines[at].number, f"{quote(rest)} may be a topic or entries", hint)


def _is_group(label: str, rest: str) -> bool:
    items = re.split("[,，、]", rest.strip(" ,"))
    return not label[0].islower() and len(items) > 1 and all(i.count(" ") < 3 for i in items)


def _after_label(text: str) -> str:
    found = _LABELLED.fullmatch(text)
    return found[2].strip() if found else text
