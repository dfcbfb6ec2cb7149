"""The record of a generation's decisions, and its JSON form. `page` and `terminal` show it.

Pickles name the records in this module, and hold their fields by position. So a new field goes
last, and has a default, which it takes where a pickle or a file lacks it.
"""

from __future__ import annotations

import dataclasses
import functools
import json
import os
import sys
import typing
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from .._errors import TraceError
from .._files.text import read_bytes
from .wording import FORCED_MASS

_FORMAT = "tokensieve-trace"
_VERSION = 1

StepKind = Literal["own", "replacement", "violation", "fixed"]
Reason = Literal["low_mass", "rule", "dead_end"]
FinishReason = Literal["stop", "length", "refused"]


@dataclass(frozen=True, slots=True)
class Candidate:
    """One token that could have come next at a step.

    Attributes:
        token_id: The token's id.
        text: Its text.
        before: Its probability before the mask.
        after: Its probability after the mask, the rules' refusals and any steps back. Top-k, top-p
            and min-p are not applied to it.
    """

    token_id: int
    text: str
    before: float
    after: float


@dataclass(frozen=True, slots=True)
class Step:
    """One token of the final text.

    Attributes:
        token_id: The token's id.
        text: The whole characters that it adds. An end token adds none.
        kind (str): `"fixed"` if `jump` fed it, `"violation"` if a rule was relaxed for it,
            `"replacement"` if the model's likeliest token was ruled out or its first draw was taken
            back, and otherwise `"own"`.
        allowed_mass: The share of the model's probability that the mask, the budget and the rules
            allowed.
        by_budget: Whether little was allowed here only because the text had to end in time.
        candidates: The likeliest tokens at this step.
        was_hurried: Whether the budget ruled out the likeliest of the tokens that the constraint
            allows.
    """

    token_id: int
    text: str
    kind: StepKind
    allowed_mass: float
    by_budget: bool
    candidates: tuple[Candidate, ...]
    was_hurried: bool = False


@dataclass(frozen=True, slots=True)
class Backtrack:
    """One step back.

    Attributes:
        position: How many tokens were kept.
        context: The end of the text that was kept.
        abandoned: The text that was taken back.
        reason (str): `"low_mass"` if the mask allowed too little of the model's probability,
            `"rule"` if a rule refused a token, or `"dead_end"` if no token was left.
        allowed_mass: The share of the model's probability that was allowed at the place that was
            left.
        replacement: The word that stood there in the end, which may be the abandoned one again.
        on_final_path: False if the context was itself taken back later.
    """

    position: int
    context: str
    abandoned: str
    reason: Reason
    allowed_mass: float
    replacement: str
    on_final_path: bool


@dataclass(frozen=True, slots=True)
class Draft:
    """One version of a sentence, which the sampler weighed against others.

    Attributes:
        position: How many tokens stand before it.
        text: Its wording.
        is_kept: Whether the sampler chose it.
        surprise: The model's mean negative log-probability for its tokens.
        required: The required phrases that it brings in.
        faults: What counted against it, in words.
    """

    position: int
    text: str
    is_kept: bool
    surprise: float
    required: tuple[str, ...]
    faults: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Totals:
    """The work that one text took.

    In a batch, each text counts every pass that it took part in, so the totals overlap.

    Attributes:
        prompt_tokens: The length of the prompt.
        forward_passes: How many times the model ran, the pass over the prompt included.
        rule_calls: How many times rules were asked.
        prefill_seconds: The model's time on the prompt.
        decode_seconds: The model's time on all later passes.
        mask_seconds: The time spent on masks.
        compile_seconds: The time spent setting the constraint up for the vocabulary.
        rule_seconds: The time spent in rules.
    """

    prompt_tokens: int
    forward_passes: int
    rule_calls: int
    prefill_seconds: float
    decode_seconds: float
    mask_seconds: float
    compile_seconds: float
    rule_seconds: float


