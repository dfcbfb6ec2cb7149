"""Times every step of an engine, in a process that can be stopped if the engine takes too long."""

import gc
import multiprocessing
import os
from dataclasses import dataclass, field
from functools import cache
from time import perf_counter

from engines import ENGINES
from llama3 import load_tokenizer, token_bytes

PHASES = ("compile", "first", "repeat")


@dataclass
class Timings:
    """Seconds, by phase. Compiling is keyed by (case,) and a step by (case, text, position)."""

    samples: dict[str, dict[tuple, list[float]]] = field(
        default_factory=lambda: {phase: {} for phase in PHASES}
    )
    faults: set[str] = field(default_factory=set)
    steps_asked: int = 0

    @property
    def is_partial(self) -> bool:
        return len(self.samples["first"]) < self.steps_asked

    @property
    def total_seconds(self) -> float:
        return sum(sum(rounds) for phase in self.samples.values() for rounds in phase.values())

    def add(self, phase, key, seconds):
        self.samples[phase].setdefault(key, []).append(seconds)

    def merge(self, other):
        self.faults |= other.faults
        self.steps_asked = max(self.steps_asked, other.steps_asked)
        for phase, samples in other.samples.items():
            for key, seconds in samples.items():
                self.samples[phase].setdefault(key, []).extend(seconds)


class Worker:
    """One process for all engines. It is replaced when one of them hangs or crashes."""

    def __init__(self):
        self._pool = None

    def measure(self, name, cases, *, seconds, isolated) -> Timings:
        """Give the cases about `seconds` in all. With `isolated`, each gets a new vocabulary."""
        timings, left = Timings(), seconds
        timings.steps_asked = sum(len(tokens) for case in cases for tokens in case.texts)
        for index, case in enumerate(cases):
            if left <= 0:
                break
            if self._pool is None or isolated or index == 0:
                self._call(_prepare, name, timeout=300)
            began = perf_counter()
            try:
                timings.merge(self._call(_replay, index, case, left, timeout=left + seconds))
            except multiprocessing.TimeoutError:
                self.close()
                timings.faults.add(f"case {index} gave no answer in {left + seconds:.0f} s")
            left -= perf_counter() - began
        return timings

    def _call(self, function, *arguments, timeout):
        if self._pool is None:
            os.environ.update(RAYON_NUM_THREADS="1", OMP_NUM_THREADS="1")
            self._pool = multiprocessing.get_context("spawn").Pool(1)
        return self._pool.apply_async(function, arguments).get(timeout)

    def close(self):
        if self._pool is not None:
            self._pool.terminate()
            self._pool = None


_engine = None


@cache
def _tokenizer_and_tokens():
    tokenizer = load_tokenizer()
    return tokenizer, token_bytes(tokenizer)


def _prepare(name):
    global _engine
    gc.disable()
    _engine = ENGINES[name](*_tokenizer_and_tokens())
    # Set-up that an engine puts off until its first use is no constraint's cost.
    fill, _ = _engine.compile("schema", {"type": "null"})()
    fill()
    gc.collect()


def _replay(index, case, seconds) -> Timings:
    timings = Timings()
    began = perf_counter()
    try:
        begin = _engine.compile(case.kind, case.source)
    except Exception as error:  # each engine has its own classes
        timings.faults.add(f"case {index} was refused: {ascii(str(error))[:100]}")
        return timings
    timings.add("compile", (index,), perf_counter() - began)

    texts = dict(enumerate(case.texts))
    for phase in "first", "repeat":
        deadline, visited = perf_counter() + seconds / 2, {}
        for number, tokens in texts.items():
            try:
                steps = _steps(begin, tokens, deadline)
            except Exception as error:
                timings.faults.add(f"case {index}, text {number}: {ascii(str(error))[:100]}")
                continue
            visited[number] = tokens[: len(steps)]
            for position, step in enumerate(steps):
                timings.add(phase, (index, number, position), step)
        texts = visited
    return timings


def _steps(begin, tokens, deadline):
    fill, advance = begin()
    steps = []
    for token in tokens:
        began = perf_counter()
        if began > deadline:
            break
        fill()
        taken = advance(token)
        steps.append(perf_counter() - began)
        if not taken:
            raise ValueError(f"token {len(steps)} was refused")
    return steps
