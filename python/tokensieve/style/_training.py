"""Training LoRA adapters with TRL: on pairs, or on preferences."""

import dataclasses
import json
import math
import numbers
import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import tokensieve as ts

from .. import _run_records
from .._arguments import instance, integer
from .._errors import ArgumentError, ArgumentTypeError, Keyword, Message, ModelError
from .._files.rows import Row
from . import _models, _runs
from ._models import Messages, assistant, user
from ._rows import Source, read
from ._transfer import PAIR, request

PREFERENCE = ("prompt", "chosen", "rejected")

_RECORD = "tokensieve-run.json"
_CHECKPOINTS = "tokensieve-checkpoints"
_CHECKPOINTS_PER_RUN = 10
_ADAPTER_CONFIG = "adapter_config.json"


@dataclasses.dataclass(frozen=True, kw_only=True)
class Training:
    """The settings with which a LoRA adapter is trained. It covers every linear layer.

    Args:
        epochs: How many passes to make over the rows.
        steps: How many steps to train for. If it is given, it replaces `epochs`.
        batch_size: How many rows each step takes.
        learning_rate: By default this is 3e-4 for pairs, and 5e-5 for preferences.
        rank: The rank of a new adapter. One that is trained further keeps its own.
        max_length: The most tokens in a row. A longer row is an error, since cutting it would teach
            unfinished texts.
        seed: The seed of the adapter's first weights, and of the order of the rows.
        cpu: Whether to stay on the CPU even if there is a GPU.

    Raises:
        ArgumentError: A number is out of range.
    """

    epochs: float = 3
    steps: int | None = None
    batch_size: int = 4
    learning_rate: float | None = None
    rank: int = 16
    max_length: int = 1024
    seed: int = 0
    cpu: bool = False

    def __post_init__(self) -> None:
        for name in ("batch_size", "rank", "max_length"):
            integer(getattr(self, name), name, least=1)
        if self.steps is not None:
            integer(self.steps, "steps", least=1)
        if self.learning_rate is not None:
            check_positive(self.learning_rate, "learning_rate")
        check_positive(self.epochs, "epochs")
        integer(self.seed, "seed")
        instance(self.cpu, bool, "cpu")


def train(
    model: str | os.PathLike[str],
    pairs: Source,
    output: str | os.PathLike[str],
    *,
    training: Training | None = None,
    overwrite: bool = False,
) -> Path:
    """Train a LoRA adapter that turns plain texts into styled ones, for `Restyler`.

    Args:
        model: A name on the Hugging Face Hub, or a folder. If it holds an adapter, a copy of that
            is trained further. The model must have a chat template.
        pairs (str | PathLike | Table | Iterable): Rows with the columns `plain` and `styled`.
        output: The folder for the adapter.
        training: How to train it, by default `Training()`.
        overwrite: Whether to start again. By default, training goes on from its last checkpoint.

    Returns:
        The adapter's folder, which `Sampler.from_pretrained` loads like any model.

    Raises:
        DataError: A row is malformed or over `max_length`, or the folder holds files that these
            settings did not begin.
        FileError: The input file is missing or can't be read.
        ArgumentError: `output` is a file, or holds a model.
        ModelError: The model can't be loaded or has no chat template, or training diverged.
        MissingExtraError: The `style` extra is not installed.
    """
    rows = read(pairs, PAIR)
    data = [{"prompt": request(r["plain"]), "completion": assistant(r["styled"])} for r in rows]
    return _fit("SFT", model, rows, data, output, training, overwrite, learning_rate=3e-4)


