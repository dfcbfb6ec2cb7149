"""The token sequences that spell an owed phrase, for the model to be led along."""

import math

from ..arrays import Array
from ..spelling import tokens_of
from ..task import Task
from ..tree import Prefix, Tokens
from .pace import Item

# Only so many owed items are offered at a time, which keeps a step's cost level.
_ITEMS_OFFERED = 32


class Leads:
    def __init__(self, task: Task) -> None:
        self._task = task
        self._spellings: dict[tuple[Item, bool], list[Tokens]] = {}

    def likeliest(
        self, prefix: Prefix, owed: list[Item], logits: Array, count: int
    ) -> list[Tokens]:
        """The best spelling of each of the `count` items that the model is nearest to writing."""
        offered = [
            (item, tokens)
            for item in owed[:_ITEMS_OFFERED]
            for tokens in self._of(item, first=not prefix.has_text)
        ]
        values = logits[[tokens[0] for _, tokens in offered]].tolist()
        ranked = sorted(zip(values, offered, strict=True), key=lambda pair: -pair[0])
        in_word = prefix.piece[-1:].isalnum()
        best: dict[Item, Tokens] = {}
        for value, (item, tokens) in ranked:
            if len(best) == count or value == -math.inf:
                break
            if item not in best and not (in_word and self._joins_word(tokens)):
                best[item] = tokens
        return list(best.values())

    def _joins_word(self, tokens: Tokens) -> bool:
        return (self._task.lexicon.token_bytes(tokens[0]) or b"")[:1].isalnum()

    def _of(self, item: Item, *, first: bool) -> list[Tokens]:
        if (item, first) not in self._spellings:
            cased = (form for phrase in item for form in (phrase, phrase[0].upper() + phrase[1:]))
            texts = dict.fromkeys(space + form for form in cased for space in (" ", ""))
            task = self._task
            spellings = (tokens_of(t, task.tokenizer, task.lexicon, first=first) for t in texts)
            self._spellings[item, first] = [tokens for tokens in spellings if tokens]
        return self._spellings[item, first]
