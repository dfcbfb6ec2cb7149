"""One prompt with its constraint and settings: all that its texts share."""

import time
from collections.abc import Callable
from typing import Any

from .._constraints.base import Constraint
from .._decoding.lexicon import Lexicon
from .arrays import Array
from .options import Settings
from .tree import Prefix, Tokens


class Task:
    def __init__(
        self,
        prompt: Tokens,
        lexicon: Lexicon,
        constraint: Constraint | None,
        settings: Settings,
        *,
        tokenizer: Any,
        prompt_text: str,
        model_name: str,
        zeros: Callable[[int], Array],
    ) -> None:
        self.prompt = prompt
        self.lexicon = lexicon
        self.constraint = constraint
        self.settings = settings
        self.tokenizer = tokenizer
        self.prompt_text = prompt_text
        self.model_name = model_name
        self.zeros = zeros
        """Makes a row of the kind that the model gives."""

        started = time.perf_counter()
        self.root = Prefix()
        if constraint is not None:
            budget = settings.max_new_tokens if settings.budget else None
            self.root.matcher = lexicon.matcher(constraint, budget)
            if settings.budget:
                self.root.matcher_without_budget = lexicon.matcher(constraint)
        self.compile_seconds = time.perf_counter() - started

    def is_over(self, prefix: Prefix) -> bool:
        return (
            prefix.has_ended or prefix.has_stopped or prefix.depth >= self.settings.max_new_tokens
        )
