"""Reading rows as people save them, and writing them so that a run can be resumed."""

import csv
import json
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

import tokensieve as ts
from tokensieve import style
from tokensieve._run_records import locked
from tokensieve.style._rows import read

PAIR = ("plain", "styled")
PAIRS = [("Hello, café", 'Say "ahoy"'), ("Two\nlines", "Arr; 1")]
CSV = 'plain,styled\n"Hello, café","Say ""ahoy"""\n"Two\nlines",Arr; 1\n'
OBJECTS = [dict(zip(PAIR, pair, strict=True)) for pair in PAIRS]
JSONL = "".join(json.dumps(row) + "\n" for row in OBJECTS)

CANDIDATES = [
    {"prompt": "One?", "a": 'Say "hi",\nthen stop', "b": "é"},
    {"prompt": "Two?", "a": "same", "b": "size"},
    {"prompt": "Three?", "a": "x", "b": "=1+1 — 日本\u2028語"},
    {"prompt": "Three?", "a": "x", "b": "=1+1 — 日本\u2028語"},
]


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def saved(content, name="data.csv"):
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return name


def pairs_in(source):
    return [(row["plain"], row["styled"]) for row in read(source, PAIR)]


def longer(prompt, a, b):
    return None if len(a) == len(b) else "a" if len(a) > len(b) else "b"


class Counting:
    def __init__(self, stop_after=None):
        self.calls, self.stop_after = 0, stop_after

    def __call__(self, *row):
        if self.calls == self.stop_after:
            raise KeyboardInterrupt
        self.calls += 1
        return longer(*row)


@pytest.mark.parametrize(
    "content",
    [
        CSV,
        CSV.replace("\n", "\r\n").encode("utf-8-sig"),
        CSV.replace("\n", "\r").encode("cp1252"),
        CSV.encode("utf-16"),
        "My pairs\n\n" + CSV + "\n,\nplain,styled\n",
        'sep=;\n Plain ;STYLED;;\nHello, café;Say "ahoy";;\n"Two\nlines"; "Arr; 1"',
        'n\tstyled\tplain\n1\tSay "ahoy"\tHello, café\n2\tArr; 1\t"Two\nlines"\n',
        JSONL,
        f"```csv\n{CSV}```\n".replace("é", "e\u0301"),
        f"```json\n{JSONL}```",
        "// exported\n\n" + JSONL.replace("\n", ",\r\n").replace("plain", "Plain"),
        json.dumps(OBJECTS, indent=2).encode("utf-16"),
    ],
)
def test_a_file_reads_the_same_however_it_was_saved(content):
    assert pairs_in(saved(content, "data.txt")) == PAIRS


def test_one_column_needs_no_quotes():
    rows = read(saved('Text\nHi, Tom; bye\n"Two\nlines"\n'), ["text"])
    assert [row["text"] for row in rows] == ["Hi, Tom; bye", "Two\nlines"]


def test_columns_and_encodings_can_be_named():
    name = saved("Было,Стало\nда,ага\n".encode("cp1251"))
    table = style.Table(name, columns={"plain": "было", "styled": "Стало"}, encoding="cp1251")
    assert pairs_in(table) == [("да", "ага")]
    with pytest.raises(ts.DataError, match=r"line 1.*encoding="):
        style.Table(name)
    with pytest.raises(ts.ArgumentError, match="no column 'text'"):
        pairs_in(style.Table(saved(CSV), columns={"text": "plain"}))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CSV + "only one\n", "line 5: 'styled' is missing"),
        (CSV + "a, \n", "line 5: 'styled' is empty"),
        (CSV + "Hello, you,Ahoy\n", "line 5: this row has more cells"),
        (CSV + 'a,"open\nb,c\n', "line 5: a quote"),
        ("\nbefore,after\na,b\n", "line 2: expected a header with 'plain', 'styled'"),
        ("plain,styled,plain\na,b,c\n", "line 2: there are two columns named 'plain'"),
        ("plain,styled\n", "there are no rows"),
        ("", "there are no rows"),
        (JSONL + '\n{"plain": "a", "styled": \n', "line 4: this row is not valid JSON"),
        (JSONL + '{"plain": "a", "plain": "b"}', "line 3: .* a key occurs twice"),
        (JSONL + '{"plain": "a", "styled": [1]}', "line 3: 'styled' must be a string"),
        (JSONL + '{"plain": "a", "styled": "\\ud83d"}', "line 3: .* surrogate"),
        (JSONL + '"text"', "line 3: expected a JSON object"),
        pytest.param(JSONL + '{"a":' * 100_000, "line 3: this row is not valid", id="deep"),
    ],
)
def test_a_bad_row_is_named_by_its_line(content, message):
    with pytest.raises(ts.DataError, match=rf"data\.csv.*{message}"):
        pairs_in(saved(content))


