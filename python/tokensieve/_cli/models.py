"""The options that name a model, and loading it."""

import argparse
import io
import sys
from contextlib import redirect_stderr
from pathlib import Path
from typing import Any

import tokensieve as ts

from .._errors import ArgumentError, ModelError, needing
from .._vocabulary.of_llama_cpp import library
from .inputs import positive

DEFAULT_MODEL = "HuggingFaceTB/SmolLM2-360M-Instruct"
# The context that a model was trained with may take many gigabytes.
_USUAL_CONTEXT = 4096
_ALL_LAYERS = -1


def add_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("model")
    group.add_argument(
        "--model",
        default=DEFAULT_MODEL,
        metavar="NAME",
        help="a name on the Hugging Face Hub, a folder or a FILE.gguf (default: %(default)s)",
    )
    group.add_argument(
        "--device",
        help="where the model runs, such as cpu or cuda:0 (default: a GPU if there is one)",
    )
    group.add_argument(
        "--n-ctx",
        type=positive,
        metavar="N",
        help=f"how many tokens a GGUF model's context holds, prompt and text together "
        f"(default: {_USUAL_CONTEXT})",
    )


def is_gguf(name: str) -> bool:
    return Path(name).suffix.lower() == ".gguf" and not Path(name).is_dir()


def load(arguments: argparse.Namespace) -> "ts.Sampler":
    if is_gguf(arguments.model):
        return _load_gguf(Path(arguments.model), arguments)
    if arguments.n_ctx:
        raise ArgumentError("--n-ctx is for a --model that is a GGUF file")
    with needing("a --model that is not a GGUF file"):
        # First, since transformers complains at length where torch is missing.
        import torch  # noqa: F401
        from transformers.utils.logging import disable_progress_bar

    if not sys.stderr.isatty():
        disable_progress_bar()  # type: ignore[no-untyped-call]
    return ts.Sampler.from_pretrained(arguments.model, device=arguments.device)


def _load_gguf(path: Path, arguments: argparse.Namespace) -> "ts.Sampler":
    if arguments.device not in (None, "cpu"):
        raise ArgumentError("llama.cpp finds its own GPU: give --device cpu, or no --device")
    layers = 0 if arguments.device else _ALL_LAYERS
    llm = _llama(path, n_ctx=arguments.n_ctx or _USUAL_CONTEXT, n_gpu_layers=layers)
    return ts.Sampler.from_llama_cpp(llm)


def gguf_tokenizer(name: str) -> Any:
    """The file's own tokenizer and chat template. Its weights are not read."""
    from .._sampler.llama_cpp.tokenizer import LlamaTokenizer

    return LlamaTokenizer(_llama(Path(name), vocab_only=True))


def _llama(path: Path, **options: Any) -> Any:
    with path.open("rb") as file:
        if file.read(4) != b"GGUF":
            raise ModelError(f"can't load {path}: it is not a GGUF file")
    engine = library()
    try:
        # Even a quiet model remarks on the size of its context.
        with redirect_stderr(io.StringIO()):
            return engine.Llama(str(path), verbose=False, **options)
    except Exception as error:  # llama.cpp and the chat template each have their own.
        raise ModelError(f"llama.cpp can't load {path}: {error}") from error
