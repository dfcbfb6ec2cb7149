"""Checks of the arguments that several public names share."""

import operator
from collections.abc import Iterable
from typing import Any, TypeVar

from ._errors import ArgumentError, ArgumentTypeError

_T = TypeVar("_T")


def instance(value: object, kind: type[_T], what: str) -> _T:
    if not isinstance(value, kind):
        raise ArgumentTypeError(f"{what} must be a {kind.__name__}, not {type(value).__name__}")
    return value


def integer(value: Any, what: str, *, least: int = 0, most: int = 2**32 - 1) -> int:
    if isinstance(value, bool) or not hasattr(value, "__index__"):
        raise ArgumentTypeError(f"{what} must be an integer, not {type(value).__name__}")
    try:
        number = operator.index(value)
    except TypeError as error:
        raise ArgumentTypeError(f"{what} must be one integer: {error}") from None
    if not least <= number <= most:
        raise ArgumentError(f"{what} must be from {least} to {most}, not {number}")
    return number


def token_ids(value: Any, what: str) -> tuple[int, ...]:
    """One id or several, as transformers takes them."""
    listed = value.tolist() if hasattr(value, "tolist") else value
    several = listed if isinstance(listed, Iterable) else [listed]
    return tuple(sorted({integer(token, f"each of {what}") for token in several}))
