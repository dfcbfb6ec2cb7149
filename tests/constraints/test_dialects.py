"""Patterns, references and keywords, each held to the library that defines it."""

import itertools
import json
import random
import re
import warnings

import jsonschema
import pytest
import referencing

import tokensieve as ts

TEXTS = ["".join(chars) for n in range(6) for chars in itertools.product("ab\n", repeat=n)]
INTEGER, STRING = {"type": "integer"}, {"type": "string"}


def judge(schema):
    validator = jsonschema.validators.validator_for(schema)
    return validator(schema, registry=referencing.Registry()).is_valid


@pytest.mark.parametrize(
    ("pattern", "texts"),
    [
        (r"ab{,2}", ["a", "abb", "abbb", "ab{,2}"]),
        (r"ab{,}", ["a", "abbb", "ab{,}"]),
        (r"\Aa\Z", ["a", "a\n", "aZ"]),
        (r'{"a": {}, "b": [{]{2}}', ['{"a": {}, "b": {{}', '{"a": , "b": {{}']),
        (r"a\\Z\\{2}", ["a\\Z\\\\", "a"]),
        (r"(?i)[\s\S]k[^\W][a-c]", ["\nKéB", "\n\u212aéb", "ak b"]),
    ],
)
def test_regex_reads_the_spellings_of_python(pattern, texts):
    expected = [bool(re.fullmatch(pattern, text)) for text in texts]
    assert list(map(ts.Regex(pattern).matches, texts)) == expected
    assert set(expected) == {True, False}


def test_a_fault_keeps_its_column_after_a_respelling():
    with pytest.raises(ts.ConstraintError) as caught:
        ts.Regex(r"{a}{b}(?i)[\s\S]x++\p{Nope}")
    assert caught.value.column == 20


def test_possessive_quantifiers_are_exact_or_refused():
    rng, built = random.Random(0), 0

    def piece(depth):
        atom = rng.choice(["a", "b", "[ab]", "."])
        if depth and rng.random() < 0.5:
            atom = f"(?:{sequence(depth - 1)}|{sequence(depth - 1)})"
        count = rng.choice(["", "?", "*", "+", "{2}", "{1,2}"])
        return atom + count + (rng.choice(["", "+"]) if count else "")

    def sequence(depth):
        return "".join(piece(depth) for _ in range(rng.randint(1, 2)))

    for pattern in (sequence(1) + rng.choice(["", "$", r"\b"]) for _ in range(600)):
        try:
            whole, found = ts.Regex(pattern), ts.JsonSchema(STRING | {"pattern": pattern})
        except ts.ConstraintError as error:
            assert "possessive" in str(error), pattern  # noqa: PT017
            continue
        built += bool(re.search(r"[?*+}]\+", pattern))
        for text in (text for text in TEXTS if not text.endswith("\n")):
            assert whole.matches(text) == bool(re.fullmatch(pattern, text)), (pattern, text)
            assert found.matches(json.dumps(text)) == bool(re.search(pattern, text)), (
                pattern,
                text,
            )
    assert built > 50


@pytest.mark.parametrize("pattern", ["^a(?s:.)b.$", "(?s)^.(?-s:.).$", "^(?s:(a.)).$", "^a{,2}b$"])
def test_a_pattern_follows_its_flags_and_counts(pattern):
    schema, python = ts.JsonSchema(STRING | {"pattern": pattern}), pattern.replace("$", r"\Z")
    assert [t for t in TEXTS if schema.matches(json.dumps(t)) != bool(re.search(python, t))] == []


@pytest.mark.parametrize(
    ("reference", "target"),
    [
        ("part/", "a/b/part/"),
        ("..", "a/"),
        ("?v=2", "a/b/root.json?v=2"),
        ("x//y", "a/b/x//y"),
        ("../../../up", "up"),
        ("/a/./c/../part", "a/part"),
    ],
)
def test_a_reference_resolves_as_in_rfc_3986(reference, target):
    site = "https://example.com/"
    decoys = {"a/b/part", "a", "a/b/?v=2", "a/b/x/y"}
    parts = {str(n): {"$id": site + decoy} | STRING for n, decoy in enumerate(sorted(decoys))}
    parts["right"] = {"$id": site + target} | INTEGER
    schema = ts.JsonSchema({"$id": site + "a/b/root.json", "$defs": parts, "$ref": reference})
    assert (schema.matches("1"), schema.matches('"a"')) == (True, False)


DRAFTS = [f"http://json-schema.org/draft-0{n}/schema#" for n in (4, 6, 7)]
DRAFTS += [f"https://json-schema.org/draft/{name}/schema" for name in ("2019-09", "2020-12")]


@pytest.mark.parametrize("draft", DRAFTS)
@pytest.mark.parametrize(
    "keywords",
    [
        {"const": 1},
        {"contains": INTEGER, "minContains": 0, "maxContains": 1},
        {"prefixItems": [INTEGER], "items": STRING},
        {"if": INTEGER, "then": {"minimum": 2}},
        {"propertyNames": {"maxLength": 0}},
        {"dependencies": {"a": ["b"]}},
        {"dependentRequired": {"a": ["b"]}},
        {"unevaluatedItems": {"type": "null"}},
    ],
    ids=lambda keywords: next(iter(keywords)),
)
def test_a_keyword_keeps_to_its_draft_and_is_named_where_it_is_dropped(draft, keywords):
    values = [1, 2, [], [1], ["a"], [1, 2], [1, "a"], {"a": 1}]
    schema = {"$schema": draft, **keywords}
    with warnings.catch_warnings(action="ignore"):
        constraint = ts.JsonSchema(schema)
    verdicts = [constraint.matches(json.dumps(value)) for value in values]
    assert verdicts == list(map(judge(schema), values))
    unnamed = [ts.JsonSchema(keywords).matches(json.dumps(value)) for value in values]
    assert bool(constraint.warnings) == (verdicts != unnamed)


@pytest.mark.parametrize("spell", [dict, json.dumps])
@pytest.mark.parametrize(
    "wrapper",
    [
        {"type": "json_schema", "json_schema": {"name": "n", "strict": True, "schema": INTEGER}},
        {"type": "json_schema", "name": "n", "schema": INTEGER},
        {"type": "function", "function": {"name": "n", "parameters": INTEGER}},
        {"name": "n", "description": "d", "input_schema": INTEGER},
        {"schema": INTEGER},
    ],
)
def test_the_wrapper_of_an_api_is_unwrapped(spell, wrapper):
    schema = ts.JsonSchema(spell(wrapper), lenient=True)
    assert (schema.matches("1"), schema.matches("[]"), schema.warnings) == (True, False, ())


def test_a_wrapper_with_no_schema_is_never_read_leniently():
    with pytest.raises(ts.ConstraintError, match='"parameters"') as caught:
        ts.JsonSchema({"type": "function", "name": "n"}, lenient=True)
    assert "lenient" not in str(caught.value)
    assert not ts.JsonSchema({"type": "json_object"}).matches("[]")


def test_a_format_that_no_string_has_gets_a_warning():
    given = {"simple": ts.Choice(["a"]), "simpel": ts.Choice(["b"])}
    with pytest.warns(UserWarning, match="'simpel'"):
        assert len(ts.JsonSchema('{"format" : "simple"}', formats=given).warnings) == 1