def train_dpo(
    model: str | os.PathLike[str],
    preferences: Source,
    output: str | os.PathLike[str],
    *,
    training: Training | None = None,
    beta: float = 0.1,
    overwrite: bool = False,
) -> Path:
    """Train a LoRA adapter to prefer some answers to others, by direct preference optimization.

    Args:
        model: A name on the Hugging Face Hub, or a folder. If it holds an adapter, a copy of that
            is trained further. The model must have a chat template.
        preferences (str | PathLike | Table | Iterable): Rows with the columns `prompt`, `chosen`
            and `rejected`, such as `compare` writes. The two answers must differ.
        output: The folder for the adapter.
        training: How to train it, by default `Training()`.
        beta: A number above 0. A higher one keeps the result closer to `model`.
        overwrite: Whether to start again. By default, training goes on from its last checkpoint.

    Returns:
        The adapter's folder, which `Sampler.from_pretrained` loads like any model.

    Raises:
        DataError: A row is malformed or over `max_length`, or the folder holds files that these
            settings did not begin.
        FileError: The input file is missing or can't be read.
        ArgumentError: `output` is a file, or holds a model.
        ModelError: The model can't be loaded or has no chat template, or training diverged.
        MissingExtraError: The `style` extra is not installed.
    """
    check_positive(beta, "beta")
    rows = read(preferences, PREFERENCE)
    for row in rows:
        if row["chosen"] == row["rejected"]:
            raise row.fault("'chosen' and 'rejected' are the same")
    data = [
        {"prompt": user(row["prompt"])} | {name: assistant(row[name]) for name in PREFERENCE[1:]}
        for row in rows
    ]
    return _fit(
        "DPO", model, rows, data, output, training, overwrite, learning_rate=5e-5, beta=beta
    )


def checked_training(training: Training | None) -> Training:
    _models.need("datasets", "peft", "trl")
    return Training() if training is None else instance(training, Training, "training")


def check_positive(value: object, name: str) -> None:
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        raise ArgumentTypeError(f"{name} must be a number, not {type(value).__name__}")
    if not 0 < float(value) < math.inf:
        raise ArgumentError(f"{name} must be above 0, not {value}")


def _fit(
    method: str,
    model: str | os.PathLike[str],
    rows: Sequence[Row],
    data: list[dict[str, Messages]],
    output: str | os.PathLike[str],
    training: Training | None,
    overwrite: bool,
    **config: float,
) -> Path:
    training = checked_training(training)
    config["learning_rate"] = training.learning_rate or config["learning_rate"]
    folder, start = _runs.as_path(output), _runs.as_path(model, "model")
    if folder.exists() and not folder.is_dir():
        raise ArgumentError(f"can't write {folder}: it is a file, and an adapter is a folder")
    if folder.resolve() == start.resolve() or (folder / "config.json").exists():
        raise ArgumentError(f"can't write {folder}: it holds a model, so choose another folder")
    # The adapter names its base model, and must find it from any working directory.
    sampler = _trainable(str(start.resolve()) if start.is_dir() else os.fspath(model), training)
    _check_lengths(sampler, rows, data, training.max_length)
    settings: dict[str, Any] = {
        "step": method,
        "model": _models.model_name(sampler),
        "data": _run_records.digest(data),
    }
    settings |= dataclasses.asdict(training) | config
    del settings["cpu"]

    checkpoints = folder / _CHECKPOINTS
    with _run_records.locked(folder):
        folder.mkdir(exist_ok=True)
        # Saving would write over other files too, such as a README.md.
        has_files = any(not path.name.startswith((".", "tokensieve-")) for path in folder.iterdir())
        is_begun = has_files or _last_checkpoint(checkpoints)
        if is_begun and not overwrite:
            _run_records.check_record(folder / _RECORD, settings, folder)
            # The checkpoints go only once the adapter is saved whole.
            if not checkpoints.exists() and (folder / _ADAPTER_CONFIG).exists():
                return folder
        else:
            shutil.rmtree(checkpoints, ignore_errors=True)
            checkpoints.mkdir()
            _run_records.write_record(folder / _RECORD, settings)
        with _without_telemetry():
            trainer = _trainer(method, sampler, data, checkpoints, training, config)
            trainer.train(resume_from_checkpoint=_last_checkpoint(checkpoints))
        if not all(
            part.isfinite().all() for part in sampler.model.parameters() if part.requires_grad
        ):
            raise ModelError("training diverged: lower the learning rate")
        # DPO holds a frozen copy of the adapter that it started from.
        trainer.model.save_pretrained(folder, selected_adapters=["default"])
        sampler.tokenizer.save_pretrained(folder)
        shutil.rmtree(checkpoints)
    return folder


