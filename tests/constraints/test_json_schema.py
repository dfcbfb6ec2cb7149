"""`JsonSchema`: its keywords, spellings, options and errors."""

import dataclasses
import datetime
import json
import pickle
import runpy
import threading
from decimal import Decimal
from pathlib import Path
from typing import Annotated, Literal

import jsonschema
import numpy as np
import pydantic
import pytest
from typing_extensions import TypedDict

import tokensieve as ts
from tokensieve._cli import main
from tokensieve._constraints.stored import restore

DRAFT_4 = "http://json-schema.org/draft-04/schema#"
INTEGER = {"type": "integer"}


def ref(name):
    return {"$ref": f"#/$defs/{name}"}


def having(*names):
    return {"properties": dict.fromkeys(names, INTEGER), "required": list(names)}


CASES = {
    "escapes": (
        {"type": "string", "maxLength": 1},
        [r'"\u00e9"', r'"\ud83c\udf32"', r'"\/"', r'"\u0041"', '"山"'],
        ['"ab"', r'"\ud83c"', r'"\x41"', '"\t"'],
    ),
    "a pattern stays inside its string": (
        {"pattern": "^[^;]+$"},
        [r'"say \"hi\""', r'"\u5C71\n"'],
        ['"say "hi""', r'"a\u003bb"', r'"a\"'],
    ),
    "classes are ECMA's": (
        {"pattern": r"^[\w-.[]+\d\s.{,\u00e9\cJ$"},
        [r'"a-.[7\ufeffx{,é\n"'],
        [r'"é7 x{,é\n"', r'"a٧ x{,é\n"', r'"a7 \r{,é\n"'],
    ),
    "word boundaries": ({"pattern": r"\bcat\b"}, ['"a cat."', '"écat"'], ['"cats"']),
    "lookaheads": ({"pattern": r"^(?=.*\d)(?!ab)\w+$"}, ['"a1"'], ['"ab1"', '"ac"']),
    "a length folded into a pattern": (
        {"pattern": "^x[a-z]+y$", "minLength": 4, "maxLength": 5},
        ['"xaay"', '"xaaay"'],
        ['"xay"', '"xaaaay"'],
    ),
    "constants": (
        {"enum": ["雨", 'x"y', 1.5, 2, [1, 2], {"k": True}]},
        ['"雨"', r'"\u96E8"', r'"x\"y"', "1.5", "2.0", "[1, 2]", '{"k":true}'],
        ["105", "[1]", '{"k":1}', '{"k":true,"j":1}'],
    ),
    "exponents": ({"minimum": 0}, ["1e-07", "0"], ["-1e-07", "1e1000"]),
    "every digit of a bound counts": (
        '{"type": "integer", "maximum": 123456789012345678901234567890}',
        ["123456789012345678901234567890"],
        ["123456789012345678901234567891"],
    ),
    "a Decimal": ({"multipleOf": Decimal("0.01")}, ["1.10", "-3"], ["1.101"]),
    "a round multiple": ({"multipleOf": 5_000_000}, ["0", "15000000.0"], ["500000", "1000000"]),
    "draft 4": (
        {"$schema": DRAFT_4, "items": [{"minimum": 1, "exclusiveMinimum": True}]}
        | {"additionalItems": False},
        ["[]", "[1.01]"],
        ["[1]", "[2,2]"],
    ),
    "siblings of $ref": (ref("n") | {"$defs": {"n": INTEGER}, "maximum": 3}, ["3"], ["4"]),
    "siblings of an old $ref": (
        ref("n") | {"$schema": DRAFT_4, "$defs": {"n": INTEGER}, "maximum": 3},
        ["4"],
        ["null"],
    ),
    "ids, anchors and escaped pointers": (
        {
            "$id": "https://example.com/a/root.json",
            "prefixItems": [{"$ref": "../b/n.json"}, {"$ref": "#on"}, ref("a~1b%20c")],
            "$defs": {
                "n": {"$id": "/b/n.json", "$defs": {"n": INTEGER}} | ref("n"),
                "flag": {"$anchor": "on", "const": True},
                "a/b c": {"type": "null"},
            },
        },
        ["[1,true,null]"],
        ["[null]", "[1,false]", "[1,true,1]"],
    ),
    "an old draft ignores an id beside a reference": (
        {
            "$schema": DRAFT_4,
            "id": "https://example.com/shop/",
            "items": {"id": "https://example.com/bank/", "$ref": "price"},
            "definitions": {
                "ours": {"id": "price", "type": "integer"},
                "theirs": {"id": "/bank/price", "type": "string"},
            },
        },
        ["[1]"],
        ['["1"]'],
    ),
    "an id under an unknown key serves only where there is no real one": (
        {
            "prefixItems": [{"$ref": "size"}, {"$ref": "#on"}, {"$ref": "spare"}],
            "x-before": [{"$id": "size", "type": "null"}, {"$anchor": "on", "type": "null"}],
            "$defs": {"size": {"$id": "size"} | INTEGER, "on": {"$anchor": "on", "const": True}},
            "x-after": {"a": {"$id": "size", "type": "null"}, "b": {"$id": "spare", "const": 0}},
        },
        ["[1,true,0]"],
        ["[null]", "[1,null]", "[1,true,1]"],
    ),
    "names keep their written order": (
        {"allOf": [ref("z")], "$defs": {"z": having("z")}} | having("m", "a"),
        ['{"z":1,"m":2,"a":3}', '{"z":1,"m":2,"a":3,"b":4}'],
        ['{"m":2,"a":3,"z":1}', '{"b":4,"z":1,"m":2,"a":3}'],
    ),
    "a declared key can't come back": (
        having("n") | {"additionalProperties": {"type": "string"}},
        ['{"n":1,"no":"x"}'],
        ['{"n":1,"n":"x"}', r'{"n":1,"\u006e":"x"}'],
    ),
    "a repeated key counts once": (
        {"properties": {"a": {}}, "minProperties": 2},
        ['{"a":1,"b":2}'],
        ['{"b":1,"b":2}'],
    ),
    "a repeated key can't hide a breach": (
        {"not": {"additionalProperties": INTEGER}},
        ['{"a":1,"b":null}'],
        ['{"b":null,"b":1}'],
    ),
    "a line end can't slip past a pattern": (
        {"patternProperties": {"^a.*$": INTEGER}},
        ['{"ab":1,"b":null}'],
        [r'{"a\r":null}', r'{"a\n":null}'],
    ),
    "unique items": (
        {"items": {"enum": [1, 10, "é"]}, "uniqueItems": True},
        ['[10, "é", 1]'],
        ["[1,1.0]", r'["é",1,"\u00e9"]'],
    ),
    "many dependencies": (
        {"dependentRequired": {f"a{n}": [f"b{n}"] for n in range(60)}},
        ['{"a7":1,"b7":1,"b9":1}'],
        ['{"a7":1,"b9":1}'],
    ),
    "many constants": ({"oneOf": [{"const": str(n)} for n in range(9000)]}, ['"8999"'], ['"9000"']),
    "whitespace is bounded": (
        {"type": "object"},
        ['{"a":' + " " * 64 + "[{}]}"],
        ['{"a":' + " " * 65 + "1}", "{" + "\n" * 65 + "}", "{} "],
    ),
}
FORMATS = {
    "date": (["2024-02-29", "2000-02-29"], ["2023-02-29", "1900-02-29", "2024-04-31"]),
    "date-time": (["2024-01-05T23:59:59.5+01:00"], ["2024-01-05T10:00:00", "2024-01-05"]),
    "time": (["08:30:00Z"], ["24:00:00Z"]),
    "duration": (["P1Y2MT3H", "P2W"], ["P", "P1H", "P1YT"]),
    "email": (["a.b+c@mail.example"], ["a..b@example", "a@"]),
    "hostname": (["a-b.example"], ["-a", "a" * 64, "a." * 127 + "a"]),
    "idn-hostname": (["a-b.example"], ["ab--c"]),
    "ipv4": (["192.0.2.255"], ["192.0.2.256", "192.0.2.01"]),
    "ipv6": (["::", "2001:db8::1", "::ffff:192.0.2.1"], ["1::2::3", "1:2:3:4:5:6:7"]),
    "uri": (["https://u@example.com:80/a?b#c", "urn:a:b"], ["/a", "a:b c", "a:%zz", "a:é"]),
    "uri-reference": (["../a", "#b", ""], ["a b"]),
    "iri": (["a:é"], ["é"]),
    "uri-template": (["/a/{b}{?c,d*}"], ["{a"]),
    "uuid": (["123e4567-e89b-12d3-a456-426614174000"], ["123e4567"]),
    "json-pointer": (["", "/a~1b"], ["a", "/~2"]),
    "relative-json-pointer": (["0#", "1/a"], ["01"]),
    "unheard-of": (["anything"], []),
}


