"""Each example runs as a program, and its output is judged without the engine."""

import json
import re
import runpy
import sqlite3
from datetime import datetime
from pathlib import Path

import pytest

import tokensieve as ts
from tokensieve._constraints.english import headwords, with_inflections

EXAMPLES = Path(__file__).parent.parent / "examples"


@pytest.fixture
def run(smol, smol_tokenizer, monkeypatch, capsys):
    def already_loaded(name):
        assert name == smol.name_or_path
        return ts.Sampler(smol, smol_tokenizer)

    def run(name):
        runpy.run_path(str(EXAMPLES / f"{name}.py"), run_name="__main__")
        return capsys.readouterr().out.removesuffix("\n")

    monkeypatch.setattr(ts.Sampler, "from_pretrained", already_loaded)
    return run


def test_graded_reader(run):
    story = run("graded_reader")
    new = ["mia", "puppy", "search", "grateful"]
    listed = {word.lower() for word in with_inflections([*headwords(), *new])}
    without_contractions = re.sub(r"\w+n['’]t\b|\b['’](s|m|d|re|ve|ll)\b", "", story.lower())
    words = set(re.findall(r"\w+", without_contractions))
    assert all(words & set(with_inflections([word])) for word in new)
    assert words <= listed
    assert 40 <= len(story.split()) <= 60
    assert re.search(r'[.!?]"?$', story)


def test_product_copy(run):
    wanted = ["Fizz crisp cola", "Zest lemon summer", "Brook pure water"]
    for copy, words in zip(run("product_copy").splitlines(), wanted, strict=True):
        assert words.split()[0] in copy
        assert set(words.lower().split()) <= set(re.findall(r"\w+", copy.lower()))
        assert not re.search(r"\b(pepsi|coke|coca-cola|sprite|evian)", copy.lower())
        assert len(copy) <= 140


def test_agent(run):
    question, call, result, *_, answer = map(json.loads, run("agent").splitlines())
    function = {"name": "get_weather", "arguments": {"city": "Oslo"}}
    assert "Oslo" in question["content"]
    assert call["tool_calls"] == [{"type": "function", "function": function}]
    assert json.loads(result["content"])["sky"] == "snowy"
    assert answer["content"]
    assert "tool_calls" not in answer


def test_quoted_evidence(run):
    complaint = json.loads(run("quoted_evidence"))
    letter = runpy.run_path(str(EXAMPLES / "quoted_evidence.py"))["LETTER"]
    assert complaint["product"] in letter
    assert re.search(rf"(^|\. ){re.escape(complaint['evidence'])}", letter)
    assert complaint["evidence"].endswith(".")


def test_invoice(run):
    assert len(re.findall(r"\bINV-2041\b", run("invoice"), re.IGNORECASE)) == 1


def test_one_rival(run):
    text = run("one_rival").lower()
    assert len(text.split()) > 3
    assert len(set(re.findall(r"\b(nike|adidas)", text))) <= 1


def test_house_style(run):
    parts = re.fullmatch(r"[A-Z][a-z', ]* ([1-9]\d? \w+ \d{4})[a-z', ]*\.", run("house_style"))
    assert parts
    assert datetime.strptime(parts[1], "%d %B %Y") == datetime(2027, 3, 14)


def test_sql_timestamps(run):
    query = run("sql_timestamps")
    assert datetime.fromisoformat(query.split("'")[1]) == datetime(2024, 3, 15, 9, 30)
    database = sqlite3.connect(":memory:")
    database.execute("CREATE TABLE orders (created_at TEXT)")
    database.execute("INSERT INTO orders VALUES ('2024-03-15 09:00:00'), ('2024-03-15 10:00:00')")
    assert database.execute(query).fetchall() == [("2024-03-15 10:00:00",)]
    database.close()
