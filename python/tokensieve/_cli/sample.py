"""Print random texts that a constraint allows, with no model."""

import argparse
import json
import random

from . import constraints
from .inputs import positive
from .output import OK, write_text


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "-n", "--count", type=positive, default=1, help="how many texts to print (default: 1)"
    )
    parser.add_argument("--seed", type=int, help="the same seed gives the same texts")
    parser.add_argument(
        "--json", action="store_true", help="print each text as a JSON string on one line"
    )
    constraints.add_arguments(parser)


def run(arguments: argparse.Namespace) -> int:
    constraint = constraints.build(arguments)
    seeds = random.Random(arguments.seed)
    for _ in range(arguments.count):
        text = constraint.sample(seed=seeds.getrandbits(63))
        write_text((json.dumps(text, ensure_ascii=False) if arguments.json else text) + "\n")
    return OK
