"""`parse` on combinations, and `parse_partial`."""

import json
import random

import pytest

import tokensieve as ts

ANY = ts.JsonSchema(True)
LIST, BAN = ts.JsonSchema({"type": "array"}), ts.Ban(["pepsi"])


@pytest.mark.parametrize(
    ("constraint", "text"),
    [
        (LIST & BAN, "[1]\n"),
        (BAN & ts.After("x", BAN) & LIST, '[1, "x"]'),
        (ts.After("</t>", LIST & BAN), "[2]</t>[1]"),
        (BAN & ts.After("a", ts.After("b", LIST)), "ba b[1]"),
    ],
)
def test_a_combination_parses_as_its_one_side_does(constraint, text):
    assert constraint.parse(text)[0] == 1


@pytest.mark.parametrize(
    ("constraint", "text", "message"),
    [
        (LIST & BAN, '["pepsi"]', "does not match"),
        (ts.After("</t>", LIST), "[1]", "does not match"),
        (BAN & ts.Regex("1"), "1", "exactly one part.*not 0"),
        (LIST & ts.JsonSchema({"const": []}), "[]", "exactly one part.*not 2"),
    ],
)
def test_a_combination_that_cannot_parse_says_why(constraint, text, message):
    with pytest.raises(ts.ArgumentError, match=message):
        constraint.parse(text)


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("", None),
        (" tr", None),
        ('{"a', {}),
        ('{"a": ', {}),
        ('{"a": [1, {"b": "x y ', {"a": [1, {"b": "x y "}]}),
        ('{"a": "b", "c": -', {"a": "b"}),
        ("[1.5e", [1.5]),
        ("[true, fal", [True]),
        ('["a\\', ["a"]),
        ('["a\\\\', ["a\\"]),
        ('["a\\u00e', ["a"]),
        ('["a\\ud83d\\ude0', ["a"]),
        ('["a\\ud83d\\ude00', ["a😀"]),
        ('{"a": {}}\n', {"a": {}}),
    ],
)
def test_the_value_so_far(text, value):
    assert ANY.parse_partial(text) == value


def test_a_start_that_can_never_match_is_refused():
    with pytest.raises(ts.ArgumentError, match="does not match"):
        LIST.parse_partial('{"a"')


def grows_into(part, whole):
    if isinstance(whole, dict):
        return grows_into([*map(list, part.items())], [*map(list, whole.items())])
    if isinstance(whole, list):
        at = len(part) - 1
        return not part or (part[:at] == whole[:at] and grows_into(part[at], whole[at]))
    return whole.startswith(part) if isinstance(whole, str) else type(part) is type(whole)


@pytest.mark.parametrize("seed", range(40))
def test_every_start_gives_a_value_that_grows_into_the_whole(seed):
    chance = random.Random(seed)

    def string():
        return "".join(chance.choices('a "\\,:]}\né😀\u2028', k=chance.randrange(5)))

    def value(depth):
        count = range(chance.randrange(4))
        match chance.randrange(4 if depth else 2):
            case 0:
                return string()
            case 1:
                return chance.choice([None, True, -120])
            case 2:
                return [value(depth - 1) for _ in count]
        return {string(): value(depth - 1) for _ in count}

    whole = [value(3), value(3)]
    text = json.dumps(whole, ensure_ascii=seed % 2, indent=chance.choice([None, 1]))
    assert all(grows_into(ANY.parse_partial(text[:end]), whole) for end in range(1, len(text)))
    assert ANY.parse_partial(text) == whole
