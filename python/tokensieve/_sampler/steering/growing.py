"""The ways on from a draft that are worth a look, each judged."""

import math
import re
from collections.abc import Iterator
from typing import NamedTuple

from ..._core import Matcher
from .. import arrays
from ..arrays import Array
from ..driver import Asking
from ..jumping import fixed_scores
from ..spelling import tokens_of
from ..tree import Prefix, Scores, Tokens
from ..writer import Writer
from .faults import Fault, Reader
from .kinds import holds
from .leads import Leads
from .lines import Line
from .pace import Progress, tally_of

_LEADS_OFFERED = 2
_LUCK = 0.6  # Of the temperature.
_STRAIN_FROM = 5.0  # Past this, the surprise of one token counts twice.
_UNLIKELY_ENDING = -math.log(0.03)
_HOPELESS_ENDING = -math.log(0.001)
_WORDS_A_PHRASE = 5

_MARKS = ".!?。！？"
_CLOSERS = '"”)'
_TITLES = "".join(rf"(?<!\b{title})" for title in ("Mr", "Mrs", "Ms", "Dr", "St"))
_END = re.compile(rf"""{_TITLES}(?<!\d)[.!?…]["”’')]*\Z""")
_SURE_END = re.compile(r"[。！？][」』”）]*\Z|\n\s*\Z")


class View(NamedTuple):
    """What the model makes of the token after a draft."""

    scores: Scores
    log_probabilities: Array
    """Before the mask, and at a temperature of 1."""


