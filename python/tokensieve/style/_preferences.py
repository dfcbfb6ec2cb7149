"""Content optimization: two candidates for each prompt, a judge between them, and DPO."""

import math
import os
import re
import unicodedata
from collections.abc import Callable
from pathlib import Path
from typing import Any

import tokensieve as ts

from .._arguments import integer
from .._errors import ArgumentError, ArgumentTypeError, DataError
from .._files.rows import Row
from . import _models, _runs
from ._facts import Facts
from ._neutralize import keeping
from ._rows import Source, read
from ._training import PREFERENCE, Training, check_positive, checked_training, train_dpo
from ._transfer import ROW_FAILURES

Judge = Callable[[str, str, str], str | None]

CANDIDATES = ("prompt", "a", "b")
VERDICTS = ("choice", "outcome_a", "outcome_b")

_CHOICES = {"a": "a", "1": "a", "b": "b", "2": "b"} | dict.fromkeys(("tie", "neither", "both"))
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}([., '’])\d{3}(?:\1\d{3})*(?:(?!\1)[.,]\d+)?")
_AMBIGUOUS = re.compile(r"[-+]?[1-9]\d{0,2}([.,])\d{3}")


class ModelJudge:
    """A judge for `compare` and `optimize`, which asks a model to pick the better of two texts.

    Models favour a position, so it is asked in both orders, and must pick the same text twice.

    Args:
        sampler: The model that judges. It must have a chat template.
        criterion: What makes a text better, in words, such as "clearer for a child".

    Raises:
        ArgumentError: The criterion is empty.
        ModelError: The model has no chat template.
    """

    def __init__(self, sampler: "ts.Sampler", criterion: str) -> None:
        self._sampler = _models.checked_sampler(sampler)
        self._criterion = _models.filled(criterion, "the criterion")

    def __call__(self, prompt: str, a: str, b: str) -> str | None:
        """Judge two answers to one prompt.

        Args:
            prompt: What was asked.
            a: One answer.
            b: The other.

        Returns:
            `"a"` or `"b"`, or None if the two orders disagree.
        """
        answers = self._ask(prompt, a, b) + self._ask(prompt, b, a)
        return {"AB": "a", "BA": "b"}.get(answers)

    def __repr__(self) -> str:
        return f"ModelJudge({_models.model_name(self._sampler)!r}, {self._criterion!r})"

    def _ask(self, prompt: str, first: str, second: str) -> str:
        question = (
            f"Here are a request and two responses.\n\nRequest:\n{prompt}\n\n"
            f"Response A:\n{first}\n\nResponse B:\n{second}\n\n"
            f"Criterion: {self._criterion}\nWhich response meets it better? Answer A or B."
        )
        # Stepping back could only trade the model's pick for the other letter.
        options: dict[str, Any] = {"temperature": 0, "max_new_tokens": 1, "backtrack": False}
        options["repetition_penalty"] = 1.0
        return self._sampler.generate(_models.user(question), ts.Choice(["A", "B"]), **options).text


def propose(
    sampler: "ts.Sampler",
    prompts: Source,
    output: str | os.PathLike[str],
    constraint: "ts.Constraint | None" = None,
    *,
    paraphrase: bool = False,
    overwrite: bool = False,
    **options: Any,
) -> _runs.Summary:
    """Write two candidate answers to each prompt, in the columns `prompt`, `a` and `b`.

    A row is set aside if its candidates are the same, or if one is empty or not complete.

    Args:
        sampler: The model that writes. It must have a chat template.
        prompts (str | PathLike | Table | Iterable): Rows with the column `prompt`, or plain
            strings.
        output: The file to write, whose name ends in `.jsonl`, `.csv` or `.tsv`.
        constraint: What each candidate must satisfy.
        paraphrase: Whether `b` answers the model's own rewording of the prompt, for more variety.
            The rewording is kept in the column `paraphrase`.
        overwrite: Whether to start again. By default, a run goes on with the output that it finds.
        **options: The options of `Sampler.generate`.

    Returns:
        (Summary): Where the rows went, and how many were kept and set aside.

    Raises:
        DataError: A row is malformed, or the output is not one that these settings began.
        FileError: The input file is missing or can't be read.
        ArgumentError: The options are greedy without `paraphrase`, so that the candidates would be
            the same, or `output` can't be written.
        ModelError: The model has no chat template.
    """
    settings = _models.generation_settings(sampler, constraint, options)
    if not paraphrase and (options.get("temperature") == 0 or options.get("do_sample") is False):
        raise ArgumentError("greedy candidates would be the same: sample them, or paraphrase")

    def work(row: Row, seed: int) -> _runs.Cells:
        cells = {"prompt": row["prompt"]}
        try:
            if paraphrase:
                cells["paraphrase"] = _paraphrased(sampler, row["prompt"], seed + 2)
            prompts = {"a": row["prompt"], "b": cells.get("paraphrase") or row["prompt"]}
            for offset, (name, prompt) in enumerate(prompts.items()):
                seeded: dict[str, Any] = options | {"seed": seed + offset}
                result = sampler.generate(_models.user(prompt), constraint, **seeded)
                cells[name] = result.text
                if not result.text.strip() or not result.is_complete:
                    cells["reason"] = f"{name}: {_models.flaw(result)}"
        except ROW_FAILURES as error:
            return cells | {"reason": str(error)}
        return {"reason": _sameness(cells["a"], cells["b"])} | cells

    return _runs.run(
        read(prompts, ["prompt"]),
        work,
        output,
        columns=(*CANDIDATES, "paraphrase") if paraphrase else CANDIDATES,
        settings={"step": "propose", "paraphrase": paraphrase, **settings},
        overwrite=overwrite,
    )


def compare(
    candidates: Source,
    output: str | os.PathLike[str],
    judge: Judge | None = None,
    *,
    overwrite: bool = False,
) -> _runs.Summary:
    """Pick the better candidate of each row, to make preferences for `train_dpo`.

    The output has the columns `prompt`, `chosen`, `rejected` and `label`, which says how the row
    was judged. Ties, and rows with no verdict, are set aside.

    Args:
        candidates (str | PathLike | Table | Iterable): Rows with the columns `prompt`, `a` and `b`,
            such as `propose` writes.
        output: The file to write, whose name ends in `.jsonl`, `.csv` or `.tsv`.
        judge (Callable | None): A `ModelJudge`, or a function `judge(prompt, a, b)` that returns
            `"a"`, `"b"` or None. With no judge, each row holds its own verdict. That is a `choice`
            of `a`, `b` or `tie`, or two numbers `outcome_a` and `outcome_b`, of which the higher
            wins.
        overwrite: Whether to start again. By default, a run goes on with the output that it finds.
            With no judge, the output is always written afresh.

    Returns:
        (Summary): Where the rows went, and how many were kept and set aside.

    Raises:
        DataError: A row or a verdict is malformed, there is neither a judge nor any verdict, or the
            output is not one that these settings began.
        FileError: The input file is missing or can't be read.
        ArgumentError: `output` can't be written.
    """
    rows = read(candidates, CANDIDATES, VERDICTS if judge is None else ())
    if judge is None:
        verdicts = [_recorded_verdict(row) for row in rows]
        if not any(label for _, label, _ in verdicts):
            wanted = "a 'choice', or an 'outcome_a' and an 'outcome_b'"
            raise rows[0].fault(f"with no judge, rows need {wanted}, and none has")
    else:
        _check_judge(judge)

    def work(row: Row, _seed: int) -> _runs.Cells:
        winner, label, doubt = _recorded_verdict(row) if judge is None else _verdict(judge, row)
        chosen, rejected = (row["b"], row["a"]) if winner == "b" else (row["a"], row["b"])
        reason = _sameness(chosen, rejected) or ("" if winner else doubt)
        cells = {"prompt": row["prompt"], "chosen": chosen, "rejected": rejected}
        return cells | {"label": label, "reason": reason}

    return _runs.run(
        rows,
        work,
        output,
        columns=(*PREFERENCE, "label"),
        settings={
            "step": "compare",
            "judge": repr(judge) if isinstance(judge, ModelJudge) else judge,
        },
        overwrite=overwrite,
        is_instant=judge is None,
    )


def optimize(
    model: str | os.PathLike[str],
    prompts: Source,
    output: str | os.PathLike[str],
    constraint: "ts.Constraint | None" = None,
    *,
    judge: Judge,
    rounds: int = 1,
    paraphrase: bool = False,
    training: Training | None = None,
    beta: float = 0.1,
    overwrite: bool = False,
    **options: Any,
) -> Path:
    """Run `propose`, `compare` and `train_dpo` in rounds, each from the last round's adapter.

    Args:
        model: A name on the Hugging Face Hub, or a folder. If it holds an adapter, a copy of that
            is trained further. The model must have a chat template.
        prompts (str | PathLike | Table | Iterable): Rows with the column `prompt`, or plain
            strings.
        output: The folder in which each round gets a folder `round-N`, with its candidates, its
            preferences and its adapter.
        constraint: What each candidate must satisfy.
        judge (Callable): A `ModelJudge` or a function, as in `compare`.
        rounds: How many rounds to run.
        paraphrase: As in `propose`.
        training: As in `train_dpo`.
        beta: As in `train_dpo`.
        overwrite: Whether to start again. By default, a run goes on with the files that it finds.
        **options: The options of `Sampler.generate`.

    Returns:
        The folder of the last round's adapter.

    Raises:
        DataError: Every row of a round was set aside.
        TokensieveError: As the three steps do.
    """
    _check_judge(judge)
    check_positive(beta, "beta")
    training = checked_training(training)
    listed = [row["prompt"] for row in read(prompts, ["prompt"])]
    seed = integer(options.pop("seed", None) or 0, "seed", least=-(2**63), most=2**63 - 1)
    for number in range(1, integer(rounds, "rounds", least=1) + 1):
        folder = _runs.as_path(output) / f"round-{number}"
        proposed = propose(
            ts.Sampler.from_pretrained(model, device="cpu" if training.cpu else None),
            listed,
            folder / "candidates.jsonl",
            constraint,
            paraphrase=paraphrase,
            overwrite=overwrite,
            seed=seed + number,
            **options,
        )
        judged = compare(_kept(proposed), folder / "preferences.jsonl", judge, overwrite=overwrite)
        model = train_dpo(
            model,
            _kept(judged),
            folder / "adapter",
            training=training,
            beta=beta,
            overwrite=overwrite,
        )
    return Path(model)


def _kept(summary: _runs.Summary) -> Path:
    if not summary.kept:
        raise DataError(f"every row was set aside: the reasons are in {summary.review}")
    return summary.output


def _paraphrased(sampler: "ts.Sampler", prompt: str, seed: int) -> str:
    """The prompt in other words, with its numbers and names. Empty if that fails."""
    ask = _models.user(f"Reword this request. Do not answer it.\n\n{prompt}")
    options = {"temperature": 0.7, "seed": seed}
    with _models.without_adapter(sampler):
        result = _models.rewritten(sampler, ask, prompt, keeping(Facts().of(prompt), None), options)
    return "" if _models.flaw(result) else result.text.strip()


def _sameness(a: str, b: str) -> str:
    return "the candidates are the same" if a.strip() == b.strip() else ""


def _check_judge(judge: object) -> None:
    if not callable(judge):
        kind = type(judge).__name__
        raise ArgumentTypeError(f"judge must be a function or a ModelJudge, not {kind}")


def _verdict(judge: Judge, row: Row) -> tuple[str | None, str, str]:
    """The winner, the label, and what it means if there is no winner."""
    winner: object = judge(row["prompt"], row["a"], row["b"])
    if winner is not None and not (isinstance(winner, str) and winner in ("a", "b")):
        raise row.fault(f"the judge must return 'a', 'b' or None, not {winner!r:.40}")
    if isinstance(judge, ModelJudge):
        return winner, _runs.MODEL_LABELLED, "the two orders disagree"
    return winner, "function-labelled", "a tie"


def _recorded_verdict(row: Row) -> tuple[str | None, str, str]:
    choice = row.optional("choice").casefold().removesuffix(".0")
    has_outcomes = row.optional("outcome_a") or row.optional("outcome_b")
    if choice and has_outcomes:
        raise row.fault("this row has both a choice and outcomes: keep one")
    if has_outcomes:
        a, b = _outcome(row, "outcome_a"), _outcome(row, "outcome_b")
        return None if a == b else "a" if a > b else "b", "recorded outcome", "a tie"
    if not choice:
        return None, "", "not judged yet"
    if choice not in _CHOICES:
        raise row.fault(f"'choice' must be a, b or tie, not {row.optional('choice')!r:.40}")
    return _CHOICES[choice], "recorded choice", "a tie"


def _outcome(row: Row, column: str) -> float:
    written = row.optional(column)
    digits = unicodedata.normalize("NFKC", written).removesuffix("%").strip().replace("−", "-")
    mark = _AMBIGUOUS.fullmatch(digits)
    if mark and (mark[1] == "," or row.may_have_decimal_comma):
        advice = "leave out a thousands mark, or add a decimal place"
        raise row.fault(f"{column!r} is {written!r}, which can be read in two ways: {advice}")
    if not mark and (grouped := _GROUPED.fullmatch(digits)):
        digits = digits.replace(grouped[1], "")
    try:
        number = float(digits.replace(",", "."))
    except ValueError:
        number = math.nan
    if not math.isfinite(number):
        raise row.fault(f"{column!r} must be a plain number, not {written!r:.40}")
    return number / 100 if written.endswith("%") else number
