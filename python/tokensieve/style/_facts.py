"""The numbers and names that a rewrite must keep."""

import re
from collections.abc import Iterable

from .._constraints.base import checked_texts
from .._constraints.phrases import Require

# With all that belongs to it: -3, $1,200.50, 9:30, 3pm, 15%, B12.
_NUMBER = re.compile(
    r"(?:(?<![\w-])[-−])?[$€£¥]?(?:(?<![\w.])\.|(?<![A-Za-z])[A-Za-z]*)"
    r"\d(?:[A-Za-z\d]|[.,:/-](?=\d))*%?"
)
_WORD = re.compile(r"[^\W\d_]+(?:[-'’][^\W\d_]+)*")
_ENDING = re.compile(r"['’](?:s|d|m|ll|re|ve)$")
_OPENS_SENTENCE = re.compile(r"""(?:^|(?<!\bDr)(?<!\bM[rs])(?<!\bMrs)[.!?…:\n"“])\W*$""")
_LOOK_BACK = 16


class Facts:
    """Finds numbers, the listed `names` and, if it may guess, other capitalised words."""

    def __init__(self, names: Iterable[str] = (), *, guess_names: bool = True) -> None:
        self.names = sorted(set(checked_texts(names, "names")))
        self._listed = [(name, Require([name])) for name in self.names]
        self._guesses = guess_names

    def of(self, text: str) -> list[str]:
        listed = [name for name, occurs in self._listed if occurs.matches(text)]
        guessed = _capitalised(text) if self._guesses else []
        return list(dict.fromkeys([*_NUMBER.findall(text), *listed, *guessed]))


def changed_numbers(text: str, rewrite: str) -> list[str]:
    """`Require` is content with the 5 in 5.5, so numbers are compared whole as well."""
    kept = set(_NUMBER.findall(rewrite.casefold()))
    # A unit may come or go: 40 is still there in $40.
    kept |= {number.strip("$€£¥%") for number in kept}
    return [number for number in _NUMBER.findall(text) if number.casefold() not in kept]


def _capitalised(text: str) -> list[str]:
    """Words with a capital that neither opening a sentence nor shouting explains."""
    found = []
    for match in _WORD.finditer(text):
        word = _ENDING.sub("", match[0])
        before = text[max(0, match.start() - _LOOK_BACK) : match.start()]
        if word[0].isupper() and not word.isupper() and not _OPENS_SENTENCE.search(before):
            found.append(word)
    return found