def test_rows_in_memory_are_named_by_their_number():
    assert pairs_in(OBJECTS) == PAIRS
    with pytest.raises(ts.DataError, match="row 3: 'styled' is missing"):
        pairs_in([*OBJECTS, {"plain": "a"}])


@pytest.mark.parametrize("suffix", [".jsonl", ".csv", ".tsv"])
class TestResuming:
    def test_an_interrupted_run_does_only_what_is_left(self, suffix):
        whole = style.compare(CANDIDATES, "whole" + suffix, longer)
        with pytest.raises(KeyboardInterrupt):
            style.compare(CANDIDATES, "out" + suffix, Counting(stop_after=3))
        summary = style.compare(CANDIDATES, "out" + suffix, judge := Counting())
        assert (judge.calls, summary.kept, summary.set_aside) == (1, 3, 1)
        assert summary.output.read_bytes() == whole.output.read_bytes()
        assert summary.review.read_bytes() == whole.review.read_bytes()

    def test_a_file_cut_at_any_byte_is_made_whole(self, suffix, monkeypatch):
        monkeypatch.setattr("os.fsync", lambda _: None)
        path = style.compare(CANDIDATES, "out" + suffix, longer).output
        whole = path.read_bytes()
        expected = [row.cells for row in read(path, ["chosen", "key"])]
        for length in range(len(whole)):
            path.write_bytes(whole[:length])
            assert style.compare(CANDIDATES, path, longer).kept == 3
            assert [row.cells for row in read(path, ["chosen", "key"])] == expected

    def test_new_input_rows_are_added_in_any_order(self, suffix):
        style.compare(CANDIDATES[:2], "out" + suffix, Counting())
        summary = style.compare(CANDIDATES[::-1], "out" + suffix, judge := Counting())
        assert (judge.calls, summary.kept) == (2, 3)


def test_peoples_corrections_outlast_a_resumed_run():
    first = style.compare(CANDIDATES[:2], "out.jsonl", longer)
    moved = first.review.read_text().replace("same", "corrected")
    first.review.unlink()
    saved(first.output.read_bytes() + moved.strip().encode(), "out.jsonl")
    summary = style.compare(CANDIDATES, "out.jsonl", longer)
    assert (summary.kept, summary.set_aside) == (4, 0)
    assert read("out.jsonl", ["chosen"])[1]["chosen"] == "corrected"


def test_a_reviewed_row_can_move_to_a_table_that_a_spreadsheet_saved():
    first = style.compare(CANDIDATES[:2], "out.csv", longer)
    with first.output.open(encoding="utf-8-sig") as kept, first.review.open() as aside:
        rows = [*csv.reader(kept), [*csv.reader(aside)][1]]
    first.review.unlink()
    with first.output.open("w", encoding="utf-8-sig", newline="") as file:
        csv.writer(file).writerows(rows)
        file.write('"My own, unfinished",5" nail,screw')
    assert style.compare(CANDIDATES, "out.csv", longer).kept == 5
    assert read("out.csv", ["chosen"])[2]["chosen"] == '5" nail'


def test_what_cannot_be_resumed_is_left_alone():
    before = style.compare(CANDIDATES, "out.csv", longer).output.read_bytes()
    with pytest.raises(ts.DataError, match=r"was begun with judge 'longer"):
        style.compare(CANDIDATES, "out.csv", Counting())
    with pytest.raises(ts.DataError, match=r"out\.csv, line 2: no row of the input gave"):
        style.compare(CANDIDATES[1:], "out.csv", longer)
    with locked(Path("out.csv")), pytest.raises(ts.DataError, match="another run"):
        style.compare(CANDIDATES, "out.csv", longer, overwrite=True)
    assert Path("out.csv").read_bytes() == before
    assert style.compare(CANDIDATES[:1], "out.csv", Counting(), overwrite=True).set_aside == 0

    with pytest.raises(ts.DataError, match="is no run of ours"):
        style.compare(CANDIDATES, saved("precious"), longer)
    source = saved("prompt,a,b\np,x,yy\n", "in.csv")
    with pytest.raises(ts.ArgumentError, match="it is the input"):
        style.compare(source, source, longer, overwrite=True)
    assert Path("data.csv").read_text() == "precious"