class Grower:
    def __init__(self, writer: Writer) -> None:
        self._writer = writer
        self._task = task = writer.task
        self._leads = Leads(task)
        self._marks = self._single_tokens(_MARKS)
        self._closers = self._single_tokens(_CLOSERS)
        self._space = self._single_tokens(" ")
        tally = tally_of(task)
        self.first = Line(task.root, self._progress(task.root, tally), tally)
        """An empty draft of the first sentence."""
        # Records repeat their keys, and a cost for that would cut a list of them short.
        is_data = holds(
            task.constraint, "grammar", "json_schema", "lark", "structural_tag", "tools"
        )
        self.reader = Reader(self.first.progress.owed, minds_repeats=not is_data)

    def views(self, lines: list[Line]) -> Asking[list[View]]:
        scorer, views = self._writer.scorer, {}
        for line in lines:
            if scores := fixed_scores(self._task, scorer, line.prefix):
                views[line] = View(scores, scores.logits)
        if asking := [line for line in lines if line not in views]:
            logits = yield from self._writer.logits([line.prefix for line in asking])
            for line, raw in zip(asking, logits, strict=True):
                row = scorer.penalised(line.prefix, raw)
                scores = scorer.score(line.prefix, row, penalise=False)
                views[line] = View(scores, arrays.log_softmax(row))
        return [views[line] for line in lines]

    def grown(self, line: Line, view: View, samples: int) -> Iterator[Line]:
        """`line` with one more token, in each way that the rules allow."""
        proposals = self._proposals(line, view, samples)
        for tokens, luck in zip(proposals, self._luck(len(proposals), view), strict=True):
            if longer := self._longer(line, view, tokens):
                longer.luck = line.luck + luck
                yield longer

    def closed(self, line: Line, view: View) -> Line | None:
        """`line` with the closing quote or bracket that is all it lacks, if there is one."""
        token = self._closer(line)
        if token is None or view.scores.logits[token] == -math.inf:
            return None
        return self._longer(line, view, (token,))

    def _longer(self, line: Line, view: View, tokens: Tokens) -> Line | None:
        token = tokens[0]
        prefix = self._writer.extend(line.prefix, token)
        if not self._writer.rules_allow(prefix):
            return None
        surprise = -float(view.log_probabilities[token])
        tally = prefix.matcher
        if line.tally is not None and line.tally is not line.prefix.matcher:
            tally = line.tally.fork()
            tally.advance(token)  # It passes over a special token that a grammar asks for.
        longer = Line(
            prefix,
            self._progress(prefix, tally),
            tally,
            before=line,
            scores=view.scores,
            text=line.text + prefix.piece,
            length=line.length + 1,
            surprise=line.surprise + surprise,
            strain=line.strain + max(0.0, surprise - _STRAIN_FROM),
            lead=tokens[1:],
        )
        self._judge(longer, surprise)
        return longer

    def _closer(self, line: Line) -> int | None:
        if line.prefix.matcher is not None and not line.is_accepted:
            for token in self._closers:
                fork = line.prefix.matcher.fork()
                if fork.advance(token) and (fork.is_accepting or _has_left_its_string(line, fork)):
                    return token
        return None

    def _single_tokens(self, characters: str) -> list[int]:
        task = self._task
        spelt = (tokens_of(each, task.tokenizer, task.lexicon, first=False) for each in characters)
        return [tokens[0] for tokens in spelt if tokens and len(tokens) == 1]

    def _luck(self, count: int, view: View) -> list[float]:
        settings = self._task.settings
        noise = arrays.floats_like(view.log_probabilities, [0.0] * count)
        if settings.samples:
            noise = self._writer.scorer.dice.shaken(noise) * _LUCK * settings.temperature
        luck: list[float] = noise.tolist()
        return luck

    def _progress(self, prefix: Prefix, tally: Matcher | None) -> Progress:
        settings = self._task.settings
        left = settings.max_new_tokens - prefix.depth if settings.budget else math.inf
        return Progress.of(tally, left)

    def _proposals(self, line: Line, view: View, samples: int) -> list[Tokens]:
        """Each is a token, or all the tokens of an owed phrase."""
        logits = view.scores.logits
        if line.lead and logits[line.lead[0]] > -math.inf:
            return [line.lead]
        tokens = self._writer.scorer.draw_several(logits, samples)
        if not line.length:  # Whether the text ends here has been settled.
            tokens = [token for token in tokens if token not in self._task.lexicon.end_tokens]
        elif self._marks:
            mark = self._marks[int(logits[self._marks].argmax())]
            if logits[mark] > -math.inf and -view.log_probabilities[mark] < _HOPELESS_ENDING:
                tokens.append(mark)
        leads = self._leads.likeliest(line.prefix, line.progress.owed, logits, _LEADS_OFFERED)
        return list(dict.fromkeys([*((token,) for token in tokens), *leads]))

    def _judge(self, line: Line, last_surprise: float) -> None:
        prefix, faults = line.prefix, []
        is_closed = prefix.has_ended or prefix.has_stopped
        if not line.lead and any(map(str.isalnum, line.text)):
            looks_whole = bool(_END.search(line.text))
            line.is_whole = self._pauses(line) if looks_whole else bool(_SURE_END.search(line.text))
            if looks_whole and not line.is_whole:
                faults.append(Fault.CUT_OFF)
        if self._task.is_over(prefix) and not line.is_whole:
            line.is_whole = True
            faults += [] if is_closed else [Fault.CUT_OFF]
        if line.is_whole and last_surprise > _UNLIKELY_ENDING:
            faults.append(Fault.UNLIKELY_ENDING)
        if line.is_whole and not (is_closed or line.is_accepted):
            needed = _WORDS_A_PHRASE * (1 + len(line.progress.owed))
            if line.progress.room < needed and self._closer(line) is None:
                faults.append(Fault.LITTLE_ROOM)
        line.faults = (*faults, *self.reader.faults(line.text, is_whole=line.is_whole))

    def _pauses(self, line: Line) -> bool:
        """Where no sentence may end, a full stop is still allowed as the start of an ellipsis."""
        matcher = line.prefix.matcher
        return matcher is None or line.is_accepted or bool(matcher.validate(self._space))


def _has_left_its_string(line: Line, matcher: Matcher) -> bool:
    """Whether a quote has closed the field of a schema in which words were being counted."""
    return line.progress.is_counted and not Progress.of(matcher, 0).is_counted
