"""Writing the rows that an output still lacks, in batches and in the order of the input."""

import argparse
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import tokensieve as ts

from ..._errors import ArgumentError, TokensieveError
from ..._files.rows import Row
from ..._run_records import check_record, digest, locked, write_record
from ..._trace.wording import counted
from .. import constraints, models, sampling, structures
from ..inputs import with_system
from ..output import NOT_SATISFIED, OK, check_writable, flag, json_fields, say, with_flags
from .answers import Answers, key_of, own_fields
from .reading import prompt_of, read_rows, required_of

# So many rows have their prompts encoded and their constraints compiled at a time.
_ROWS_PREPARED = 256


class _Job(NamedTuple):
    row: Row
    key: str
    repeat: int
    """How many jobs before it have the same key."""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group(
        "a file of prompts", "If a run is stopped, give the same command again to resume it."
    )
    group.add_argument(
        "--input",
        type=Path,
        metavar="FILE",
        help="write a text for each row of this file: a prompt on each line, or JSON Lines or CSV "
        "with the field prompt or messages, and optionally require",
    )
    group.add_argument(
        "--output",
        type=Path,
        metavar="FILE.jsonl",
        help="the file that gets a line of JSON for each text",
    )
    group.add_argument(
        "--overwrite", action="store_true", help="start --output again, instead of resuming it"
    )


def run(arguments: argparse.Namespace) -> int:
    _check_arguments(arguments)
    constraint_for = constraints.build_for_rows(arguments)
    options = sampling.options_of(arguments)
    jobs = _jobs(read_rows(arguments.input, arguments.encoding), arguments.num_return_sequences)
    settings = {
        "step": "generate",
        "model": arguments.model,
        "num_return_sequences": arguments.num_return_sequences,
        "input": digest([job.key for job in jobs]),
        "constraint": constraint_for([]),
        "english": arguments.english,
        "require_inflect": arguments.require_inflect,
        "require_case": arguments.require_case,
        "system": arguments.system,
        **options,
    }
    output: Path = arguments.output
    record, answers = output.with_name(f"{output.name}.run.json"), Answers(output)
    with locked(output):
        if not arguments.overwrite and output.exists() and output.stat().st_size:
            check_record(record, settings, output)
            answers.recover(Counter(job.key for job in jobs))
        if left := [job for job in jobs if job.repeat >= answers.counts[job.key]]:
            sampler = models.load(arguments)
            if arguments.overwrite:
                output.unlink(missing_ok=True)
            write_record(record, settings)
            outcomes = _outcomes(sampler, left, constraint_for, options, arguments)
            read = partial(structures.value_of, constraint=constraint_for([]), arguments=arguments)
            has_values = arguments.schema or arguments.tools
            _write(answers, left, outcomes, total=len(jobs), value_of=read if has_values else None)
    failed = f", of which {answers.failures:,} failed or are unfinished" * bool(answers.failures)
    say(f"{counted(len(jobs), 'row')} in {output}{failed}")
    return NOT_SATISFIED if answers.failures else OK


def _check_arguments(arguments: argparse.Namespace) -> None:
    if not (arguments.input and arguments.output):
        raise ArgumentError("a file of prompts needs both --input and --output")
    if arguments.prompt is not None:
        raise ArgumentError("give either a PROMPT or --input")
    for name in ("trace", "html", "explain", "stats", "num_beams"):
        if getattr(arguments, name):
            raise ArgumentError(f"{flag(name)} does not go with --input")
    check_writable(arguments.output)
    if arguments.output.resolve() == arguments.input.resolve():
        raise ArgumentError(f"can't write {arguments.output}: it is the input")
    if arguments.output.suffix.lower() not in (".jsonl", ".ndjson"):
        raise ArgumentError(f"can't write {arguments.output}: the name must end in .jsonl")


def _jobs(rows: list[Row], times: int) -> list[_Job]:
    seen: Counter[str] = Counter()
    jobs = []
    for row in rows:
        key = key_of(own_fields(row))
        jobs += [_Job(row, key, seen[key] + repeat) for repeat in range(times)]
        seen[key] += times
    return jobs


def _outcomes(
    sampler: "ts.Sampler",
    jobs: list[_Job],
    constraint_for: "Callable[[list[Any]], ts.Constraint]",
    options: dict[str, Any],
    arguments: argparse.Namespace,
) -> "Iterator[ts.Result | str]":
    """For each job its result, or why there is none."""
    from ..._sampler.options import SamplingOptions
    from ..._sampler.task import Task

    def prepared(job: _Job) -> Task | str:
        # A row's seed ignores its place, so a resumed run equals an unbroken one.
        seed = int(digest([options.get("seed"), job.key, job.repeat])[:15], 16)
        seeded = {**options, "seed": seed} if "seed" in options else options
        try:
            prompt = with_system(prompt_of(job.row), arguments.system)
            constraint = constraint_for(required_of(job.row))
            return sampler._task(prompt, constraint, seeded, SamplingOptions)
        except TokensieveError as error:
            return with_flags(error)

    # A fault in what all rows share stops the run, and is not written out for each.
    sampler._task([0], constraint_for([]), options, SamplingOptions)
    step = max(_ROWS_PREPARED, arguments.batch_size or 0)
    for start in range(0, len(jobs), step):
        tasks = [prepared(job) for job in jobs[start : start + step]]
        results = sampler._rows([t for t in tasks if isinstance(t, Task)], arguments.batch_size)
        yield from (task if isinstance(task, str) else next(results) for task in tasks)


def _write(
    answers: Answers,
    jobs: list[_Job],
    outcomes: "Iterator[ts.Result | str]",
    *,
    total: int,
    value_of: Callable[[str], str] | None,
) -> None:
    from tqdm.auto import tqdm

    bar = tqdm(outcomes, total=total, initial=total - len(jobs), unit="row")
    for job, outcome in zip(jobs, bar, strict=True):
        fields = own_fields(job.row)
        if isinstance(outcome, str):
            answers.append(fields | {"error": outcome})
        elif outcome.finish_reason == "refused":
            answers.append(fields | {"error": outcome.trace.refusal})
        elif value_of is None:
            answers.append(fields | json_fields(outcome.trace))
        elif outcome.is_complete:
            answers.append(fields | json_fields(outcome.trace), value=value_of(outcome.text))
        else:
            answers.append(
                fields | json_fields(outcome.trace) | {"error": "the text is unfinished"}
            )
