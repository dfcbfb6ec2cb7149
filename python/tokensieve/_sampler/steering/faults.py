"""What a reader minds, and a model's own probabilities favour or overlook."""

import re
from collections import Counter
from collections.abc import Iterator
from enum import Enum

from .pace import Item


class Fault(Enum):
    """Each with its name in a trace, and its cost in nats of the model's log-probability."""

    REPEATED_PAIR = "a repeated pair of words", 1.0
    REPEATED_RUN = "repeated words", 5.0
    REPEATED_SENTENCE = "a repeated sentence", 20.0
    REPEATED_WORD = "a long word twice", 3.0
    DOUBLED_WORD = "a doubled word", 8.0
    SAME_OPENING = "the same opening again", 1.5
    OPENS_WITH_REQUIRED = "a required word as its opening", 4.0
    REQUIRED_PAIR = "required words side by side", 2.0
    REQUIRED_LIST = "required words in a list", 6.0
    REQUIRED_AGAIN = "a required word again", 1.5
    REQUIRED_AS_NAME = "a required word as a name", 6.0
    REQUIRED_QUOTED = "a required word in quotes", 6.0
    FRAGMENT = "too few other words", 4.0
    UNLIKELY_ENDING = "an unlikely ending", 6.0
    CUT_OFF = "cut off", 12.0
    LITTLE_ROOM = "little room after it", 8.0

    def __init__(self, label: str, cost: float) -> None:
        self.label, self.cost = label, cost


_WORD = re.compile(r"[^\W_]+(?:['’](?!s\b)[^\W_]+)*")
_WORD_OR_COMMA = re.compile(rf"{_WORD.pattern}|[,;]")
_AFTER_A_WORD = re.compile(rf"(?<=\w )[\"“]?({_WORD.pattern})")
_ALONE_IN_QUOTES = re.compile(rf'["“]({_WORD.pattern})[.,!]?["”]')
_WORDS_REMEMBERED = 400
_MOST_COUNTED = 3
_LONG_WORD = 6
_FEWEST_OTHER_WORDS = 3


def words_of(text: str) -> list[str]:
    return _WORD.findall(text.lower())


class Reader:
    """Has read the text so far, and judges the sentence that might follow."""

    def __init__(self, required: list[Item], *, minds_repeats: bool = True) -> None:
        self._minds_repeats = minds_repeats
        self._item_of = {form.lower(): item for item in required for form in item}
        self._lower_case = {form for item in required for form in item if form.islower()}
        self._words: list[str] = []
        self._runs: Counter[tuple[str, ...]] = Counter()
        self._items: set[Item] = set()
        self._sentences: set[tuple[str, ...]] = set()
        self._opening: list[str] = []

    def read(self, sentence: str) -> None:
        words = words_of(sentence)
        self._words = (self._words + words)[-_WORDS_REMEMBERED:]
        self._runs = Counter([*_runs(self._words, 2), *_runs(self._words, 3)])
        self._items = set(self._items_in(self._words))
        self._sentences.add(tuple(words))
        self._opening = words[:1]

    def faults(self, sentence: str, *, is_whole: bool) -> Iterator[Fault]:
        words = words_of(sentence)
        if not words:
            return
        if self._minds_repeats:
            yield from self._repeats(words, is_whole=is_whole)
        yield from self._crowding(sentence, words)
        if is_whole and (required := len(self._items_in(words))):
            others = len(words) - required
            yield from [Fault.FRAGMENT] * (max(_FEWEST_OTHER_WORDS, required) - others)

    def _repeats(self, words: list[str], *, is_whole: bool) -> Iterator[Fault]:
        if is_whole and tuple(words) in self._sentences:
            yield Fault.REPEATED_SENTENCE
        items = self._items_in(words)
        yield from [Fault.REQUIRED_AGAIN] * (len(items) - len(set(items) - self._items))
        if words[:1] == self._opening:
            yield Fault.SAME_OPENING
        long = [word for word in words if len(word) >= _LONG_WORD]
        yield from [Fault.REPEATED_WORD] * (len(long) - len(set(long)))
        own: Counter[tuple[str, ...]] = Counter()
        for run in (*_runs(words, 2), *_runs(self._words[-2:] + words, 3)):
            fault = Fault.REPEATED_PAIR if len(run) == 2 else Fault.REPEATED_RUN
            yield from [fault] * min(_MOST_COUNTED, self._runs[run] + 2 * own[run])
            own[run] += 1
            if run == (run[0], run[0]):
                yield Fault.DOUBLED_WORD

    def _crowding(self, sentence: str, words: list[str]) -> Iterator[Fault]:
        """A model that was shown a list of words finds it likely to copy that list."""
        if words[0] in self._item_of:
            yield Fault.OPENS_WITH_REQUIRED
        names = (name for name in _AFTER_A_WORD.findall(sentence) if name.istitle())
        yield from (Fault.REQUIRED_AS_NAME for name in names if name.lower() in self._lower_case)
        quoted = _ALONE_IN_QUOTES.findall(sentence.lower())
        yield from (Fault.REQUIRED_QUOTED for word in quoted if word in self._item_of)
        parts = _WORD_OR_COMMA.findall(sentence.lower())
        # R is a required word, and w any other.
        shape = "".join("R" if p in self._item_of else "," if p in ",;" else "w" for p in parts)
        yield from (Fault.REQUIRED_PAIR for _ in re.finditer("R(?=R)", shape))
        yield from (Fault.REQUIRED_LIST for _ in re.finditer("R(?=RR|,w?R)", shape))

    def _items_in(self, words: list[str]) -> list[Item]:
        return [self._item_of[word] for word in words if word in self._item_of]


def _runs(words: list[str], length: int) -> Iterator[tuple[str, ...]]:
    return zip(*(words[start:] for start in range(length)), strict=False)
