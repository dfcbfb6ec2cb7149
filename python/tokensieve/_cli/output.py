"""Exit statuses, and writing messages, texts and files."""

import sys
from pathlib import Path
from typing import Any

from .._errors import ArgumentError, Keyword, message_of
from .._trace import Trace
from .._trace.wording import visible

OK = 0
NOT_SATISFIED = 1
FAILED = 2

# What follows a flag whose value is not written as its keyword's is.
_FLAG_VALUES = {"extra": "WORD", "overwrite": ""}


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def with_flags(error: BaseException) -> str:
    """An error's message. The library's advice names keywords, which here are flags."""
    return "".join(
        _as_flag(part) if isinstance(part, Keyword) else part for part in message_of(error).parts
    )


def _as_flag(keyword: Keyword) -> str:
    value = _FLAG_VALUES.get(keyword.name, keyword.value)
    return f"{flag(keyword.name)} {value}" if value else flag(keyword.name)


def say_error(message: str) -> None:
    say(f"error: {message}")


def say(message: str) -> None:
    print(f"tokensieve: {visible(message)}", file=sys.stderr)


def write_text(text: str) -> None:
    """A pipe gets the text exactly; a terminal gets no control codes."""
    sys.stdout.write(visible(text) if sys.stdout.isatty() else text)
    sys.stdout.flush()


def json_fields(trace: Trace) -> dict[str, Any]:
    return {
        "text": trace.text,
        "finish_reason": trace.finish_reason,
        "is_complete": trace.is_complete,
        "backtracks": len(trace.backtracks),
    }


def check_writable(path: Path | None) -> None:
    """Find a bad path before the work, not after it."""
    if path is None:
        return
    if path.is_dir():
        raise ArgumentError(f"can't write {path}: it is a folder")
    if not path.parent.is_dir():
        raise ArgumentError(f"can't write {path}: there is no folder {path.parent}")
