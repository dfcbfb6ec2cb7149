"""The rows of one generation, from each step of its loop to the next."""

from collections import deque
from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from .._core import Matcher, fill_bitmasks
from .._masks.numpy_arrays import Bitmask, bitmask_of, empty_bitmask
from .rows import ID_BYTES, Row, nearest

Ids = NDArray[np.int64]

# A single row may go back to a draft that it left. This many are remembered.
_ABANDONED_ROWS = 32


class Batch:
    def __init__(
        self, prompts: Ids, matchers: Sequence[Matcher], vocabulary_size: int, stops: Iterable[int]
    ) -> None:
        """Each of `matchers` serves an equal run of rows, as transformers repeats its prompts.

        `stops` are the ids on which the loop ends a row.
        """
        self.prompt_length = prompts.shape[1]
        self._prompts = prompts.tobytes()
        self._vocabulary_size = vocabulary_size
        self._run = len(prompts) // len(matchers)
        self.rows = [Row(matcher) for matcher in matchers for _ in range(self._run)]
        self._abandoned: deque[Row] = deque(maxlen=_ABANDONED_ROWS)
        self._has_gone_back = False
        self._bitmask = empty_bitmask(len(prompts), vocabulary_size)
        self.closing = bitmask_of(stops, vocabulary_size)
        """The mask of a row that can only end."""

    def has_prompts_of(self, ids: Ids) -> bool:
        return (
            len(ids) == len(self.rows)
            and ids.shape[1] >= self.prompt_length
            and ids[:, : self.prompt_length].tobytes() == self._prompts
        )

    def generated(self, ids: Ids) -> list[bytes]:
        return [ids[number, self.prompt_length :].tobytes() for number in range(len(ids))]

    def is_continued_by(self, generated: list[bytes]) -> bool:
        """Whether these rows look like a later step, and not like a new and longer prompt.

        A step adds one token to a known row, or goes back. Only a loop that has gone back before
        is believed to do both at once, as it does after a rejected draft.
        """
        for number, ids in enumerate(generated):
            own = self.rows[number]
            if len(ids) == len(own.ids) + ID_BYTES and own.leads_to(ids):
                continue
            known = self._relatives(number)
            if any(len(ids) == len(row.ids) + ID_BYTES and row.leads_to(ids) for row in known):
                continue
            seen = ids[:-ID_BYTES] if self._has_gone_back else ids
            if not any(row.ids.startswith(seen) for row in known):
                return False
        return True

    def follow(self, generated: list[bytes]) -> list[Row]:
        """Move to these rows. After an error, the batch is as it was."""
        rows = []
        for number, ids in enumerate(generated):
            row = self.rows[number]
            if not row.leads_to(ids):
                row = nearest(self._relatives(number), ids)
            rows.append(row.moved_to(ids, self._vocabulary_size))
        if len(rows) == 1 and len(rows[0].ids) <= len(self.rows[0].ids):
            self._has_gone_back |= bool(self.rows[0].ids)
            self._abandoned.appendleft(self.rows[0])
        self.rows = rows
        return rows

    def bitmask(self) -> Bitmask:
        """The mask of each row, until the next call. A row that is not open can only end."""
        fill_bitmasks([row.matcher for row in self.rows], self._bitmask)
        for number, row in enumerate(self.rows):
            if not row.is_open:
                self._bitmask[number] = self.closing
        return self._bitmask

    def _relatives(self, number: int) -> list[Row]:
        """The known rows that have the same constraint as row `number`."""
        first = number - number % self._run
        return [*self.rows[first : first + self._run], *self._abandoned]
