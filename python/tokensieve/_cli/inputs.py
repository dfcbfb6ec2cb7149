"""Reading what the command line is given."""

import argparse
import os
import sys
from pathlib import Path
from typing import Any

from .._errors import ArgumentError
from .._files.text import MAX_FILE_BYTES, decode_text

_FILE_ENDINGS = (
    *(".txt", ".csv", ".tsv", ".md", ".lst", ".list"),
    *(".json", ".jsonl", ".ndjson", ".yaml", ".yml", ".xlsx"),
)


def names_a_file(value: str) -> bool:
    """Whether an argument that may be a text or a path is a path.

    A mistyped file name must not pass for a text, so its look is enough.
    """
    if os.path.exists(value) and not os.path.isdir(value):  # noqa: PTH110, PTH112 (never raise)
        return True
    has_space = any(character.isspace() for character in value)
    is_address = "://" in value or "@" in value
    looks_so = value.lower().endswith(_FILE_ENDINGS) or value.startswith(("./", "../", "~/"))
    return looks_so and not has_space and not is_address


def read_stdin(encoding: str | None = None) -> str:
    data = sys.stdin.buffer.read(MAX_FILE_BYTES + 1)
    if len(data) > MAX_FILE_BYTES:
        raise ArgumentError(f"standard input is over the limit of {MAX_FILE_BYTES >> 20} MiB")
    return decode_text(data, Path("standard input"), encoding=encoding)


def read_prompt(arguments: argparse.Namespace) -> str | list[Any]:
    text: str = read_stdin().rstrip("\r\n") if arguments.prompt == "-" else arguments.prompt
    return with_system(text, arguments.system)


def with_system(prompt: str | list[Any], system: str | None) -> str | list[Any]:
    if system is None:
        return prompt
    messages = [{"role": "user", "content": prompt}] if isinstance(prompt, str) else prompt
    return [{"role": "system", "content": system}, *messages]


def given(arguments: argparse.Namespace, *names: str) -> dict[str, Any]:
    """Those of the named options that the user set, so that the library's defaults hold."""
    return {name: value for name in names if (value := getattr(arguments, name)) is not None}


def positive(value: str) -> int:
    """An argparse type."""
    if not value.isdecimal() or int(value) < 1:
        raise argparse.ArgumentTypeError(f"expected a whole number from 1 up, not {value!r}")
    return int(value)
