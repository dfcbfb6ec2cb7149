"""From cells to entries, which must no longer look like the syntax of a file."""

import re
import unicodedata
from collections.abc import Iterator

from .forms import forms
from .glosses import LIKELY_GLOSS, NOTE, SURE_GLOSS, are_glossed, headword
from .table import JOINT, LIST_MARKS, NESTED, LineError, Row, quote

NUMBERING = re.compile(r"\d+[.)] +(?=[^\W\d])")
_INNER_APOSTROPHE = re.compile(r"(?<=\w)’(?=\w)")
_WIDE_LETTER = re.compile("[０-９Ａ-Ｚａ-ｚｦ-ﾟ]")
_WIDE_RUN = re.compile("[！-ﾟ]+")
_DAMAGE = re.compile(r"[\x00-\x08\n-\x1f\x7f-\x9f\ud800-\udfff\ufffd]")
_SENSE_NUMBER = re.compile(r"(?<=[a-z]{2}) ?1$|(?<=[a-z]{3}) ?[2-4]$")
_EMPHASIS = re.compile(r"^“(\w[^“”]*)”$|^\*\*(\w[^*]*\w)\*\*$|^`(\w[^`]*)`$")
_SYNTAX = "|".join(
    (
        re.escape(NESTED),
        r"""\w["'] ?[\]}],?$|^[\[{(]+["']\w|^"\w[^"]*": """,  # A piece of JSON.
        r"""\w ?= ?[\[{(](["']\w|$)""",  # The start of a list in a program.
        r"^<(?P<tag>\w+)[^<>]*>[^<>]+</(?P=tag)>",
        r"^#(NAME\?|N/A|REF!|VALUE!|DIV/0!|UNCALCULATED!)$",  # What becomes of "=x".
        r"^[-\d]{10} 00:00:00$",  # And of "9/11".
    )
)
_NOT_A_PHRASE = re.compile(_SYNTAX)
_NOT_A_WORD = re.compile(rf"{_SYNTAX}|[<>{{}}\[\]()]|^[#/]|/$|: | [-–—=] |\w ?[→|] ?\w|&nbsp")


def phrases_in(rows: list[Row]) -> Iterator[str]:
    for line, text in _texts(rows):
        if _NOT_A_PHRASE.search(text):
            raise _not_an_entry(line, text, "phrase")
        yield from _spellings(_EMPHASIS.sub(r"\1\2\3", text))


def words_in(rows: list[Row]) -> Iterator[str]:
    texts = list(_texts(rows))
    listed = [text for _, text in texts]
    is_glossary = are_glossed(listed)
    gloss = LIKELY_GLOSS if is_glossary else SURE_GLOSS
    firsts = {text[:-1] + "2" for text in listed if text[-1] == "1" and _SENSE_NUMBER.search(text)}
    numbers_senses = is_glossary or not firsts.isdisjoint(listed)
    for line, text in texts:
        if text.isalpha():
            yield from _spellings(text)
            continue
        # One cell may give a word's alternatives: "a, an".
        for item in re.split(f"[{LIST_MARKS}]", NOTE.sub("", headword(text, gloss))):
            item = headword(item.strip())
            if numbering := NUMBERING.match(item):
                item = item[numbering.end() :]
            for word in forms(_SENSE_NUMBER.sub("", item) if numbers_senses else item, line):
                if _NOT_A_WORD.search(word):
                    raise _not_an_entry(line, item, "word")
                yield from filter(None, _spellings(word.strip()))


def _texts(rows: list[Row]) -> Iterator[tuple[int, str]]:
    for row in rows:
        for text in JOINT.join(row.cells).split(JOINT):
            if text.isalpha():
                yield row.line, text
            elif damage := _DAMAGE.search(text):
                what = "a line break" if damage[0] == "\n" else f"U+{ord(damage[0]):04X}"
                hint = "remove it or retype the entry"
                raise LineError(row.line, f"{quote(text)} holds {what}", hint, kind="invalid")
            elif text.strip():
                yield row.line, _INNER_APOSTROPHE.sub("'", " ".join(text.split()))


def _spellings(entry: str) -> list[str]:
    """An entry in wide letters stands for its plain spelling as well."""
    if entry.isascii() or not _WIDE_LETTER.search(entry):
        return [entry]
    return [entry, _WIDE_RUN.sub(lambda run: unicodedata.normalize("NFKC", run[0]), entry)]


def _not_an_entry(line: int, text: str, what: str) -> LineError:
    return LineError(line, f"{quote(text)} is not a {what}", "remove or correct it", kind="invalid")
