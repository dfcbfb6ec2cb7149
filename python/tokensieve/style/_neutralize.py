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
    """Rewrite the column `text` in the `neutral` style, and write the pairs reversed for `train`.

    Each rewrite must hold its text's numbers and `names`, and with `guess_names` the words that
    are capitalised within a sentence. Pairs less alike than `min_similarity`, the cosine of their
    embeddings, are set aside. `options` are `Sampler.generate`'s.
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
