"""Have a model write a text that satisfies a constraint.

On a terminal the text streams in colour and ends with totals. A pipe gets only the text.
"""

import argparse
import json
import sys
from collections.abc import Iterable
from pathlib import Path

from .._constraints.base import Constraint
from .._errors import ArgumentError, Refused
from .._trace import Step, Trace, wording
from . import constraints, models, prompt_files, sampling, structures
from .inputs import read_prompt
from .output import (
    NOT_SATISFIED,
    OK,
    check_writable,
    json_fields,
    say,
    say_error,
    with_flags,
    write_text,
)
from .report import add_display_arguments


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "prompt", metavar="PROMPT", nargs="?", help="what to ask; - reads standard input"
    )
    parser.add_argument(
        "--system", metavar="TEXT", help="a system message to put before the prompt"
    )
    constraints.add_arguments(parser)
    models.add_arguments(parser)

    sampling.add_arguments(parser)
    prompt_files.add_arguments(parser)

    output = parser.add_argument_group("output")
    add_display_arguments(output)
    output.add_argument(
        "--stats",
        action="store_true",
        help="when the text is piped, print the totals on standard error",
    )
    output.add_argument("--json", action="store_true", help="print each result as one line of JSON")
    output.add_argument(
        "--trace", type=Path, metavar="FILE.json", help="save the trace of the sampler's decisions"
    )
    output.add_argument(
        "--html", type=Path, metavar="FILE.html", help="save the trace as a web page"
    )


def run(arguments: argparse.Namespace) -> int:
    if arguments.input or arguments.output or arguments.overwrite:
        return prompt_files.run(arguments)
    if arguments.prompt is None:
        raise ArgumentError("give a PROMPT, or --input and --output")
    _check_outputs(arguments)
    constraint = constraints.build(arguments)
    options = sampling.options_of(arguments)
    prompt = read_prompt(arguments)
    sampler = models.load(arguments)
    count = arguments.num_return_sequences
    display = _Display(arguments, constraint)
    try:
        if arguments.num_beams is not None:
            results = sampler.beam_search(prompt, constraint, num_return_sequences=count, **options)
        elif count > 1:
            results = sampler.generate_many(
                prompt,
                constraint,
                num_return_sequences=count,
                batch_size=arguments.batch_size,
                **options,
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


class _Display:
    """Standard output: marked text for a reader, or exact text or JSON for a program."""

    def __init__(self, arguments: argparse.Namespace, constraint: Constraint) -> None:
        from .._trace.terminal import Terminal

        self._arguments, self._constraint = arguments, constraint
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
            fields = json_fields(trace)
            if self._arguments.tools and trace.is_complete:
                message = structures.value_of(trace.text, self._constraint, self._arguments)
                fields["value"] = json.loads(message)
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
