"""An error says what, where and what to do as data."""

import pickle
from pathlib import Path
from types import SimpleNamespace

import pydantic
import pytest

import tokensieve as ts
from tokensieve._constraints.stored import restore
from tokensieve._errors import Keyword, Message
from tokensieve.vllm._request import validate

UNIQUE = {"type": "array", "uniqueItems": True}


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def saved(content, name="bad.txt"):
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return name


def requested(payload):
    validate(SimpleNamespace(extra_args={"tokensieve": payload}))


def fields(error):
    return error.kind, error.line, error.column, error.pointer, error.hint


def raised(build):
    with pytest.raises(ts.ConstraintError) as caught:
        build()
    return caught.value


@pytest.mark.parametrize(
    ("build", "kind", "line", "column"),
    [
        (lambda: ts.Grammar('root ::= "a"\nx ::= [a'), "syntax", 2, 7),
        (lambda: ts.Grammar.from_file(saved('root ::= "a"\nx ::= [a')), "syntax", 2, 7),
        (lambda: ts.Grammar("rules/json.gbnf"), "invalid", None, None),
        (lambda: ts.Regex("éb(?=c)"), "unsupported", 1, 3),
        (lambda: ts.JsonSchema('{\n "a": }'), "syntax", 2, 7),
        (lambda: ts.JsonSchema({"const": {1}}), "invalid", None, None),
        (lambda: ts.JsonSchema(dict[tuple[int, int], int]), "unsupported", None, None),
        (lambda: ts.Words.from_file(saved("gato\nalemán/ana")), "syntax", 2, None),
        (lambda: ts.Words.from_file(saved("a,b\nc,d", "a.csv"), column=3), "invalid", 1, None),
        (lambda: ts.Words.from_file(saved("")), "empty", None, None),
        (lambda: ts.Words.from_file(saved(b"%PDF-1.7")), "unsupported", None, None),
        (lambda: ts.Ban.from_file(saved("a\nмир".encode("cp1251"))), "syntax", 2, None),
        (lambda: ts.Words(["cat"]) & ts.Require(["zebra"]), "empty", None, None),
        (lambda: ts.Regex("a") & ts.Regex("b"), "empty", None, None),
        (lambda: ts.Ban("one"), "invalid", None, None),
        (lambda: ts.Ban([" "]), "invalid", None, None),
        (lambda: ts.Choice(["\ud800"]), "invalid", None, None),
        (lambda: ts.AtMost("a", 10**10), "limit", None, None),
        (lambda: restore({"version": 2}), "unsupported", None, None),
        (lambda: restore([]), "invalid", None, None),
        (lambda: requested("{\n]"), "syntax", 2, 1),
        (lambda: requested(" " * 2**22), "limit", None, None),
    ],
)
def test_the_kind_and_the_place_survive_pickling(build, kind, line, column):
    error = raised(build)
    assert (error.kind, error.line, error.column) == (kind, line, column)
    assert (error.hint or "") in str(error)
    copy = pickle.loads(pickle.dumps(error))
    assert (str(copy), fields(copy)) == (str(error), fields(error))


def test_a_keyword_has_a_pointer():
    error = raised(lambda: ts.JsonSchema({"properties": {"a/b": UNIQUE}}))
    assert (error.kind, error.pointer) == ("unsupported", "/properties/a~1b/uniqueItems")
    assert "lenient" in error.hint


def test_naming_the_file_keeps_every_field():
    source = '{"items": {"type": "array", "uniqueItems": true}}'
    plain = raised(lambda: ts.JsonSchema(source))
    named = raised(lambda: ts.JsonSchema.from_file(saved(source)))
    assert (str(named), fields(named)) == (f"bad.txt: {plain}", fields(plain))


@pytest.mark.parametrize(
    ("build", "hint"),
    [
        (lambda: ts.Words(["cat"]) & ts.Require(["zebra"]), "as with extra=['zebra']"),
        (lambda: ts.JsonSchema(set[str]), "use a list instead"),
        (lambda: ts.JsonSchema(tuple[pydantic.Json[set[str]]]), "use a list instead"),
        (lambda: ts.JsonSchema("book.json"), "use JsonSchema.from_file"),
        (lambda: ts.Words.from_file(saved("gato\nalemán/ana")), "write each form in full"),
        (lambda: ts.Ban.from_file(saved("мир".encode("cp1251"))), "with encoding="),
    ],
)
def test_the_hint_ends_the_message(build, hint):
    error = raised(build)
    assert hint in error.hint
    assert str(error).endswith(error.hint)


def test_a_message_keeps_its_keywords_when_nested_and_pickles_as_text():
    message = Message("a.csv: ", Message("pass ", Keyword("column", "2")))
    assert message == "a.csv: pass column=2"
    assert message.parts == ("a.csv: ", "pass ", Keyword("column", "2"))
    assert b"tokensieve" not in pickle.dumps(message)
