"""The options for tool calls, and those that put the other constraints inside a structure."""

import argparse
import functools
import json
import operator
import warnings
from collections.abc import Iterator
from typing import Any

import tokensieve as ts

from .._constraints.base import within
from .._errors import ArgumentError, ConstraintError, ModelError
from .._files.faults import naming_file
from .._files.text import read_text
from . import models
from .inputs import given


def add_arguments(parser: argparse.ArgumentParser) -> None:
    calls = parser.add_argument_group("tool calls")
    calls.add_argument(
        "--structural-tag",
        action="append",
        default=[],
        metavar="FILE",
        help="follow the structural tag in this JSON file",
    )
    calls.add_argument(
        "--tools",
        metavar="FILE",
        help="allow only an assistant's turn with valid calls to the tools in this JSON list",
    )
    calls.add_argument(
        "--tool-choice",
        metavar="NAME",
        help="auto for text or calls, required for calls, none for text, or the name of the tool "
        "to call (default: auto)",
    )
    calls.add_argument(
        "--parallel",
        action=argparse.BooleanOptionalAction,
        help="allow several calls in one turn (default: on)",
    )
    calls.add_argument(
        "--format",
        choices=("template", "json"),
        help="write calls in the syntax of the chat template, or in a plain JSON syntax for models "
        "that have none (default: template)",
    )
    calls.add_argument(
        "--tokenizer",
        metavar="NAME",
        help="the tokenizer whose chat template shows the syntax of calls (default: that of "
        "--model)",
    )
    calls.add_argument(
        "--template-option",
        action="append",
        type=_template_option,
        metavar="NAME=VALUE",
        help="an option for the chat template, such as enable_thinking=false; may be repeated",
    )
    places = parser.add_argument_group("where the constraints hold")
    places.add_argument(
        "--after",
        metavar="MARKER",
        help="leave the text free up to this marker, and constrain what follows it",
    )
    places.add_argument(
        "--max-characters",
        type=int,
        metavar="N",
        help="the greatest length of the free text before --after",
    )
    places.add_argument(
        "--in-strings",
        action="store_true",
        default=None,
        help="apply the other constraints to each free string of --schema, not to the whole text",
    )


def _template_option(option: str) -> tuple[str, Any]:
    name, has_value, value = option.partition("=")
    if not has_value or not name.isidentifier():
        raise argparse.ArgumentTypeError(f"expected NAME=VALUE, not {option!r}")
    try:
        return name, json.loads({"True": "true", "False": "false"}.get(value, value))
    except ValueError:
        return name, value


def parts(arguments: argparse.Namespace) -> "Iterator[ts.Constraint]":
    for path in arguments.structural_tag:
        yield ts.StructuralTag.from_file(path, encoding=arguments.encoding)
    if arguments.tools:
        yield _tools(arguments)


def _tools(arguments: argparse.Namespace) -> "ts.Tools":
    source = read_text(arguments.tools, encoding=arguments.encoding)
    options = given(arguments, "parallel", "format") | dict(arguments.template_option or ())
    tokenizer = None if arguments.format == "json" else _tokenizer(arguments)
    with naming_file(arguments.tools):
        try:
            listed = json.loads(source)
        except (RecursionError, ValueError) as error:
            raise ConstraintError(f"the tools are not JSON: {error}", kind="syntax") from None
        # A request's body and an MCP server's answer both hold the list under this key.
        listed = listed.get("tools", [listed]) if isinstance(listed, dict) else listed
        return ts.Tools(listed, tokenizer, choice=arguments.tool_choice or "auto", **options)


def _tokenizer(arguments: argparse.Namespace) -> Any:
    if not (name := arguments.tokenizer or getattr(arguments, "model", None)):
        raise ArgumentError("--tools needs --tokenizer, or --format json")
    if models.is_gguf(name):
        return models.gguf_tokenizer(name)
    from transformers import AutoTokenizer

    try:
        return AutoTokenizer.from_pretrained(name)
    except Exception as error:  # The hub, the file formats and transformers each have their own.
        cause = str(error).strip().partition("\n")[0]
        raise ModelError(f"can't load the tokenizer of {name!r}: {cause}") from error


def arranged(
    constraints: "list[ts.Constraint]", arguments: argparse.Namespace
) -> "list[ts.Constraint]":
    """The constraints on the whole text, once `--in-strings` and `--after` have placed them."""
    if arguments.in_strings:
        schemas = [part for part in constraints if isinstance(part, ts.JsonSchema)]
        if not (others := [part for part in constraints if part not in schemas]):
            raise ArgumentError("--in-strings needs a constraint besides --schema")
        strings = functools.reduce(operator.and_, others)
        with warnings.catch_warnings(action="ignore"):
            constraints = [ts.JsonSchema(**part._arguments, strings=strings) for part in schemas]
    if arguments.after is None:
        return constraints
    rest = functools.reduce(operator.and_, constraints)
    return [ts.After(arguments.after, rest, max_characters=arguments.max_characters)]


def value_of(text: str, constraint: "ts.Constraint", arguments: argparse.Namespace) -> str:
    """As JSON, what a complete text means under `--schema` or `--tools`."""
    text = text if arguments.after is None else text.split(arguments.after, 1)[-1]
    tools = next((part for part in within(constraint) if isinstance(part, ts.Tools)), None)
    return json.dumps(tools.parse(text)) if tools else text
