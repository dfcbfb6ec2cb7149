"""All that release 0.1.0 stored still opens, and means what it meant."""

import dataclasses
import json
import pickle
import shutil
import sys
import warnings
from pathlib import Path
from types import SimpleNamespace

import pytest
import torch

import tokensieve as ts
from tests import stand_ins
from tokensieve import style
from tokensieve._constraints.stored import store
from tokensieve.vllm._request import constraint_of

STORED = Path(__file__).parent / "data" / "released-0.1.0"

pytestmark = pytest.mark.filterwarnings("ignore:.*(uniqueItems|Invoice):UserWarning")

with warnings.catch_warnings(action="ignore"):
    CODES = ts.JsonSchema(
        {
            "type": "array",
            "prefixItems": [{"type": "string", "format": "code"}],
            "items": {"type": "integer"},
            "uniqueItems": True,
        },
        formats={"code": ts.Regex("[A-Z]+")},
        lenient=True,
        max_whitespace=1,
        max_digits=2,
    )
    INVOICE = ts.JsonSchema(stand_ins.Invoice)

PETS = ts.Grammar('top ::= "(" (top | pet) ")"', root="top", rules={"pet": ts.Choice(["cat"])})
WORDS = ts.Words(["mouse", "café", "ice cream"], inflect=True, digits=True, punctuation="!")
# What each sample was made from, a text that it allows, and one that it doesn't.
CONSTRAINTS = {
    "grammar": (PETS, "((cat))", "(dog)"),
    "words": (WORDS, "Mice 12!", "mouse."),
    "ban": (ts.Ban(["pepsi", "café"]), "apepsi", "PepsiCo"),
    "ban-word": (ts.Ban(["rum"], match="word"), "rumble", "Rum!"),
    "ban-anywhere": (ts.Ban(["rum"], match="anywhere"), "ram", "drums"),
    "require": (ts.Require(["cat", "dog"]), "dog and Cat", "cats dog"),
    "at-most": (ts.AtMost("very", 1), "every very", "very Very"),
    "choice": (ts.Choice(["yes", "nö"]), "nö", "no"),
    "regex": (ts.Regex(r"\d{2}-(?i:ab)"), "12-aB", "1-ab"),
    "after": (ts.After("</t>", ts.Choice(["ok"])), "hm</t>ok", "ok"),
    "schema": (CODES, '["AB", 12]', '["AB",123]'),
    "pydantic": (INVOICE, '{"currency": "EUR", "total": 3}', '{"currency": "EUR", "total": 0}'),
    "and": (ts.Words(["cat", "dog"]) & ts.Ban(["dog"]), "cat, cat.", "dog"),
    "or": (ts.Ban(["cat"]) | ts.Ban(["dog"]), "cat", "cat dog"),
    "sequence": (ts.Choice(["a"]) + ts.Regex("b+") + ts.Choice(["c"]), "abbc", "ac"),
}
CANDIDATES = [
    {"prompt": "One?", "a": '=é, "x"', "b": "a longer one"},
    {"prompt": "Two?", "a": "x", "b": "y"},
    {"prompt": "Three?", "a": "xx", "b": "y"},
]


@pytest.fixture(autouse=True)
def _under_its_stored_name(monkeypatch):
    monkeypatch.setitem(sys.modules, "stand_ins", stand_ins)


@pytest.fixture(scope="module")
def sampler():
    model = stand_ins.Speaker()
    return ts.Sampler(model, model.tokenizer)


def unpickled(name):
    return pickle.loads((STORED / f"{name}.pickle").read_bytes())


@pytest.mark.parametrize("name", CONSTRAINTS)
def test_a_constraint_opens_from_a_pickle_and_from_a_request(name):
    today, good, bad = CONSTRAINTS[name]
    body = json.loads((STORED / "requests.json").read_bytes())[name]
    for opened in unpickled(name), constraint_of(SimpleNamespace(extra_args=body)):
        assert store(opened) == store(today)
        assert (opened.matches(good), opened.matches(bad)) == (True, False)


def test_a_schema_keeps_its_model_and_its_warnings():
    schema = unpickled("pydantic")
    assert schema.parse(CONSTRAINTS["pydantic"][1]) == stand_ins.Invoice(currency="EUR", total=3)
    assert ["Invoice.scan" in warning for warning in schema.warnings] == [True]


def test_a_processor_masks():
    scores = unpickled("processor")(torch.ones(2, 1).long(), torch.zeros(2, 257))
    assert scores[[0, 1], list(b"yn")].isfinite().all()
    assert not scores[:, ord("x")].isfinite().any()


def test_a_trace_and_a_result():
    trace, result = ts.Trace.load(STORED / "trace.json"), unpickled("result")
    written = json.loads((STORED / "trace.json").read_bytes())
    assert unpickled("trace") == trace
    assert json.loads(trace.to_json()) == written
    assert (result.text, result.backtracks, result.is_complete) == ("cat ", 8, True)
    assert "<main>" in result.trace.to_html()


def test_small_records():
    mismatch = unpickled("mismatch")
    assert (mismatch.offset, mismatch.line, mismatch.column) == (3, 2, 2)
    training = dataclasses.asdict(unpickled("training"))
    assert training == dataclasses.asdict(style.Training(steps=5, rank=4))


def test_errors():
    error = unpickled("constraint-error")
    assert "line 1" in str(error)
    assert [error.kind, error.line, error.column, error.pointer, error.hint] == [None] * 5
    assert unpickled("budget-error").enough == 3
    assert unpickled("refused").trace.finish_reason == "refused"


def rewriting(constraint):
    return lambda sampler, out: style.Restyler(sampler).rewrite_all(
        ["Hi", "Bye"], out, constraint, max_new_tokens=40, backtrack=False
    )


RUNS = {
    "compare.csv": lambda _, out: style.compare(CANDIDATES, out, stand_ins.shorter),
    "judged.jsonl": lambda sampler, out: style.compare(
        CANDIDATES, out, style.ModelJudge(sampler, "clear")
    ),
    "propose.tsv": lambda sampler, out: style.propose(
        sampler, ["Hi", "Hi", "Bye"], out, max_new_tokens=8, seed=1
    ),
    "neutralize.jsonl": lambda sampler, out: style.neutralize(
        sampler, ["Ahoy", "Arr"], out, names=["Mei"], embedder=stand_ins.Embedder()
    ),
    **{f"{name}.jsonl": rewriting(made[0]) for name, made in CONSTRAINTS.items()},
}


@pytest.mark.parametrize("record", sorted(STORED.glob("style/*.run.json")), ids=lambda p: p.name)
def test_a_style_run_resumes_with_its_one_missing_row(record, sampler, tmp_path):
    name = record.name.removesuffix(".run.json")
    folder = shutil.copytree(record.parent, tmp_path / "style")
    sheets = [path for path in folder.iterdir() if path.suffix != ".json"]
    before = {path: path.read_bytes() for path in sheets}
    summary = RUNS[name](sampler, folder / name)
    rows = 3 if name.startswith(("compare", "judged", "propose")) else 2
    assert summary.kept + summary.set_aside == rows
    assert all(path.read_bytes().startswith(data) for path, data in before.items())
