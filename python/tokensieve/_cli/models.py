"""The options that name a model, and loading it."""

import argparse
import sys

import tokensieve as ts

DEFAULT_MODEL = "HuggingFaceTB/SmolLM2-360M-Instruct"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("model")
    group.add_argument(
        "--model",
        default=DEFAULT_MODEL,
        metavar="NAME",
        help="a name on the Hugging Face Hub, or a folder (default: %(default)s)",
    )
    group.add_argument("--device", help="such as cpu or cuda:0 (default: a GPU if there is one)")


def load(arguments: argparse.Namespace) -> "ts.Sampler":
    from transformers.utils import logging

    if not sys.stderr.isatty():
        logging.disable_progress_bar()  # type: ignore[no-untyped-call]
    return ts.Sampler.from_pretrained(arguments.model, device=arguments.device)
