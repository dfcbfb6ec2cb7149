"""Finding the Python function that `--rule` names."""

import importlib
import runpy
from collections.abc import Callable
from typing import Any

from .._errors import ArgumentError


def load_rule(name: str, *, flag: str = "--rule") -> Callable[..., Any]:
    source, _, function = name.rpartition(":")
    if not source or not function.isidentifier():
        raise ArgumentError(f"{flag} takes FILE.py:FUNCTION or MODULE:FUNCTION, not {name!r}")
    try:
        is_file = source.endswith(".py")
        names = runpy.run_path(source) if is_file else vars(importlib.import_module(source))
    except Exception as error:  # The user's own code runs here.
        raise ArgumentError(f"can't load {source}: {type(error).__name__}: {error}") from error
    if not callable(names.get(function)):
        raise ArgumentError(f"{source} has no function named {function}")
    rule: Callable[..., Any] = names[function]
    return rule
