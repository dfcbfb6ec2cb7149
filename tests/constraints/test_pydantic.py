"""What a type's schema allows, Pydantic accepts; where it may not, there is a warning."""

import collections
import dataclasses
import datetime as dt
import enum
import ipaddress as ip
import json
import math
import pickle
import re
import subprocess
import sys
import uuid
import zoneinfo
from decimal import Decimal
from fractions import Fraction
from pathlib import Path
from typing import Annotated, Literal

import pydantic as p
import pytest
from pydantic import Field
from typing_extensions import TypedDict

import tokensieve as ts

pytestmark = pytest.mark.filterwarnings("error")

SEEDS = range(200)
ID = "12345678-1234-4234-9234-123456789abc"
KEEP = p.AfterValidator(lambda value: value)


class Level(enum.IntEnum):
    LOW = 1


class Colour(enum.Enum):
    RED = "red"


class Point(p.BaseModel):
    x: int
    tags: p.Json[list[bool]] = []


class Aliased(p.BaseModel):
    size: int = Field(0, validation_alias=p.AliasChoices("a", "b"))


class Configured(p.BaseModel, str_strip_whitespace=True, allow_inf_nan=False, val_json_bytes="hex"):
    name: str = Field(min_length=2)
    size: float
    data: bytes


class Event(p.BaseModel):
    day: dt.date = Field(ge=dt.date(2020, 1, 1))


def case(kind, text, value, *refused):
    return pytest.param(kind, text, value, refused, id=text[:30])


def quoted(kind, text, read, *refused):
    return case(kind, json.dumps(text), read(text), *map(json.dumps, refused))


