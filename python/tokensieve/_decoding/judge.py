"""Python rules, tried on a row's best candidates."""

from collections.abc import Iterable, Sequence
from functools import lru_cache

from .lexicon import Lexicon
from .rules import Rule, allows

# Enough for beams and drafts, which ask again about the texts of the last few steps.
_REMEMBERED_VERDICTS = 4096


class Judge:
    def __init__(
        self, rules: Sequence[Rule], lexicon: Lexicon, *, budget: int | None, wanted: int
    ) -> None:
        self._lexicon = lexicon
        self._budget = budget
        self._wanted = wanted
        self._allows = lru_cache(_REMEMBERED_VERDICTS)(lambda *asked: _all_allow(rules, *asked))

    def refused(self, tokens: Sequence[int]) -> bool:
        """Whether the rules are against the text so far, as they may be for a spare beam."""
        text = self._lexicon.spell(tokens).piece
        return bool(text) and not self._allows(text, len(tokens) == self._budget)

    def passing(self, tokens: Sequence[int], candidates: Iterable[int]) -> list[int]:
        """The first of `candidates` that may follow `tokens`, as many as are wanted."""
        written = self._lexicon.spell(tokens)
        is_last = len(tokens) + 1 == self._budget
        passed = []
        for token in candidates:
            piece = self._lexicon.spell([token], written).piece
            is_finished = is_last or token in self._lexicon.end_tokens
            if not (piece or is_finished) or self._allows(written.piece + piece, is_finished):
                passed.append(token)
                if len(passed) == self._wanted:
                    break
        return passed


def _all_allow(rules: Sequence[Rule], text: str, finished: bool) -> bool:
    return all(allows(rule, text, finished) for rule in rules)
