"""Every engine's step on every workload, on one scale."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from combinations import COMBINATIONS
from engines import BUDGETED, OURS
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from replay import Timings
from summary import TITLES, Results, microseconds, number, p999

_COLOURS = {
    OURS: "#0b5cd5",
    "llguidance": "#c76a00",
    "xgrammar": "#0b8a63",
    "glrmask": "#a8458a",
    "Python": "#666666",
}
_MARKS = {
    "Mean, first visits": {"marker": "o", "markersize": 7},
    "Mean, repeat visits": {"marker": "o", "markersize": 5, "markerfacecolor": "white"},
    "p99.9, first visits": {"marker": "|", "markersize": 8, "markeredgewidth": 1.5},
}
# Where the columns of figures end, as a share of the plot's width.
_MEAN_COLUMN, _COMPILE_COLUMN = 1.12, 1.29
_ABOVE, _LINE, _BELOW = 0.8, 0.2, 0.8  # inches


class _Row(NamedTuple):
    label: str
    engine: str
    timings: Timings


def _groups(results: Results) -> Iterator[tuple[str, list[_Row]]]:
    for workload, title in TITLES.items():
        engines = {e: t for (w, e), t in results.timings.items() if w == workload and e != BUDGETED}
        engines |= results.python if workload == "words" else {}
        if engines:
            yield title, [_Row(engine, engine, timings) for engine, timings in engines.items()]
    rows = [_Row(COMBINATIONS[name][0], OURS, run) for name, run in results.combined.items()]
    if rows and results.yardstick:
        rows.append(_Row("llguidance, word list alone", "llguidance", results.yardstick))
    if rows:
        yield "Combined, with a budget", rows


def _write(axis: Axes, column: float, place: float, text: str, **style: str) -> None:
    where = axis.get_yaxis_transform()
    axis.text(column, place, text, transform=where, ha="right", va="center", fontsize=9, **style)


def _draw_row(axis: Axes, place: float, row: _Row) -> None:
    colour = _COLOURS[row.engine.partition(",")[0]]
    first, repeat, compiling = (
        microseconds(row.timings, phase) for phase in ("first", "repeat", "compile")
    )
    _write(axis, -0.01, place, row.label + " *" * bool(row.timings.is_partial), color=colour)
    if compiling.size:
        _write(axis, _COMPILE_COLUMN, place, number(np.median(compiling) / 1e3), color=colour)
    _write(axis, _MEAN_COLUMN, place, number(first.mean()) if first.size else "none", color=colour)
    if first.size:
        figures = [first.mean(), repeat.mean() if repeat.size else np.nan, p999(first)]
        span = np.nanmin(figures), np.nanmax(figures)
        axis.plot(span, [place, place], color=colour, linewidth=1, alpha=0.45)
        for figure, mark in zip(figures, _MARKS.values(), strict=True):
            axis.plot(figure, place, color=colour, **mark)


def draw(results: Results, path: Path) -> None:
    groups = list(_groups(results))
    lines = sum(len(rows) + 1.4 for _, rows in groups)
    height = _ABOVE + _LINE * lines + _BELOW
    figure = Figure(figsize=(10, height))
    figure.subplots_adjust(left=0.22, right=0.81, top=1 - _ABOVE / height, bottom=_BELOW / height)
    axis = figure.subplots()
    axis.set_xscale("log")
    place = 0.0
    for title, rows in groups:
        axis.axhspan(place + 0.4, place + len(rows) + 0.6, color="#f3f4f6", zorder=0)
        _write(axis, -0.01, place, title, fontweight="bold")
        for offset, row in enumerate(rows, start=1):
            _draw_row(axis, place + offset, row)
        place += len(rows) + 1.4
    _write(axis, _MEAN_COLUMN, 0, "Mean, µs", fontweight="bold")
    _write(axis, _COMPILE_COLUMN, 0, "Compile, ms", fontweight="bold")

    label = "Microseconds for each step, on a log scale. Left is faster."
    if any(row.timings.is_partial for _, rows in groups for row in rows):
        label += "\n* Took only some of the steps: it ran out of time, or refused a case."
    axis.set(xlabel=label, yticks=[], ylim=(place - 0.6, -0.5))
    axis.xaxis.set_major_formatter(lambda value, _: f"{value:,.0f}" if value >= 1 else f"{value:g}")
    axis.grid(axis="x", color="#d5d8dd", linewidth=0.6)
    axis.spines[["top", "left", "right"]].set_visible(False)
    keys = [Line2D([], [], color="black", linestyle="", label=n, **m) for n, m in _MARKS.items()]
    axis.legend(handles=keys, loc="lower center", bbox_to_anchor=(0.5, 1), ncols=3, frameon=False)
    figure.suptitle(
        "One mask and one advance, over 128,256 tokens", y=1 - 0.1 / height, fontweight="bold"
    )
    figure.savefig(path, dpi=130)