@pytest.mark.parametrize("name", CASES)
def test_texts(name):
    schema, accepted, rejected = CASES[name]
    constraint = ts.JsonSchema(schema)
    assert [text for text in accepted + rejected if constraint.matches(text)] == accepted


@pytest.mark.parametrize("name", FORMATS)
def test_formats(name):
    accepted, rejected = FORMATS[name]
    constraint = ts.JsonSchema({"type": "string", "format": name})
    assert [text for text in accepted + rejected if constraint.matches(f'"{text}"')] == accepted
    if name in ("date", "email", "idn-hostname", "ipv4", "ipv6", "uuid"):
        for seed in range(100):
            jsonschema.FormatChecker().check(json.loads(constraint.sample(seed=seed)), name)


@pytest.mark.parametrize(
    ("schema", "named"),
    [
        ({"items": {"uniqueItems": True}}, '"uniqueItems" at #/items/uniqueItems'),
        ({"properties": {"a/b": {"pattern": r"(a)\1"}}}, "#/properties/a~1b/pattern .*backref"),
        ({"pattern": "a(?=b)"}, "look-around"),
        ({"pattern": "^(?!a).|b"}, "lookahead"),
        ({"format": "regex"}, "#/format"),
        ({"minProperties": 2}, "#/minProperties"),
        ({"multipleOf": 1_000_003}, "#/multipleOf .*limit"),
        ({"$ref": "other.json#/a"}, "never fetched"),
        ({"anyOf": [True, ref("Gone")]}, r"#/anyOf/1/\$ref .*Gone"),
        ({"$dynamicRef": "#a"}, "dynamicRef"),
        ({"anyOf": [{}], "unevaluatedProperties": False}, "together with #/anyOf"),
        ({"type": "str"}, "not a JSON type"),
        ({"maxItems": -1}, "#/maxItems"),
        ({"required": True}, "#/required"),
        ({"properties": {"\x1b": 3}}, r"#/properties/\\u\{1b\}"),
    ],
)
def test_a_keyword_is_refused_or_dropped_by_name(schema, named):
    with pytest.raises(ts.ConstraintError, match=named):
        ts.JsonSchema(schema)
    with pytest.warns(UserWarning, match=named):
        constraint = ts.JsonSchema(schema, lenient=True)
    assert len(constraint.warnings) == 1
    assert constraint.matches("null")


