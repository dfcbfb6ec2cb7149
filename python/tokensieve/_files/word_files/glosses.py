"""Where a headword ends: at its sound, word class, level or meaning."""

import re
from collections.abc import Sequence

from .table import mostly

WORD_CLASS = (
    r"(?:(?:proper|phrasal|modal|auxiliary|ordinal|(?:in)?definite) )?"
    r"(?:noun|verb|adjective|adverb|pronoun|preposition|conjunction|determiner|article"
    r"|interjection|exclamation|numeral|number|particle|modal|auxiliary|infinitive[ -]marker"
    r"|n|v|vt|vi|adj|adv|pron|prep|conj|det|art|interj|intj|exclam|num|aux|adp|propn|pl)"
)
_CLASSES = rf"{WORD_CLASS}\b\.?(?:(?: ?[,/&] ?|(?<=\.) ?){WORD_CLASS}\b\.?){{0,5}}+"
_LEVEL = r"(?-i:[ABCSW][123])\b"
# "/kæt/" or "[kæt]", but not the middle of "go/went/gone" or "colo[u]r".
_SOUND = (
    r'(?: *+/[^\s/,;"][^/\t;"]{0,80}(?<![ ,])/(?![^\s,;:|"])| / [^/\t,;"]{1,80} /$'
    r'|(?: ++\[|\[(?=[^]]{3})| *+[［【])[^][\t"]{1,80}?[]］】])'
)
_BRACKETS = (
    rf'(?: \([^()"\t]{{1,80}}\)| ?（[^（）\t]{{1,80}}）|(?!(?<=\ba)\(n\))[(\[]{_CLASSES}[)\]])'
)
_AFTER_A_WORD = r"(?<=[\w*†).!?'’])"
_OTHER_SCRIPT = r"[^\W\x00-\u036f\u1e00-\u1eff]"
# Unless more words follow, as in "cat n., dog n.".
_TO_THE_END = rf"(?![,;] ?[^\W\d](?!\d)|[^,;]{{0,20}}[,;] (?!{WORD_CLASS})[a-z]+ {WORD_CLASS}\.)"
_SURE = (
    rf"{_SOUND}++{_BRACKETS}?+ *+(?!{_CLASSES}[,;])(?=\w)"
    rf"| ++{_CLASSES}(?:(?<=\.)(?!(?<=v\.) (?-i:[A-Z][a-z]))|(?= {_LEVEL}))"
)
# A phrase may end like this too, so these count only in a list where most entries have a gloss.
_LIKELY = (
    rf" ++(?:(?:a|ad|int|abbr|phr|v)\.(?![a-z]\.)|(?-i:{_CLASSES}|a)$|{_LEVEL}$)"
    rf"|(?<=[a-zà-ɏ]) ++(?={_OTHER_SCRIPT})|(?<={_OTHER_SCRIPT}) ++(?=[a-zà-ɏ])"
)
SURE_GLOSS = re.compile(f"{_AFTER_A_WORD}(?:{_SURE}){_TO_THE_END}", re.IGNORECASE)
LIKELY_GLOSS = re.compile(f"{_AFTER_A_WORD}(?:{_SURE}|{_LIKELY}){_TO_THE_END}", re.IGNORECASE)
NOTE = re.compile(f"{_AFTER_A_WORD}(?:{_SOUND}|{_BRACKETS})++", re.IGNORECASE)
_ENDS_AS_A_PHRASE = re.compile(
    r"(?i: (number|art|article|particle|a)$|^vitamin \w+$)|^[A-Z]\S* v\. [A-Z][a-z]"
)

_ANNOTATION = re.compile(
    rf"\(?{WORD_CLASS}\.?([,/&; ]+{WORD_CLASS}\.?)*\)?"
    r"|[abc][12]|n[1-5]|nn[ps]*|vb[dgnpz]?|jj[rs]?|rb|dt|prp"
)
_SOUND_OR_GLOSS = re.compile(
    rf"/[^/]+/|\[[^]]+\]|(?:{WORD_CLASS}|a|ad)\. ?\w.*|.* .* .*", re.DOTALL
)


def is_tag(cell: str) -> bool:
    """Whether a cell in lower case is only word classes, a level or a flag."""
    return bool(_ANNOTATION.fullmatch(cell))


def is_gloss(cell: str) -> bool:
    return bool(_SOUND_OR_GLOSS.fullmatch(NOTE.sub("", cell)))


def has_gloss(text: str) -> bool:
    """Whether a gloss begins in `text` before any separator does."""
    found = LIKELY_GLOSS.search(text[:200])
    is_first = found and not re.search("[,;\t|]", text[: found.start()])
    return bool(is_first) and not _ENDS_AS_A_PHRASE.search(text[:200])


def are_glossed(texts: Sequence[str]) -> bool:
    return mostly(map(has_gloss, texts[:1000]))


def headword(text: str, gloss: re.Pattern[str] = SURE_GLOSS) -> str:
    found = gloss.search(text)
    return text[: found.start()] if found else text
