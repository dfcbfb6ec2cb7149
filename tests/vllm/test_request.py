"""The JSON that a request carries, and its validation."""

import json
import subprocess
import sys
from types import SimpleNamespace

import pytest

import tokensieve as ts
from tokensieve._decoding.payload import MAX_CHARACTERS
from tokensieve.vllm import extra_args
from tokensieve.vllm._request import constraint_of, validate

# As the first release wrote it. Clients may keep such strings, so it must always be accepted.
VERSION_1 = (
    '{"version":1,"constraint":{"kind":"and","arguments":{"parts":['
    '{"kind":"choice","arguments":{"strings":["tea","pepsi"]}},'
    '{"kind":"ban","arguments":{"phrases":["pepsi"],"match":"start"}}]}}}'
)


def stored(kind, **arguments):
    return json.dumps({"version": 1, "constraint": {"kind": kind, "arguments": arguments}})


BAD_REQUESTS = {
    "not a string": (7, "JSON string"),
    "not JSON": ("root ::= 'a'", "not JSON"),
    "no version": ("{}", "needs a version"),
    "a later version": ('{"version": 2}', "upgrade"),
    "an unknown kind": (stored("file", path="words.txt"), "unknown kind"),
    "an unknown argument": (stored("words", path="words.txt"), "malformed"),
    "a wrong type": (stored("json_schema", schema=[1]), "malformed"),
    "a bad grammar": (stored("grammar", source="root ::= missing"), "line 1"),
    "no text at all": (stored("choice", strings=[]), "tokensieve: "),
    "half a character": (stored("choice", strings=["\ud800"]), "surrogate"),
    "deep nesting": ("[" * 100_000, "nested too deeply"),
    "too large": (" " * (MAX_CHARACTERS + 1), "limit of 2,097,152"),
}


def request(value, **others):
    return SimpleNamespace(extra_args={"tokensieve": value}, **others)


@pytest.mark.parametrize(
    "build",
    [
        lambda: ts.Words.english() & ts.Ban(["pepsi"]) & ts.AtMost("the", 1),
        lambda: (
            ts.Grammar('root ::= "<" x ">"', rules={"x": ts.Regex("é[0-9]")}) | ts.Choice(["b"])
        ),
        lambda: ts.After("</think>", ts.JsonSchema({"type": "boolean"})) + ts.Require(["end"]),
    ],
)
def test_any_constraint_survives_the_trip(build):
    constraint = build()
    params = SimpleNamespace(extra_args=json.loads(json.dumps(extra_args(constraint))))
    validate(params)
    arrived = constraint_of(params)
    assert extra_args(arrived) == params.extra_args
    assert all(arrived.matches(constraint.sample(seed=seed)) for seed in range(5))


def test_the_first_version_still_opens():
    constraint = constraint_of(request(VERSION_1))
    assert [constraint.matches(text) for text in ("tea", "pepsi")] == [True, False]


def test_equal_requests_share_one_compiled_constraint():
    first, second = (extra_args(ts.Choice(["a"]))["tokensieve"] for _ in range(2))
    assert constraint_of(request(first)) is constraint_of(request(second))


@pytest.mark.parametrize("case", BAD_REQUESTS)
def test_a_bad_request_is_a_value_error(case):
    value, message = BAD_REQUESTS[case]
    with pytest.raises(ValueError, match=message):
        validate(request(value))


def test_two_masks_on_one_request_are_refused():
    with pytest.raises(ValueError, match="structured outputs"):
        validate(request(VERSION_1, structured_outputs=object()))


def test_the_client_learns_of_a_bad_or_oversized_constraint_first():
    with pytest.raises(ts.ArgumentTypeError):
        extra_args("root ::= 'a'")
    with pytest.raises(ts.ConstraintError, match="limit"):
        extra_args(ts.Grammar('root ::= "a" #' + " " * MAX_CHARACTERS))


def test_a_client_loads_neither_vllm_nor_torch():
    code = "import sys, tokensieve.vllm; print({'vllm', 'torch'} & {*sys.modules})"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
