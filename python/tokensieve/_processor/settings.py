"""A processor's arguments, checked."""

from dataclasses import dataclass
from typing import Any, Self

from .._arguments import instance, integer, token_ids
from .._constraints.base import Constraint
from .._constraints.phrases import Ban
from .._decoding.lexicon import Lexicon
from .._decoding.rules import Rule, checked_rules
from .._errors import ArgumentError, ArgumentTypeError
from .._vocabulary.readers import reading_of


@dataclass(frozen=True)
class Settings:
    constraints: tuple[Constraint, ...]
    is_per_prompt: bool
    tokenizer: Any
    budget: int | None
    end_tokens: tuple[int, ...] | None
    rules: tuple[Rule, ...]
    max_candidates: int

    @classmethod
    def checked(
        cls,
        constraint: object,
        tokenizer: Any,
        max_new_tokens: object,
        eos_token_ids: object,
        rules: object,
        max_candidates: object,
    ) -> Self:
        listed_rules = checked_rules(rules)
        if constraint is None and listed_rules:
            constraint = Ban([])
        ends = None if eos_token_ids is None else token_ids(eos_token_ids, "eos_token_ids")
        if ends == ():
            raise ArgumentError("eos_token_ids is empty: name an id, or leave it out")
        return cls(
            constraints=_constraints(constraint),
            is_per_prompt=not isinstance(constraint, Constraint),
            tokenizer=tokenizer,
            budget=None if max_new_tokens is None else integer(max_new_tokens, "max_new_tokens"),
            end_tokens=ends,
            rules=listed_rules,
            max_candidates=integer(max_candidates, "max_candidates", least=1),
        )

    def lexicon(self, width: int, loop_end_tokens: tuple[int, ...]) -> Lexicon:
        """The tokens for scores of this width."""
        ends = self.end_tokens or loop_end_tokens or None
        # Scores past a mask's end are forbidden anyway, so a wider model needs no new vocabulary.
        needed = max(len(reading_of(self.tokenizer).table), max(ends or [0]) + 1)
        return Lexicon(self.tokenizer, min(width, needed), ends)

    def likely_lexicon(self) -> Lexicon:
        """The best guess at those tokens before any model is seen."""
        reading = reading_of(self.tokenizer)
        # `generate()` may yet name an end token. Until then, an id past the others stands in.
        stand_in = () if reading.end_tokens else (len(reading.table),)
        return self.lexicon(2**32, stand_in)


def _constraints(given: object) -> tuple[Constraint, ...]:
    if isinstance(given, Constraint):
        return (given,)
    if not isinstance(given, list | tuple):
        hint = ": a grammar's source goes in Grammar(...)" if isinstance(given, str) else ""
        raise ArgumentTypeError(
            f"constraint must be a Constraint or a list of them, not {type(given).__name__}{hint}"
        )
    if not given:
        raise ArgumentError("the list of constraints is empty: it needs one for each prompt")
    return tuple(instance(item, Constraint, f"constraint[{at}]") for at, item in enumerate(given))
