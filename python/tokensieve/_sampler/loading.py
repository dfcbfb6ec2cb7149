"""Loading a model and its tokenizer by name."""

import os
from pathlib import Path
from typing import Any

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

from .._errors import ArgumentError, ModelError


def load(
    name: str | os.PathLike[str], device: str | torch.device | None, options: dict[str, Any]
) -> tuple[Any, Any]:
    name = os.fspath(name)
    is_placed = "device_map" in options
    if is_placed and device is not None:
        raise ArgumentError("give either device or device_map")
    place = _device(device)
    # Half precision is slow on most CPUs.
    options = {"dtype": "auto" if is_placed or place.type != "cpu" else torch.float32} | options
    shared = (
        "cache_dir",
        "local_files_only",
        "revision",
        "subfolder",
        "token",
        "trust_remote_code",
    )
    try:
        model: Any = AutoModelForCausalLM.from_pretrained(name, **options)
        tokenizer = AutoTokenizer.from_pretrained(
            _tokenizer_source(name, model),
            **{key: options[key] for key in shared if key in options},
        )
    except Exception as error:  # The hub, the file formats and transformers each have their own.
        cause = str(error).strip().partition("\n")[0] or type(error).__name__
        raise ModelError(f"can't load {name!r} as a causal language model: {cause}") from error
    return (model if is_placed else model.to(place)).eval(), tokenizer


def _device(device: str | torch.device | None) -> torch.device:
    if device is None:
        has_mps = torch.backends.mps.is_available()
        return torch.device("cuda" if torch.cuda.is_available() else "mps" if has_mps else "cpu")
    try:
        return torch.empty(0, device=device).device
    except (RuntimeError, AssertionError, ImportError) as error:
        cause = str(error).partition("\n")[0]
        raise ArgumentError(f"can't use the device {device!r}: {cause}") from None


def _tokenizer_source(name: str, model: Any) -> str:
    """An adapter's folder often has no tokenizer, and then its base model's serves."""
    adapters = getattr(model, "peft_config", None)
    if adapters and Path(name).is_dir() and not (Path(name) / "tokenizer_config.json").exists():
        return str(next(iter(adapters.values())).base_model_name_or_path)
    return name
