"""The probability of each of some labels, as the model's whole answer."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from .._errors import ArgumentError, ArgumentTypeError, ModelError
from . import arrays
from .driver import Asking
from .spelling import tokens_of
from .task import Task
from .tree import Tokens
from .writer import Writer


def checked_labels(labels: Any) -> list[str]:
    if isinstance(labels, str | bytes) or not isinstance(labels, Iterable):
        raise ArgumentTypeError(f"labels must be a list of strings, not {type(labels).__name__}")
    listed = list(labels)
    for number, label in enumerate(listed, start=1):
        if not isinstance(label, str):
            raise ArgumentTypeError(f"label {number} must be a string, not {type(label).__name__}")
        if not label:
            raise ArgumentError(f"label {number} is empty")
    if not listed:
        raise ArgumentError("labels must hold at least one label")
    return list(dict.fromkeys(listed))


def label_tokens(task: Task, label: str) -> Tokens:
    if not task.lexicon.end_tokens:
        raise ModelError("the model has no end token, so no answer is ever whole")
    tokens = tokens_of(label, task.tokenizer, task.lexicon, first=True)
    if tokens is None:
        raise ArgumentError(f"the tokenizer can't spell the label {label!r:.60} as it is written")
    return tokens


def log_probability(task: Task, tokens: Tokens) -> Asking[float]:
    """Of `tokens` and then any end token."""
    writer, prefix, total = Writer(task), task.root, 0.0
    for token in tokens:
        logits = yield from writer.logits([prefix])
        if logits[0, token] == -math.inf:
            return -math.inf
        total += float(arrays.log_softmax(logits[0])[token])
        prefix = writer.extend(prefix, token)
    logits = yield from writer.logits([prefix])
    ends = arrays.log_sum_exp(logits[0, list(task.lexicon.end_tokens)])
    return total + ends - arrays.log_sum_exp(logits[0]) if ends > -math.inf else -math.inf


def shares(labels: list[str], log_probabilities: list[float]) -> dict[str, float]:
    if max(log_probabilities) == -math.inf:
        raise ModelError("the model gives no probability to any of the labels")
    weights = arrays.softmax(np.array(log_probabilities))
    return dict(zip(labels, weights.tolist(), strict=True))
