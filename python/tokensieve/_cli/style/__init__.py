"""Give texts a tone or a voice, from examples or by tuning a model.

If you have pairs of plain and styled texts, run rewrite with --pairs or with an adapter from train.
If you have styled texts alone, run neutralize, train, and then rewrite --draft. If you can tell
which of two texts is better, run propose, compare and train-dpo, or optimize for all three.
To resume a run that was stopped, give the same command again.
"""

import argparse

from ..output import say
from .commands import COMMANDS


def add_arguments(parser: argparse.ArgumentParser) -> None:
    steps = parser.add_subparsers(dest="step", required=True, metavar="STEP")
    for name, (add, command) in COMMANDS.items():
        summary = (command.__doc__ or "").partition("\n")[0]
        add(steps.add_parser(name, help=summary, description=command.__doc__, allow_abbrev=False))


def run(arguments: argparse.Namespace) -> int:
    from ...style._runs import checked_output

    try:
        if arguments.writes_rows and arguments.output is not None:
            checked_output(arguments.output, arguments.input)
        return COMMANDS[arguments.step][1](arguments)
    except Exception as error:
        for note in getattr(error, "__notes__", ()):
            say(note)
        raise