@dataclass(frozen=True, slots=True, repr=False)
class Trace:
    """The record of what the sampler chose at each step, what it took back, and why.

    Get one from `Result.trace` or `Refused.trace`. A notebook shows it as `to_html` does.

    Attributes:
        prompt: The prompt, as text.
        model: The model's name.
        finish_reason (str): `"stop"`, `"length"` or `"refused"`, as in `Result`.
        is_complete: Whether the text satisfies the constraint and the rules.
        steps: A record of each token of the final text.
        backtracks: A record of each step back.
        totals: The passes and the time that the text took.
        drafts: The versions of each sentence, best first, if the sampler wrote drafts.
        refusal: Why the text was refused. It is empty otherwise.
    """

    prompt: str
    model: str
    finish_reason: FinishReason
    is_complete: bool
    steps: tuple[Step, ...]
    backtracks: tuple[Backtrack, ...]
    totals: Totals
    drafts: tuple[Draft, ...] = ()
    refusal: str = ""

    @property
    def text(self) -> str:
        """The generated text."""
        return "".join(step.text for step in self.steps)

    @property
    def forced_steps(self) -> int:
        """How many steps were forced: the allowed tokens had under 5% of the probability."""
        return sum(step.allowed_mass < FORCED_MASS for step in self.steps)

    def to_json(self) -> str:
        """Write the trace as JSON, in a versioned format that later releases will read.

        Returns:
            The JSON text.
        """
        fields = {"format": _FORMAT, "version": _VERSION, **_written(self)}
        return json.dumps(fields, allow_nan=False, default=_written)

    @classmethod
    def from_json(cls, source: str | bytes) -> Trace:
        """Read a trace from the JSON that `to_json` gave.

        Args:
            source: The JSON text.

        Returns:
            The trace.

        Raises:
            TraceError: It is malformed, or of a later version.
        """
        try:
            fields = json.loads(source.removeprefix("\ufeff") if type(source) is str else source)
        except (ValueError, RecursionError) as error:
            raise TraceError(f"not JSON: {error}") from None
        if not isinstance(fields, dict) or fields.get("format") != _FORMAT:
            raise TraceError(f'not a trace: it lacks "format": "{_FORMAT}"')
        if fields.get("version") != _VERSION:
            raise TraceError(
                f"the trace has version {fields.get('version')!r}, "
                f"and this release reads version {_VERSION}"
            )
        trace: Trace = _read(cls, fields, "")
        return trace

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the trace to a JSON file, which `load` and `tokensieve report` read.

        Args:
            path: The file to write. One that exists is replaced.

        Raises:
            OSError: The file can't be written.
        """
        Path(path).write_text(self.to_json() + "\n", encoding="utf-8")

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Trace:
        """Read a trace that `save` wrote, in this release or an earlier one.

        Args:
            path: The file to read.

        Returns:
            The trace.

        Raises:
            TraceError: It is malformed, or of a later version.
            FileError: The file is missing or can't be read.
        """
        try:
            return cls.from_json(read_bytes(path, is_limited=False))
        except TraceError as error:
            raise TraceError(f"{path}: {error}") from None

    def to_html(self) -> str:
        """Show the decisions as a web page, with the abandoned words struck out.

        Returns:
            The HTML of one page, which has no script and loads nothing.
        """
        from .page import page

        return page(self)

    def _repr_html_(self) -> str:
        from .page import fragment

        return fragment(self)

    def __repr__(self) -> str:
        return f"<Trace of {len(self.steps)} tokens and {len(self.backtracks)} steps back>"


def _unpickle(record: Any, state: list[Any]) -> None:
    for place, field in enumerate(dataclasses.fields(record)):
        value = state[place] if place < len(state) else field.default
        object.__setattr__(record, field.name, value)


# Before Python 3.11.4, `dataclass` replaces a `__setstate__` in the class's body.
Step.__setstate__ = Trace.__setstate__ = _unpickle  # type: ignore[attr-defined]


def _written(record: Any) -> dict[str, Any]:
    """The fields of a record, less those at their defaults."""
    values = ((field, getattr(record, field.name)) for field in dataclasses.fields(record))
    return {field.name: value for field, value in values if value != field.default}


_field_types = functools.cache(typing.get_type_hints)


def _read(kind: Any, value: Any, pointer: str) -> Any:
    """Build a `kind` from JSON data. Unknown keys pass, so that a release may add some."""
    origin, arguments = typing.get_origin(kind), typing.get_args(kind)
    if isinstance(kind, type) and dataclasses.is_dataclass(kind):
        if isinstance(value, dict):
            types = _field_types(kind)
            keys = [
                field.name
                for field in dataclasses.fields(kind)
                if field.name in value or field.default is dataclasses.MISSING
            ]
            return kind(**{k: _read(types[k], value.get(k), f"{pointer}/{k}") for k in keys})
        expected = "an object"
    elif origin is tuple:
        if isinstance(value, list):
            return tuple(_read(arguments[0], v, f"{pointer}/{i}") for i, v in enumerate(value))
        expected = "a list"
    elif origin is Literal:
        if value in arguments:
            return value
        expected = "one of " + ", ".join(arguments)
    elif kind in (int, float):
        if type(value) in (int, kind) and 0 <= value <= sys.maxsize:
            return kind(value)
        expected = "a whole number from 0 up" if kind is int else "a number from 0 up"
    else:
        if type(value) is kind:
            return value
        expected = "a string" if kind is str else "true or false"
    found = "nothing" if value is None else f"{value!r:.40}"
    raise TraceError(f"{pointer} should be {expected}; found {found}")
