"""The options that choose rows and sheets of word files, and which file each is meant for."""

import argparse
from typing import Any

from .inputs import names_a_file


def add_arguments(group: "argparse._ArgumentGroup") -> None:
    group.add_argument(
        "--where",
        action="append",
        type=_condition,
        metavar="COLUMN=VALUE",
        help="keep the rows with this value, or one of several, as in level=A1,A2; may be "
        "repeated. It is for the files of --words if there are any, else those of "
        "--extra-file, else those of --ban",
    )
    group.add_argument(
        "--sheet",
        help="the sheet to read from each .xlsx file: a name, a number from 1, or * for all",
    )


def options(arguments: argparse.Namespace, path: str) -> dict[str, Any]:
    """The keywords that these options give for one file."""
    chosen: dict[str, Any] = {}
    if arguments.where and path in filtered(arguments):
        for column, values in arguments.where:
            chosen.setdefault("where", {}).setdefault(column, []).extend(values)
    if arguments.sheet is not None and path in workbooks(arguments):
        chosen["sheet"] = arguments.sheet
    return chosen


def filtered(arguments: argparse.Namespace) -> list[str]:
    """A lesson's levels say nothing of the ban list beside it."""
    return arguments.words or arguments.extra_file or _ban_files(arguments)


def workbooks(arguments: argparse.Namespace) -> list[str]:
    paths = [*arguments.words, *(arguments.extra_file or ()), *_ban_files(arguments)]
    return [path for path in paths if path.lower().endswith((".xlsx", ".xlsm"))]


def _ban_files(arguments: argparse.Namespace) -> list[str]:
    return [*arguments.ban_file, *filter(names_a_file, arguments.ban)]


def _condition(text: str) -> tuple[str, list[str]]:
    column, equals, values = text.partition("=")
    if not (equals and column.strip()):
        raise argparse.ArgumentTypeError(f"expected COLUMN=VALUE, such as level=A1, not {text!r}")
    # A value may itself hold a comma.
    return column, list(dict.fromkeys([*values.split(","), values]))