def test_rows_are_not_added_to_a_file_saved_in_another_form():
    path = style.compare(CANDIDATES[:1], "out.csv", longer).output
    path.write_bytes(resaved := path.read_text("utf-8-sig").encode("utf-16"))
    assert style.compare(CANDIDATES[:1], path, longer).kept == 1
    with pytest.raises(ts.DataError, match="saved in another form"):
        style.compare(CANDIDATES, path, longer)
    assert path.read_bytes() == resaved


def test_a_formula_stays_text_in_a_spreadsheet():
    with style.compare(CANDIDATES, "out.csv", longer).output.open(encoding="utf-8-sig") as file:
        assert list(csv.DictReader(file))[1]["chosen"].startswith(" =1+1")
    assert read("out.csv", ["chosen"])[1]["chosen"] == CANDIDATES[2]["b"]


def test_a_run_stored_in_version_1_resumes():
    shutil.copytree(Path(__file__).parents[1] / "data" / "style-v1", ".", dirs_exist_ok=True)
    summary = style.compare(CANDIDATES, "out.jsonl", judge := Counting())
    assert (judge.calls, summary.kept, summary.set_aside) == (1, 3, 1)


class TestRecordedVerdicts:
    def chosen(self, content):
        summary = style.compare(saved(content), "out.jsonl")
        return [(row["chosen"], row["label"]) for row in read(summary.output, ["chosen", "label"])]

    def test_choices_follow_the_file_as_it_is_filled_in(self):
        rows = "prompt,a,b,Choice\np,x,y,B\nq,x,y,{}\nr,x,y,tie\n"
        assert self.chosen(rows.format("")) == [("y", "recorded choice")]
        reasons = [row["reason"] for row in read("out.review.jsonl", ["reason"])]
        assert reasons == ["not judged yet", "a tie"]
        assert [text for text, _ in self.chosen(rows.format("1"))] == ["y", "x"]

    @pytest.mark.parametrize(
        "outcomes",
        [
            "9;10",
            "0,125;0,5",
            "12 %;0.2",
            "-3;0",
            "1e-3;0.002",
            "0;1",
            "999;1.250,5",
            "1250;1,250.5",
            "999;1\xa0250",
            "1.5;1,000,000",
        ],
    )
    def test_the_higher_outcome_wins(self, outcomes):
        content = f"prompt;a;b;Outcome A;Outcome B\np;x;y;{outcomes}\n"
        assert self.chosen(content) == [("y", "recorded outcome")]

    @pytest.mark.parametrize(
        ("cells", "message"),
        [
            ("maybe;;", "must be a, b or tie"),
            (";1,234;900", "two ways"),
            (";1.234;900", "two ways"),
            (";nan;1", "plain number"),
            (";3;", "'outcome_b' must be a plain number"),
            ("a;1;2", "both a choice and outcomes"),
        ],
    )
    def test_a_doubtful_verdict_stops_the_run_before_it_writes(self, cells, message):
        with pytest.raises(ts.DataError, match=f"line 3: .*{message}"):
            self.chosen(f"prompt;a;b;choice;outcome_a;outcome_b\np;x;y;a\nq;x;y;{cells}\n")
        assert not Path("out.jsonl").exists()

    def test_a_file_without_verdicts_needs_a_judge(self):
        with pytest.raises(ts.DataError, match="with no judge"):
            style.compare(CANDIDATES, "out.jsonl")


def test_imports_stay_light():
    program = (
        "import sys, tokensieve, tokensieve._cli\n"
        "assert 'tokensieve.style' not in sys.modules\n"
        "import tokensieve.style\n"
        "assert not {'torch', 'trl', 'peft', 'datasets', 'sentence_transformers'} & {*sys.modules}"
    )
    subprocess.run([sys.executable, "-c", program], check=True)


def test_the_tests_run_on_what_the_extra_installs():
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text("utf-8"))
    extra = project["project"]["optional-dependencies"]["style"]
    assert project["dependency-groups"]["style"] == extra
