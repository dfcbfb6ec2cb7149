"""A request's place in its constraint, for a server that moves it token by token.

An error while a mask is filled would stop the server. So the row then allows only an end, and the
next token is refused, which servers take as the failure of that request alone.
"""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from copy import copy
from logging import Logger
from typing import Self

from .._constraints.base import Constraint
from .._core import Matcher
from .._errors import LimitError, TokensieveError
from .._masks.numpy_arrays import Bitmask, bitmask_of, empty_bitmask
from .._vocabulary.vocabulary import Vocabulary

# Spent on a server's compiling thread, so that the batch meets fewer slow masks.
_PREPARING_SECONDS = 0.02


class Cursor:
    """It has no budget: a text that is cut off must look so, and not be closed in a hurry."""

    def __init__(
        self, constraint: Constraint, vocabulary: Vocabulary, end_tokens: Iterable[int], log: Logger
    ) -> None:
        """Raises if the vocabulary can't spell the constraint, or the first mask is too costly."""
        self.fault: str | None = None
        """Why it failed. It takes no token after that."""
        self.is_finished = False
        self._end_tokens, self._size, self._log = frozenset(end_tokens), vocabulary.size, log
        self._tokens_past_end = 0
        try:
            self._matcher = Matcher(constraint, vocabulary, eos_token_ids=self._end_tokens)
            self._matcher.fill_bitmask(empty_bitmask(1, self._size))
            # Where an end token is text, the matcher doesn't use this vocabulary's caches.
            if not any(vocabulary.token_bytes(token) for token in self._end_tokens):
                with suppress(LimitError):
                    vocabulary.prepare(constraint, seconds=_PREPARING_SECONDS)
        except (Exception, KeyboardInterrupt, SystemExit):
            raise
        except BaseException as panic:  # A panic in Rust is no `Exception`.
            raise RuntimeError(f"tokensieve failed on this constraint: {panic!r}") from panic

    def fill(self, bitmask: Bitmask, row: int) -> None:
        if self.fault is None and not self.is_finished:
            try:
                self._matcher.fill_bitmask(bitmask, row)
                return
            except BaseException as error:
                self._fail(error)
        bitmask[row] = bitmask_of(self._end_tokens, bitmask.shape[1] * 32)

    def accept(self, tokens: Sequence[int]) -> bool:
        """Take all of `tokens`, or none. Whatever follows an end token is passed over."""
        if self.fault is not None:
            return False
        taken = 0
        try:
            for token in tokens:
                if self.is_finished:
                    self._tokens_past_end += 1
                elif 0 <= token < self._size and self._matcher.advance(token):
                    self.is_finished = token in self._end_tokens and self._matcher.is_finished
                else:
                    self.rollback(taken)
                    return False
                taken += 1
        except BaseException as error:
            self._fail(error)
            return False
        return True

    def count_acceptable(self, tokens: Sequence[int]) -> int:
        """How many of `tokens` would be taken in turn, up to an end token. It does not move."""
        if self.fault is not None or self.is_finished:
            return 0
        known = next((n for n, t in enumerate(tokens) if not 0 <= t < self._size), len(tokens))
        try:
            return self._matcher.validate(tokens[:known])
        except BaseException as error:
            self._fail(error)
            return 0

    def rollback(self, count: int) -> None:
        past_end = min(count, self._tokens_past_end)
        self._tokens_past_end -= past_end
        if count > past_end and self.fault is None:
            try:
                self._matcher.rollback(count - past_end)
                self.is_finished = False
            except BaseException as error:
                self._fail(error)

    def reset(self) -> None:
        self._matcher.reset()
        self.fault, self.is_finished, self._tokens_past_end = None, False, 0

    def fork(self) -> Self:
        fork = copy(self)
        fork._matcher = self._matcher.fork()
        return fork

    def _fail(self, error: BaseException) -> None:
        if isinstance(error, KeyboardInterrupt | SystemExit):
            raise error
        self.fault = str(error) or repr(error)
        is_expected = isinstance(error, TokensieveError)
        self._log.error("A constrained request has failed: %r", error, exc_info=not is_expected)
