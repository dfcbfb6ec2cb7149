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
    """Rewrites texts in the style of some example pairs, of a trained adapter, or of both.

    Args:
        sampler: The model that writes, which may be an adapter from `train`. It must have a chat
            template.
        pairs (str | PathLike | Table | Iterable | None): Rows with the columns `plain` and
            `styled`. Those nearest to a text go before it in the prompt, as examples.
        example_tokens: How many tokens of the prompt the examples may take.
        embedder: The sentence-transformers model that measures how alike two texts are, as a name
            or an object. The default, all-MiniLM-L6-v2, is for English.

    Raises:
        DataError: A pair is malformed.
        FileError: The file of pairs is missing or can't be read.
        ArgumentError: No pair fits in `example_tokens`.
        ModelError: The model has no chat template, or the embedder can't be loaded.
        MissingExtraError: There are pairs, and the `style` extra is not installed.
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
        """Show which pairs would go before a text as examples.

        Args:
            text: The text to be rewritten.

        Returns:
            The `(plain, styled)` pairs. The nearest comes last.

        Raises:
            ArgumentError: The text is empty.
        """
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
        """Rewrite one text in the style.

        Args:
            text: The plain text.
            constraint: What the rewrite must satisfy.
            **options: The options of `Sampler.generate`. By default the rewrite is greedy, uses no
                drafts, and has room for twice the text's tokens and 32 more.

        Returns:
            The rewrite, with its trace.

        Raises:
            TokensieveError: As `Sampler.generate` does. An empty text is an `ArgumentError`.
        """
        text = _models.filled(text, "the text")
        prompt = _turns(self.examples(text), text)
        return _models.rewritten(self._sampler, prompt, text, constraint, options)

    def draft(self, prompt: str, *, neutral: str = NEUTRAL, **options: Any) -> "ts.Result":
        """Answer a prompt in a neutral style with the adapter off, to give `rewrite` a text.

        Args:
            prompt: What to write.
            neutral: The neutral style, in words, by default "plain, neutral English".
            **options: The options of `Sampler.generate`.

        Returns:
            The neutral answer, with its trace.

        Raises:
            TokensieveError: As `Sampler.generate` does. An empty prompt is an `ArgumentError`.
        """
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
        """Rewrite many texts, and write rows with the columns `plain`, `styled` and `label`.

        A rewrite that is empty, reaches the token limit or finds no way on is set aside.

        Args:
            texts (str | PathLike | Table | Iterable): Rows with the column `text`, or plain
                strings.
            output: The file to write, whose name ends in `.jsonl`, `.csv` or `.tsv`.
            constraint: What each rewrite must satisfy.
            overwrite: Whether to start again. By default, a run goes on with the output that it
                finds.
            **options: The options of `Sampler.generate`, with the defaults of `rewrite`.

        Returns:
            (Summary): Where the rows went, and how many were kept and set aside.

        Raises:
            DataError: A row is malformed, or the output is not one that these settings began.
            FileError: The input file is missing or can't be read.
            ArgumentError: `output` can't be written.
        """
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
