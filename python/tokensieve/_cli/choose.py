"""Print how likely a model is to give each of some labels as its whole answer."""

import argparse
import json

from .._trace.wording import visible
from . import models
from .inputs import read_prompt
from .output import OK


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("prompt", metavar="PROMPT", help="what to ask; - reads standard input")
    parser.add_argument(
        "labels", metavar="LABEL", nargs="+", help="an answer, spelt as the model would write it"
    )
    parser.add_argument(
        "--system", metavar="TEXT", help="a system message to put before the prompt"
    )
    parser.add_argument(
        "--chat",
        action=argparse.BooleanOptionalAction,
        default=True,
        help="use the chat template; --no-chat continues the prompt as plain text (default: on)",
    )
    parser.add_argument(
        "--json",
        action="store_true",
        help="print one JSON object that maps labels to probabilities",
    )
    models.add_arguments(parser)


def run(arguments: argparse.Namespace) -> int:
    prompt = read_prompt(arguments)
    shares = models.load(arguments).choose(prompt, arguments.labels, chat=arguments.chat)
    ranked = dict(sorted(shares.items(), key=lambda pair: -pair[1]))
    if arguments.json:
        print(json.dumps(ranked))
    else:
        print(*(f"{share:.4f}\t{visible(label)}" for label, share in ranked.items()), sep="\n")
    return OK
