"""One steered text: the best draft of each sentence, and then a good place to end."""

import dataclasses
import math

from ..driver import Asking
from ..result import Result
from ..search import Search
from ..tree import Prefix
from ..writer import Writer
from .contest import Contest
from .faults import Fault
from .growing import Grower, View
from .lines import Line

_DRAFTS_TRIED = 3
# In words.
_SHORTEST_SENTENCE = 6
_PARAGRAPH = 30


class Steering:
    def __init__(self, writer: Writer) -> None:
        self._writer = writer
        self._task = writer.task
        self._grower = Grower(writer)
        self._prefix = writer.task.root
        self._start = self._grower.first
        self._view: View | None = None
        """What comes after the text so far, if the model has been asked."""

    def result(self) -> Asking[Result]:
        while not self._task.is_over(self._prefix):
            if not (yield from self._write_sentence()):
                return (yield from Search(self._writer, self._prefix).result())
        return self._writer.result(self._prefix)

    def steps(self) -> Asking[Result]:
        """As `result`, but it also yields the steps of each sentence once that is chosen."""
        while not self._task.is_over(self._prefix):
            sent = self._prefix.depth
            if not (yield from self._write_sentence()):
                return (yield from Search(self._writer, self._prefix).steps())
            yield from (link.step for link in self._prefix.path()[sent:] if link.step)
        return self._writer.result(self._prefix)

    def _write_sentence(self) -> Asking[bool]:
        """Add a sentence or the end token. False means that no draft found a way on."""
        start = self._start
        view = self._view or (yield from self._grower.views([start]))[0]
        end = self._ended(view)
        if end and self._writer.scorer.draw(view.scores.logits) in self._task.lexicon.end_tokens:
            self._end(end, view, is_hurried=False)
            return True
        closed = self._grower.closed(start, view)
        may_finish = bool(end or closed)
        room = start.progress.room if self._prefix.depth else math.inf
        is_late = may_finish and room < _PARAGRAPH
        if not (is_late and (room < _SHORTEST_SENTENCE or self._breaks(view))):
            contest = Contest(self._grower, start, self._task.settings.drafts or 1)
            drafts = yield from contest.run(view)
            if drafts and not (is_late and _is_worse_than_ending(drafts[0])):
                self._keep((yield from self._best_to_go_on_from(drafts, contest)), drafts)
                return True
        if end:
            self._end(end, view, is_hurried=is_late and room < start.progress.room_without_budget)
        elif closed:
            self._view = None
            self._keep(closed, [])
        return may_finish

    def _ended(self, view: View) -> Prefix | None:
        """The text with an end token, if it may end here."""
        logits = view.scores.logits
        token = max(self._task.lexicon.end_tokens, key=lambda end: float(logits[end]), default=None)
        if token is None or logits[token] == -math.inf:
            return None
        end = self._writer.extend(self._prefix, token)
        return end if self._writer.rules_allow(end) else None

    def _breaks(self, view: View) -> bool:
        """Whether the model would rather start a new line than anything else."""
        return b"\n" in (self._task.lexicon.token_bytes(int(view.scores.logits.argmax())) or b"")

    def _end(self, end: Prefix, view: View, *, is_hurried: bool) -> None:
        is_first_choice = int(view.scores.logits.argmax()) == end.token
        is_hurried = view.scores.is_hurried or (is_hurried and not is_first_choice)
        scores = dataclasses.replace(view.scores, is_hurried=is_hurried)
        self._writer.recorder.record(end, scores, scores.logits)
        self._prefix = end

    def _best_to_go_on_from(self, drafts: list[Line], contest: Contest) -> Asking[Line]:
        """A sentence is less good if the model then wants what it may not have, such as to end."""
        best, best_merit = drafts[0], -math.inf
        for line in drafts[:_DRAFTS_TRIED]:
            merit, view = contest.merit(line), None
            if merit <= best_merit:
                break
            if not self._task.is_over(line.prefix):
                view = (yield from self._grower.views([line]))[0]
                merit += 0 if line.is_accepted else math.log(view.scores.allowed_mass + 1e-30)
            if merit > best_merit:
                best, best_merit, self._view = line, merit, view
        return best

    def _keep(self, kept: Line, drafts: list[Line]) -> None:
        for line in kept.history():
            if line.scores is not None:
                self._writer.recorder.record(line.prefix, line.scores, line.scores.logits)
        ranked = [kept, *(line for line in drafts if line is not kept)]
        kept.prefix.drafts = tuple(
            each.recorded(self._start, is_kept=each is kept) for each in ranked
        )
        self._grower.reader.read(kept.text)
        self._prefix, self._start = kept.prefix, Line(kept.prefix, kept.progress, kept.tally)


def _is_worse_than_ending(line: Line) -> bool:
    """With little room left, the text is better without a squeezed sentence or a new paragraph."""
    spoilers = (Fault.UNLIKELY_ENDING, Fault.CUT_OFF, Fault.REPEATED_SENTENCE)
    return line.text.startswith("\n") or any(fault in spoilers for fault in line.faults)
