"""What a text still owes, how much room it has, and so how much its next sentence should pay."""

import functools
import math
import operator
from dataclasses import dataclass
from typing import NamedTuple, Self

from ..._core import Matcher
from ..task import Task

Item = tuple[str, ...]
"""The phrases of which one must occur."""

# Rough figures for plain prose. They only pace the text: the matcher keeps it within its limits.
_TOKENS_A_WORD = 1.3
_CHARACTERS_A_WORD = 5.5
_WORDS_A_SENTENCE = 13
_SHARE_FOR_PHRASES = 0.75

_REWARD = 1.0
_REWARD_WHEN_DUE = 11.0


class _Count(NamedTuple):
    now: int = 0
    least: int = 0
    most: float = math.inf


_UNCOUNTED = _Count()


@dataclass(frozen=True, slots=True)
class Progress:
    owed: list[Item]
    _counts: dict[str, _Count]
    tokens_left: float

    @classmethod
    def of(cls, matcher: Matcher | None, tokens_left: float) -> Self:
        owed, counts, _, _ = ([], [], 0, None) if matcher is None else matcher._progress()
        by_unit = {
            unit: _Count(now, least, math.inf if most is None else most)
            for unit, now, least, most in counts
        }
        return cls([tuple(item) for item in owed], by_unit, tokens_left)

    @property
    def is_counted(self) -> bool:
        return bool(self._counts)

    @property
    def room(self) -> float:
        """About how many words fit into further sentences."""
        return min(self.room_without_budget, self.tokens_left / _TOKENS_A_WORD)

    @property
    def room_without_budget(self) -> float:
        if not self._left("sentences"):
            return 0
        return min(self._left("words"), self._left("characters") / _CHARACTERS_A_WORD)

    @property
    def phrases_due(self) -> float:
        """How many owed phrases fall to the next sentence, if they are to be spread evenly."""
        length = min(_WORDS_A_SENTENCE, 0.75 * self._count("sentence_words").most)
        words, sentences = self._count("words"), self._count("sentences")
        room = _SHARE_FOR_PHRASES * (words.now + self.room) - words.now
        ahead = min(room / length, self._left("sentences"))
        if ahead < 2 or not self.owed:
            return len(self.owed)
        # Once its least length is reached, the model may wish to end after any sentence.
        certain = max((words.least - words.now) / length, sentences.least - sentences.now)
        even = len(self.owed) / min(ahead, max(certain, len(self.owed)))
        # The last one counts for less, as a later sentence may suit it better.
        return max(even * 2 / 3, even - 0.5)

    def _count(self, unit: str) -> _Count:
        return self._counts.get(unit, _UNCOUNTED)

    def _left(self, unit: str) -> float:
        return self._count(unit).most - self._count(unit).now


def tally_of(task: Task) -> Matcher | None:
    """A matcher that says what is owed. One that has a recursive side doesn't."""
    whole = task.constraint
    parts = whole._held if whole is not None and whole._kind == "and" else ()
    required = [part for part in parts if part._kind == "require"]
    if required and not Progress.of(task.root.matcher, 0).owed:
        return task.lexicon.matcher(functools.reduce(operator.and_, required))
    return task.root.matcher


def reward(paid: int, due: float, urgency: float = 1.0) -> float:
    """What `paid` phrases in one sentence are worth, in nats of the model's log-probability."""
    return _REWARD * paid + urgency * _REWARD_WHEN_DUE * min(paid, due)