CASES = [
    quoted(p.UUID4, ID, uuid.UUID, ID.replace("-4", "-1"), ""),
    quoted(p.UUID1, ID.replace("-4", "-1"), uuid.UUID, ID),
    quoted(uuid.UUID, ID, uuid.UUID),
    quoted(
        p.NaiveDatetime, "2024-02-29T12:30:00", dt.datetime.fromisoformat, "2023-02-29T00:00:00"
    ),
    quoted(p.AwareDatetime, "2024-02-29T12:30:00Z", dt.datetime.fromisoformat),
    quoted(dt.time, "12:30:00Z", dt.time.fromisoformat),
    case(dt.timedelta, '"P1DT1.5S"', dt.timedelta(1, 1.5), '"P"', '"P1DT"', '"P9999999999D"'),
    quoted(p.HttpUrl, "https://example.com/a?b=c#d", p.HttpUrl, "o:", "ftp://a.b", "http://a.1"),
    quoted(p.HttpUrl, "http://127.0.0.1:8080", p.HttpUrl, "http://a:65536"),
    quoted(p.AnyUrl, "mailto:a@example.com", p.AnyUrl, "o:", "http:", "file://a:1"),
    quoted(p.FileUrl, "file:///tmp/a.txt", p.FileUrl),
    quoted(p.PostgresDsn, "postgresql+asyncpg://me:pw@db:5432/shop", p.PostgresDsn),
    quoted(p.IPvAnyAddress, "2001:db8::1", ip.ip_address, ""),
    quoted(ip.IPv4Network, "172.16.0.0/12", ip.ip_network, "172.17.0.0/12"),
    quoted(ip.IPv6Network, "2001:db8::/48", ip.ip_network, "2001:db8::/16"),
    quoted(p.IPvAnyNetwork, "10.0.0.0/8", ip.ip_network),
    quoted(p.IPvAnyInterface, "fe80::1/64", ip.ip_interface),
    quoted(ip.IPv4Interface, "10.1.2.3/8", ip.ip_interface),
    quoted(Decimal, "19.99", Decimal, "", "twelve dollars"),
    quoted(Decimal, "1e-5", Decimal),
    case(Decimal, "19.99", Decimal("19.99"), "2e933"),
    quoted(p.condecimal(gt=0, max_digits=5, decimal_places=2), "999.99", Decimal, "0.00", "1000"),
    case(p.condecimal(max_digits=3), "1.25", Decimal("1.25"), "12.25", '"1000"'),
    case(p.condecimal(max_digits=2, decimal_places=2), "0.25", Decimal("0.25"), "0", "1"),
    case(p.condecimal(max_digits=30, decimal_places=4), "2.5", Decimal("2.5"), "0.00001"),
    case(p.condecimal(ge=1, lt=5, decimal_places=1), "4.9", Decimal("4.9"), '"7"', "5"),
    case(p.condecimal(multiple_of=Decimal("0.05")), "0.15", Decimal("0.15"), "0.16"),
    quoted(Fraction, "-1/3", Fraction, "1/0"),
    quoted(complex, "1.5-2j", complex, "j+"),
    case(float, "1e-5", 1e-5),
    case(p.FiniteFloat, "-0.00001", -1e-5, "2e933"),
    case(p.confloat(gt=0, lt=1), "0.999", 0.999, "0.99999999999999999999"),
    case(p.confloat(multiple_of=0.25), "1.75", 1.75),
    case(Annotated[int | float, Field(gt=3)], "4", 4, "3"),
    case(Annotated[int, KEEP, Field(le=3)], "3", 3, "4"),
    quoted(Annotated[str, KEEP, Field(pattern="^a+$")], "aa", str, "b"),
    quoted(p.constr(strip_whitespace=True, min_length=2), "a b", str, "a "),
    quoted(p.constr(pattern=r"^\S+$"), "é", str, "\x85"),
    case(Annotated[Decimal, KEEP, Field(gt=0)], "2.5", Decimal("2.5"), '"-1"', "-1"),
    quoted(p.conbytes(max_length=2), "ab", str.encode, "éé"),
    quoted(Path, "/tmp/a b", Path),
    case(p.Base64Bytes, '"/w=="', b"\xff", '"a"'),
    case(p.Base64Str, '"aGk="', "hi", '"/w=="'),
    case(p.Base64UrlBytes, '"_w=="', b"\xff"),
    case(p.ByteSize, '"1.5 KiB"', 1536, '"1 dog"'),
    case(p.Json, r'"{\"a\": [1]}"', {"a": [1]}, '""'),
    case(p.Json[Point], r'"{\"x\":1,\"tags\":\"[true]\"}"', Point(x=1, tags="[true]"), '"{}"'),
    case(dict[int, str], '{"-7": "a"}', {-7: "a"}, '{"a": "a"}'),
    case(dict[p.PositiveInt, int], '{"7": 1}', {7: 1}, '{"0": 1}'),
    case(dict[p.conint(ge=1, le=12), int], '{"12": 1}', {12: 1}, '{"13": 1}'),
    case(dict[float, int], '{"1.5": 1}', {1.5: 1}),
    case(dict[Decimal, int], '{"2.5": 1}', {Decimal("2.5"): 1}),
    case(dict[bool, int], '{"true": 1}', {True: 1}),
    case(dict[p.constr(pattern="^a"), int], '{"ab": 1}', {"ab": 1}, '{"b": 1}'),
    case(dict[Level, int], '{"1": 2}', {Level.LOW: 2}, '{"2": 2}'),
    case(dict[Colour, int], '{"red": 2}', {Colour.RED: 2}),
    case(dict[Literal["a", "b"], int], '{"b": 2}', {"b": 2}, '{"c": 2}'),
    case(dict[p.UUID4, int], f'{{"{ID}": 2}}', {uuid.UUID(ID): 2}),
    case(collections.Counter[int], '{"3": 2}', {3: 2}, '{"a": 2}'),
    case(collections.OrderedDict[int, int], '{"4": 2}', {4: 2}, '{"a": 2}'),
    case(collections.defaultdict[int, int], '{"5": 2}', {5: 2}, '{"a": 2}'),
    case(Aliased, '{"a": 3}', Aliased(a=3), '{"b": "x"}'),
    case(
        Configured, '{"name":"ab","size":1,"data":"61"}', Configured(name="ab", size=1, data=b"a")
    ),
]


@pytest.mark.parametrize(("kind", "text", "value", "refused"), CASES)
def test_the_usual_spelling_and_every_sample_parse(kind, text, value, refused):
    schema = ts.JsonSchema(kind)
    assert schema.parse(text) == value
    assert [text for text in refused if schema.matches(text)] == []
    for seed in SEEDS:
        schema.parse(schema.sample(seed=seed))


def test_sampled_values_are_of_their_kind():
    schema = ts.JsonSchema(tuple[p.UUID4, p.NaiveDatetime, p.FiniteFloat, p.HttpUrl])
    for seed in SEEDS:
        key, moment, size, link = schema.parse(schema.sample(seed=seed))
        assert (key.version, moment.tzinfo, math.isfinite(size)) == (4, None, True)
        assert link.scheme in ("http", "https")


