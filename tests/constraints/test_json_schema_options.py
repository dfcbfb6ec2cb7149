"""The order of keys, extra keys, and constraints inside strings."""

import itertools
import json
import pickle
import random
import re
from pathlib import Path
from typing import Annotated

import pydantic
import pytest

import tokensieve as ts
from tests.masking import END, after, allowed, byte_vocabulary, masks_allow, random_walk

BYTES = byte_vocabulary()
TEXT, NUMBER = {"type": "string"}, {"type": "integer"}
PEPSI = ts.Ban(["pepsi", "dr pepper"])


def verdicts(constraint, *values):
    texts = [value if isinstance(value, str) else json.dumps(value) for value in values]
    found = [masks_allow(constraint, BYTES, [*text.encode(), END]) for text in texts]
    assert found == [constraint.matches(text) for text in texts]
    return found


class TestAnyOrder:
    WIDE = {"type": "object", "properties": {f"key{n}": NUMBER for n in range(300)}}  # noqa: RUF012

    def test_a_used_key_is_not_offered_again(self):
        schema = {"properties": {"a": NUMBER, "ab": NUMBER, "c": NUMBER}, "required": ["c"]}
        constraint = ts.JsonSchema(schema, order="any", extra_keys=False, max_whitespace=0)

        def next_after(text):
            return bytes(allowed(after(constraint, BYTES, text), BYTES))

        assert next_after(b'{"ab":0,"a') == b'"'
        assert next_after(b'{"ab":0,"a":0,"') == b"c"
        assert next_after(b'{"ab":0') == b","
        assert next_after(b'{"c":0,"a":0,"ab":0') == b"}"

    def test_hundreds_of_keys_in_a_random_order_survive_eviction(self):
        vocab = byte_vocabulary()
        vocab.cache_budget = 300_000
        keys = random.Random(0).sample(sorted(self.WIDE["properties"]), 300)
        text = json.dumps(dict.fromkeys(keys, 1))
        constraint = ts.JsonSchema(self.WIDE | {"required": keys[::7]}, order="any")
        assert masks_allow(constraint, vocab, [*text.encode(), END])
        assert not constraint.matches(f'{text[:-1]}, "{keys[5]}": 1}}')

    def test_a_budget_leaves_room_for_the_required_keys(self):
        required = ["key7", "key150", "key299"]
        schema = self.WIDE | {"required": required, "dependentRequired": {"key1": ["key22"]}}
        constraint = ts.JsonSchema(schema, order="any", extra_keys=False)
        for seed in range(10):
            tokens = random_walk(ts.Matcher(constraint, BYTES, 70), BYTES, random.Random(seed))
            value = json.loads(bytes(tokens))
            assert set(required) <= set(value)
            assert "key1" not in value or "key22" in value

    def test_extra_keys_stand_anywhere_and_count(self):
        schema = {"properties": {"a": NUMBER, "b": NUMBER}, "maxProperties": 3, "required": ["b"]}
        values = [{"x": 0, "b": 0, "y": 0}, {"x": 0, "a": 0, "y": 0, "b": 0}, {"x": 0, "a": 0}]
        assert verdicts(ts.JsonSchema(schema, order="any"), *values) == [True, False, False]


def test_closing_objects_respects_what_they_inherit_and_what_they_say():
    parts = [{"properties": {"a": NUMBER}}, {"properties": {"b": NUMBER}, "required": ["c"]}]
    closed = ts.JsonSchema({"allOf": parts}, extra_keys=False)
    assert verdicts(closed, {"a": 1, "b": 1, "c": 1}, {"c": 1, "d": 1}) == [True, False]
    for said in ("additionalProperties", "unevaluatedProperties"):
        assert ts.JsonSchema(parts[0] | {said: True}, extra_keys=False).matches('{"d": 1}')
    assert not ts.JsonSchema({"properties": {}}, extra_keys=False).matches('{"d": 1}')


