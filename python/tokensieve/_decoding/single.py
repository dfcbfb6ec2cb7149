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
from .batch import Batch
from .lexicon import Lexicon


class Follower:
    def __init__(self, constraint: Constraint, lexicon: Lexicon, budget: int | None) -> None:
        self._constraint = instance(constraint, Constraint, "constraint")
        self._budget = None if budget is None else integer(budget, "max_new_tokens")
        # Compiling now raises before the model runs, and the engine keeps what it compiled.
        lexicon.matcher(constraint, self._budget)
        self._in_own_loop: dict[str, Any] = {}

    def follow(self, ids: NDArray[Any], lexicon: Lexicon, loop: FrameType | None) -> Batch:
        """The generation of `ids`, as a batch of one row. `loop` is the engine's running call.

        Its ids alone can't tell a step from a new prompt that is one token longer. So a generation
        is kept among the variables of its call, and ends with it.
        """
        rows, name = ids.astype(np.int64)[None], f"tokensieve {id(self)}"
        kept = self._in_own_loop if loop is None else loop.f_locals
        batch: Batch | None = kept.get(name)
        if batch is None or not (
            batch.has_prompts_of(rows) and (loop or batch.is_continued_by(batch.generated(rows)))
        ):
            matcher = lexicon.matcher(self._constraint, self._budget)
            batch = kept[name] = Batch(rows, [matcher], lexicon.size, lexicon.end_tokens)
        if batch.follow(batch.generated(rows))[0].is_dead:
            raise ArgumentError(
                "the engine took a token that the constraint forbids: "
                "a later logits processor, a grammar or a sampler overrode the mask"
            )
        return batch


def running_call(package: str, functions: Collection[str]) -> FrameType | None:
    """The nearest caller that is one of a package's functions, by their qualified names."""
    frame: FrameType | None = sys._getframe(1)
    while frame is not None:
        is_named = frame.f_code.co_qualname in functions
        if is_named and frame.f_globals.get("__package__") == package:
            return frame
        frame = frame.f_back
    return None
