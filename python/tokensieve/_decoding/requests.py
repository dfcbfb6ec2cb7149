"""A server's constrained requests. An error in a worker stops the server, so each fails alone."""

from array import array
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from logging import Logger

from .._constraints.base import Constraint
from .._core import Matcher, fill_bitmasks
from .._errors import ArgumentError, BudgetError, TokensieveError
from .._masks.numpy_arrays import Bitmask, bitmask_of, empty_bitmask
from .lexicon import Lexicon
from .rows import Row


class Request:
    """One sequence. Until it is started, and once it has failed, it can only end."""

    def __init__(self, end_tokens: Iterable[int], vocabulary_size: int, log: Logger) -> None:
        self.closing = bitmask_of(end_tokens, vocabulary_size)
        """Its end tokens alone."""
        self.output: Row | None = None
        """Its committed tokens, or None once it has failed."""
        self._vocabulary_size = vocabulary_size
        self._log = log

    @contextmanager
    def failing_alone(self) -> Iterator[None]:
        """Any error in this block only ends this request."""
        try:
            yield
        except (KeyboardInterrupt, SystemExit):
            raise
        except BaseException as error:  # A panic in Rust is no `Exception`.
            self.output = None
            is_expected = isinstance(error, TokensieveError)
            self._log.error(
                "A constrained request was ended early: %r", error, exc_info=not is_expected
            )

    def start(self, constraint: Constraint, lexicon: Lexicon, budget: int | None) -> None:
        """Call it within `failing_alone`, along with the reading of its arguments."""
        try:
            self.output = Row(lexicon.matcher(constraint, budget))
        except BudgetError as error:
            # It is too late to refuse the request. Cut off, it at least ends with "length".
            self._log.warning("A constrained request will be cut off at its max_tokens: %s", error)
            self.output = Row(lexicon.matcher(constraint))

    def commit(self, tokens: Sequence[int]) -> None:
        with self.failing_alone():
            self.output = self.after(tokens)
            if self.output is not None and self.output.is_dead:
                raise ArgumentError("the server committed a token that the constraint forbids")

    def after(self, tokens: Sequence[int]) -> Row | None:
        """Where `tokens` would lead. The request does not move."""
        if self.output is None or not tokens:
            return self.output
        ids = self.output.ids + array("q", tokens).tobytes()
        return self.output.moved_to(ids, self._vocabulary_size)


def bitmask_after(
    requests: Sequence[Request], drafts: Sequence[Sequence[int]], vocabulary_size: int
) -> Bitmask:
    """A row for each request after its drafts. One that is over or has failed can only end."""
    matchers: dict[int, Matcher] = {}
    for number, (request, tokens) in enumerate(zip(requests, drafts, strict=True)):
        with request.failing_alone():
            if (row := request.after(tokens)) is not None and row.is_open:
                matchers[number] = row.matcher
    filled = empty_bitmask(len(matchers), vocabulary_size)
    try:
        fill_bitmasks(matchers.values(), filled)
    except BaseException as error:
        if isinstance(error, KeyboardInterrupt | SystemExit):
            raise
        # The batch's error names no row, so find it.
        for place, (number, matcher) in enumerate(matchers.items()):
            with requests[number].failing_alone():
                if requests[number].output is not None:
                    matcher.fill_bitmask(filled, place)
    bitmask = empty_bitmask(len(requests), vocabulary_size)
    bitmask[list(matchers)] = filled
    for number, request in enumerate(requests):
        if number not in matchers or request.output is None:
            bitmask[number] = request.closing
    return bitmask
