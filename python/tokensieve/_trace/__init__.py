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
from .wording import FORCED_MASS

_FORMAT = "tokensieve-trace"
_VERSION = 1

StepKind = Literal["own", "replacement", "violation", "fixed"]
Reason = Literal["low_mass", "rule", "dead_end"]
FinishReason = Literal["stop", "length", "refused"]


@dataclass(frozen=True, slots=True)
class Candidate:
    """One token that could have come next, with its probability before and after the mask."""

    token_id: int
    text: str
    before: float
    after: float


@dataclass(frozen=True, slots=True)
class Step:
    """One token of the final text."""

    token_id: int
    text: str
    """The whole characters that this token adds; empty for an end token."""
    kind: StepKind
    allowed_mass: float
    """The share of the model's probability that the mask, the budget and the rules let by."""
    by_budget: bool
    """Little was allowed here only because the text had to end in time."""
    candidates: tuple[Candidate, ...]
    was_hurried: bool = False
    """The budget ruled out the likeliest of the tokens that the constraint allows."""


@dataclass(frozen=True, slots=True)
class Backtrack:
    """One step back."""

    position: int
    """How many tokens were kept."""
    context: str
    """The end of the text that was kept."""
    abandoned: str
    reason: Reason
    allowed_mass: float
    """The allowed mass at the place that was left."""
    replacement: str
    """The word that stood there in the end, which may be the abandoned one again."""
    on_final_path: bool
    """False if the context was itself abandoned later."""


@dataclass(frozen=True, slots=True)
class Draft:
    """One wording of a sentence that was weighed against others."""

    position: int
    """How many tokens stand before it."""
    text: str
    is_kept: bool
    surprise: float
    """The model's mean negative log-probability for its tokens."""
    required: tuple[str, ...]
    """The required phrases that it brings in."""
    faults: tuple[str, ...]
    """What counted against it."""


@dataclass(frozen=True, slots=True)
class Totals:
    """The work that a generation took. Forward passes include the prefill."""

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
    """What the sampler chose at each step, what it took back, and why."""

    prompt: str
    model: str
    finish_reason: FinishReason
    is_complete: bool
    steps: tuple[Step, ...]
    backtracks: tuple[Backtrack, ...]
    totals: Totals
    drafts: tuple[Draft, ...] = ()
    """Under steering, the wordings of each sentence, best first."""
    refusal: str = ""
    """Why the text was refused, if it was."""

    @property
    def text(self) -> str:
        return "".join(step.text for step in self.steps)

    @property
    def forced_steps(self) -> int:
        """How many tokens were chosen where the allowed mass was under 0.05."""
        return sum(step.allowed_mass < FORCED_MASS for step in self.steps)

    def to_json(self) -> str:
        """Return the trace as JSON text, with the version of its format."""
        fields = {"format": _FORMAT, "version": _VERSION, **_written(self)}
        return json.dumps(fields, allow_nan=False, default=_written)

    @classmethod
    def from_json(cls, source: str | bytes) -> Trace:
        """Read what `to_json` gave.

        Args:
            source: The JSON text.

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
        """Write the trace as JSON."""
        Path(path).write_text(self.to_json() + "\n", encoding="utf-8")

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Trace:
        """Read what `save` wrote, in this release or an earlier one."""
        try:
            return cls.from_json(Path(path).read_bytes())
        except TraceError as error:
            raise TraceError(f"{path}: {error}") from None

    def to_html(self) -> str:
        """One self-contained page that shows the decisions."""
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
