"""The mean step of each engine on each workload, as a picture."""

from pathlib import Path

from engines import BUDGETED, OURS
from matplotlib.figure import Figure
from summary import TITLES, Results, microseconds


def _panels(results):
    """For each workload, each engine's mean step on first and on repeat visits."""
    panels = {}
    for (workload, engine), timings in results.timings.items():
        if engine != BUDGETED:
            visits = (microseconds(timings, phase) for phase in ("first", "repeat"))
            panels.setdefault(workload, {})[engine] = [v.mean() for v in visits if v.size]
    for name, timings in results.python.items():
        panels.setdefault("words", {})[name] = [microseconds(timings, "first").mean()]
    return panels


def draw(results: Results, path: Path) -> None:
    panels = _panels(results)
    heights = [len(engines) for engines in panels.values()]
    figure = Figure(
        figsize=(8, 0.8 + 0.42 * sum(heights) + 0.3 * len(heights)), layout="constrained"
    )
    axes = figure.subplots(len(panels), sharex=True, squeeze=False, height_ratios=heights)[:, 0]
    for axis, (workload, engines) in zip(axes, panels.items(), strict=True):
        for row, (engine, means) in enumerate(engines.items()):
            colours = ("#1f5fbf", "#9cc0f0") if engine == OURS else ("#666666", "#c4c4c4")
            offsets = (-0.2, 0.2) if len(means) == 2 else (0,)
            for mean, colour, offset in zip(means, colours, offsets, strict=False):
                bars = axis.barh(row + offset, mean, height=0.38, color=colour)
                label = f"{mean:,.0f}" if mean >= 100 else f"{mean:.1f}"
                axis.bar_label(bars, [label], padding=3, fontsize=8)
            if not means:
                place = axis.get_yaxis_transform()
                axis.text(0.01, row, "no result", transform=place, va="center", fontsize=8)
        axis.set_yticks(range(len(engines)), list(engines))
        axis.set(xscale="log", ylim=(len(engines) - 0.5, -0.5))
        axis.set_title(TITLES[workload], loc="left", fontsize=10, fontweight="bold")
        axis.spines[["top", "right"]].set_visible(False)
    axes[-1].set_xlim(0.1, axes[-1].get_xlim()[1] * 3)
    axes[-1].set_xlabel("Mean microseconds for each step, on a log scale. Shorter is faster.")
    figure.suptitle("Masks over 128,256 tokens: first visits (dark) and repeat visits (light)")
    figure.savefig(path, dpi=130)
