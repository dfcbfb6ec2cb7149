"""The drafts of one sentence: a beam search whose beams are sampled, and led to owed phrases.

A draft that has paid a phrase is nearly always less likely than one that hasn't. So drafts stand
in banks by how many they have paid, and the best of a bank goes before the lesser ones of another.
"""

import math
from collections import Counter

from ..driver import Asking
from .growing import Grower, View
from .lines import Line
from .pace import reward

# In tokens.
_LONGEST = 64
_USUAL_LENGTH = 14
_TOKENS_A_PHRASE = 2
_PATIENCE = 4

_SAMPLES = 3

# In nats of the model's log-probability.
_HOPE = 3.0
_COST_OF_WAITING = 3.0
_RANK_COST = 1.5
_TOKEN_REWARD = 0.5


class Contest:
    def __init__(self, grower: Grower, start: Line, width: int) -> None:
        self._grower = grower
        self._start = start
        self._width = width
        self._due = start.progress.phrases_due
        # Several phrases need a longer sentence, and the first draft that has them all is cramped.
        more = round(_TOKENS_A_PHRASE * max(0.0, self._due - 1))
        self._full_length, self._patience = _USUAL_LENGTH + more, _PATIENCE + more

    def run(self, view: View) -> Asking[list[Line]]:
        """The best whole drafts, best first."""
        lines, views = [self._start], [view]
        whole: list[Line] = []
        while True:
            samples = max(_SAMPLES, self._width // len(lines))
            pairs = zip(lines, views, strict=True)
            grown = [longer for pair in pairs for longer in self._grower.grown(*pair, samples)]
            whole = self._best([*whole, *(line for line in grown if line.is_whole)])
            lines = self._survivors([line for line in grown if not line.is_whole])
            lines = [line for line in lines if not whole or self._may_win(line, whole[0])]
            if not lines or lines[0].length == _LONGEST:
                return whole or lines[:1]
            views = yield from self._grower.views(lines)

    def merit(self, line: Line) -> float:
        """It compares drafts of any lengths."""
        fluency = -line.surprise / line.length * _USUAL_LENGTH
        # The likeliest sentence is one that says next to nothing.
        substance = _TOKEN_REWARD * min(line.length, self._full_length)
        return fluency + substance + reward(self._paid(line), self._due) - line.penalty

    def _may_win(self, line: Line, best: Line) -> bool:
        """The longer the best draft has waited, the better a growing one must be to go on."""
        ahead = max(0.0, 1 - line.length / (self._full_length + self._patience))
        unearned = reward(math.ceil(self._due), self._due) - reward(self._paid(line), self._due)
        hope = ahead * (max(0.0, unearned) + _HOPE)
        waited = (line.length - best.length) / self._patience
        return self.merit(line) + hope > self.merit(best) + _COST_OF_WAITING * waited

    def _paid(self, line: Line) -> int:
        return len(self._start.progress.owed) - len(line.progress.owed) + bool(line.lead)

    def _best(self, whole: list[Line]) -> list[Line]:
        best: dict[str, Line] = {}
        for line in sorted(whole, key=self.merit, reverse=True):
            best.setdefault(line.text, line)
        return list(best.values())[: self._width]

    def _survivors(self, lines: list[Line]) -> list[Line]:
        """The best of some equally long drafts."""
        ahead: Counter[int] = Counter()
        standings = {line: self._standing(line) for line in lines}
        for line in sorted(lines, key=standings.__getitem__, reverse=True):
            standings[line] -= _RANK_COST * ahead[self._paid(line)]
            ahead[self._paid(line)] += 1
        return sorted(lines, key=standings.__getitem__, reverse=True)[: self._width]

    def _standing(self, line: Line) -> float:
        # Early in a sentence, a draft that has not paid may still find a better place.
        urgency = min(1.0, line.length / self._full_length)
        earned = reward(self._paid(line), self._due, urgency)
        return earned + line.luck - line.surprise - line.penalty
