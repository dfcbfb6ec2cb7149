"""The words that a list's shorthand stands for: `grey/gray`, `bonito/a`, `colo(u)r`, `because*`."""

import re

from .table import LineError, quote

_WRAPPED = re.compile(r"\*\*(.+)\*\*|`(.+)`|'(.+)'|‘(.+)’|“(.+)”|_(.+)_")
# Footnote marks, sense numbers, counts, and a sentence's end. "km²" and "¿qué?" have none.
_MARKS = re.compile(
    r"^[*†‡]+ ?(?=\w)|(?<=[\w.)]) ?[*†‡]+$|(?<=\w\w)(?<![ckm]m)[¹²³⁴]$|(?<=[a-z]{2})/\d{2,}$"
)
_SENTENCE_END = re.compile(r"(?<=\w)(?:[!?…]+|\.{3})$")
_OPTIONAL_WORD = re.compile(r"^\([^()]+\) ")
_BRACKETS = re.compile(r"([^()]*)\((-?[^\W\d_]+)\)(.*)")
_SLASH = re.compile(r"(?<=[^\W\d]|\.) ?/ ?(?=-?[^\W\d])")
_MAX_BRACKETS = 3
_BESIDE_A_OR_I = ("an", "the", "one", "to", "me", "we", "he")

# A stem and an ending, around a slash, and what the match becomes in the second form.
_ENDINGS = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r"(?<=..)(?:os?/(?=as?$)|o/(?=i$)|a/(?=e$)|y/(?=ies$))", ""),
        (r"(?<=eu)[xr]/(?=se$)|(?<=[iu])f/(?=ve$)|eu[xr]/(?=euse$)|if/(?=ive$)", ""),
        (r"teur/t?rice$", "trice"),
        (r"er/ère$", "ère"),
        (r"(?<=..or|..ol)/(?=as?$)|(?<=..[^aeio])/(?=e$)|(?<=...)/(?=e?s$)", ""),
        (r"(?<=.[eo]n)/(?=ne$)|(?<=.el)/(?=le$)|(?<=.et)/(?=te$)|(?<=...er)/(?=in(nen)?$)", ""),
    )
]
# After a slash these are words too, as in "on/in"; in brackets they can only be endings.
_SUFFIX = re.compile(r"e|e?s|e?d|e?n|e?r|e?st|ing|ly|ren|in(nen)?|ful|wards?|ne|le|te|se")
_ONLY_AN_ENDING = re.compile(r"-.+|[a-z]|ies|ves|ing|ed|t?rice|euse|ère|esa|ana|ona|innen")


def forms(text: str, line: int) -> list[str]:
    """Return the plain words that one item of a word list stands for."""
    if wrapped := _WRAPPED.fullmatch(text):
        text = wrapped[wrapped.lastindex or 0]
    text = _OPTIONAL_WORD.sub("", _MARKS.sub("", text))
    if text.lower() == "s/he":
        return ["she", "he"]
    words: list[str] = []
    for part in _SLASH.split(text):
        part = _MARKS.sub("", part)
        if not part.startswith(("¿", "¡")):
            part = _SENTENCE_END.sub("", part)
        if not words:
            words += _with_and_without_brackets(part, line)
        elif second := _with_ending(words[0], part):
            words.append(second)
        elif part in ("a", "I") and words[-1].lower() in _BESIDE_A_OR_I:
            words.append(part)
        elif len(part) == 1 and len(words[-1]) < 3:
            words[-1] += f"/{part}"  # An abbreviation: km/h, w/o.
        elif _ONLY_AN_ENDING.fullmatch(part):
            raise _unclear(text, line)
        else:
            words += _with_and_without_brackets(part, line)
    return words


def _with_and_without_brackets(text: str, line: int) -> list[str]:
    found = _BRACKETS.fullmatch(text)
    if not found or not (found[1] or found[3]):
        return [text]
    if text.count("(") > _MAX_BRACKETS:
        raise _unclear(text, line)
    before, inside, after = found.groups()
    is_inner = after[:1].isalpha()
    if not is_inner and (second := _with_ending(before, inside)):
        stems = [before, second]
    elif is_inner or _SUFFIX.fullmatch(inside.removeprefix("-")):
        stems = [before, before + inside.removeprefix("-")]
    elif _ONLY_AN_ENDING.fullmatch(inside):
        raise _unclear(text, line)
    else:
        stems = [before]  # A note with no space before it: bank(river).
    return [word for stem in stems for word in _with_and_without_brackets(stem + after, line)]


def _with_ending(stem: str, ending: str) -> str | None:
    """Return the stem's second form, if this is an ending that it is known to take."""
    for pattern, replacement in _ENDINGS:
        form, count = pattern.subn(replacement, f"{stem}/{ending.removeprefix('-')}")
        if count:
            return form
    return None


def _unclear(text: str, line: int) -> LineError:
    return LineError(
        line, f"can't tell which words {quote(text)} stands for", "write each form in full"
    )
