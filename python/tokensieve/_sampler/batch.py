"""The rows of a batch: each has a prompt, a constraint and a seed, and fails alone."""

import dataclasses
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from tqdm.auto import tqdm

from .._constraints.base import Constraint
from .._errors import ArgumentError, ArgumentTypeError, LimitError, Refused, TokensieveError
from .driver import Asking
from .prompts import Prompt
from .result import Result
from .steering import search_for
from .task import Task
from .writer import Writer

_ROWS_AT_ONCE = 32


def paired(prompts: Any, constraint: Any) -> list[tuple[Prompt, Constraint | None]]:
    if isinstance(prompts, str | bytes | Mapping) or not isinstance(prompts, Iterable):
        raise ArgumentTypeError(f"prompts must be a list of prompts, not {type(prompts).__name__}")
    listed = list(prompts)
    if not isinstance(constraint, list | tuple):
        return [(prompt, constraint) for prompt in listed]
    if len(constraint) != len(listed):
        raise ArgumentError(f"there are {len(listed)} prompts, but {len(constraint)} constraints")
    return list(zip(listed, constraint, strict=True))


@contextmanager
def naming_row(number: int) -> Iterator[None]:
    try:
        yield
    except TokensieveError as error:
        error.args = (f"prompts[{number}]: {error}", *error.args[1:])
        raise


def default_size(drafts: int) -> int:
    """A steered text takes a row for each of its drafts."""
    return max(1, _ROWS_AT_ONCE // max(1, drafts))


def row(task: Task) -> Asking[Result]:
    """A row that finds no way on gives a result that says so."""
    writer = Writer(task)
    try:
        return (yield from search_for(writer).result())
    except Refused as refusal:
        return Result(refusal.trace)
    except LimitError as error:
        trace = writer.recorder.refusal(task.root, "").trace
        return Result(dataclasses.replace(trace, refusal=str(error)))


def collected(results: Iterator[Result], count: int, *, progress: bool) -> list[Result]:
    return list(tqdm(results, total=count, unit="text") if progress else results)