@pytest.mark.parametrize(
    ("schema", "named"),
    [
        ('{\n "type": }', "line 2, column 10"),
        ("[" * 5000 + "]" * 5000, "limit of 4096"),
        ({"maximum": float("nan")}, "not JSON"),
        ({"enum": {1}}, "holds a set"),
        ({"$ref": "#"}, "back to itself"),
        (False, "no value satisfies"),
        (
            {"type": "object", "required": ["n"], "properties": {"n": INTEGER | {"enum": [0.5]}}},
            "no value satisfies the schema at #/properties/n",
        ),
        ({"type": "array", "minItems": 1, "items": {"$ref": "#"}}, "without end"),
        ({"allOf": [{"anyOf": [having(f"a{n}"), having(f"b{n}")]} for n in range(30)]}, "limit"),
    ],
    ids=range(9),
)
def test_bad_schemas(schema, named):
    with pytest.raises(ts.ConstraintError, match=named):
        ts.JsonSchema(schema)


@pytest.mark.parametrize(
    "link", [lambda s: s, lambda s: {"not": {"not": s}}, lambda s: {"items": s, "type": "array"}]
)
def test_long_chains_fit_a_small_stack(link):
    defs = {str(n): link(ref(n + 1)) for n in range(3000)} | {"3000": {"type": "array"}}
    built = []
    thread = threading.Thread(target=lambda: built.append(ts.JsonSchema(ref(0) | {"$defs": defs})))
    usual = threading.stack_size(512 << 10)
    thread.start()
    threading.stack_size(usual)
    thread.join()
    assert built[0].matches("[[]]")
    assert not built[0].matches("1")


