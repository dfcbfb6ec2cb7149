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
        (
            "temperature",
            float,
            "higher is more random, and 0 is greedy (default: the model's, else 0.7)",
        ),
        ("top_k", int, "draw from the N likeliest allowed tokens"),
        ("top_p", float, "draw from the likeliest allowed tokens whose probabilities sum to X"),
        ("min_p", float, "drop tokens under X times the best one's probability"),
        ("repetition_penalty", float, "above 1, discourage tokens already seen"),
        ("no_repeat_ngram_size", int, "never write the same run of N tokens twice"),
        (
            "drafts",
            int,
            "write N versions of each sentence and keep the best (default: 8 with --require or "
            "--prose, else 0)",
        ),
        (
            "do_sample",
            bool,
            "draw tokens at random; --no-do-sample takes the likeliest (default: on, but off "
            "with --num-beams)",
        ),
        (
            "chat",
            bool,
            "use the chat template; --no-chat continues the prompt as plain text (default: on)",
        ),
        ("jump", bool, "feed text that the constraint fixes in one pass (default: off)"),
        (
            "budget",
            bool,
            "steer the text to be complete within --max-new-tokens; --no-budget lets it be cut "
            "off (default: on)",
        ),
    ],
    "stepping back": [
        (
            "backtrack",
            bool,
            "take back words that the mask would garble; --no-backtrack uses the mask alone "
            "(default: on)",
        ),
        (
            "min_mass",
            float,
            "step back where the allowed tokens have less than this share of the model's "
            "probability (default: 0.3)",
        ),
        ("window", int, "the most tokens that such a step goes back (default: 8)"),
        ("max_retries", int, "the most steps back without getting further (default: 32)"),
    ],
    "beam search": [
        ("num_beams", int, "search with N beams, and don't step back"),
        ("num_beam_groups", int, "divide the beams into N groups that avoid each other"),
        ("diversity_penalty", float, "how strongly the groups avoid each other's tokens"),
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
        "--eos-token-id",
        type=int,
        action="append",
        metavar="ID",
        help="an id that ends the text, in place of the model's end tokens; may be repeated",
    )
    groups["sampling"].add_argument(
        "-n",
        "--num-return-sequences",
        type=positive,
        default=1,
        metavar="N",
        help="how many texts to write for each prompt (default: 1)",
    )
    groups["sampling"].add_argument(
        "--stop-strings",
        "--stop",
        action="append",
        metavar="TEXT",
        help="end the text at this string, if it is complete there; may be repeated",
    )
    groups["sampling"].add_argument(
        "--logits-processor",
        action="append",
        metavar="FILE.py:FUNCTION",
        help="a Python function processor(input_ids, scores) that gives new scores; may be "
        "repeated",
    )
    groups["sampling"].add_argument(
        "--batch-size",
        type=positive,
        metavar="N",
        help="how many texts of --input or -n are written at once (default: 32, divided by "
        "--drafts)",
    )
    groups["stepping back"].add_argument(
        "--rule",
        action="append",
        default=[],
        metavar="FILE.py:FUNCTION",
        help="a Python function rule(text, finished) that each token must pass, also given as "
        "MODULE:FUNCTION; may be repeated",
    )
    groups["stepping back"].add_argument(
        "--on-dead-end",
        choices=("raise", "relax"),
        help="if rules leave no way on, raise stops, and relax goes on and marks a violation "
        "(default: raise)",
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
