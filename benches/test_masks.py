"""Compiling, first visits and repeat visits, on each workload and for each engine.

A step is one mask and one advance. The steps are timed in a worker process, and then handed to
pytest-benchmark, one as each round.
"""

from collections.abc import Callable, Iterator
from functools import cache
from time import perf_counter
from typing import Any

import combinations
import pytest
import tool_calls
import workloads
from engines import BUDGETED, COMBINING, ENGINES, PEERS, is_installed
from llama3 import token_bytes
from python_maskers import MASKERS
from replay import PHASES, Timings, Worker
from summary import Results

import tokensieve as ts

KINDS = {
    "words": "words",
    "ban": "ban",
    "json": "grammar",
    "schemas": "schema",
    "5 tools": "tools",
    "100 tools": "tools",
    "maskbench": "schema",
}
RUNS = [
    (workload, name)
    for workload, kind in KINDS.items()
    for name, engine in ENGINES.items()
    if kind in engine.kinds and (name != BUDGETED or workload == "json")
]


class RecordedClock:
    """A timer that moves only by the durations that it is given."""

    now = 0.0

    def read(self):
        return self.now

    def report(self, benchmark, samples):
        durations = [seconds for rounds in samples.values() for seconds in rounds]
        remaining = iter(durations)

        def tick():
            self.now += next(remaining)

        benchmark.pedantic(tick, rounds=len(durations))


CLOCK = RecordedClock()
pytestmark = pytest.mark.benchmark(timer=CLOCK.read)


@pytest.fixture(scope="module")
def cases_of(tokenizer, pytestconfig):
    built_in = workloads.built_in(tokenizer)
    built_in |= {f"{count} tools": tool_calls.cases(tokenizer, count) for count in (5, 100)}

    @cache
    def cases_of(workload):
        if workload != "maskbench":
            return built_in[workload]
        if pytestconfig.option.maskbench is None:
            pytest.skip("no MaskBench folder was named")
        return workloads.maskbench(tokenizer, pytestconfig.option.maskbench)

    return cases_of


@pytest.fixture(scope="module")
def worker() -> Iterator[Worker]:
    worker = Worker()
    yield worker
    worker.close()


@pytest.fixture(scope="module")
def measure(cases_of, results, worker, pytestconfig):
    option = pytestconfig.option

    @cache
    def measure(workload, name):
        cases, built_in = cases_of(workload), workload != "maskbench"
        seconds = option.seconds if built_in else option.maskbench_seconds
        timings = Timings()
        # As in a server, one vocabulary meets many schemas or sets of tools.
        isolated = built_in and KINDS[workload] != "tools"
        for _ in range(option.rounds if built_in and name not in PEERS else 1):
            timings.merge(worker.measure(name, cases, seconds=seconds, isolated=isolated))
        results.timings[workload, name] = timings
        return timings

    return measure


@pytest.mark.parametrize("phase", PHASES)
@pytest.mark.parametrize(("workload", "engine"), RUNS)
def test_masks(benchmark, measure, workload, engine, phase):
    if not is_installed(engine):
        pytest.skip(f"{engine} is not installed")
    timings = measure(workload, engine)
    if engine not in PEERS and workload != "maskbench":
        assert not timings.faults
    if not timings.samples[phase]:
        pytest.skip(f"{engine} gave no timings: {sorted(timings.faults)[:3]}")
    benchmark.group = f"{workload}, {phase}"
    CLOCK.report(benchmark, timings.samples[phase])


@pytest.mark.parametrize("name", combinations.COMBINATIONS)
def test_combined(
    benchmark: Any,
    tokenizer: Any,
    worker: Worker,
    measure: Callable[[str, str], Timings],
    results: Results,
    pytestconfig: pytest.Config,
    name: str,
) -> None:
    """An error or a refused text is a result here, which the summary reports."""
    if is_installed("llguidance"):
        results.yardstick = measure("words", "llguidance")
    option, cases = pytestconfig.option, combinations.cases(name, tokenizer)
    timings = results.combined[name] = Timings()
    for _ in range(option.rounds):
        timings.merge(worker.measure(COMBINING, cases, seconds=option.seconds, isolated=False))
        # A slow workload would take its whole time in every round.
        if timings.is_partial or timings.total_seconds > option.seconds / 2:
            break
    assert timings.samples["compile"] or timings.faults
    if not timings.samples["first"]:
        pytest.skip(f"there are no timings: {sorted(timings.faults)[:3]}")
    benchmark.group = "combined, first"
    CLOCK.report(benchmark, timings.samples["first"])


@pytest.mark.parametrize(("name", "stride"), list(zip(MASKERS, [40, 2], strict=True)))
def test_python_masker(benchmark, tokenizer, cases_of, results, name, stride):
    """These have no cache, so evenly spaced steps stand for all, and for both kinds of visit."""
    [case], tokens, timings = cases_of("words"), token_bytes(tokenizer), Timings()
    masker = MASKERS[name](case.source, tokens, tokenizer.eos_token_id)
    matcher = ts.Matcher(ts.Words.english(), ts.Vocabulary.from_tokenizer(tokenizer))
    for number, story in enumerate(case.texts):
        matcher.reset()
        text = b""
        for position, token in enumerate(story):
            if (number + position) % stride == 0:
                began = perf_counter()
                mask = masker.mask(text)
                timings.add("first", (0, number, position), perf_counter() - began)
                is_same = mask == matcher.bitmask().numpy().tobytes()
                assert is_same, f"the masks differ after {text!r}"
            assert matcher.advance(token)
            text += tokens[token]
    results.python[name] = timings
    benchmark.group = "words, first"
    CLOCK.report(benchmark, timings.samples["first"])
