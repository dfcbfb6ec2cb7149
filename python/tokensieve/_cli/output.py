"""Exit statuses, and writing messages, texts and files."""

import re
import sys
from pathlib import Path

from .._errors import ArgumentError
from .._report.wording import visible

OK = 0
NOT_SATISFIED = 1
FAILED = 2

_KEYWORD = re.compile(r"(?<=[ (])(column|encoding|max_new_tokens|max_retries)=(?:(?=([\w\"'])))?")


def say_error(message: str) -> None:
    """The library's advice names keywords, which here are flags."""
    first, newline, rest = message.partition("\n")
    first = _KEYWORD.sub(lambda m: f"--{m[1].replace('_', '-')}{' ' if m[2] else ''}", first)
    say(f"error: {first}{newline}{rest}")


def say(message: str) -> None:
    print(f"tokensieve: {visible(message)}", file=sys.stderr)


def write_text(text: str) -> None:
    """A pipe gets the text exactly; a terminal gets no control codes."""
    sys.stdout.write(visible(text) if sys.stdout.isatty() else text)
    sys.stdout.flush()


def check_writable(path: Path | None) -> None:
    """Find a bad path before the work, not after it."""
    if path is None:
        return
    if path.is_dir():
        raise ArgumentError(f"can't write {path}: it is a folder")
    if not path.parent.is_dir():
        raise ArgumentError(f"can't write {path}: there is no folder {path.parent}")
