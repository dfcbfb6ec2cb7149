"""Style transfer: rewriting after the nearest examples, or with an adapter."""

import os
from typing import Any

import tokensieve as ts

from .. import _run_records
from .._arguments import integer
from .._errors import ArgumentError, BudgetError, Keyword, LimitError, Message, Refused
from .._files.rows import Row
from . import _models, _runs
from ._models import EMBEDDER, Messages, assistant, user
from ._rows import Source, read

PAIR = ("plain", "styled")
NEUTRAL = "plain, neutral English"

# What one row can run into without anything being wrong with the run.
ROW_FAILURES = (BudgetError, LimitError, Refused)


def request(text: str) -> Messages:
    """Stored adapters were trained on exactly these words, so they must never change."""
    return user(f"Rewrite this text in your own style, and keep its meaning:\n\n{text}")


class Restyler:
    """Rewrites texts in the style of `pairs`, of the sampler's adapter, or of both.

    `pairs` has the columns `plain` and `styled`. Those nearest to a text go before it as
    examples, as many as fit in `example_tokens`.
    """

    def __init__(
        self,
        sampler: "ts.Sampler",
        pairs: Source | None = None,
        *,
        example_tokens: int = 512,
        embedder: Any = EMBEDDER,
    ) -> None:
        self._sampler = _models.checked_sampler(sampler)
        self._budget = integer(example_tokens, "example_tokens")
        rows = [] if pairs is None else read(pairs, PAIR)
        self._pairs = list(dict.fromkeys((row["plain"], row["styled"]) for row in rows))
        if not self._pairs:
            return
        # A chat template adds tokens of its own to each turn.
        alone = _models.chat_length(sampler, request("."))
        self._costs = [
            _models.chat_length(sampler, _turns([pair], ".")) - alone for pair in self._pairs
        ]
        if min(self._costs) > self._budget:
            room = Keyword("example_tokens", str(self._budget))
            raise ArgumentError(
                Message("no pair fits ", room, f": the shortest takes {min(self._costs)}")
            )
        self._embed = _models.Embedder(embedder)
        self._vectors = self._embed([plain for plain, _ in self._pairs])

    def examples(self, text: str) -> list[tuple[str, str]]:
        """The `(plain, styled)` pairs that go before `text`. The nearest comes last."""
        text = _models.filled(text, "the text")
        if not self._pairs:
            return []
        chosen, room = [], self._budget
        for index in (-self._vectors @ self._embed([text])[0]).argsort(kind="stable"):
            if self._costs[index] <= room:
                chosen.append(self._pairs[index])
                room -= self._costs[index]
        return chosen[::-1]

    def rewrite(
        self, text: str, constraint: "ts.Constraint | None" = None, **options: Any
    ) -> "ts.Result":
        """Restyle one text. `options` are `Sampler.generate`'s, and the default is greedy."""
        text = _models.filled(text, "the text")
        prompt = _turns(self.examples(text), text)
        return _models.rewritten(self._sampler, prompt, text, constraint, options)

    def draft(self, prompt: str, *, neutral: str = NEUTRAL, **options: Any) -> "ts.Result":
        """Answer `prompt` in the `neutral` style with the adapter off, ready for `rewrite`."""
        prompt, neutral = _models.filled(prompt, "the prompt"), _models.filled(neutral, "neutral")
        with _models.without_adapter(self._sampler):
            return self._sampler.generate(user(f"{prompt}\n\nWrite in {neutral}."), **options)

    def rewrite_all(
        self,
        texts: Source,
        output: str | os.PathLike[str],
        constraint: "ts.Constraint | None" = None,
        *,
        overwrite: bool = False,
        **options: Any,
    ) -> _runs.Summary:
        """Restyle the column `text`, and write `plain` and `styled` rows."""
        settings = _models.generation_settings(self._sampler, constraint, options)
        examples = {"pairs": _run_records.digest(self._pairs), "example_tokens": self._budget}

        def work(row: Row, seed: int) -> _runs.Cells:
            cells = {"plain": row["text"], "label": _runs.MODEL_LABELLED}
            try:
                result = self.rewrite(row["text"], constraint, **options | {"seed": seed})
            except ROW_FAILURES as error:
                return cells | {"reason": str(error)}
            return cells | {"styled": result.text, "reason": _models.flaw(result)}

        return _runs.run(
            read(texts, ["text"]),
            work,
            output,
            columns=(*PAIR, "label"),
            settings={"step": "rewrite", **examples, **settings},
            overwrite=overwrite,
        )


def _turns(examples: list[tuple[str, str]], text: str) -> Messages:
    shown = [turn for plain, styled in examples for turn in request(plain) + assistant(styled)]
    return shown + request(text)