def test_options_bound_whitespace_and_digits():
    compact = ts.JsonSchema({"items": {"maximum": 1e9}}, max_whitespace=0, max_digits=3)
    texts = ["[999,-1.125]", "123.4e100", "[1, 2]", "[1000]", "[0.1234]", "1234"]
    assert [text for text in texts if compact.matches(text)] == texts[:2]
    assert ts.JsonSchema(True, max_whitespace=None).matches("[" + " " * 500 + "]")
    with pytest.raises(ts.ArgumentError, match="max_digits"):
        ts.JsonSchema(True, max_digits=0)
    with pytest.raises(ts.ArgumentTypeError, match="from_file"):
        ts.JsonSchema(Path("schema.json"))


def test_a_format_can_be_any_constraint():
    schema = {"format": "simple", "maxLength": 9}
    built = ts.JsonSchema(schema, formats={"simple": ts.Words(["red", "fox"])})
    constraint = pickle.loads(pickle.dumps(built))
    texts = [r'"\"Red\"\nfox"', '"red dog"', '"red fox red"', '"red"fox"']
    assert [text for text in texts if constraint.matches(text)] == texts[:1]


class Part(pydantic.BaseModel):
    kind: Literal["bolt", "nut"]
    made: datetime.date
    price: Decimal = Decimal(0)
    parts: list["Part"] = []


@dataclasses.dataclass
class Point:
    x: int


class Row(TypedDict):
    x: int


def test_parse_returns_the_model():
    text = '{"kind": "nut", "made": "2024-02-29"}'
    schema = pickle.loads(pickle.dumps(ts.JsonSchema(Part)))
    assert schema.parse(text + "\n") == Part(kind="nut", made=datetime.date(2024, 2, 29))
    assert ts.JsonSchema(list[Point]).parse('[{"x": 1}]') == [Point(1)]
    assert ts.JsonSchema(Row).parse('{"x": 1}') == ts.JsonSchema({}).parse('{"x": 1}') == {"x": 1}
    with pytest.raises(ts.ArgumentError, match="column 11"):
        schema.parse('{"kind": "screw"}')


def test_a_tag_with_a_default_is_still_written():
    class Cat(pydantic.BaseModel):
        kind: Literal["cat"] = "cat"
        lives: int

    class Dog(pydantic.BaseModel):
        kind: Literal["dog"] = "dog"

    schema = ts.JsonSchema(list[Annotated[Cat | Dog, pydantic.Field(discriminator="kind")]])
    assert schema.parse('[{"kind": "dog"}]') == [Dog()]
    assert not schema.matches("[{}]")


