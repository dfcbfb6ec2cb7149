"""Each step of `tokensieve style`: its options, and the call that it makes."""

from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING

from ..._errors import ArgumentError
from ..._files.word_files import read_entries
from .. import constraints, models
from ..inputs import given, positive, read_stdin
from ..output import NOT_SATISFIED, OK, say, write_text
from . import options

if TYPE_CHECKING:
    from ...style import Summary

_ADAPTER = "the folder to write the adapter to"
_PAIR = ("plain", "styled")
_NEUTRAL = "the neutral style, in words (default: plain, neutral English)"
_EMBEDDER = "the sentence-transformers model that compares texts (default: all-MiniLM-L6-v2)"
_PARAPHRASE = "have the second candidate answer a rewording of the prompt, for more variety"


def _add_rewrite(parser: ArgumentParser) -> None:
    parser.add_argument(
        "text", nargs="?", metavar="TEXT", help="the text to restyle; - reads standard input"
    )
    parser.add_argument(
        "--pairs", metavar="FILE", help="a file of examples, with columns plain and styled"
    )
    parser.add_argument(
        "--example-tokens",
        type=positive,
        metavar="N",
        help="how many tokens of the prompt the examples may take (default: 512)",
    )
    parser.add_argument("--embedder", metavar="NAME", help=_EMBEDDER)
    parser.add_argument(
        "--draft", action="store_true", help="TEXT is a prompt: answer it neutrally, then restyle"
    )
    parser.add_argument("--neutral", metavar="STYLE", help=_NEUTRAL)
    options.add_files(parser, "a column text, in place of TEXT", options.ROWS, is_required=False)
    options.add_generation(parser)


def _rewrite(arguments: Namespace) -> int:
    """Restyle a text or a file, following example --pairs or with an adapter as --model."""
    from ...style import Restyler

    _check_rewrite(arguments)
    constraint, sampling = constraints.build_if_any(arguments), options.sampling(arguments)
    pairs = texts = None
    if arguments.input is not None:
        texts = options.table(arguments, arguments.input, ["text"], elsewhere=_PAIR)
    if arguments.pairs is not None:
        pairs = options.table(arguments, arguments.pairs, _PAIR, elsewhere=["text"])
    text = read_stdin(arguments.encoding) if arguments.text == "-" else arguments.text
    sampler = models.load(arguments)
    if pairs is None and not getattr(sampler.model, "peft_config", None):
        say("warning: there are no --pairs and --model is no adapter, so the style is the model's")
    restyler = Restyler(sampler, pairs, **given(arguments, "example_tokens", "embedder"))
    if texts is not None:
        output, overwrite = arguments.output, arguments.overwrite
        return _report(
            restyler.rewrite_all(texts, output, constraint, overwrite=overwrite, **sampling)
        )
    if arguments.draft:
        text = restyler.draft(text, **given(arguments, "neutral"), **sampling).text
        say(f"draft: {text}")
    result = restyler.rewrite(text, constraint, **sampling)
    write_text(result.text + "\n")
    if result.finish_reason == "length":
        say("warning: the text reached the limit of --max-new-tokens")
    return OK if result.is_complete else NOT_SATISFIED


def _check_rewrite(arguments: Namespace) -> None:
    if (arguments.text is None) == (arguments.input is None):
        raise ArgumentError("give either TEXT or --input")
    if arguments.input is None:
        options.refuse_idle(arguments, "--input", "output", "overwrite")
    elif arguments.output is None:
        raise ArgumentError("--input needs --output")
    else:
        options.refuse_idle(arguments, "TEXT", "draft")
    if arguments.pairs is None:
        options.refuse_idle(arguments, "--pairs", "example_tokens", "embedder")
    if not arguments.draft:
        options.refuse_idle(arguments, "--draft", "neutral")
    read = (["text"] if arguments.input else []) + [*(_PAIR if arguments.pairs else ())]
    for ours, _ in arguments.field:
        if ours not in read:
            raise ArgumentError(f"no column {ours!r} is read here")


def _add_neutralize(parser: ArgumentParser) -> None:
    options.add_files(parser, "a column text", options.ROWS)
    parser.add_argument("--neutral", metavar="STYLE", help=_NEUTRAL)
    parser.add_argument(
        "--name",
        action="append",
        default=[],
        help="a name that each rewrite must keep; may be repeated",
    )
    parser.add_argument("--names", metavar="FILE", help="a file that lists such names")
    parser.add_argument(
        "--no-guess-names",
        dest="guess_names",
        action="store_false",
        help="don't take the capitalised words within sentences for names",
    )
    parser.add_argument(
        "--min-similarity",
        type=float,
        metavar="X",
        help="set aside pairs whose embeddings have a cosine under X (default: 0.7)",
    )
    parser.add_argument("--embedder", metavar="NAME", help=_EMBEDDER)
    options.add_generation(parser)


