"""The results of a run, as Markdown tables."""

from dataclasses import dataclass, field

import numpy as np
from engines import BUDGETED, OURS
from replay import PHASES, Timings

TITLES = {
    "words": "Words",
    "ban": "Ban",
    "json": "JSON grammar",
    "schemas": "JSON Schema",
    "maskbench": "MaskBench",
}
VISITS = PHASES[1:]


@dataclass
class Results:
    timings: dict[tuple[str, str], Timings] = field(default_factory=dict)  # by workload and engine
    python: dict[str, Timings] = field(default_factory=dict)  # by masker
    medians: dict[tuple, float] = field(default_factory=dict)  # seconds, by test and parameters
    baselines: dict[tuple, float] = field(default_factory=dict)  # seconds to fill or to clone

    def of_test(self, name):
        return [(dict(p), seconds) for (test, p), seconds in self.medians.items() if test == name]

    def median(self, name, **parameters):
        return self.medians.get((name, tuple(sorted(parameters.items()))))


def microseconds(timings, phase, keys=None):
    samples = timings.samples[phase]
    return np.array([s for key in (samples if keys is None else keys) for s in samples[key]]) * 1e6


def _number(value):
    return f"{value:,.0f}" if value >= 100 else f"{value:.1f}" if value >= 1 else f"{value:.2f}"


def _table(title, header, rows):
    lines = ["| " + " | ".join(row) + " |" for row in [header, ["---"] * len(header), *rows]]
    return f"{title}\n\n" + "\n".join(lines) if rows else ""


def _p99(values):
    return np.percentile(values, 99)


def _spread(steps):
    if not steps.size:
        return "–"
    return " / ".join(_number(figure(steps)) for figure in (np.mean, np.median, _p99))


def _steps(results):
    rows = []
    for (workload, engine), timings in results.timings.items():
        compiling = microseconds(timings, "compile") / 1e3
        row = [TITLES[workload], engine, _number(np.median(compiling)) if compiling.size else "–"]
        row += [_spread(microseconds(timings, phase)) for phase in VISITS]
        rows.append([*row, f"{len(timings.samples['first']):,}"])
    for name, timings in results.python.items():
        steps = microseconds(timings, "first")
        rows.append([TITLES["words"], name, "–", _spread(steps), "no cache", f"{steps.size:,}"])
    rows.sort(key=lambda row: list(TITLES.values()).index(row[0]))
    header = ["Workload", "Engine", "Compile, ms", "First visits", "Repeat visits", "Steps"]
    return _table("Microseconds for each step, as mean / p50 / p99:", header, rows)


def _ratio(theirs, ours, phase, figure):
    shared = theirs.samples[phase].keys() & ours.samples[phase].keys()
    if not shared:
        return "–"
    return _number(
        figure(microseconds(theirs, phase, shared)) / figure(microseconds(ours, phase, shared))
    )


def _ratios(results):
    columns = [("compile", np.median), ("first", np.mean), ("first", _p99), ("repeat", np.mean)]
    rows = [
        [TITLES[workload], engine, *(_ratio(timings, ours, *column) for column in columns)]
        for (workload, engine), timings in results.timings.items()
        if engine not in (OURS, BUDGETED) and (ours := results.timings.get((workload, OURS)))
    ]
    title = "A peer's time over tokensieve's, on the steps that both took. Below 1, the peer wins:"
    header = ["Workload", "Peer", "Compile", "First, mean", "First, p99", "Repeat, mean"]
    return _table(title, header, rows)


def _facts(results):
    lines = []
    if results.python and (ours := results.timings.get(("words", OURS))):
        means = {name: microseconds(t, "first").mean() for name, t in results.python.items()}
        best = min(means, key=means.get)
        first, repeat = (_number(means[best] / microseconds(ours, v).mean()) for v in VISITS)
        lines.append(
            f"Word masks are {first} times as fast as the faster Python masker ({best}) on first "
            f"visits, and {repeat} times on repeat visits. The target is 1,000."
        )
    budgeted, plain = (results.timings.get(("json", engine)) for engine in (BUDGETED, OURS))
    if budgeted and plain:
        first, repeat = (_ratio(budgeted, plain, phase, np.mean) for phase in VISITS)
        lines.append(
            f"A budget of 4,000 tokens multiplies the JSON grammar's mean step by {first} on first "
            f"visits, and by {repeat} on repeat visits. The target is at most 2."
        )
    if seconds := results.median("test_read_vocabulary"):
        lines.append(f"Reading the vocabulary takes {seconds * 1e3:.0f} ms. The target is 300 ms.")
    for (workload, engine), timings in results.timings.items():
        if faults := sorted(timings.faults):
            more = f", and {len(faults) - 1} more faults" if len(faults) > 1 else ""
            lines.append(f"{TITLES[workload]}, {engine}: {faults[0]}{more}.")
    return "\n".join(f"- {line}" for line in lines)


def _beside(seconds, baseline):
    if seconds is None:
        return "–"
    return _number(seconds * 1e6) + (f" ({_number(seconds / baseline)}×)" if baseline else "")


def _applying(results):
    masks, rows = ["sparse", "mixed", "dense"], []
    for dtype, engine in dict.fromkeys(
        (p["dtype"], p["engine"]) for p, _ in results.of_test("test_apply")
    ):
        cells = [
            _beside(
                results.median("test_apply", dtype=dtype, engine=engine, mask=mask),
                results.baselines.get((dtype, engine, mask)),
            )
            for mask in masks
        ]
        rows.append([dtype, engine, *cells])
    title = "Applying a mask, in median microseconds and as a multiple of `fill_`:"
    return _table(title, ["Type", "Engine", *map(str.capitalize, masks)], sorted(rows))


def _processor(results):
    rows = []
    for kind, size, order in dict.fromkeys(
        (p["kind"], p["rows"], p["order"]) for p, _ in results.of_test("test_step")
    ):
        cells = [
            _beside(
                results.median("test_step", kind=kind, rows=size, order=order, generated=generated),
                results.baselines.get((kind, size, order, generated)),
            )
            for generated in (40, 4000)
        ]
        batch = f"{size}, shuffled" if order == "shuffled" else str(size)
        rows.append([TITLES[kind], batch, *cells])
    title = "One `LogitsProcessor` call, in median microseconds and as a multiple of `clone`:"
    return _table(title, ["Constraint", "Rows", "At 40 tokens", "At 4,000"], rows)


def markdown(results: Results) -> str:
    parts = (part(results) for part in (_steps, _ratios, _facts, _applying, _processor))
    return "\n\n".join(filter(None, parts))