def test_strings_hold_in_free_values_and_their_bans_in_patterns_too():
    properties = {
        "Free": TEXT | {"maxLength": 5},
        "Code": TEXT | {"pattern": "^[A-Z]+$"},
        "Hue": TEXT | {"format": "colour"},
        "Kind": {"const": "Pepsi"},
    }
    schema = ts.JsonSchema({"properties": properties}, strings=ts.Regex("[a-z\n]*") & PEPSI)
    good = [{"Free": "a\nb"}, {"Code": "TEA"}, {"Hue": "#FFF"}, {"Kind": "Pepsi"}, {"X": ["a"]}]
    bad = [{"Free": "A"}, {"Free": "pepsi"}, {"Free": "abcdef"}, {"Code": "PEPSI"}, {"X": ["A"]}]
    assert verdicts(schema, *good, *bad, {"Hue": "Pepsi"}) == [True] * 5 + [False] * 6


def test_annotated_constrains_values_items_and_keys():
    code = Annotated[str, ts.Regex("[A-Z]{2}")]

    class Trip(pydantic.BaseModel):
        start: code
        stops: list[code] = []
        days: dict[code, int] = {}
        note: Annotated[str | None, PEPSI] = None

    schema = ts.JsonSchema(Trip)
    good = {"start": "NO", "stops": ["SE"], "days": {"SE": 2}, "note": None}
    changes = [{"start": "no"}, {"stops": ["S"]}, {"days": {"x": 1}}, {"note": "a\tPepsi"}]
    assert verdicts(schema, good, *(good | change for change in changes)) == [True] + [False] * 4
    assert schema.parse(json.dumps(good)) == Trip(**good)
    assert "allOf" not in Trip.model_json_schema()["properties"]["start"]


@pytest.mark.parametrize("type_", [list[str], int, int | None])
def test_annotating_what_is_no_string_names_the_field(type_):
    model = pydantic.create_model("Ad", lines=(Annotated[type_, PEPSI], ...))
    with pytest.raises(ts.ConstraintError, match=r"Ad\.lines .* not a string"):
        ts.JsonSchema(model)


def test_a_ban_beside_a_schema_holds_on_the_text_and_on_the_parsed_string():
    both = ts.JsonSchema(TEXT) & ts.Ban(["né x"], match="word")
    banned = re.compile(r"(?<![^\W_])né\s+x(?![^\W_])", re.IGNORECASE)
    pieces = ["n", r"\u004E", "é", r"\u00e9", " x", r"\tx", r"\\", r"\n", "a"]
    seen = set()
    for count in range(6):
        for parts in itertools.product(pieces, repeat=count):
            text = f'"{"".join(parts)}"'
            verdict = (bool(banned.search(text)), bool(banned.search(json.loads(text))))
            seen.add(verdict)
            assert both.matches(text) != any(verdict), text
    assert len(seen) == 4


@pytest.mark.parametrize(
    ("holder", "before"),
    [
        (ts.After("\\|", ts.JsonSchema(TEXT)), "\\|"),
        (ts.JsonSchema(TEXT) | ts.Choice(["no"]), ""),
        (ts.Lark('start: "=" %json {"type": "string"}'), "="),
        (ts.Grammar('root ::= "=" value', rules={"value": ts.JsonSchema(TEXT)}), "="),
    ],
)
def test_a_ban_sees_through_escapes_wherever_the_schema_stands(holder, before):
    texts = [rf'{before}"{body}"' for body in (r"a\nTea", r"a\nPepsi", r"Dr\tPepp\u0065r")]
    assert verdicts(PEPSI & holder, *texts) == [True, False, False]


def test_the_options_are_stored():
    schema = {"properties": {"a": TEXT, "b": TEXT}}
    options = {"order": "any", "extra_keys": False, "strings": PEPSI}
    today = ts.After("=", ts.JsonSchema(schema, **options), max_characters=2)
    sample = (Path(__file__).parents[1] / "data" / "schema-options-v1.pickle").read_bytes()
    texts = ['={"b": "", "a": ""}', '={"c": ""}', '={"a": "Pepsi"}', "abc={}"]
    for opened in map(pickle.loads, (pickle.dumps(today), sample)):
        assert verdicts(opened, *texts) == [True, False, False, False]


def test_an_unknown_order_is_named():
    with pytest.raises(ts.ArgumentError, match="'random'"):
        ts.JsonSchema(TEXT, order="random")
