"""The options of a generation: their types, defaults and valid values."""

import difflib
import math
import numbers
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypedDict

from .._arguments import integer, token_ids
from .._decoding.rules import Rule
from .._errors import ArgumentError, ArgumentTypeError, Keyword, Message
from .arrays import Array

AllowedTokens = Callable[[int, Array], Sequence[int]]
Processor = Callable[[Any, Any], Array]

REFUSALS_PER_RETRY = 4
"""So many refusals at one place make the sampler doubt the way that led there."""


class _CommonOptions(TypedDict, total=False):
    max_new_tokens: int
    min_new_tokens: int | None
    stop_strings: str | Sequence[str] | None
    budget: bool
    chat: bool
    tools: Sequence[Any] | None
    template_options: Mapping[str, Any] | None
    do_sample: bool
    temperature: float | None
    top_k: int | None
    top_p: float | None
    min_p: float | None
    repetition_penalty: float | None
    no_repeat_ngram_size: int | None
    logits_processor: Sequence[Processor] | None
    eos_token_id: int | Sequence[int] | None
    bad_words_ids: Sequence[Sequence[int]] | None
    prefix_allowed_tokens_fn: AllowedTokens | None
    output_scores: bool
    seed: int | None
    rules: Iterable[Rule]
    max_retries: int


class SamplingOptions(_CommonOptions, total=False):
    backtrack: bool
    min_mass: float
    window: int
    on_dead_end: Literal["raise", "relax"]
    drafts: int | None
    jump: bool


class BeamOptions(_CommonOptions, total=False):
    num_beams: int
    num_beam_groups: int
    diversity_penalty: float
    length_penalty: float
    num_return_sequences: int | None


@dataclass(frozen=True)
class Settings:
    """Options that have been checked, with the defaults filled in."""

    max_new_tokens: int = 256
    min_new_tokens: int = 0
    stop_strings: tuple[str, ...] = ()
    budget: bool = True
    chat: bool = True
    tools: tuple[Any, ...] = ()
    template_options: Mapping[str, Any] | None = None
    do_sample: bool = True
    temperature: float = 0.7
    top_k: int = 0
    top_p: float = 1.0
    min_p: float = 0.0
    repetition_penalty: float = 1.0
    no_repeat_ngram_size: int = 0
    logits_processor: tuple[Processor, ...] = ()
    eos_token_id: tuple[int, ...] | None = None
    bad_words_ids: tuple[tuple[int, ...], ...] = ()
    prefix_allowed_tokens_fn: AllowedTokens | None = None
    output_scores: bool = False
    seed: int | None = None
    rules: tuple[Rule, ...] = ()
    max_retries: int = 32
    backtrack: bool = True
    min_mass: float = 0.3
    window: int = 8
    on_dead_end: Literal["raise", "relax"] = "raise"
    drafts: int | None = None
    """None leaves it to the constraint."""
    jump: bool = False
    num_beams: int = 4
    num_beam_groups: int = 1
    diversity_penalty: float = 0.0
    length_penalty: float = 1.0
    num_return_sequences: int | None = None

    @property
    def samples(self) -> bool:
        return self.do_sample and self.temperature > 0

    @property
    def for_template(self) -> dict[str, Any]:
        return {
            **(self.template_options or {}),
            **({"tools": list(self.tools)} if self.tools else {}),
        }

    @property
    def can_block(self) -> bool:
        """Whether something besides a constraint may leave no token open."""
        return bool(
            self.rules
            or self.bad_words_ids
            or self.prefix_allowed_tokens_fn
            or self.no_repeat_ngram_size
            or self.logits_processor
        )

    @property
    def max_refusals(self) -> int:
        return self.max_retries * REFUSALS_PER_RETRY

    def check_ids(self, size: int) -> None:
        given = {
            "eos_token_id": self.eos_token_id or (),
            "bad_words_ids": [token for ids in self.bad_words_ids for token in ids],
        }
        for name, ids in given.items():
            if ids and max(ids) >= size:
                raise ArgumentError(f"{name} holds {max(ids)}, but the model has {size} ids")


_INHERITED = ("temperature", "top_k", "top_p", "min_p", "repetition_penalty", "bad_words_ids")
_RANGES: dict[str, tuple[type, float, float]] = {
    "max_new_tokens": (int, 0, 2**31 - 1),
    "min_new_tokens": (int, 0, 2**31 - 1),
    "no_repeat_ngram_size": (int, 0, math.inf),
    "drafts": (int, 0, 256),
    "batch_size": (int, 1, math.inf),
    "temperature": (float, 0, math.inf),
    "top_k": (int, 0, math.inf),
    "top_p": (float, 0, 1),
    "min_p": (float, 0, 1),
    "repetition_penalty": (float, 1e-6, math.inf),
    "seed": (int, -(2**63), 2**64 - 1),
    "max_retries": (int, 0, math.inf),
    "min_mass": (float, 0, 1),
    "window": (int, 0, math.inf),
    "num_beams": (int, 1, math.inf),
    "num_beam_groups": (int, 1, math.inf),
    "diversity_penalty": (float, 0, math.inf),
    "length_penalty": (float, -10, 10),
    "num_return_sequences": (int, 1, math.inf),
}


