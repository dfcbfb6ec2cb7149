"""A trace on a terminal."""

import os
import sys

from rich.console import Console
from rich.table import Table
from rich.text import Text

from . import Step, Trace, wording
from .wording import percent, quoted, visible

_STYLES = {
    "own": "green",
    "replacement": "bold bright_blue",
    "violation": "bold red",
    "fixed": "dim",
}
_MARKS = {"own": ("", ""), "replacement": ("‹", "›"), "violation": ("⟦", "⟧"), "fixed": ("", "")}


class Terminal:
    """Writes to standard output. `color` is `auto`, `always` or `never`."""

    def __init__(self, color: str = "auto") -> None:
        may_color = sys.stdout.isatty() and not os.environ.get("NO_COLOR")
        has_color = color == "always" or (color == "auto" and may_color)
        self._console = Console(
            color_system="standard" if has_color and os.environ.get("TERM") != "dumb" else None,
            no_color=False,
            highlight=False,
        )

    def step(self, step: Step) -> None:
        self._console.print(_marked(step.text, step.kind), end="", soft_wrap=True)

    def totals(self, trace: Trace) -> None:
        used = {step.kind for step in trace.steps if step.text}
        legend = [_marked(name, kind) for kind, name in wording.KINDS.items() if kind in used]
        self._console.print()
        self._console.print(Text("  ").join(legend), soft_wrap=True)
        for line in wording.totals(trace):
            self._console.print(Text(line, "dim"), soft_wrap=True)

    def explain(self, trace: Trace) -> None:
        for number, step in enumerate(trace.steps, 1):
            chosen = _marked(quoted(wording.chosen_label(step)), step.kind)
            self._console.print(
                Text.assemble(f"\nToken {number} ", chosen, f": {wording.allowed(step)}")
            )
            self._console.print(_candidates(step))
        for number, drafts in enumerate(wording.sentences(trace), 1):
            self._console.print(Text(f"\nDrafts of sentence {number}", "bold"))
            for draft in drafts:
                line = Text.assemble(
                    "> " if draft.is_kept else "  ",
                    (quoted(draft.text), _STYLES["own"] if draft.is_kept else ""),
                    (f" ({wording.verdict(draft)})", "dim"),
                )
                self._console.print(line, soft_wrap=True)
        self._console.print(Text("\nSteps back" + ("" if trace.backtracks else ": none"), "bold"))
        for back in trace.backtracks:
            line = Text.assemble(
                f"  after {quoted(back.context)} dropped ",
                (quoted(back.abandoned), "strike"),
                f" ({wording.reason(back)}), then took ",
                (quoted(back.replacement), _STYLES["replacement"]),
            )
            self._console.print(line, soft_wrap=True)


def _marked(text: str, kind: str) -> Text:
    """The marks tell the kinds apart where colour can't."""
    text = visible(text)
    opening, closing = _MARKS[kind] if text else ("", "")
    space, word = wording.space_and_word(text)
    return Text(space + opening + word + closing, _STYLES[kind])


def _candidates(step: Step) -> Table:
    table = Table(box=None, header_style="dim")
    table.add_column("", width=1)
    table.add_column("candidate", min_width=18, overflow="fold")
    table.add_column("before", justify="right")
    table.add_column("after", justify="right")
    for candidate in step.candidates:
        is_chosen = candidate.token_id == step.token_id
        table.add_row(
            ">" if is_chosen else "",
            Text(quoted(candidate.text)),
            percent(candidate.before),
            percent(candidate.after) if candidate.after else "ruled out",
            style=_STYLES[step.kind] if is_chosen else "" if candidate.after else "dim",
        )
    return table
