"""A row's place in its constraint, found from its tokens and never from its number.

Generation loops reorder, copy, repeat and rewind rows. Tokens are held as the bytes of an int64
array, so comparing two long rows is one `memcmp`.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .._core import Matcher

ID_BYTES = 8
# Beams share long beginnings, so their ends tell them apart soonest.
_TAIL_BYTES = 8 * ID_BYTES


class Row(NamedTuple):
    """Some generated tokens, and a matcher that is never moved again."""

    matcher: Matcher
    ids: bytes = b""
    taken: int = 0
    """How many of the tokens the matcher took. It takes none after an end or a refused one."""

    @property
    def tokens(self) -> Sequence[int]:
        return memoryview(self.ids).cast("q")

    @property
    def is_open(self) -> bool:
        return self.taken * ID_BYTES == len(self.ids) and not self.matcher.is_finished

    @property
    def is_dead(self) -> bool:
        """Whether it holds a forbidden token, as spare beams and bad drafts do."""
        return self.taken * ID_BYTES < len(self.ids) and not self.matcher.is_finished

    def leads_to(self, ids: bytes) -> bool:
        tail = self.ids[-_TAIL_BYTES:]
        return ids.startswith(tail, len(self.ids) - len(tail)) and ids.startswith(self.ids)

    def shared_with(self, ids: bytes) -> int:
        """How many tokens this row and `ids` begin with in common."""
        count = min(len(ids), len(self.ids)) // ID_BYTES
        if ids.startswith(self.ids) or self.ids.startswith(ids):
            return count
        ours, theirs = (np.frombuffer(data, np.int64, count) for data in (self.ids, ids))
        return int((ours != theirs).argmax())

    def moved_to(self, ids: bytes, vocabulary_size: int) -> Row:
        """The row of `ids`, at the cost of the tokens in which it differs from this one."""
        shared = self.shared_with(ids)
        if shared > self.taken:
            return Row(self.matcher, ids, self.taken)
        matcher, taken = self.matcher.fork(), shared
        if shared < self.taken:
            matcher.rollback(self.taken - shared)
        for token in memoryview(ids).cast("q")[shared:]:
            if matcher.is_finished or not (0 <= token < vocabulary_size and matcher.advance(token)):
                break
            taken += 1
        return Row(matcher, ids, taken)


def nearest(rows: Sequence[Row], ids: bytes) -> Row:
    """One of `rows` from which the way to `ids` is short."""
    for row in rows:
        if row.leads_to(ids):
            return row
    return max(rows, key=lambda row: row.shared_with(ids))
