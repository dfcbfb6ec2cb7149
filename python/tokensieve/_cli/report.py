"""Show a saved trace: as a web page, or on the terminal with --explain."""

import argparse
import sys
from pathlib import Path

from .._errors import ArgumentError
from .._trace import Trace
from .output import OK, check_writable, say


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("trace", type=Path, metavar="TRACE", help="a file from generate --trace")
    parser.add_argument(
        "-o",
        "--html",
        type=Path,
        metavar="FILE",
        help="where the page goes (default: standard output if piped, else beside the trace)",
    )
    add_display_arguments(parser)


def add_display_arguments(parser: "argparse._ActionsContainer") -> None:
    parser.add_argument(
        "--explain",
        action="store_true",
        help="print each token's candidates, each sentence's drafts and each step back",
    )
    parser.add_argument(
        "--color",
        choices=("auto", "always", "never"),
        default="auto",
        help="when to use colour (default: auto, which is on a terminal unless NO_COLOR is set)",
    )


def run(arguments: argparse.Namespace) -> int:
    trace = Trace.load(arguments.trace)
    if arguments.explain:
        _explain(trace, arguments.color)
    path = arguments.html
    if path is None and not arguments.explain:
        if not sys.stdout.isatty():
            sys.stdout.write(trace.to_html())
            return OK
        path = arguments.trace.with_suffix(".html")
    if path is not None:
        check_writable(path)
        if path.exists() and path.samefile(arguments.trace):
            raise ArgumentError(f"the page would overwrite the trace {path}: choose another --html")
        path.write_text(trace.to_html(), encoding="utf-8")
        say(f"wrote {path}")
    return OK


def _explain(trace: Trace, color: str) -> None:
    from .._trace.terminal import Terminal

    terminal = Terminal(color)
    for step in trace.steps:
        terminal.step(step)
    print()
    terminal.explain(trace)
    terminal.totals(trace)
