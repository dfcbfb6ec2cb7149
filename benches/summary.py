"""The results of a run, as Markdown tables."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

import numpy as np
from combinations import COMBINATIONS
from engines import BUDGETED, OURS, PEERS
from replay import PHASES, Timings

TITLES = {
    "words": "Words",
    "ban": "Ban",
    "json": "JSON grammar",
    "schemas": "JSON Schema",
    "5 tools": "5 tools",
    "100 tools": "100 tools",
    "maskbench": "MaskBench",
}
VISITS = PHASES[1:]

Figure = Callable[[np.ndarray], float]


@dataclass
class Results:
    timings: dict[tuple[str, str], Timings] = field(default_factory=dict)  # by workload and engine
    python: dict[str, Timings] = field(default_factory=dict)  # by masker
    combined: dict[str, Timings] = field(default_factory=dict)  # by combination
    yardstick: Timings | None = None  # llguidance on the word list alone
    medians: dict[tuple, float] = field(default_factory=dict)  # seconds, by test and parameters
    baselines: dict[tuple, float] = field(default_factory=dict)  # seconds to fill or to clone

    def of_test(self, name):
        return [(dict(p), seconds) for (test, p), seconds in self.medians.items() if test == name]

    def median(self, name, **parameters):
        return self.medians.get((name, tuple(sorted(parameters.items()))))


def microseconds(timings, phase, keys=None):
    samples = timings.samples[phase]
    return np.array([s for key in (samples if keys is None else keys) for s in samples[key]]) * 1e6


def number(value: float | None) -> str:
    if value is None:
        return "–"
    return f"{value:,.0f}" if value >= 100 else f"{value:.1f}" if value >= 1 else f"{value:#.2g}"


def _table(title, header, rows):
    lines = ["| " + " | ".join(row) + " |" for row in [header, ["---"] * len(header), *rows]]
    return f"{title}\n\n" + "\n".join(lines) if rows else ""


def _p99(values):
    return np.percentile(values, 99)


def p999(values: np.ndarray) -> float:
    return float(np.percentile(values, 99.9))


def _spread(steps):
    if not steps.size:
        return "–"
    return " / ".join(number(figure(steps)) for figure in (np.mean, np.median, _p99, p999))


def _steps_taken(timings: Timings) -> str:
    taken = f"{len(timings.samples['first']):,}"
    return f"{taken} of {timings.steps_asked:,}" if timings.is_partial else taken


def _steps(results):
    rows = []
    for (workload, engine), timings in results.timings.items():
        compiling = microseconds(timings, "compile") / 1e3
        row = [TITLES[workload], engine, number(np.median(compiling)) if compiling.size else "–"]
        row += [_spread(microseconds(timings, phase)) for phase in VISITS]
        rows.append([*row, _steps_taken(timings)])
    for name, timings in results.python.items():
        steps = microseconds(timings, "first")
        rows.append([TITLES["words"], name, "–", _spread(steps), "no cache", f"{steps.size:,}"])
    rows.sort(key=lambda row: list(TITLES.values()).index(row[0]))
    header = ["Workload", "Engine", "Compile, ms", "First visits", "Repeat visits", "Steps"]
    return _table("Microseconds for each step, as mean / p50 / p99 / p99.9:", header, rows)


def _first_mask(timings: Timings) -> float | None:
    """The median of the seconds from a source to its first mask."""
    compiling, steps = timings.samples["compile"], timings.samples["first"]
    begun = [key for key in steps if key[1:] == (0, 0)]
    waits = [np.median(compiling[key[:1]]) + np.median(steps[key]) for key in begun]
    return float(np.median(waits)) if waits else None


def _combined(results: Results) -> str:
    unit = microseconds(results.yardstick or Timings(), "first")
    rows = []
    for name, timings in results.combined.items():
        first, repeat = (microseconds(timings, phase) for phase in VISITS)
        wait = _first_mask(timings)
        rows.append(
            [
                COMBINATIONS[name][0],
                number(wait and wait * 1e3),
                _spread(first),
                number(first.max()) if first.size else "–",
                _spread(repeat),
                number(unit.mean() / first.mean()) if unit.size and first.size else "–",
                _steps_taken(timings),
            ]
        )
    title = "Combined constraints under a budget, in microseconds as mean / p50 / p99 / p99.9"
    if unit.size:
        title += (
            f". The yardstick is llguidance's mean step on the word list alone, "
            f"{number(unit.mean())} microseconds. Below 1, it is the faster"
        )
    header = ["Workload", "To the first mask, ms", "First visits", "Worst", "Repeat visits"]
    return _table(f"{title}:", [*header, "Yardstick over mean", "Steps"], rows)


def _ratio(theirs: Timings, ours: Timings, phase: str, figure: Figure) -> float | None:
    shared = theirs.samples[phase].keys() & ours.samples[phase].keys()
    if not shared:
        return None
    return figure(microseconds(theirs, phase, shared)) / figure(microseconds(ours, phase, shared))


def _peer_ratios(results: Results) -> Iterator[tuple[str, str, dict[str, float | None]]]:
    """Each workload's title and peer, with the peer's time over ours in each column."""
    columns: dict[str, tuple[str, Figure]] = {
        "First, mean": ("first", np.mean),
        "First, p99": ("first", _p99),
        "First, p99.9": ("first", p999),
        "Repeat, mean": ("repeat", np.mean),
    }
    for (workload, engine), timings in results.timings.items():
        if engine in PEERS and (ours := results.timings.get((workload, OURS))):
            theirs, own = _first_mask(timings), _first_mask(ours)
            ratios = {"To the first mask": theirs / own if theirs and own else None}
            ratios |= {name: _ratio(timings, ours, *column) for name, column in columns.items()}
            yield TITLES[workload], engine, ratios


def _ratios(results: Results) -> str:
    found = list(_peer_ratios(results))
    rows = [[workload, peer, *map(number, ratios.values())] for workload, peer, ratios in found]
    title = "A peer's time over tokensieve's, on the steps that both took. Below 1, the peer wins:"
    return _table(title, ["Workload", "Peer", *(found[0][2] if found else ())], rows)


def _wins(results: Results) -> str:
    rows = [
        [workload, peer, column, number(1 / ratio)]
        for workload, peer, ratios in _peer_ratios(results)
        for column, ratio in ratios.items()
        if ratio is not None and ratio < 1
    ]
    for parameters, seconds in results.of_test("test_apply"):
        ours = results.median("test_apply", **parameters | {"engine": OURS})
        if ours and seconds < ours:
            what = "{dtype}, {mask}".format(**parameters)
            rows.append(["Applying a mask", parameters["engine"], what, number(ours / seconds)])
    return _table("Where a peer wins:", ["Workload", "Peer", "Figure", "Times as fast"], rows)


def _facts(results):
    lines = []
    if results.python and (ours := results.timings.get(("words", OURS))):
        means = {name: microseconds(t, "first").mean() for name, t in results.python.items()}
        best = min(means, key=means.get)
        first, repeat = (number(means[best] / microseconds(ours, v).mean()) for v in VISITS)
        lines.append(
            f"Word masks are {first} times as fast as the faster Python masker ({best}) on first "
            f"visits, and {repeat} times on repeat visits. The target is 1,000."
        )
    budgeted, plain = (results.timings.get(("json", engine)) for engine in (BUDGETED, OURS))
    if budgeted and plain:
        first, repeat = (number(_ratio(budgeted, plain, phase, np.mean)) for phase in VISITS)
        lines.append(
            f"A budget of 4,000 tokens multiplies the JSON grammar's mean step by {first} on first "
            f"visits, and by {repeat} on repeat visits. The target is at most 2."
        )
    if seconds := results.median("test_read_vocabulary"):
        lines.append(f"Reading the vocabulary takes {seconds * 1e3:.0f} ms. The target is 300 ms.")
    runs = {f"{TITLES[w]}, {engine}": run for (w, engine), run in results.timings.items()}
    runs |= {COMBINATIONS[name][0]: run for name, run in results.combined.items()}
    for title, timings in runs.items():
        if faults := sorted(timings.faults):
            more = f", and {len(faults) - 1} more faults" if len(faults) > 1 else ""
            lines.append(f"{title}: {faults[0]}{more}.")
    return "\n".join(f"- {line}" for line in lines)


def _beside(seconds, baseline):
    if seconds is None:
        return "–"
    return number(seconds * 1e6) + (f" ({number(seconds / baseline)}×)" if baseline else "")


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
    parts = (
        part(results) for part in (_steps, _combined, _ratios, _wins, _facts, _applying, _processor)
    )
    return "\n\n".join(filter(None, parts))
