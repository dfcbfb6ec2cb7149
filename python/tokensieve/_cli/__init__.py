"""The `tokensieve` command.

Each subcommand is a module with `add_arguments(parser)` and `run(arguments) -> int`, and its
docstring is its help. Modules import torch only inside `run`, so that `--help` and `check` start
at once.
"""

import argparse
import io
import os
import sys
from collections.abc import Sequence
from typing import NoReturn

import tokensieve

from .._errors import TokensieveError
from .._trace.wording import visible
from . import check, choose, generate, report, sample, style
from .output import FAILED, say_error, with_flags

_COMMANDS = {
    "generate": generate,
    "choose": choose,
    "check": check,
    "sample": sample,
    "report": report,
    "style": style,
}


def main(argv: Sequence[str] | None = None) -> int:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # A pipe carries the text exactly, whatever the locale.
            encoding = stream.encoding if stream.isatty() else "utf-8"
            stream.reconfigure(encoding=encoding, errors="backslashreplace")
    arguments = _parser().parse_args(argv)
    try:
        status: int = _COMMANDS[arguments.command].run(arguments)
        sys.stdout.flush()
    except BrokenPipeError:
        # Python flushes once more on the way out, and would complain again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except KeyboardInterrupt:
        print(file=sys.stderr)
        return 130
    except Exception as error:
        if os.environ.get("TOKENSIEVE_TRACEBACK"):
            raise
        say_error(_message(error))
        return FAILED
    return status


class _Parser(argparse.ArgumentParser):
    """Its errors quote the arguments, which may hold control codes. Subcommands inherit it."""

    def error(self, message: str) -> NoReturn:
        super().error(visible(message))


def _parser() -> argparse.ArgumentParser:
    # Abbreviations would become promises, and a new flag could break them.
    parser = _Parser(
        prog="tokensieve",
        description="Exact, fast constrained decoding for language models.",
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="version", version=f"%(prog)s {tokensieve.__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, module in _COMMANDS.items():
        summary = (module.__doc__ or "").partition("\n")[0]
        module.add_arguments(
            commands.add_parser(name, help=summary, description=module.__doc__, allow_abbrev=False)
        )
    return parser


def _message(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename is not None:
        return f"{error.filename}: {error.strerror}"
    if isinstance(error, TokensieveError | OSError):
        return with_flags(error)
    return f"{type(error).__name__}: {error} (set TOKENSIEVE_TRACEBACK=1 to see where)"
