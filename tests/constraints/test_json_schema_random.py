"""Random schemas against the `jsonschema` package, in both directions."""

import decimal
import itertools
import json
import random
from decimal import Decimal

import jsonschema
import pytest

import tokensieve as ts

NAMES = ["a", "b", "ab", "c"]
STRINGS = ["", "a", "b", "ab", "ba", "abc", "c", "aaaa", "é", '\n"', "😀a"]
NUMBERS = [-11, -2, -1.5, -1, 0, 0.25, 0.5, 1, 1.05, 1.5, 2, 3, 6, 9.5, 10, 12, 100]
SCALARS = [None, True, False, *STRINGS, *NUMBERS]
PATTERNS = ["^a", "b", "^[ab]*$", "^.$", "(^c|b$)", "^(?!ab)a", "^a+$"]
TYPES = ["null", "boolean", "integer", "number", "string", "array", "object"]


def _is_integer(_, value):
    return isinstance(value, int | Decimal) and not isinstance(value, bool) and value == int(value)


Judge = jsonschema.validators.extend(
    jsonschema.Draft202012Validator,
    type_checker=jsonschema.Draft202012Validator.TYPE_CHECKER.redefine("integer", _is_integer),
)


@pytest.fixture(autouse=True)
def _long_decimals():
    with decimal.localcontext(prec=2000):
        yield


def exactly(text):
    return json.loads(text, parse_float=Decimal)


def random_value(rng, depth):
    kind = rng.randrange(4) if depth else 0
    if kind < 2:
        return rng.choice(SCALARS)
    if kind == 2:
        return [random_value(rng, depth - 1) for _ in range(rng.randrange(4))]
    return {name: random_value(rng, depth - 1) for name in rng.sample(NAMES, rng.randrange(4))}


def random_schema(rng, depth, *, is_inside=False):
    if rng.random() < 0.06:
        return rng.random() < 0.6
    if is_inside and rng.random() < 0.06:
        return {"$ref": "#"}

    def part():
        return random_schema(rng, depth - 1, is_inside=True)

    def same():
        return random_schema(rng, depth - 1, is_inside=is_inside)

    def some(pool, most=2):
        return rng.sample(pool, rng.randint(1, most))

    def choice_of(*pool):
        return lambda: rng.choice(pool)

    count, number = choice_of(0, 1, 2, 3), choice_of(*NUMBERS)
    groups = [
        {"minimum": number, "maximum": number, "multipleOf": choice_of(0.25, 0.1, 1, 2, 3, 10)},
        {"exclusiveMinimum": number, "exclusiveMaximum": number, "type": choice_of("integer")},
        {"minLength": count, "maxLength": count, "pattern": choice_of(*PATTERNS)},
        {"const": lambda: random_value(rng, 1), "enum": lambda: some(SCALARS, 8)},
        {"required": lambda: some(NAMES), "maxProperties": count, "minProperties": choice_of(1)},
        {"type": lambda: some(TYPES, 3), "minItems": count, "maxItems": count},
        {"dependentRequired": lambda: {name: some(NAMES) for name in some(NAMES)}},
    ]
    objects = {
        "properties": lambda: {name: part() for name in some(NAMES, 3)},
        "additionalProperties": lambda: rng.random() < 0.5 and part(),
        "patternProperties": lambda: {pattern: part() for pattern in some(PATTERNS)},
        "required": lambda: some(NAMES),
    }
    arrays = {"items": part, "prefixItems": lambda: [part(), part()], "contains": part}
    logic = dict.fromkeys(["allOf", "anyOf", "oneOf"], lambda: [same(), same()]) | {"not": same}
    if depth:
        groups += [
            objects,
            objects,
            logic,
            logic,
            arrays,
            dict.fromkeys(["if", "then", "else"], same),
        ]
        groups += [
            {"contains": part, "minContains": count, "maxContains": count},
            {"items": lambda: {"enum": some(SCALARS, 4)}, "uniqueItems": lambda: True},
            {"propertyNames": same, "dependentSchemas": lambda: {rng.choice(NAMES): same()}},
            {"unevaluatedProperties": part, "unevaluatedItems": part},
        ]
    makers = [maker for group in some(groups, 3) for maker in group.items() if rng.random() < 0.6]
    rng.shuffle(makers)
    return {keyword: make() for keyword, make in makers}


def spellings(value):
    """The texts of `value`, with its properties in every order."""
    if isinstance(value, list):
        return [f"[{', '.join(items)}]" for items in itertools.product(*map(spellings, value))]
    if not isinstance(value, dict):
        return [json.dumps(value)]
    members = [[f'"{name}": {text}' for text in spellings(value[name])] for name in value]
    orders = (itertools.product(*order) for order in itertools.permutations(members))
    return ["{" + ", ".join(order) + "}" for order in itertools.chain(*orders)]


def check(schema, values, order="schema"):
    """Return whether the schema compiled."""
    judge = Judge(exactly(json.dumps(schema)))
    try:
        constraint = ts.JsonSchema(schema, max_whitespace=1, order=order)
    except ts.ConstraintError as error:
        if "no value satisfies" in str(error):
            assert not any(judge.is_valid(value) for value, _ in values), schema
        return False
    # An extra key that a negation asks for comes last, even in any order.
    has_negation = any(
        f'"{word}"' in json.dumps(schema) for word in ("not", "oneOf", "if", "maxContains")
    )
    for value, texts in values:
        verdicts, is_valid = set(map(constraint.matches, texts)), judge.is_valid(value)
        assert any(verdicts) == is_valid, (schema, texts[0])
        assert order == "schema" or has_negation or verdicts == {is_valid}, (schema, texts)
    for seed in range(12):
        text = constraint.sample(seed=seed)
        assert judge.is_valid(exactly(text)), (schema, text)
    return True


def labelled(values):
    return [(exactly(json.dumps(value)), spellings(value)) for value in values]


@pytest.mark.parametrize(("seed", "order"), [*enumerate(["schema"] * 4 + ["any"] * 3)])
def test_random_schemas_agree_with_jsonschema(seed, order):
    rng = random.Random(seed)
    values = labelled(SCALARS + [random_value(rng, rng.randint(1, 2)) for _ in range(150)])
    compiled = sum(check(random_schema(rng, rng.randint(1, 3)), values, order) for _ in range(250))
    assert compiled > 150


@pytest.mark.parametrize("seed", range(2))
def test_random_ranges_agree_with_arithmetic(seed):
    rng = random.Random(seed)

    def digits(most):
        return "".join(rng.choices("00159", k=rng.randint(0, most)))

    def number():
        return f"{rng.choice(['', '-'])}{int(digits(3) or 0)}.{digits(3)}".rstrip(".")

    for _ in range(300):
        low, high = sorted([number(), number()], key=Decimal)
        bounds = {rng.choice(["minimum", "exclusiveMinimum"]): float(low)}
        bounds[rng.choice(["maximum", "exclusiveMaximum"])] = float(high)
        bounds["multipleOf"] = rng.choice([0.001, 0.05, 0.3, 1.5, 5, 7, 50, 100])
        kept = {keyword: value for keyword, value in bounds.items() if rng.random() < 0.7}
        near = [bound + digit for bound in (low, high) for digit in ("", "0", "1")]
        texts = [text for text in near if not text.lstrip("-").startswith(("00", "01"))]
        texts += [number() for _ in range(100)]
        values = [(exactly(text), [text]) for text in texts if Decimal(text) or "-" not in text]
        if Decimal(low) < Decimal(high):  # A constant has fewer spellings.
            check({"type": "number", **kept}, values)
