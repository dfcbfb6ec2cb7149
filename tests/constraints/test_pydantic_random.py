"""What a generated type matches, it parses, unless building it names the field."""

import collections
import dataclasses
import enum
import json
import random
import re
import warnings
from typing import Annotated, Any, Literal, NewType

import pydantic as p
import pytest
from pydantic import Field
from pydantic.json_schema import SkipJsonSchema
from typing_extensions import TypeAliasType, TypedDict

import tokensieve as ts

KEEP = p.AfterValidator(lambda value: value)
Size = enum.Enum("Size", {"SMALL": (640, 480), "AUTO": "auto", "NONE": None, "HALF": 0.5})
Colour = enum.Enum("Colour", {"RED": "red"})
Tone = enum.StrEnum("Tone", ["dry", "warm"])
Rights = enum.Flag("Rights", ["READ", "WRITE"])
PATTERNS = [
    r"^[[:alpha:]]+$",
    r"^[a-z&&[^aeiou]]+$",
    r"^\W\D$",
    r"^[^\w\s]+$",
    r"(?i)^[^a-y]$",
    r"(?x) ^ a b # letters",
    r"\<a\>",
    r"^\S+$",
    re.compile(r"^[^a-c]+$", re.IGNORECASE),
    re.compile(r"^[^ a] - \d$", re.VERBOSE),
    re.compile(r"\Aa{,3}\Z"),
    re.compile(r"^\S\W.$", re.DOTALL),
    re.compile(r"^(?!\d)(?=.*b)\w+$", re.ASCII),
]
LEAVES = [int, str, bool, float, bytes, Any, Size, Colour, Tone, Rights, Literal[Colour.RED]]
LEAVES += [Literal[Tone.dry, 1, Size.SMALL], Literal[b"x"], NewType("Id", int)]


def random_type(rng, depth):
    if not depth:
        patterned = Annotated[str, Field(pattern=rng.choice(PATTERNS))]
        return patterned if rng.random() < 0.3 else rng.choice(LEAVES)
    a, b = random_type(rng, depth - 1), random_type(rng, depth - 1)
    sized = [str, list[a], dict[str, a], tuple[a, ...], collections.deque[a]]
    length = Field(**{rng.choice(["min_length", "max_length"]): rng.randint(1, 2)})
    hidden = SkipJsonSchema[int]
    makers = [
        lambda: rng.choice(sized),
        lambda: tuple[a, b] | None,
        lambda: Annotated[rng.choice(sized), length],
        lambda: Annotated[rng.choice(sized), KEEP, length],
        lambda: Annotated[rng.choice(sized) | rng.choice([*sized, int, None]), length],
        lambda: TypeAliasType("Alias", a),
        lambda: Annotated[TypeAliasType("Sized", rng.choice(sized)), length],
        lambda: TypedDict("Row", {"a": a, "b": b}, total=rng.random() < 0.5),
        lambda: dataclasses.make_dataclass("Pair", [("a", a), ("b", hidden, 0)]),
        lambda: p.create_model("Part", a=(a, Field(alias="A")), b=(hidden, Field(0, alias="B"))),
    ]
    return rng.choice(makers)()


@pytest.mark.parametrize("seed", range(3))
def test_what_matches_parses(seed):
    rng, built = random.Random(seed), 0
    for _ in range(100):
        kind = random_type(rng, rng.randint(0, 2))
        try:
            with warnings.catch_warnings(action="ignore"):
                schema = ts.JsonSchema(p.create_model("Model", tricky=(kind, ...)), max_digits=4)
        except ts.ConstraintError as error:
            assert re.search(r"tricky|\.[ab]\b|#/\$defs", str(error)), kind  # noqa: PT017
            continue
        built += 1
        for text in (schema.sample(seed=n) for n in range(25)):
            try:
                schema.parse(text)
            except (TypeError, p.ValidationError) as error:
                assert schema.warnings, (kind, text, error)  # noqa: PT017
    assert built > 60


@pytest.mark.parametrize("pattern", PATTERNS, ids=str)
def test_a_pattern_keeps_its_dialect(pattern):
    kind = Annotated[str, Field(pattern=pattern)]
    schema, adapter = ts.JsonSchema(kind), p.TypeAdapter(kind)
    for text in [
        "abc",
        "a]",
        "bcd",
        "ab",
        "a",
        "z",
        "Z",
        "é.",
        ".é",
        "!",
        "b-1",
        "a{,3}",
        "a!\n",
        "ABC",
    ]:
        try:
            is_valid = adapter.validate_python(text) == text
        except p.ValidationError:
            is_valid = False
        assert schema.matches(json.dumps(text)) == is_valid, text


def test_a_hidden_field_is_no_extra_key_and_cannot_be_required():
    optional = ts.JsonSchema(p.create_model("Model", secret=(SkipJsonSchema[int], 0)))
    assert (optional.matches('{"other": "a"}'), optional.matches('{"secret": "a"}')) == (
        True,
        False,
    )
    with pytest.raises(ts.ConstraintError, match=r"Model\.secret"):
        ts.JsonSchema(p.create_model("Model", secret=(SkipJsonSchema[int], ...)))