def test_the_first_stored_form_still_opens():
    digit = {"kind": "regex", "arguments": {"pattern": "[0-9]"}}
    arguments = {"schema": '{"format":"digit"}', "formats": {"mapping": {"digit": digit}}}
    arguments |= {"lenient": False, "max_whitespace": 64, "max_digits": None}
    schema = restore({"version": 1, "constraint": {"kind": "json_schema", "arguments": arguments}})
    assert schema.matches('"7"')
    assert not schema.matches('"x"')


def test_a_pickle_opens_without_its_model():
    class Local(pydantic.BaseModel):
        x: int

    schema = pickle.loads(pickle.dumps(ts.JsonSchema(Local)))
    assert schema.matches('{"x":1}')
    with pytest.raises(ts.ConstraintError, match="can't be imported"):
        schema.parse('{"x":1}')


def test_the_command_line_reads_a_schema(tmp_path, capsys):
    path = tmp_path / "schema.json"
    path.write_text(json.dumps({"const": [[1], [2]], "uniqueItems": True}), encoding="utf-16")
    with pytest.raises(ts.ConstraintError, match=r"schema\.json: .*uniqueItems"):
        ts.JsonSchema.from_file(path)
    main(["sample", "--schema", str(path), "--lenient", "--max-whitespace", "0"])
    printed = capsys.readouterr()
    assert "[[1" in printed.out
    assert "uniqueItems" in printed.err


def test_the_example_parses_at_every_budget(smol, smol_tokenizer):
    example = runpy.run_path(str(Path(__file__).parents[2] / "examples/extract_book.py"))
    sampler = ts.Sampler(smol, smol_tokenizer)
    with pytest.raises(ts.BudgetError) as refused:
        example["extract"](sampler, 1)
    least = refused.value.enough
    books = [example["extract"](sampler, budget) for budget in (least, least + 1, least + 6, 60)]
    assert books[-1] == example["Book"](author="Mary Shelley", title="Frankenstein", year=1818)

    # The model is slow, so random tokens stand in for it at the other budgets.
    schema, vocab = example["SCHEMA"], ts.Vocabulary.from_tokenizer(smol_tokenizer)
    rng = np.random.default_rng(0)
    for budget in range(least, 61):
        matcher, tokens = ts.Matcher(schema, vocab, max_tokens=budget), []
        while not matcher.is_accepting:
            bits = np.unpackbits(matcher.bitmask().numpy().view(np.uint8), bitorder="little")
            tokens.append(int(rng.choice(np.flatnonzero(bits))))
            assert matcher.advance(tokens[-1])
        assert len(tokens) <= budget
        assert isinstance(schema.parse(smol_tokenizer.decode(tokens)), example["Book"])


@pytest.mark.parametrize("spell", [dict, json.dumps])
@pytest.mark.parametrize(
    ("schema", "advice"),
    [
        ({"name": INTEGER, "schema": INTEGER}, '"properties"'),
        ({"a": {"type": "string"}}, '"properties"'),
        ({"title": '", "type": "', "a": INTEGER}, '"properties"'),
    ],
)
def test_a_root_of_unknown_keys_warns(spell, schema, advice):
    with pytest.warns(UserWarning, match=f"allows all JSON.*{advice}") as caught:
        constraint = ts.JsonSchema(spell(schema))
    assert constraint.warnings == (str(caught[0].message),)
    assert constraint.matches("[null]")


@pytest.mark.parametrize(
    "schema",
    [{}, True, {"title": "t", "$defs": {}}, {"x-a": {}, "type": "null"}, {"items": {"a": 1}}],
)
def test_other_roots_do_not_warn(schema):
    assert ts.JsonSchema(schema).warnings == ts.JsonSchema(json.dumps(schema)).warnings == ()


def test_a_file_name_is_not_a_schema():
    with pytest.raises(ts.ConstraintError, match="from_file"):
        ts.JsonSchema("schemas/book.json")
