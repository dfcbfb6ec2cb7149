"""Errors that say in which file a fault is."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from .._errors import ConstraintError, Message, in_context


def place_in(path: str | os.PathLike[str], line: int | None = None) -> str:
    name = os.fsdecode(path)
    place = name if name.isprintable() else repr(name)
    return place if line is None else f"{place}, line {line}"


def file_fault(
    path: str | os.PathLike[str],
    line: int | None,
    problem: str,
    hint: str | None = None,
    *,
    kind: str,
) -> ConstraintError:
    """Make the error for a fault in a file, or in one of its lines."""
    advice = () if hint is None else ("; ", hint)
    message = Message(place_in(path, line), ": ", problem, *advice)
    return ConstraintError(message, kind=kind, line=line, hint=hint)


@contextmanager
def naming_file(path: str | os.PathLike[str]) -> Iterator[None]:
    """Put the file's name before any fault that is found in its contents."""
    try:
        yield
    except ConstraintError as error:
        raise in_context(error, place_in(path)) from None
