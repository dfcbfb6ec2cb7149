"""Finds the `generate()` call that a processor runs in.

transformers tells a processor of no start and no end, and ids alone can't tell a new prompt from
a continuation. But each call makes a new list of processors, which marks it exactly. That list
is a local variable with a private name, so a test pins it.
"""

import sys
from dataclasses import dataclass
from types import FrameType
from typing import Any

import transformers

from .._arguments import token_ids
from .._errors import ArgumentError

MARKER = "prepared_logits_processor"
# transformers' own default for `top_k`.
_SAMPLED_CANDIDATES = 50


@dataclass(frozen=True)
class Call:
    """What is known of the loop around a processor. The defaults are for an unknown loop."""

    end_tokens: tuple[int, ...] = ()
    max_length: int | None = None
    rows_per_prompt: int | None = None
    has_beams: bool = False
    has_drafts: bool = False
    candidates: int = _SAMPLED_CANDIDATES
    """How many of a row's best tokens the loop may pick from."""
    hides_infinity: bool = False
    """Whether a removed token comes with the least float, as under `remove_invalid_values`."""


def enclosing_generate(processor: object) -> dict[str, Any] | None:
    """The local variables of the `generate()` call that `processor` serves, if there is one.

    That is the outermost, since an assistant model generates inside it. One that doesn't list
    `processor` counts only where none does: it may be wrapped in another.
    """
    listing = other = None
    frame: FrameType | None = sys._getframe(1)
    while frame is not None:
        if frame.f_code.co_name == "generate" and MARKER in (variables := frame.f_locals):
            if processor in variables[MARKER]:
                listing = variables
            else:
                other = variables
        frame = frame.f_back
    return listing or other


def forces_first_token(variables: dict[str, Any]) -> bool:
    """Whether a row of one id goes on with a token that is set, such as NLLB's language."""
    return _runs(variables, transformers.ForcedBOSTokenLogitsProcessor)


def _runs(variables: dict[str, Any], kind: type) -> bool:
    return any(isinstance(processor, kind) for processor in variables[MARKER])


def describe(variables: dict[str, Any], processor: object) -> Call:
    config, mode = variables.get("generation_config"), variables.get("generation_mode_kwargs", {})
    if config is None:
        return Call()
    if mode.get("assistant_tokenizer") is not None:
        raise ArgumentError(
            "an assistant model with a tokenizer of its own can't be constrained: use one that "
            "shares the model's tokenizer, or prompt_lookup_num_tokens"
        )
    if _runs(variables, transformers.WhisperTimeStampLogitsProcessor):
        raise ArgumentError(
            "a text with timestamps can't be constrained: pass return_timestamps=False, and at "
            "most 30 seconds of sound"
        )
    ends = () if config.eos_token_id is None else token_ids(config.eos_token_id, "eos_token_id")
    beams = config.num_beams or 1
    candidates = 1 if beams == 1 else beams * max(2, 1 + len(ends))
    if config.do_sample:
        candidates = max(candidates, config.top_k or _SAMPLED_CANDIDATES)
    elif variables[MARKER][-1] is not processor:
        # A later processor may change the order.
        candidates = max(candidates, _SAMPLED_CANDIDATES)
    return Call(
        end_tokens=ends,
        max_length=config.max_length,
        rows_per_prompt=max(beams, config.num_return_sequences or 1),
        has_beams=beams > 1,
        has_drafts=variables.get("generation_mode") == "assisted_generation",
        candidates=candidates,
        hides_infinity=_runs(variables, transformers.InfNanRemoveLogitsProcessor),
    )
