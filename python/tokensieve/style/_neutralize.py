"""Reverse neutralization: making pairs from styled texts alone."""

import numbers
import os
from collections.abc import Iterable
from typing import Any

import tokensieve as ts

from .._errors import ArgumentError
from .._files.rows import Row
from . import _models, _runs
from ._facts import Facts, changed_numbers
from ._rows import Source, read
from ._transfer import NEUTRAL, PAIR, ROW_FAILURES


def neutralize(
    sampler: "ts.Sampler",
    texts: Source,
    output: str | os.PathLike[str],
    constraint: "ts.Constraint | None" = None,
    *,
    neutral: str = NEUTRAL,
    names: Iterable[str] = (),
    guess_names: bool = True,
    min_similarity: float = 0.7,
    embedder: Any = _models.EMBEDDER,
    overwrite: bool = False,
    **options: Any,
) -> _runs.Summary:
    """Make pairs for `train` from styled texts alone, by rewriting each in a neutral style.

    The rewrite goes in the column `plain` and your text in `styled`, beside `similarity` and
    `label`. Each rewrite must keep its text's numbers and names. A pair is set aside if its meaning
    drifted, if a number changed, or if the rewrite is a copy or reached the token limit.

    Args:
        sampler: The model that writes. It must have a chat template.
        texts (str | PathLike | Table | Iterable): Rows with the column `text`, or plain strings.
        output: The file to write, whose name ends in `.jsonl`, `.csv` or `.tsv`.
        constraint: What each rewrite must also satisfy.
        neutral: The neutral style, in words, by default "plain, neutral English".
        names: Names that a rewrite must keep, if its text has them.
        guess_names: Whether words that are capitalised inside a sentence are names too. Turn it off
            for German or Title Case.
        min_similarity: The least cosine between the embeddings of a pair's texts, from -1 to 1.
        embedder: The sentence-transformers model that measures how alike two texts are, as a name
            or an object. The default, all-MiniLM-L6-v2, is for English.
        overwrite: Whether to start again. By default, a run goes on with the output that it finds.
        **options: The options of `Sampler.generate`, with the defaults of `Restyler.rewrite`.

    Returns:
        (Summary): Where the rows went, and how many were kept and set aside.

    Raises:
        DataError: A row is malformed, or the output is not one that these settings began.
        FileError: The input file is missing or can't be read.
        ArgumentError: `min_similarity` is out of range, or `output` can't be written.
        ModelError: The model has no chat template, or the embedder can't be loaded.
        MissingExtraError: The `style` extra is not installed.
    """
    neutral = _models.filled(neutral, "neutral")
    if not isinstance(min_similarity, numbers.Real) or not -1 <= float(min_similarity) <= 1:
        raise ArgumentError(f"min_similarity must be from -1 to 1, not {min_similarity!r}")
    facts = Facts(names, guess_names=guess_names)
    rows = read(texts, ["text"])
    settings = {
        "step": "neutralize",
        "neutral": neutral,
        "names": facts.names,
        "guess_names": guess_names,
        "min_similarity": min_similarity,
        "embedder": str(embedder) if isinstance(embedder, str | os.PathLike) else embedder,
        **_models.generation_settings(sampler, constraint, options),
    }
    embed = _models.Embedder(embedder)

    def work(row: Row, seed: int) -> _runs.Cells:
        styled = row["text"]
        cells: _runs.Cells = {"styled": styled, "similarity": None, "label": _runs.MODEL_LABELLED}
        ask = f"Rewrite this text in {neutral}. Keep its facts, names and numbers.\n\n{styled}"
        try:
            result = _models.rewritten(
                sampler,
                _models.user(ask),
                styled,
                keeping(facts.of(styled), constraint),
                options | {"seed": seed},
            )
        except (*ROW_FAILURES, ts.ConstraintError) as error:
            return cells | {"reason": str(error)}
        cells["plain"] = plain = result.text.strip()
        if plain:
            before, after = embed([styled, plain])
            cells["similarity"] = round(float(before @ after), 4)
        reason = _models.flaw(result) or _doubt(styled, plain, cells["similarity"], min_similarity)
        return cells | {"reason": reason}

    columns = (*PAIR, "similarity", "label")
    return _runs.run(rows, work, output, columns=columns, settings=settings, overwrite=overwrite)


def keeping(facts: list[str], constraint: "ts.Constraint | None") -> "ts.Constraint | None":
    if not facts:
        return constraint
    return ts.Require(facts) if constraint is None else ts.Require(facts) & constraint


def _doubt(styled: str, plain: str, similarity: float, min_similarity: float) -> str:
    if changed := changed_numbers(styled, plain):
        return f"a number changed: {', '.join(changed)}"
    if similarity < min_similarity:
        return "the meaning drifted"
    # Such a pair would teach the adapter to leave texts as they are.
    return "the text was only copied" if " ".join(styled.split()) in " ".join(plain.split()) else ""
