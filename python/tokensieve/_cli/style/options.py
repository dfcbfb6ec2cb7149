"""The options that the steps share, and the library's arguments that they stand for."""

import argparse
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from ..._errors import ArgumentError
from .. import constraints, models
from ..inputs import given, positive
from ..rules import load_rule

if TYPE_CHECKING:
    from ...style import Table, Training

ROWS = "the .jsonl, .csv or .tsv file to write"

_SAMPLING = (
    ("max_new_tokens", int, "the most tokens to write (default: 256, or to suit a rewritten text)"),
    ("temperature", float, "higher is more random, and 0 is greedy (default: 0 for rewriting)"),
    ("top_p", float, "draw from the likeliest allowed tokens whose probabilities sum to X"),
    ("repetition_penalty", float, "above 1, discourage tokens already seen"),
)
_TRAINING = (
    ("epochs", float, "how many passes to make over the rows (default: 3)"),
    ("steps", positive, "how many steps to train for, in place of --epochs"),
    ("batch_size", positive, "how many rows each step takes (default: 4)"),
    ("learning_rate", float, "the learning rate (default: 3e-4 for pairs, 5e-5 for preferences)"),
    ("rank", positive, "the rank of a new LoRA adapter (default: 16)"),
    ("max_length", positive, "the most tokens in a row; a longer one is an error (default: 1024)"),
)


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def add_files(
    parser: argparse.ArgumentParser, columns: str, output: str, *, is_required: bool = True
) -> None:
    parser.set_defaults(writes_rows=output == ROWS)
    group = parser.add_argument_group("files")
    group.add_argument(
        "input" if is_required else "--input",
        metavar="FILE",
        help=f"the JSON Lines or CSV file to read, with {columns}",
    )
    group.add_argument("-o", "--output", required=is_required, metavar="PATH", help=output)
    group.add_argument(
        "--field",
        action="append",
        default=[],
        type=_field,
        metavar="OURS=YOURS",
        help="what a column is called in your file, as in text=Body; may be repeated",
    )
    group.add_argument("--overwrite", action="store_true", help="start again, instead of resuming")


def add_encoding(parser: argparse.ArgumentParser) -> None:
    """For steps without constraints, whose options include this one."""
    parser.add_argument(
        "--encoding", help="the encoding of the input, such as cp1251 (default: detected)"
    )


def add_seed(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--seed", type=int, metavar="N", help="the same seed gives the same result")


def add_generation(parser: argparse.ArgumentParser) -> None:
    models.add_arguments(parser)
    constraints.add_arguments(parser, has_default=False)
    _add_numbers(parser.add_argument_group("sampling"), _SAMPLING)
    add_seed(parser)


def add_training(parser: argparse.ArgumentParser, *, is_dpo: bool) -> None:
    group = parser.add_argument_group("training")
    _add_numbers(group, _TRAINING)
    if is_dpo:
        group.add_argument(
            "--beta",
            type=float,
            metavar="X",
            help="a higher value keeps the result closer to --model (default: 0.1)",
        )


def add_judge(parser: argparse.ArgumentParser, *, is_required: bool) -> None:
    group = parser.add_argument_group("judge")
    kinds = group.add_mutually_exclusive_group(required=is_required)
    kinds.add_argument(
        "--criterion",
        metavar="TEXT",
        help="have a model pick the text that better meets this, such as 'more vivid'",
    )
    kinds.add_argument(
        "--judge",
        metavar="FILE.py:FUNCTION",
        help="a Python function judge(prompt, a, b) that returns 'a', 'b' or None",
    )
    group.add_argument(
        "--judge-model",
        metavar="NAME",
        help=f"the model that applies --criterion (default: {models.DEFAULT_MODEL})",
    )


def table(
    arguments: argparse.Namespace,
    path: str,
    required: Sequence[str],
    optional: Sequence[str] = (),
    *,
    elsewhere: Sequence[str] = (),
) -> "Table":
    """Read now, since a bad row shouldn't wait for a model to download."""
    from ...style._rows import Table, read

    columns = {ours: yours for ours, yours in arguments.field if ours not in elsewhere}
    source = Table(path, columns=columns, encoding=arguments.encoding)
    read(source, required, optional)
    return source


def sampling(arguments: argparse.Namespace) -> dict[str, Any]:
    from ..._sampler.options import SamplingOptions, settings_from

    chosen = given(arguments, "seed", *(name for name, _, _ in _SAMPLING))
    settings_from(chosen, SamplingOptions, None)
    return chosen


def training(arguments: argparse.Namespace) -> "Training":
    from ...style import Training

    if arguments.epochs is not None and arguments.steps is not None:
        raise ArgumentError("give either --epochs or --steps")
    if arguments.device not in (None, "cpu"):
        raise ArgumentError("training takes only --device cpu: pick GPUs with CUDA_VISIBLE_DEVICES")
    chosen = given(arguments, "seed", *(name for name, _, _ in _TRAINING))
    return Training(cpu=arguments.device == "cpu", **chosen)


def judge(arguments: argparse.Namespace) -> Any:
    from ...style import ModelJudge

    if arguments.criterion is None:
        refuse_idle(arguments, "--criterion", "judge_model")
        return None if arguments.judge is None else load_rule(arguments.judge, flag="--judge")
    name = arguments.judge_model or models.DEFAULT_MODEL
    sampler = models.load(argparse.Namespace(**vars(arguments) | {"model": name, "n_ctx": None}))
    return ModelJudge(sampler, arguments.criterion)


def refuse_idle(arguments: argparse.Namespace, missing: str, *names: str) -> None:
    for name, value in given(arguments, *names).items():
        if value is not False and value != []:
            raise ArgumentError(f"{flag(name)} does nothing without {missing}")


def _add_numbers(group: Any, options: Sequence[tuple[str, Any, str]]) -> None:
    for name, kind, help_text in options:
        metavar = "X" if kind is float else "N"
        group.add_argument(flag(name), type=kind, metavar=metavar, help=help_text)


def _field(value: str) -> tuple[str, str]:
    ours, _, yours = value.partition("=")
    if not ours or not yours:
        raise argparse.ArgumentTypeError(f"expected two names, as in text=Body, not {value!r}")
    return ours, yours
