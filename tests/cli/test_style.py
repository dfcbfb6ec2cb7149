"""Each pattern from the command line, for a few steps on a real model."""

import json
from pathlib import Path

import pytest

import tokensieve as ts
from tests.conftest import SMOL
from tokensieve._cli import main

EXAMPLES = Path(__file__).parents[2] / "examples" / "style"
MODEL = ("--model", SMOL, "--device", "cpu")
ONE_STEP = ("--steps", "1", "--batch-size", "1", "--rank", "2")


@pytest.fixture
def cli(capsys, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)

    def run(*arguments, status=0):
        found = main(["style", *map(str, arguments)])
        out, err = capsys.readouterr()
        assert found == status, err
        return err if status == 2 else out

    return run


def test_transfer(cli):
    pairs = ("--pairs", EXAMPLES / "pairs.csv", "--example-tokens", "60")
    limits = ("--require", "matey", "--max-new-tokens", "8")
    assert ts.Require(["matey"]).matches(cli("rewrite", "It is late.", *pairs, *limits, *MODEL))


def test_reverse_neutralization(cli):
    Path("mail.csv").write_text("Date;Body\n1 May;Arr, Mei has 12 crates!\n")
    # So small a model can't be trusted with the rest of the sentence.
    Path("shape.gbnf").write_text('root ::= [A-Z] [a-z]{2} " has " [0-9]{2} " crates."')
    source = ("mail.csv", "--field", "text=Body", "--name", "Mei")
    shape = ("--grammar", "shape.gbnf", "--min-similarity", "0.5")
    assert cli("neutralize", *source, *shape, "-o", "pairs.jsonl", *MODEL).startswith("1 kept")
    assert json.loads(Path("pairs.jsonl").read_text())["plain"] == "Mei has 12 crates."
    assert cli("train", "pairs.jsonl", "-o", "voice", *MODEL, *ONE_STEP).endswith("in voice\n")
    assert cli("rewrite", "Say hi.", "--draft", "--model", "voice", "--max-new-tokens", "4").strip()


def test_content_optimization(cli):
    Path("prompts.csv").write_text("prompt\nName a fruit.\n")
    Path("judge.py").write_text("def first(prompt, a, b):\n    return 'a' if a < b else 'b'\n")
    sampling = ("--max-new-tokens", "4", "--temperature", "2")
    judge = ("--judge", "judge.py:first")
    cli("optimize", "prompts.csv", "-o", "run", *judge, *sampling, *MODEL, *ONE_STEP)
    row = json.loads(Path("run/round-1/preferences.jsonl").read_text())
    assert row["chosen"] < row["rejected"]
    assert ts.Sampler.from_pretrained("run/round-1/adapter").model.peft_config


def test_a_model_judges_by_a_criterion(cli):
    Path("pairs.csv").write_text("prompt,a,b\nName a fruit.,A pear.,A ripe red apple.\n")
    judge = ["--criterion", "vivid", "--judge-model", SMOL]
    # So small a judge may be undecided, and then the row is set aside.
    assert main(["style", "compare", "pairs.csv", "-o", "out.csv", *judge]) in (0, 1)
    assert sum("A pear." in path.read_text() for path in Path().glob("out*.csv")) == 1


def test_recorded_choices_need_no_model(cli):
    out = cli("compare", EXAMPLES / "choices.csv", "-o", "out.csv")
    assert out == "4 kept in out.csv, 1 set aside in out.review.csv\n"
    judge = ("--judge", f"{EXAMPLES / 'judge.py'}:speaks_to_reader")
    assert "--overwrite" in cli(
        "compare", EXAMPLES / "choices.csv", "-o", "out.csv", *judge, status=2
    )


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("train bad.csv -o out", "bad.csv, line 3: 'styled' is missing"),
        ("train-dpo bad.csv -o out", "line 1: expected a header with 'prompt'"),
        ("propose bad.csv -o out.csv --field text=plain", "no column 'text'"),
        ("propose bad.csv -o out.xlsx --field prompt=plain", "must end in .jsonl"),
        ("rewrite", "either TEXT or --input"),
        ("rewrite --input bad.csv", "--input needs --output"),
        ("rewrite Hi --neutral dry", "--neutral does nothing without --draft"),
        ("rewrite Hi --digits", "--digits does nothing without"),
        ("rewrite Hi --temperature -1", "temperature must be"),
    ],
)
def test_a_mistake_is_found_before_a_model_is_loaded(cli, command, message):
    Path("bad.csv").write_text("plain,styled\na,b\nc\n")
    assert message in cli(*command.split(), "--model", "./none", status=2)
