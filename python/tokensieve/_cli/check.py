"""Check a text against a constraint, with no model, and point at what is wrong.

The status is 0 if the text satisfies the constraint, 1 if it doesn't, and 2 after an error.
"""

import argparse
import functools
import operator
import sys

from .._errors import ArgumentError
from .._files.text import LINE_END, read_text
from .._trace.wording import visible
from . import constraints
from .faults import faults
from .inputs import names_a_file, read_stdin
from .output import NOT_SATISFIED, OK


def add_arguments(parser: argparse.ArgumentParser) -> None:
    source = parser.add_mutually_exclusive_group()
    source.add_argument(
        "source",
        nargs="?",
        metavar="TEXT|FILE",
        help="a text, or the file that holds it (default: standard input)",
    )
    source.add_argument("--text", help="judge this text, even if it looks like a file's name")
    source.add_argument("--file", help="judge the text in this file")
    parser.add_argument(
        "--exact",
        action="store_true",
        help="judge a file or standard input exactly, with any CRLF line ends and final newline",
    )
    parser.add_argument(
        "--all",
        action="store_true",
        help="list every unlisted word, banned phrase and missing phrase, not just the first fault",
    )
    constraints.add_arguments(parser)


def run(arguments: argparse.Namespace) -> int:
    if arguments.all:
        return _list_faults(arguments)
    constraint = constraints.build(arguments)
    mismatches = []
    for text in _readings(arguments):
        if (mismatch := constraint.explain(text)) is None:
            print("ok")
            return OK
        mismatches.append(mismatch)
    print(visible(str(max(mismatches, key=lambda found: (found.line, found.column)))))
    return NOT_SATISFIED


def _list_faults(arguments: argparse.Namespace) -> int:
    parts, readings = constraints.build_each(arguments), _readings(arguments)
    by_reading = (
        sorted(fault for part in parts for fault in faults(part, text)) for text in readings
    )
    found = min(by_reading, key=len)
    # A ban holds on a schema's parsed strings too, which only the two together can tell.
    if not found and len(parts) > 1 and any(part._has_json for part in parts):
        whole = functools.reduce(operator.and_, parts)
        found = min((list(faults(whole, text)) for text in readings), key=len)
    for line, column, problem in found:
        print(visible(f"line {line}, column {column}: {problem}"))
    if not found:
        print("ok")
    return NOT_SATISFIED if found else OK


def _readings(arguments: argparse.Namespace) -> list[str]:
    """The texts that the input may stand for: editors and `echo` add line ends of their own."""
    source = arguments.source
    if arguments.text is not None:
        return [arguments.text]
    if arguments.file is None and source not in (None, "-") and not names_a_file(source):
        return [source]
    path = source if arguments.file is None else arguments.file
    if path is None and sys.stdin.isatty():
        raise ArgumentError("give a text or a file, or pipe a text in")
    if path in (None, "-"):
        text = read_stdin(arguments.encoding)
    else:
        text = read_text(path, encoding=arguments.encoding)
    if arguments.exact:
        return [text]
    unix = LINE_END.sub("\n", text)
    return list(dict.fromkeys([unix.removesuffix("\n"), unix, text]))
