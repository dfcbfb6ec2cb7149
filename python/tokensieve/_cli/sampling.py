"""The options that say how a text is drawn."""

import argparse
from typing import Any

from .._errors import ArgumentError
from .inputs import given, positive
from .output import flag
from .rules import load_rule

# Each is the sampler's option of the same name. A `bool` also has a flag that starts with --no-.
_OPTIONS: dict[str, list[tuple[str, type, str]]] = {
    "sampling": [
        ("max_new_tokens", int, "the most tokens to write (default: 256)"),
        ("min_new_tokens", int, "the fewest tokens before the text may end"),
        ("seed", int, "the same seed gives the same text"),
        ("temperature", float, "0 is greedy (default: the model's, else 0.7)"),
        ("top_k", int, "draw from the N likeliest allowed tokens"),
        ("top_p", float, "draw from the likeliest allowed tokens that sum to X"),
        ("min_p", float, "drop tokens under X times the best one's probability"),
        ("repetition_penalty", float, "above 1, discourage tokens already seen"),
        ("no_repeat_ngram_size", int, "never write the same N tokens twice"),
        ("drafts", int, "wordings of each sentence (default: 8 with --require or --prose, else 0)"),
        ("do_sample", bool, "sample, or take the best token (default: sample, but not in beams)"),
        ("chat", bool, "use the chat template, or continue the prompt as plain text"),
        ("jump", bool, "feed text that the constraint fixes in one pass (default: off)"),
        ("budget", bool, "steer the text to be complete within the limit, or let it be cut off"),
    ],
    "stepping back": [
        ("backtrack", bool, "step back, or use the mask alone"),
        ("min_mass", float, "step back where less than this is allowed (default: 0.3)"),
        ("window", int, "how many tokens back (default: 8)"),
        ("max_retries", int, "how often for each furthest position (default: 32)"),
    ],
    "beam search": [
        ("num_beams", int, "search with N beams, and don't step back"),
        ("num_beam_groups", int, "divide the beams into N groups that avoid each other"),
        ("diversity_penalty", float, "how strongly they do"),
        ("length_penalty", float, "above 0, favour longer texts (default: 1)"),
    ],
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    groups = {title: parser.add_argument_group(title) for title in _OPTIONS}
    for title, options in _OPTIONS.items():
        for name, kind, help_text in options:
            how: dict[str, Any] = {"type": kind, "metavar": "N" if kind is int else "X"}
            if kind is bool:
                how = {"action": argparse.BooleanOptionalAction}
            groups[title].add_argument(flag(name), help=help_text, **how)
    groups["sampling"].add_argument(
        "--eos-token-id", type=int, action="append", metavar="ID", help="an id that ends the text"
    )
    groups["sampling"].add_argument(
        "-n", "--num-return-sequences", type=positive, default=1, metavar="N", help="how many texts"
    )
    groups["sampling"].add_argument(
        "--stop-strings",
        "--stop",
        action="append",
        metavar="TEXT",
        help="a string that ends the text, once that is complete",
    )
    groups["sampling"].add_argument(
        "--logits-processor",
        action="append",
        metavar="FILE.py:FUNCTION",
        help="a Python function processor(input_ids, scores) that gives new scores",
    )
    groups["sampling"].add_argument(
        "--batch-size",
        type=positive,
        metavar="N",
        help="how many texts share a pass (default: 32, divided by the drafts)",
    )
    groups["stepping back"].add_argument(
        "--rule",
        action="append",
        default=[],
        metavar="FILE.py:FUNCTION",
        help="a Python function rule(text, finished) that each token must pass",
    )
    groups["stepping back"].add_argument(
        "--on-dead-end",
        choices=("raise", "relax"),
        help="where rules leave no way on: stop (the default), or go on and mark a violation",
    )


def options_of(arguments: argparse.Namespace) -> dict[str, Any]:
    """Checked here, since a mistake shouldn't wait for a model to download."""
    from .._sampler.options import BeamOptions, SamplingOptions, settings_from

    names = [name for options in _OPTIONS.values() for name, _, _ in options]
    options = given(arguments, *names, "eos_token_id", "stop_strings", "on_dead_end")
    if arguments.template_option:
        options["template_options"] = dict(arguments.template_option)
    options["rules"] = [load_rule(name) for name in arguments.rule]
    if processors := arguments.logits_processor:
        options["logits_processor"] = [load_rule(n, flag="--logits-processor") for n in processors]
    has_beams = arguments.num_beams is not None
    known = BeamOptions if has_beams else SamplingOptions
    for name in options.keys() - known.__annotations__.keys():
        raise ArgumentError(
            f"{flag(name)} does nothing with{'' if has_beams else 'out'} --num-beams"
        )
    if arguments.batch_size and (
        has_beams or not (arguments.input or arguments.num_return_sequences > 1)
    ):
        raise ArgumentError("--batch-size needs --input or --num-return-sequences, and no beams")
    settings_from(options, known, None)
    return options
