"""What the three patterns ask of language and embedding models."""

import hashlib
import importlib.util
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import numpy as np

import tokensieve as ts

from .._arguments import instance
from .._errors import ArgumentError, ArgumentTypeError, MissingExtraError, ModelError

if TYPE_CHECKING:
    from numpy.typing import NDArray

EMBEDDER = "sentence-transformers/all-MiniLM-L6-v2"

# Embedding models cut a text off after a few hundred tokens, and would miss drift beyond that.
_PIECE_CHARACTERS = 600

Messages = list[dict[str, str]]


def need(*modules: str) -> None:
    for module in modules:
        if importlib.util.find_spec(module) is None:
            raise MissingExtraError(f"{module} is not installed: pip install 'tokensieve[style]'")


def user(content: str) -> Messages:
    return [{"role": "user", "content": content}]


def assistant(content: str) -> Messages:
    return [{"role": "assistant", "content": content}]


def filled(text: str, what: str) -> str:
    if not instance(text, str, what).strip():
        raise ArgumentError(f"{what} is empty")
    return text.strip()


def check_chat(tokenizer: Any) -> None:
    if not getattr(tokenizer, "chat_template", None):
        raise ModelError("this model has no chat template: use an instruction-tuned one")


def checked_sampler(sampler: "ts.Sampler") -> "ts.Sampler":
    check_chat(instance(sampler, ts.Sampler, "sampler").tokenizer)
    return sampler


def generation_settings(
    sampler: "ts.Sampler", constraint: "ts.Constraint | None", options: Mapping[str, Any]
) -> dict[str, Any]:
    """All that shapes a run's texts, checked before a file is touched."""
    from .._sampler.options import SamplingOptions, settings_from

    for name, value in options.items():
        if isinstance(value, Iterator):
            raise ArgumentTypeError(f"{name} must be a list: one row would use up an iterator")
    settings_from(options, SamplingOptions, None)
    if constraint is not None:
        instance(constraint, ts.Constraint, "constraint")
    return {"model": model_name(checked_sampler(sampler)), "constraint": constraint, **options}


def model_name(sampler: "ts.Sampler") -> str:
    """An adapter goes by the name of its base model, so a hash of its weights is added."""
    name = str(sampler._model.name)
    if not getattr(sampler.model, "peft_config", None):
        return name
    weights = hashlib.sha256()
    # A new adapter has zeros here on any device, unlike in its other, random half.
    for part, tensor in sampler.model.named_parameters():
        if "lora_B" in part:
            weights.update(tensor.detach().bfloat16().float().cpu().numpy().tobytes())
    return f"{name} with adapter {weights.hexdigest()[:8]}"


def count_tokens(sampler: "ts.Sampler", text: str) -> int:
    return len(sampler.tokenizer.encode(text, add_special_tokens=False))


def chat_length(sampler: "ts.Sampler", messages: Messages) -> int:
    return count_tokens(sampler, sampler.tokenizer.apply_chat_template(messages, tokenize=False))


def rewritten(
    sampler: "ts.Sampler",
    prompt: Messages,
    text: str,
    constraint: "ts.Constraint | None",
    options: Mapping[str, Any],
) -> "ts.Result":
    """Generate a new version of `text`: greedily, and with room to suit it, unless told."""
    chosen: dict[str, Any] = {
        "temperature": 0,
        # A rewrite takes its facts from the text before it, and needs no leading to them.
        "drafts": 0,
        "max_new_tokens": 2 * count_tokens(sampler, text) + 32,
    }
    chosen |= {name: value for name, value in options.items() if value is not None}
    return sampler.generate(prompt, constraint, **chosen)


def flaw(result: "ts.Result") -> str:
    """Why a rewrite can't be used, if it can't."""
    if not result.text.strip():
        return "empty"
    if result.finish_reason == "length":
        return "reached the token limit"
    return "" if result.is_complete else "breaks a rule"


@contextmanager
def without_adapter(sampler: "ts.Sampler") -> Iterator[None]:
    model = sampler.model
    if hasattr(model, "disable_adapter"):
        with model.disable_adapter():
            yield
    elif getattr(model, "peft_config", None):
        model.disable_adapters()
        try:
            yield
        finally:
            model.enable_adapters()
    else:
        yield


class Embedder:
    """A sentence-transformers model, given by name or as an object."""

    def __init__(self, model: Any) -> None:
        if isinstance(model, str) or hasattr(model, "__fspath__"):
            need("sentence_transformers")
            from sentence_transformers import SentenceTransformer

            try:
                model = SentenceTransformer(str(model))
            except Exception as error:  # The hub and the file formats each have their own.
                cause = str(error).strip().partition("\n")[0]
                raise ModelError(f"can't load {model!r} as an embedding model: {cause}") from error
        elif not hasattr(model, "encode"):
            kind = type(model).__name__
            raise ArgumentTypeError(f"embedder must be a name or a SentenceTransformer, not {kind}")
        self._model = model

    def __call__(self, texts: Sequence[str]) -> "NDArray[np.float64]":
        """A unit vector for each text: the mean of its pieces', weighted by their lengths."""
        pieces = [
            (index, text[start : start + _PIECE_CHARACTERS])
            for index, text in enumerate(texts)
            for start in range(0, len(text), _PIECE_CHARACTERS)
        ]
        vectors = self._model.encode([piece for _, piece in pieces], normalize_embeddings=True)
        sums = np.zeros((len(texts), len(vectors[0])))
        for (index, piece), vector in zip(pieces, vectors, strict=True):
            sums[index] += len(piece) * vector
        sums /= np.linalg.norm(sums, axis=1, keepdims=True)
        return sums
