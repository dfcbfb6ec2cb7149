"""Drawing one text, and stepping back where the model wants what it may not have.

A branch's weight is the model's probability for it times the share of it that is known to be
open. Shares are passed up only when a branch is left, since only a second draw reads them.
"""

import itertools
import math
from dataclasses import dataclass

from .._errors import Keyword, Message
from .._trace import Backtrack, Reason, StepKind
from .arrays import Array
from .driver import Asking
from .futility import is_about_punctuation, was_forced
from .jumping import fixed_scores
from .options import REFUSALS_PER_RETRY
from .recording import context_of
from .result import Result
from .tree import Node, Prefix, Scores
from .writer import Writer

# Rules that keep refusing hint at an earlier mistake: go back further each time, then start over.
_WORDS_BACK = (1, 2, 4, 8, 16)
_DOUBT = REFUSALS_PER_RETRY * math.log(0.5)


@dataclass(frozen=True, slots=True)
class _Retreat:
    target: Prefix
    abandoned: str
    reason: Reason
    allowed_mass: float


class Search:
    def __init__(self, writer: Writer, start: Prefix | None = None) -> None:
        """With `start`, it goes on from a text that another search began."""
        self._writer = writer
        self._task = task = writer.task
        self._scorer, self._recorder = writer.scorer, writer.recorder
        self._settings = task.settings
        self._path = [Node(prefix) for prefix in (task.root, *(start or task.root).path())]
        self._nodes = {node.prefix: node for node in self._path}
        self._children: dict[tuple[Prefix, int], Prefix] = {}
        self._scored: list[Node] = []
        self._retreats: list[_Retreat] = []
        self._window = self._settings.window if self._settings.backtrack else 0
        self._settled = 0
        """So many tokens can't be undone."""
        self._furthest = len(self._path) - 1
        self._renew_retries()

    def _renew_retries(self) -> None:
        self._retries = self._refusals = self._doubts = 0

    def result(self) -> Asking[Result]:
        while not self._task.is_over(self._path[-1].prefix):
            yield from self._move()
        return self._writer.result(self._path[-1].prefix, self._backtracks())

    def steps(self) -> Asking[Result]:
        """As `result`, but it also yields each step as soon as that is settled."""
        sent = self._settled = len(self._path) - 1
        while not self._task.is_over(self._path[-1].prefix):
            yield from self._move()
            self._settled = max(self._settled, self._furthest - self._window)
            fresh, sent = self._path[sent + 1 : self._settled + 1], self._settled
            yield from (node.prefix.step for node in fresh if node.prefix.step)
        result = yield from self.result()
        yield from result.trace.steps[sent:]
        return result

    def _move(self) -> Asking[None]:
        """Take one token, have one refused, or step back."""
        node = self._path[-1]
        scores = yield from self._scores(node)
        weights = node.weights(scores)
        if weights.max() == -math.inf:
            yield from self._leave_dead_end(node)
            return
        if (yield from self._steps_back_for_low_mass(node, scores)):
            return
        token = self._scorer.draw(weights)
        if node.first_choice is None:
            node.first_choice = token
        child = self._children.get((node.prefix, token))
        if child is None:
            child = self._writer.extend(node.prefix, token)
            if not self._writer.rules_allow(child):
                abandoned = child.piece or self._recorder.label(token)
                self._note(node, abandoned, "rule", node.less_refused(scores.allowed_mass))
                yield from self._refuse(node, token)
                return
        self._enter(child, scores, weights, "own" if token == node.first_choice else "replacement")

    def _scores(self, node: Node) -> Asking[Scores]:
        if node.scores is None:
            self._scored.append(node)
            node.scores = fixed_scores(self._task, self._scorer, node.prefix)
        if node.scores is None:
            logits = yield from self._writer.logits([node.prefix])
            node.scores = self._scorer.score(node.prefix, logits[0])
        return node.scores

    def _enter(self, child: Prefix, scores: Scores, weights: Array, kind: StepKind) -> None:
        node = self._path[-1]
        mass = node.less_refused(scores.allowed_mass)
        self._recorder.record(child, scores, weights, kind=kind, allowed_mass=mass)
        node.last_choice = self._children[node.prefix, child.token] = child
        self._path.append(self._nodes.setdefault(child, Node(child)))
        if child.depth > self._furthest:
            self._furthest = child.depth
            self._renew_retries()
        for scored in self._scored:
            if scored.prefix.depth < child.depth - self._window:
                scored.scores = None
        self._scored = [scored for scored in self._scored if scored.scores is not None]

    def _steps_back_for_low_mass(self, node: Node, scores: Scores) -> Asking[bool]:
        # The budget would hurry any other word just as much, so its part is left out.
        if (
            node.has_triggered
            or node.less_refused(scores.mass_without_budget) >= self._settings.min_mass
            or self._retries >= self._settings.max_retries
        ):
            return False
        node.has_triggered = True
        depth = self._word_start(1, max(self._settled, self._furthest - self._window))
        if (yield from self._is_futile(depth, scores)):
            return False
        self._retries += 1
        yield from self._retreat(depth, "low_mass")
        return True

    def _word_start(self, words: int, floor: int) -> int:
        """The depth just before the last `words` words, or `floor` if that is deeper."""
        depth = len(self._path) - 1
        while words and depth > floor:
            prefix = self._path[depth].prefix
            words -= not (prefix.continues_word() or prefix.piece.isspace())
            depth -= 1
        return depth

    def _is_futile(self, depth: int, scores: Scores) -> Asking[bool]:
        """Whether going back to `depth` would only lead to the same trouble."""
        node, lexicon = self._path[-1], self._task.lexicon
        choices = []
        for before, after in itertools.pairwise(self._path[depth:]):
            earlier = yield from self._scores(before)
            choices.append((before.weights(earlier), after.prefix.token))
        if was_forced(lexicon, choices):
            return True
        # What a rule refuses depends on the words before, as a grammar's punctuation doesn't.
        wanted = next(iter(scores.favourites))
        return not node.refused and is_about_punctuation(
            lexicon, node.prefix, scores.logits, wanted
        )

    def _retreat(self, depth: int, reason: Reason) -> Asking[None]:
        node, mass = self._path[-1], 0.0
        if reason != "dead_end":
            scores = yield from self._scores(node)
            mass = node.less_refused(scores.allowed_mass)
        abandoned = "".join(left.prefix.piece for left in self._path[depth + 1 :])
        self._note(self._path[depth], abandoned, reason, mass)
        while len(self._path) > depth + 1:
            left = self._path.pop()
            scores = yield from self._scores(left)
            self._path[-1].discounts[left.prefix.token] = left.log_open_share(scores)

    def _leave_dead_end(self, node: Node) -> Asking[None]:
        if not self._settings.backtrack or node.prefix.depth <= self._settled:
            yield from self._give_up("every token is masked, refused or leads to a dead end")
            return
        yield from self._retreat(node.prefix.depth - 1, "dead_end")
        yield from self._refuse(self._path[-1], node.prefix.token)

    def _refuse(self, node: Node, token: int) -> Asking[None]:
        scores = yield from self._scores(node)
        node.refused[token] = scores.probability(token)
        node.discounts[token] = -math.inf
        self._refusals += 1
        limit = self._settings.max_refusals
        if node.prefix.step and node.prefix.step.kind == "violation":
            # Most rules refuse all that follows a fault, and a slow one would stall every token.
            limit = min(limit, REFUSALS_PER_RETRY)
        if self._refusals > limit:
            retries = Keyword("max_retries", str(self._settings.max_retries))
            why = Message(f"{self._refusals} tokens were refused (", retries, ")")
            yield from self._give_up(why)
        elif self._settings.backtrack and len(node.refused) % REFUSALS_PER_RETRY == 0:
            node.doubt += _DOUBT
            depth = self._word_start(_WORDS_BACK[self._doubts % len(_WORDS_BACK)], self._settled)
            self._doubts += 1
            if depth < node.prefix.depth:
                yield from self._retreat(depth, "rule")

    def _give_up(self, why: str) -> Asking[None]:
        node = self._path[-1]
        if self._settings.on_dead_end == "raise":
            raise self._recorder.refusal(node.prefix, why, self._backtracks())
        scores = yield from self._scores(node)
        if scores.logits.max() == -math.inf:
            logits = yield from self._writer.logits([node.prefix])
            scores = self._scorer.score(node.prefix, logits[0], penalise=False)
        if scores.logits.max() == -math.inf:
            why = "the model gives no probability to any token that the constraint allows"
            raise self._recorder.refusal(node.prefix, why, self._backtracks())
        token = max(node.refused, key=node.refused.__getitem__, default=None)
        if token is None:
            token = self._scorer.draw(scores.logits)
        # A token that only led to a dead end breaks no rule itself.
        if (child := self._children.get((node.prefix, token))) is not None:
            self._enter(child, scores, scores.logits, "own")
        else:
            self._enter(self._writer.extend(node.prefix, token), scores, scores.logits, "violation")
        self._settled = self._furthest = len(self._path) - 1
        self._renew_retries()

    def _note(self, target: Node, abandoned: str, reason: Reason, mass: float) -> None:
        self._retreats.append(_Retreat(target.prefix, abandoned, reason, mass))

    def _backtracks(self) -> list[Backtrack]:
        final = {node.prefix for node in self._path}
        return [
            Backtrack(
                position=retreat.target.depth,
                context=context_of(retreat.target),
                abandoned=retreat.abandoned,
                reason=retreat.reason,
                allowed_mass=retreat.allowed_mass,
                replacement=self._word_after(retreat.target),
                on_final_path=retreat.target in final,
            )
            for retreat in self._retreats
        ]

    def _word_after(self, prefix: Prefix) -> str:
        word = ""
        child = self._nodes[prefix].last_choice
        while child is not None and (not word.strip() or child.continues_word()):
            word += child.piece
            child = self._nodes[child].last_choice
        return word