def settings_from(options: Mapping[str, Any], known: type, generation_config: Any) -> Settings:
    """Check `options` against the names in `known`. None means the model's value, else ours."""
    for name in options.keys() - known.__annotations__.keys():
        raise ArgumentTypeError(f"unknown option {name!r}{_advice(name, known)}")
    configured = generation_config.to_diff_dict() if generation_config is not None else {}
    values = {name: configured[name] for name in _INHERITED if configured.get(name) is not None}
    values |= {name: value for name, value in options.items() if value is not None}
    settings = Settings(**{name: checked(name, value) for name, value in values.items()})
    if settings.min_new_tokens > settings.max_new_tokens:
        raise ArgumentError(
            Message(
                Keyword("min_new_tokens", str(settings.min_new_tokens)),
                " is more than ",
                Keyword("max_new_tokens", str(settings.max_new_tokens)),
            )
        )
    _check_beams(settings)
    return settings


def _advice(name: str, known: type) -> str:
    if name == "num_return_sequences":
        return ": it belongs to generate_many() and beam_search()"
    if name in ("batch_size", "progress"):
        return ": it belongs to generate_batch() and generate_many()"
    if name in BeamOptions.__annotations__:
        return ": it belongs to beam_search()"
    if name in SamplingOptions.__annotations__:
        return ": beam_search() never steps back, drafts or jumps"
    near = difflib.get_close_matches(name, known.__annotations__, n=1)
    return f": did you mean {near[0]!r}?" if near else ""


def checked(name: str, value: Any) -> Any:
    """The value of one option in the form that `Settings` holds."""
    if name in _RANGES:
        return _number(name, value, *_RANGES[name])
    match name:
        case "eos_token_id":
            return id_sequence(name, token_ids(value, name))
        case "bad_words_ids":
            return tuple(id_sequence(f"each of {name}", ids) for ids in _items(name, value))
        case "rules":
            return tuple(_function("each rule", rule) for rule in _items(name, value))
        case "logits_processor":
            return tuple(map(_processor, _items(name, value)))
        case "tools":
            if isinstance(value, Mapping):
                raise ArgumentTypeError("tools must be a list of tools, not one")
            return tuple(_items(name, value))
        case "template_options":
            if not isinstance(value, Mapping):
                raise ArgumentTypeError(f"{name} must be a dict, not {type(value).__name__}")
        case "stop_strings":
            return tuple(map(_stop_string, [value] if type(value) is str else _items(name, value)))
        case "prefix_allowed_tokens_fn":
            return _function(name, value)
        case "on_dead_end":
            if value not in ("raise", "relax"):
                raise ArgumentError(f"{name} must be 'raise' or 'relax', not {value!r}")
        case _:
            if not isinstance(value, bool):
                raise ArgumentTypeError(f"{name} must be True or False, not {value!r}")
    return value


def id_sequence(name: str, value: Any) -> tuple[int, ...]:
    ids = tuple(integer(token, f"an id in {name}") for token in _items(name, value))
    if not ids:
        raise ArgumentError(f"{name} must hold at least one token id")
    return ids


def _number(name: str, value: Any, kind: type, least: float, most: float) -> Any:
    noun = "a whole number" if kind is int else "a number"
    accepted = numbers.Integral if kind is int else numbers.Real
    if isinstance(value, bool) or not isinstance(value, accepted):
        raise ArgumentTypeError(f"{name} must be {noun}, not {value!r}")
    number = kind(value)
    if not least <= number <= most or number == math.inf:
        limits = f"from {least} up" if most == math.inf else f"from {least} to {most}"
        raise ArgumentError(f"{name} must be {noun} {limits}, not {value!r}")
    return number


def _items(name: str, value: Any) -> Iterable[Any]:
    if isinstance(value, str | bytes) or not isinstance(value, Iterable):
        raise ArgumentTypeError(f"{name} must be a list, not {type(value).__name__}")
    return value


def _function(name: str, value: Any) -> Any:
    if not callable(value):
        raise ArgumentTypeError(f"{name} must be a function, not {type(value).__name__}")
    return value


def _processor(value: Any) -> Any:
    if getattr(value, "_holds_a_constraint", False):
        # It would take each step back, and each draft, for the start of a new text.
        raise ArgumentError("give the sampler the constraint itself, not its LogitsProcessor")
    return _function("each logits processor", value)


def _stop_string(value: Any) -> str:
    if not isinstance(value, str):
        raise ArgumentTypeError(f"each stop string must be a string, not {type(value).__name__}")
    if not value:
        raise ArgumentError("a stop string can't be empty")
    return value


def _check_beams(settings: Settings) -> None:
    beams, groups = settings.num_beams, settings.num_beam_groups
    if beams % groups:
        raise ArgumentError(f"num_beams ({beams}) must be a multiple of num_beam_groups ({groups})")
    if groups > 1 and not settings.diversity_penalty and not settings.samples:
        raise ArgumentError("without a diversity_penalty above 0, all beam groups would be alike")
    if groups == 1 and settings.diversity_penalty:
        raise ArgumentError("diversity_penalty acts between groups: set num_beam_groups above 1")
    if (settings.num_return_sequences or 0) > beams:
        raise ArgumentError(f"num_return_sequences can't be more than num_beams ({beams})")
