"""Have a model write a text that satisfies a constraint.

On a terminal the text streams in colour and ends with totals. A pipe gets only the text.
"""

import argparse
import json
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from .._errors import ArgumentError, Refused
from .._trace import Step, Trace, wording
from . import constraints, models
from .inputs import given, positive, read_stdin
from .output import NOT_SATISFIED, OK, check_writable, flag, say, say_error, with_flags, write_text
from .report import add_display_arguments
from .rules import load_rule

# Each is the sampler's option of the same name. A `bool` is on unless --no-... is given.
_OPTIONS: dict[str, list[tuple[str, type, str]]] = {
    "sampling": [
        ("max_new_tokens", int, "the most tokens to write (default: 256)"),
        ("seed", int, "the same seed gives the same text"),
        ("temperature", float, "0 is greedy (default: the model's, else 0.7)"),
        ("top_k", int, "draw from the N likeliest allowed tokens"),
        ("top_p", float, "draw from the likeliest allowed tokens that sum to X"),
        ("min_p", float, "drop tokens under X times the best one's probability"),
        ("repetition_penalty", float, "above 1, discourage tokens already seen"),
        ("do_sample", bool, "sample, or take the best token (default: sample, but not in beams)"),
        ("chat", bool, "use the chat template, or continue the prompt as plain text"),
        ("budget", bool, "steer the text to be complete within the limit, or let it be cut off"),
    ],
    "stepping back": [
        ("backtrack", bool, "step back, or use the mask alone"),
        ("min_mass", float, "step back where less than this is allowed (default: 0.3)"),
        ("window", int, "how many tokens back (default: 8)"),
        ("max_retries", int, "how often for each furthest position (default: 32)"),
    ],
    "beam search": [
        ("num_beams", int, "search with N beams, and don't step back"),
        ("num_beam_groups", int, "divide the beams into N groups that avoid each other"),
        ("diversity_penalty", float, "how strongly they do"),
        ("length_penalty", float, "above 0, favour longer texts (default: 1)"),
    ],
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("prompt", metavar="PROMPT", help="what to ask; - reads standard input")
    parser.add_argument("--system", metavar="TEXT", help="a system message")
    constraints.add_arguments(parser)
    models.add_arguments(parser)

    groups = {title: parser.add_argument_group(title) for title in _OPTIONS}
    for title, options in _OPTIONS.items():
        for name, kind, help_text in options:
            how: dict[str, Any] = {"type": kind, "metavar": "N" if kind is int else "X"}
            if kind is bool:
                how = {"action": argparse.BooleanOptionalAction}
            groups[title].add_argument(flag(name), help=help_text, **how)
    groups["sampling"].add_argument(
        "--eos-token-id", type=int, action="append", metavar="ID", help="an id that ends the text"
    )
    groups["sampling"].add_argument(
        "-n", "--num-return-sequences", type=positive, default=1, metavar="N", help="how many texts"
    )
    groups["stepping back"].add_argument(
        "--rule",
        action="append",
        default=[],
        metavar="FILE.py:FUNCTION",
        help="a Python function rule(text, finished) that each token must pass",
    )
    groups["stepping back"].add_argument(
        "--on-dead-end",
        choices=("raise", "relax"),
        help="where rules leave no way on: stop (the default), or go on and mark a violation",
    )

    output = parser.add_argument_group("output")
    add_display_arguments(output)
    output.add_argument("--stats", action="store_true", help="if piped, totals to standard error")
    output.add_argument("--json", action="store_true", help="each result as JSON on a line")
    output.add_argument("--trace", type=Path, metavar="FILE.json", help="save the decisions")
    output.add_argument("--html", type=Path, metavar="FILE.html", help="save them as a web page")


def run(arguments: argparse.Namespace) -> int:
    _check_outputs(arguments)
    constraint = constraints.build(arguments)
    options = _options(arguments)
    prompt = _prompt(arguments)
    sampler = models.load(arguments)
    count = arguments.num_return_sequences
    display = _Display(arguments)
    try:
        if arguments.num_beams is not None:
            results = sampler.beam_search(prompt, constraint, num_return_sequences=count, **options)
        elif count > 1:
            results = sampler.generate_many(
                prompt, constraint, num_return_sequences=count, **options
            )
        else:
            stream = sampler.stream(prompt, constraint, **options)
            display.steps(stream._steps)
            assert stream.result is not None
            return _finish(stream.result.trace, display, arguments)
    except Refused as refusal:
        if display.has_written:
            display.end_line()
        _save(refusal.trace, arguments)
        say_error(with_flags(refusal))
        return NOT_SATISFIED
    status = OK
    for index, result in enumerate(results):
        if index and not arguments.json:
            write_text("\n" if display.is_marked else "\n\n")
        display.steps(result.trace.steps)
        status = max(status, _finish(result.trace, display, arguments))
    return status


def _check_outputs(arguments: argparse.Namespace) -> None:
    check_writable(arguments.trace)
    check_writable(arguments.html)
    if (arguments.trace or arguments.html) and arguments.num_return_sequences > 1:
        raise ArgumentError("--trace and --html hold one text: leave out --num-return-sequences")
    if arguments.trace and arguments.html and arguments.trace.resolve() == arguments.html.resolve():
        raise ArgumentError("--trace and --html name the same file")
    if arguments.json and arguments.explain:
        raise ArgumentError("give either --json or --explain")


def _options(arguments: argparse.Namespace) -> dict[str, Any]:
    """Checked here, since a mistake shouldn't wait for a model to download."""
    from .._sampler.options import BeamOptions, SamplingOptions, settings_from

    names = [name for options in _OPTIONS.values() for name, _, _ in options]
    options = given(arguments, *names, "eos_token_id", "on_dead_end")
    options["rules"] = [load_rule(name) for name in arguments.rule]
    has_beams = arguments.num_beams is not None
    known = BeamOptions if has_beams else SamplingOptions
    for name in options.keys() - known.__annotations__.keys():
        raise ArgumentError(
            f"{flag(name)} does nothing with{'' if has_beams else 'out'} --num-beams"
        )
    settings_from(options, known, None)
    return options


def _prompt(arguments: argparse.Namespace) -> str | list[dict[str, str]]:
    text: str = read_stdin().rstrip("\r\n") if arguments.prompt == "-" else arguments.prompt
    if arguments.system is None:
        return text
    return [{"role": "system", "content": arguments.system}, {"role": "user", "content": text}]


class _Display:
    """Standard output: marked text for a reader, or exact text or JSON for a program."""

    def __init__(self, arguments: argparse.Namespace) -> None:
        from .._trace.terminal import Terminal

        self._arguments = arguments
        self._terminal = Terminal(arguments.color)
        is_read = sys.stdout.isatty() or arguments.explain or arguments.color == "always"
        self.is_marked = is_read and not arguments.json
        self.has_written = False

    def steps(self, steps: Iterable[Step]) -> None:
        for step in steps:
            if self.is_marked:
                self._terminal.step(step)
            elif not self._arguments.json:
                write_text(step.text)
            self.has_written = True

    def end_line(self) -> None:
        if self.is_marked:
            print()

    def finish(self, trace: Trace) -> None:
        self.end_line()
        if self._arguments.json:
            fields = {
                "text": trace.text,
                "finish_reason": trace.finish_reason,
                "is_complete": trace.is_complete,
                "backtracks": len(trace.backtracks),
            }
            print(json.dumps(fields))
        if self._arguments.explain:
            self._terminal.explain(trace)
        if self.is_marked:
            self._terminal.totals(trace)
        elif self._arguments.stats:
            print("", *wording.totals(trace), sep="\n", file=sys.stderr)


def _finish(trace: Trace, display: _Display, arguments: argparse.Namespace) -> int:
    display.finish(trace)
    _save(trace, arguments)
    if trace.is_complete:
        return OK
    has_violation = any(step.kind == "violation" for step in trace.steps)
    say(f"warning: the text {'breaks a rule' if has_violation else 'was cut off unfinished'}")
    return NOT_SATISFIED


def _save(trace: Trace, arguments: argparse.Namespace) -> None:
    if arguments.trace:
        trace.save(arguments.trace)
    if arguments.html:
        arguments.html.write_text(trace.to_html(), encoding="utf-8")
