"""Computes a new constraint's slow masks on a spare core, while the model reads the prompt.

One thread at most does this, and it ends with its work. What comes meanwhile is passed over.
"""

import os
import threading
from collections.abc import Iterable
from contextlib import suppress
from time import perf_counter
from weakref import WeakKeyDictionary, WeakValueDictionary

from .._constraints.base import Constraint
from .._vocabulary.vocabulary import Vocabulary
from .lexicon import Lexicon

_SECONDS = 0.05
# A matcher may wait for as long as one call lasts, so the work is cut into short ones.
_SECONDS_A_CALL = 0.003

_working = threading.Lock()
_deadline = 0.0
_begun: WeakKeyDictionary[Vocabulary, WeakValueDictionary[int, Constraint]] = WeakKeyDictionary()


def start_preparing(
    constraints: Iterable[Constraint], lexicon: Lexicon, *, busy_cores: int
) -> None:
    """Returns at once. `busy_cores` is how many the model takes."""
    global _deadline
    vocabulary = lexicon.vocabulary
    begun = _begun.get(vocabulary, ())
    new = [constraint for constraint in constraints if id(constraint) not in begun]
    if not new or _working.locked() or _cores() <= busy_cores:
        return
    # Where an end token is text, the matchers don't use this vocabulary's caches.
    if any(vocabulary.token_bytes(token) for token in lexicon.end_tokens):
        return
    _deadline = perf_counter() + _SECONDS
    thread = threading.Thread(
        target=_prepare, args=(new, vocabulary), name="tokensieve-prepare", daemon=True
    )
    with suppress(RuntimeError):  # The process may have no thread left to give.
        thread.start()


def stop_preparing() -> None:
    """Call it when the logits have come: from then on, the work would hold up the matchers."""
    global _deadline
    _deadline = 0.0


def _prepare(constraints: list[Constraint], vocabulary: Vocabulary) -> None:
    if not _working.acquire(blocking=False):
        return
    try:
        begun = _begun.setdefault(vocabulary, WeakValueDictionary())
        for constraint in constraints:
            if id(constraint) not in begun and _may_go_on(vocabulary):
                begun[id(constraint)] = constraint
                # The matcher that meets an error reports it. A panic in Rust is no `Exception`.
                with suppress(BaseException):
                    _prepare_one(constraint, vocabulary)
    finally:
        _working.release()


def _prepare_one(constraint: Constraint, vocabulary: Vocabulary) -> None:
    while True:
        began = perf_counter()
        vocabulary.prepare(constraint, seconds=_SECONDS_A_CALL)
        is_finished = perf_counter() - began < _SECONDS_A_CALL
        if is_finished or not _may_go_on(vocabulary):
            return


def _may_go_on(vocabulary: Vocabulary) -> bool:
    # Most of these masks are never used, so they must not crowd out those that are.
    return perf_counter() < _deadline and vocabulary.cache_bytes < vocabulary.cache_budget // 2


def _cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def _before_fork() -> None:
    """A child would inherit the engine's locks without the thread that holds them."""
    stop_preparing()
    _working.acquire()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_before_fork, after_in_parent=_working.release, after_in_child=_working.release
    )
