"""Saving and loading traces."""

import json
from pathlib import Path

import pytest

import tokensieve as ts
from tests.scripted import PLAIN, photosynthesis

VERSION_1 = Path(__file__).parents[1] / "data" / "trace-v1.json"


def test_a_trace_comes_back_as_it_was_saved(tmp_path):
    trace = photosynthesis().greedy(ts.Regex(PLAIN)).trace
    trace.save(tmp_path / "trace.json")
    assert ts.Trace.load(tmp_path / "trace.json") == trace


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_version_1_stays_readable(tmp_path, encoding):
    (tmp_path / "trace.json").write_text(VERSION_1.read_text("utf-8"), encoding)
    trace = ts.Trace.load(tmp_path / "trace.json")
    assert trace.text == "Plants use light."
    assert trace.backtracks[0].abandoned == " Photos"
    assert trace.steps[2].candidates[0].before == pytest.approx(0.7)
    assert trace.totals.forward_passes == 7


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda fields: fields.update(version=2), "has version 2"),
        (lambda fields: fields.pop("format"), "not a trace"),
        (lambda fields: fields.pop("totals"), "/totals should be an object; found nothing"),
        (lambda fields: fields.update(steps="x"), "/steps should be a list"),
        (lambda fields: fields["steps"][1].update(kind='"><b>'), "/steps/1/kind should be one of"),
        (lambda fields: fields["steps"][0].update(text=3), "/steps/0/text should be a string"),
        (lambda fields: fields["steps"][0].update(allowed_mass=float("nan")), "allowed_mass"),
        (lambda fields: fields["backtracks"][0].update(position=-1), "/backtracks/0/position"),
    ],
)
def test_a_fault_is_named_by_its_place(spoil, message):
    fields = json.loads(VERSION_1.read_bytes())
    spoil(fields)
    with pytest.raises(ts.TraceError, match=message):
        ts.Trace.from_json(json.dumps(fields))


@pytest.mark.parametrize("source", ["", "{", "[" * 100_000, b"\xff\x00\xfe"], ids=len)
def test_what_is_not_json(source):
    with pytest.raises(ts.TraceError, match="not JSON"):
        ts.Trace.from_json(source)


def test_a_missing_file_is_an_error_of_ours(tmp_path):
    with pytest.raises(ts.MissingFileError, match=r"none\.json"):
        ts.Trace.load(tmp_path / "none.json")
