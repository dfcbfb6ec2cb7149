"""What other threads, forks and Ctrl-C can do while a call is at work."""

import contextlib
import itertools
import os
import random
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import tokensieve as ts
from tests.masking import allowed, byte_vocabulary

BYTES = byte_vocabulary()
# Nearly every token leads to a new state, so reading these takes a good while.
RESTLESS = "[ab]*a[ab]{24}"
TOKENS = random.Random(0).choices(b"ab", k=1_000_000)

needs_signals = pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs timers")


@contextlib.contextmanager
def soon(handler):
    """Has `handler` called for a signal, once the process has worked a little more."""
    previous = signal.signal(signal.SIGVTALRM, lambda *_: handler())
    signal.setitimer(signal.ITIMER_VIRTUAL, 0.03)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, previous)


def test_another_thread_sees_a_long_call_at_work():
    vocab, sizes = byte_vocabulary(), set()
    with ThreadPoolExecutor(1) as pool:
        call = pool.submit(ts.Matcher(ts.Regex(RESTLESS), vocab).validate, TOKENS[:100_000])
        while not call.done():
            sizes.add(vocab.cache_bytes)
    assert call.result() == 100_000
    assert len(sizes) > 5


def test_threads_take_turns_with_one_matcher():
    matcher = ts.Matcher(ts.Regex(RESTLESS), BYTES)
    with ThreadPoolExecutor(1) as pool:
        call = pool.submit(matcher.validate, TOKENS[:50_000])
        while not call.done():
            assert matcher.advance(ord("b"))
            assert not matcher.is_finished
    assert call.result() == 50_000


@needs_signals
def test_ctrl_c_stops_a_long_call_and_leaves_the_matcher_as_it_was():
    def interrupt():
        raise KeyboardInterrupt

    stopped, whole = byte_vocabulary(), byte_vocabulary()
    stopped.cache_budget = whole.cache_budget = 4 << 30
    matchers = [ts.Matcher(ts.Regex(RESTLESS), vocab) for vocab in (stopped, whole)]
    with pytest.raises(KeyboardInterrupt), soon(interrupt):
        matchers[0].validate(TOKENS)
    assert matchers[1].validate(TOKENS) == len(TOKENS)
    assert stopped.cache_bytes < whole.cache_bytes
    assert allowed(matchers[0], stopped) == [*b"ab"]


@needs_signals
def test_a_signals_handler_that_calls_back_is_refused_and_does_not_hang():
    matcher = ts.Matcher(ts.Regex(RESTLESS), byte_vocabulary())
    with pytest.raises(ts.TokensieveError, match="signal's handler"), soon(matcher.fork):
        matcher.validate(TOKENS)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_child_forked_beside_a_busy_thread_finds_no_lock_held():
    constraint, vocab = ts.Regex(RESTLESS), byte_vocabulary()
    matcher, is_done = ts.Matcher(constraint, vocab), threading.Event()

    def work():
        for start in itertools.cycle(range(0, len(TOKENS), 3000)):
            matcher.validate(TOKENS[start : start + 3000])
            if is_done.is_set():
                return

    with ThreadPoolExecutor(1) as pool:
        pool.submit(work)
        try:
            for _ in range(10):
                if not (child := os.fork()):
                    signal.signal(signal.SIGALRM, signal.SIG_DFL)
                    signal.alarm(30)
                    try:
                        os._exit(allowed(matcher, vocab) != [*b"ab"])
                    finally:
                        os._exit(2)
                assert os.waitpid(child, 0)[1] == 0
        finally:
            is_done.set()
