"""Serves searches with logits.

A search is a generator, and never calls the model. It yields an `Ask` and is sent the logits, so
the asks of many searches can be answered together, whatever their prompts.
"""

import itertools
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from typing import Any, Generic, NamedTuple, TypeAlias, TypeVar

from .._trace import Step
from .arrays import Array
from .counts import Counts
from .tree import Tokens

_T = TypeVar("_T")


class Ask(NamedTuple):
    """A request for the logits after some equally long continuations of a prompt."""

    prompt: Tokens
    rows: Sequence[Tokens]
    counts: Counts
    """Where the cost of the answer is added."""


Asking: TypeAlias = Generator[Ask | Step, Any, _T]
"""A search, or a part of one. It may also yield a `Step` that is settled, and is then sent None."""

Answer = Callable[[Sequence[Ask]], Sequence[Array]]
"""Gives the logits for each ask of one round, which are the asker's to change."""


class Driver(Generic[_T]):
    """Runs up to `at_once` searches side by side. When one ends, the next takes its place."""

    def __init__(self, searches: Iterable[Asking[_T]], answer: Answer, *, at_once: int = 1) -> None:
        self._unbegun = enumerate(searches)
        self._answer = answer
        self._at_once = at_once
        self._waiting: list[tuple[int, Asking[_T], Ask]] = []
        self._results: dict[int, _T] = {}
        self._is_done = False

    def steps(self, until: Callable[[], bool] = bool) -> Iterator[tuple[int, Step]]:
        """Run the searches, and yield each settled step with the number of its search."""
        while not self._is_done and not until():
            yield from self._round()

    def in_order(self) -> Iterator[_T]:
        """Run what is left, and yield what each search returns once those before it have."""
        for number in itertools.count():
            while number not in self._results:
                if self._is_done:
                    return
                for _ in self._round():
                    pass
            yield self._results.pop(number)

    def results(self) -> list[_T]:
        return list(self.in_order())

    def _round(self) -> Iterator[tuple[int, Step]]:
        while len(self._waiting) < self._at_once and (begun := next(self._unbegun, None)):
            yield from self._resume(*begun, None)
        served, self._waiting = self._waiting, []
        self._is_done = not served
        if served:
            answers = self._answer([ask for _, _, ask in served])
            for (number, search, _), logits in zip(served, answers, strict=True):
                yield from self._resume(number, search, logits)

    def _resume(
        self, number: int, search: Asking[_T], logits: Array | None
    ) -> Iterator[tuple[int, Step]]:
        """Run one search as far as its next ask, or its end."""
        try:
            said = search.send(logits)
            while isinstance(said, Step):
                yield number, said
                said = next(search)
        except StopIteration as end:
            self._results[number] = end.value
        else:
            self._waiting.append((number, search, said))