def _trainable(name: str, training: Training) -> "ts.Sampler":
    """The model with an adapter to train: the one that it came with, or a new one."""
    import peft
    import transformers

    device = "cpu" if training.cpu else None
    sampler = _models.checked_sampler(ts.Sampler.from_pretrained(name, device=device))
    if adapters := getattr(sampler.model, "peft_config", None):
        # TRL needs PEFT's own wrapper, which transformers' loader leaves out.
        base, sampler.model = next(iter(adapters.values())).base_model_name_or_path, None
        model = ts.Sampler.from_pretrained(base, device=device).model
        sampler.model = peft.PeftModel.from_pretrained(model, name, is_trainable=True)
    else:
        transformers.set_seed(training.seed)
        lora = peft.LoraConfig(
            r=training.rank,
            lora_alpha=2 * training.rank,
            target_modules="all-linear",
            task_type="CAUSAL_LM",
        )
        sampler.model = peft.get_peft_model(sampler.model, lora)
    return sampler


def _check_lengths(
    sampler: "ts.Sampler", rows: Sequence[Row], data: list[dict[str, Messages]], limit: int
) -> None:
    for row, example in zip(rows, data, strict=True):
        prompt, *answers = example.values()
        length = max(_models.chat_length(sampler, prompt + answer) for answer in answers)
        if length > limit:
            problem = f"this row has {length} tokens: shorten it, or raise "
            raise row.fault(Message(problem, Keyword("max_length", str(limit))))


def _trainer(
    method: str,
    sampler: "ts.Sampler",
    data: list[dict[str, Messages]],
    checkpoints: Path,
    training: Training,
    config: dict[str, float],
) -> Any:
    import datasets
    import torch
    import trl

    on_cpu = sampler.model.device.type == "cpu"
    arguments = getattr(trl, f"{method}Config")(
        output_dir=str(checkpoints),
        num_train_epochs=training.epochs,
        max_steps=training.steps or -1,
        per_device_train_batch_size=training.batch_size,
        max_length=training.max_length,
        seed=training.seed,
        save_steps=1 / _CHECKPOINTS_PER_RUN,
        save_total_limit=2,
        logging_steps=1 / _CHECKPOINTS_PER_RUN,
        report_to="none",
        # TRL's defaults suit a GPU, and make a CPU ten times slower.
        use_cpu=on_cpu,
        bf16=sampler.model.device.type == "cuda" and torch.cuda.is_bf16_supported(),
        activation_checkpointing=not on_cpu,
        dataloader_pin_memory=not on_cpu,
        **config,
    )
    return getattr(trl, f"{method}Trainer")(
        model=sampler.model,
        args=arguments,
        train_dataset=datasets.Dataset.from_list(data),
        processing_class=sampler.tokenizer,
    )


def _last_checkpoint(checkpoints: Path) -> str | None:
    """The state is written last, so a checkpoint with a readable one is whole."""
    steps = {}
    for state in checkpoints.glob("checkpoint-*/trainer_state.json"):
        try:
            steps[str(state.parent)] = json.loads(state.read_bytes())["global_step"]
        except ValueError:
            continue
    return max(steps, key=steps.__getitem__, default=None)


@contextmanager
def _without_telemetry() -> Iterator[None]:
    """TRL reports each run to the Hub. The variable that stops it is read only at import."""
    from huggingface_hub import constants

    before, constants.HF_HUB_DISABLE_TELEMETRY = constants.HF_HUB_DISABLE_TELEMETRY, True
    try:
        yield
    finally:
        constants.HF_HUB_DISABLE_TELEMETRY = before
