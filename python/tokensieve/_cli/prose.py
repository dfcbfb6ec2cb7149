"""The options that ask for whole sentences."""

import argparse
import re

import tokensieve as ts

_Bounds = tuple[int, int | None]

# By the keyword of `Prose`: the option, and what it counts.
_COUNTS = {
    "words": ("--word-count", "how many words the text has"),
    "sentences": ("--sentences", "how many sentences the text has"),
    "sentence_words": ("--sentence-words", "how many words each sentence has"),
    "characters": ("--characters", "how many characters the text has"),
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group(
        "prose",
        "A COUNT is a maximum (90), a range (60-90) or a minimum (60-). Each implies --prose.",
    )
    group.add_argument(
        "--prose", action="store_true", help="allow only whole, well-spaced sentences"
    )
    for name, (option, counted) in _COUNTS.items():
        group.add_argument(option, dest=f"prose_{name}", type=_count, metavar="COUNT", help=counted)


def build_if_any(arguments: argparse.Namespace) -> "ts.Prose | None":
    counts = {name: getattr(arguments, f"prose_{name}") for name in _COUNTS}
    return ts.Prose(**counts) if arguments.prose or any(counts.values()) else None


def _count(value: str) -> _Bounds:
    if not (found := re.fullmatch(r"(?:(\d{1,18})[-–])?(\d{0,18})", value)) or not value:
        raise argparse.ArgumentTypeError(f"{value!r} is not a count such as 90, 60-90 or 60-")
    return int(found[1] or 0), int(found[2]) if found[2] else None
