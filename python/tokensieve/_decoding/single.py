"""A logits processor for an engine that shows one sequence at a time, and marks no beginning."""

import sys
from collections.abc import Collection
from types import FrameType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._arguments import instance, integer
from .._constraints.base import Constraint
from .._errors import ArgumentError
from .._masks.numpy_arrays import Bitmask, bitmask_of, empty_bitmask
from .lexicon import Lexicon
from .rows import ID_BYTES, Row


class Follower:
    def __init__(self, constraint: Constraint, lexicon: Lexicon, budget: int | None) -> None:
        self._constraint = instance(constraint, Constraint, "constraint")
        self._budget = None if budget is None else integer(budget, "max_new_tokens")
        # Compiling now raises before the model runs, and the engine keeps what it compiled.
        lexicon.matcher(constraint, self._budget)
        self._in_own_loop: dict[str, Any] = {}
        self._name = f"tokensieve {id(self)}"

    def follow(self, ids: NDArray[Any], lexicon: Lexicon, loop: FrameType | None) -> Row:
        """The row that `ids` have reached. `loop` is the engine's running call, if there is one.

        Ids alone can't tell a step from a new prompt that is one token longer. So a generation is
        kept among the variables of its call, and ends with it.
        """
        given = ids.astype(np.int64).tobytes()
        kept = self._in_own_loop if loop is None else loop.f_locals
        row: Row
        prompt, row = kept.get(self._name, (b"", None))
        generated = given[len(prompt) :]
        is_known = row is not None and given.startswith(prompt)
        if is_known and (loop or row.ids.startswith(generated[:-ID_BYTES])):
            row = row.moved_to(generated, lexicon.size)
        else:
            prompt, row = given, Row(lexicon.matcher(self._constraint, self._budget))
        kept[self._name] = prompt, row
        if row.is_dead:
            raise ArgumentError(
                "the engine took a token that the constraint forbids: "
                "a later logits processor, a grammar or a sampler overrode the mask"
            )
        return row


def bitmask_after(row: Row, lexicon: Lexicon) -> Bitmask:
    """One row of mask. An engine that runs a step ahead also asks about a text that has ended."""
    if not row.is_open:
        return bitmask_of(lexicon.end_tokens, lexicon.size)
    words: Bitmask = empty_bitmask(1, lexicon.size)[0]
    row.matcher.fill_bitmask(words)
    return words


def running_call(package: str, functions: Collection[str]) -> FrameType | None:
    """The nearest caller that is one of a package's functions, by their qualified names."""
    frame: FrameType | None = sys._getframe(1)
    while frame is not None:
        is_named = frame.f_code.co_qualname in functions
        if is_named and frame.f_globals.get("__package__") == package:
            return frame
        frame = frame.f_back
    return None
