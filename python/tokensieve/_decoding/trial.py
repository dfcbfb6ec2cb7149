"""Builds a request's constraint in a child process first, where its cost can be cut short.

A thread can't be stopped, and the memory that it takes is the server's. A child serves one trial
after another, a line of JSON each, and ends when its input does.
"""

import atexit
import json
import mmap
import os
import selectors
import signal
import subprocess
import sys
import threading
import warnings
from contextlib import suppress
from pathlib import Path
from time import monotonic, process_time
from typing import IO, cast

from .._errors import ConstraintError, TokensieveError
from .sources import Source

CPU_SECONDS = 5.0
MEBIBYTES = 1024
# Only a child that hangs, or a machine that is far too busy, gets this far.
_WALL_SECONDS = 60
_SECONDS_BETWEEN_LOOKS = 0.02
# A child retires after this much work, so that what it has left behind counts against no request.
_SECONDS_OF_SERVICE = 1
# Each is a byte that nothing else which loads with Python would print.
_READY, _RETIRING = b"\x06", b"\x04"

_PROGRAM = f"import sys; sys.path[:] = sys.argv[1:]; from {__name__} import serve; serve()"

# A server may compile on dozens of threads.
_turns = threading.Semaphore(4)
# By the parent's id, since a fork must not share them.
_idle: dict[int, list["_Child"]] = {}


def check_cost(source: Source) -> None:
    """Raise if building `source` takes too much. Any other fault is left for the caller to meet."""
    with _turns:
        child, can_serve_again = _idle_child() or _Child(), False
        try:
            can_serve_again = child.try_building(source)
        finally:
            if can_serve_again:
                _idle.setdefault(os.getpid(), []).append(child)
            else:
                child.dismiss()


class _Child:
    def __init__(self) -> None:
        self.process = subprocess.Popen(
            [sys.executable, "-c", _PROGRAM, *map(str, sys.path)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        self._jobs = cast(IO[bytes], self.process.stdin)
        self._answers = cast(IO[bytes], self.process.stdout)

    def try_building(self, source: Source) -> bool:
        """Say whether the child can serve again."""
        with suppress(BrokenPipeError):
            self._jobs.write(json.dumps([source, CPU_SECONDS]).encode() + b"\n")
            self._jobs.flush()
        deadline = monotonic() + _WALL_SECONDS
        with selectors.DefaultSelector() as selector:
            selector.register(self._answers, selectors.EVENT_READ)
            while monotonic() < deadline:
                if selector.select(_SECONDS_BETWEEN_LOOKS):
                    said = os.read(self._answers.fileno(), 4096)
                    if not said:
                        raise self._cause_of_death()
                    if _READY in said or _RETIRING in said:
                        return _READY in said
                if self._resident_bytes() > MEBIBYTES << 20:
                    raise _too_costly(f"{MEBIBYTES:,} MiB of memory")
        raise _too_costly(f"{_WALL_SECONDS} seconds")

    def dismiss(self) -> None:
        self.process.kill()
        self.process.wait()
        self._answers.close()
        with suppress(BrokenPipeError):
            self._jobs.close()

    def _resident_bytes(self) -> int:
        """`setrlimit` would count what the allocator only reserves. It is 0 outside Linux."""
        try:
            pages = Path(f"/proc/{self.process.pid}/statm").read_text().split()[1]
        except OSError:
            return 0
        return int(pages) * mmap.PAGESIZE

    def _cause_of_death(self) -> Exception:
        if (status := self.process.wait()) == -signal.SIGPROF:
            return _too_costly(f"{CPU_SECONDS:g} seconds of CPU time")
        return RuntimeError(f"the process that tries a new constraint ended with status {status}")


def _idle_child() -> _Child | None:
    with suppress(KeyError, IndexError):
        while (child := _idle[os.getpid()].pop()).process.poll() is not None:
            child.dismiss()
        return child
    return None


@atexit.register
def _dismiss_all() -> None:
    while child := _idle_child():
        child.dismiss()


def _too_costly(limit: str) -> ConstraintError:
    return ConstraintError(
        f"the constraint takes over {limit} to compile, a request's limit", kind="limit"
    )


def serve() -> None:
    """The child's part. Its timer ends it, even if the server has gone."""
    warnings.simplefilter("ignore")
    for number in signal.SIGPROF, signal.SIGINT:
        signal.signal(number, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_SETMASK, ())
    for job in sys.stdin.buffer:
        fields, seconds = json.loads(job)
        signal.setitimer(signal.ITIMER_PROF, seconds)
        with suppress(TokensieveError):
            Source._make(fields).build()
        signal.setitimer(signal.ITIMER_PROF, 0)
        os.write(sys.stdout.fileno(), _READY if process_time() < _SECONDS_OF_SERVICE else _RETIRING)