def test_an_email_address_parses():
    pytest.importorskip("email_validator")
    schema = ts.JsonSchema(p.EmailStr)
    assert schema.parse('"ada.l@example.com"') == "ada.l@example.com"
    assert all("@" in schema.parse(schema.sample(seed=seed)) for seed in SEEDS)


@pytest.mark.parametrize(
    ("kind", "check"),
    [
        (Annotated[dt.date, Field(ge=dt.date(2020, 1, 1))], "ge=2020-01-01"),
        (Annotated[dt.date, KEEP, Field(lt=dt.date(2020, 1, 1))], "lt=2020-01-01"),
        (list[p.PastDate] | None, "in the past"),
        (p.FutureDatetime, "in the future"),
        (Annotated[dt.timedelta, Field(gt=dt.timedelta(0))], "gt=0:00:00"),
        (p.FilePath, "file system"),
        (Annotated[p.HttpUrl, Field(max_length=30)], "normalised URL"),
        (p.ImportString, "imported"),
        (zoneinfo.ZoneInfo, "time zone"),
        (p.constr(pattern=re.compile(r"^a\b")), "means to Python"),
        (p.confloat(multiple_of=0.1), "multiple_of=0.1"),
        (dict[p.conint(ge=5), int], "its keys"),
        (Annotated[int, Field(validation_alias=p.AliasPath("a", 0))], "AliasPath"),
    ],
)
def test_what_is_not_enforced_is_named(kind, check):
    model = p.create_model("Order", first=(int, ...), part=(kind, ...))
    with pytest.warns(UserWarning, match=f"^Order.part: .*{check}") as caught:
        schema = ts.JsonSchema(model)
    assert schema.warnings == (str(caught[0].message),)
    assert caught[0].filename == __file__


def test_fields_are_named_in_every_kind_of_class():
    class Row(TypedDict):
        born: p.PastDate

    @dataclasses.dataclass
    class Box:
        row: Row
        event: Event
        due: p.FutureDate

    with pytest.warns(UserWarning, match="can't enforce"):
        places = {warning.split(":")[0] for warning in ts.JsonSchema(Box).warnings}
    assert places == {"Row.born", "Event.day", "Box.due"}


def test_a_pickle_keeps_the_narrowing_and_the_warnings():
    with pytest.warns(UserWarning, match="Event.day"):
        built = ts.JsonSchema(tuple[Event, Point])
    schema = pickle.loads(pickle.dumps(built))
    assert schema.warnings == built.warnings
    assert schema.parse('[{"day": "2021-01-01"}, {"x": 1, "tags": "[true]"}]')[1].tags == [True]
    assert not schema.matches('[{"day": "2021-01-01"}, {"x": 1, "tags": "[1]"}]')


def test_a_given_format_stands():
    zones = ts.JsonSchema(zoneinfo.ZoneInfo, formats={"zoneinfo": ts.Choice(["UTC"])})
    assert zones.sample(seed=0) == '"UTC"'
    links = ts.JsonSchema(p.HttpUrl, formats={"uri": ts.Choice(["https://a.org", "o:"])})
    assert {links.sample(seed=seed) for seed in range(9)} == {'"https://a.org"'}


def test_a_refused_set_says_what_to_do():
    with pytest.raises(ts.ConstraintError, match="use a list instead, or pass lenient=True"):
        ts.JsonSchema(set[str])
    with pytest.warns(UserWarning, match="uniqueItems"):
        assert ts.JsonSchema(set[str], lenient=True).parse('["a", "a"]') == {"a"}


@pytest.mark.parametrize("key", [Literal[1], tuple[int, int]])
def test_keys_that_json_cannot_hold_are_refused(key):
    with pytest.raises(ts.ConstraintError, match=r"Table\.cells: "):
        ts.JsonSchema(p.create_model("Table", cells=(dict[key, int], ...)))


def test_a_model_inside_its_own_string_is_refused():
    class Node(p.BaseModel):
        child: "p.Json[Node] | None"

    with pytest.raises(ts.ConstraintError, match="can't hold the model"):
        ts.JsonSchema(Node)


def test_a_plain_schema_does_not_import_pydantic():
    code = "import sys, tokensieve as ts; ts.JsonSchema({}); sys.exit('pydantic' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
