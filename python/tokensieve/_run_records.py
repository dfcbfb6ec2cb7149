"""What lets a long run go on where it stopped: a lock, and a record of how it was begun."""

import hashlib
import inspect
import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from ._constraints.base import Constraint
from ._constraints.stored import store
from ._errors import ArgumentError, DataError, Keyword, Message

START_AGAIN = Message("choose another output, or start again with ", Keyword("overwrite", "True"))

_VERSION = 1


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Two runs on one output would double its rows. The lock dies with its process."""
    path = path.resolve()
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        lock = FileLock(path.with_name(f".{path.name}.lock"), timeout=0).acquire()
    except Timeout:
        raise DataError(f"another run is writing {path}") from None
    except OSError as error:
        raise ArgumentError(f"can't write {path}: {error.strerror}") from None
    with lock:
        yield


def write_record(record: Path, settings: Mapping[str, Any]) -> None:
    draft = record.with_suffix(".tmp")
    text = json.dumps({"version": _VERSION, "settings": settings}, indent=2, default=_described)
    draft.write_text(text + "\n", encoding="utf-8")
    draft.replace(record)


def check_record(record: Path, settings: Mapping[str, Any], output: Path) -> None:
    """Refuse to go on with an output that is not ours, or that other settings began."""
    try:
        stored = json.loads(record.read_bytes())
        version, before = stored["version"], dict(stored["settings"])
    except (OSError, ValueError, LookupError, TypeError):
        raise DataError(Message(f"{output} exists and is no run of ours: ", START_AGAIN)) from None
    if version != _VERSION:
        raise DataError(f"{record} is of version {version!r}: upgrade tokensieve to resume it")
    now = json.loads(json.dumps(settings, default=_described))
    for name in (*now, *before):
        if before.get(name) != now.get(name):
            change = f"{name} {before.get(name)!r:.80}, not {now.get(name)!r:.80}"
            raise DataError(Message(f"{output} was begun with {change}: ", START_AGAIN))


def digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, default=_described).encode()).hexdigest()[:16]


def _described(value: Any) -> Any:
    """What stands for an object in a record: the same from one process to the next."""
    if isinstance(value, Constraint):
        return f"{type(value).__name__.lstrip('_')} {digest(store(value))}"
    if hasattr(value, "tolist"):
        return value.tolist()
    name = getattr(value, "__qualname__", type(value).__qualname__)
    try:
        # Else a judge that was corrected would find all its old verdicts done.
        return f"{name} {digest(inspect.getsource(value))}"
    except (OSError, TypeError):
        return name