def _neutralize(arguments: Namespace) -> int:
    """Make plain and styled pairs from styled texts alone."""
    from ...style import neutralize

    constraint = constraints.build_if_any(arguments)
    texts = options.table(arguments, arguments.input, ["text"])
    names = list(arguments.name)
    if arguments.names is not None:
        names += read_entries(arguments.names, phrases=True, encoding=arguments.encoding)
    chosen = given(arguments, "neutral", "guess_names", "min_similarity", "embedder", "overwrite")
    chosen |= options.sampling(arguments)
    sampler = models.load(arguments)
    return _report(neutralize(sampler, texts, arguments.output, constraint, names=names, **chosen))


def _add_train(parser: ArgumentParser, columns: str = "plain and styled") -> None:
    options.add_files(parser, f"columns {columns}", _ADAPTER)
    options.add_encoding(parser)
    options.add_seed(parser)
    models.add_arguments(parser)
    options.add_training(parser, is_dpo="chosen" in columns)


def _train(arguments: Namespace) -> int:
    """Train a LoRA adapter on plain and styled pairs."""
    from ...style import train

    pairs = options.table(arguments, arguments.input, _PAIR)
    chosen = {"training": options.training(arguments), "overwrite": arguments.overwrite}
    return _announce(train(arguments.model, pairs, arguments.output, **chosen))


def _add_train_dpo(parser: ArgumentParser) -> None:
    _add_train(parser, "prompt, chosen and rejected")


def _train_dpo(arguments: Namespace) -> int:
    """Train a LoRA adapter on preferences."""
    from ...style import train_dpo

    rows = options.table(arguments, arguments.input, ["prompt", "chosen", "rejected"])
    chosen = {"training": options.training(arguments), **given(arguments, "beta", "overwrite")}
    return _announce(train_dpo(arguments.model, rows, arguments.output, **chosen))


def _add_propose(parser: ArgumentParser, output: str = options.ROWS) -> None:
    options.add_files(parser, "a column prompt", output)
    parser.add_argument("--paraphrase", action="store_true", help=_PARAPHRASE)
    options.add_generation(parser)


def _propose(arguments: Namespace) -> int:
    """Write two candidates for each prompt."""
    from ...style import propose

    constraint = constraints.build_if_any(arguments)
    prompts = options.table(arguments, arguments.input, ["prompt"])
    chosen = given(arguments, "paraphrase", "overwrite") | options.sampling(arguments)
    return _report(propose(models.load(arguments), prompts, arguments.output, constraint, **chosen))


def _add_compare(parser: ArgumentParser) -> None:
    options.add_files(parser, "columns prompt, a and b", options.ROWS)
    options.add_encoding(parser)
    options.add_judge(parser, is_required=False)
    parser.add_argument(
        "--device", help="where the judge's model runs (default: a GPU if there is one)"
    )


def _compare(arguments: Namespace) -> int:
    """Pick the better of each prompt's two candidates.

    With no judge, the file has the verdicts: a column choice (a, b or tie), or columns outcome_a
    and outcome_b, of which the higher wins.
    """
    from ...style import compare
    from ...style._preferences import CANDIDATES, VERDICTS

    if arguments.criterion is None:
        options.refuse_idle(arguments, "--criterion", "device")
    has_judge = given(arguments, "criterion", "judge")
    rows = options.table(arguments, arguments.input, CANDIDATES, () if has_judge else VERDICTS)
    judge = options.judge(arguments)
    return _report(compare(rows, arguments.output, judge, overwrite=arguments.overwrite))


def _add_optimize(parser: ArgumentParser) -> None:
    _add_propose(parser, "the folder to write each round's files to")
    parser.add_argument(
        "--rounds", type=positive, metavar="N", help="how many rounds to run (default: 1)"
    )
    options.add_judge(parser, is_required=True)
    options.add_training(parser, is_dpo=True)


def _optimize(arguments: Namespace) -> int:
    """Propose, compare and train with DPO, for one round or several."""
    from ...style import optimize

    constraint = constraints.build_if_any(arguments)
    prompts = options.table(arguments, arguments.input, ["prompt"])
    chosen = given(arguments, "rounds", "paraphrase", "beta", "overwrite")
    chosen |= {"training": options.training(arguments), "judge": options.judge(arguments)}
    chosen |= options.sampling(arguments)
    return _announce(optimize(arguments.model, prompts, arguments.output, constraint, **chosen))


def _report(summary: "Summary") -> int:
    write_text(f"{summary}\n")
    return OK if summary.kept else NOT_SATISFIED


def _announce(adapter: object) -> int:
    write_text(f"the adapter is in {adapter}\n")
    return OK


COMMANDS = {
    "rewrite": (_add_rewrite, _rewrite),
    "neutralize": (_add_neutralize, _neutralize),
    "train": (_add_train, _train),
    "propose": (_add_propose, _propose),
    "compare": (_add_compare, _compare),
    "train-dpo": (_add_train_dpo, _train_dpo),
    "optimize": (_add_optimize, _optimize),
}
