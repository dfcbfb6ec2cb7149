"""`generate --input`: every row gets one line, however often the run is broken off."""

import json
import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest

import tokensieve as ts
from tests.sampler.test_steering import BYTES
from tests.scripted import make_tokenizer, tiny_model

STORED = Path(__file__).parents[1] / "data" / "prompt-run"
RUN = ("generate", "--output", "out.jsonl", "--max-new-tokens", "24", "--seed", "1")
LETTERS = ("--regex", "[a-z ]{4,20}")
TEMPLATE = "{% for m in messages %}{{ m.role }}: {{ m.content }}\n{% endfor %}"


@pytest.fixture
def model():
    tokenizer = make_tokenizer(BYTES)
    tokenizer.chat_template = TEMPLATE
    return SimpleNamespace(sampler=ts.Sampler(tiny_model(vocab_size=257), tokenizer))


@pytest.fixture
def run(cli, model):
    def run(name, content, *flags):
        Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
        status, out, err = cli(*RUN, "--input", name, *flags, model=model)
        assert out == ""
        return status, err

    return run


def lines():
    return [json.loads(line) for line in Path("out.jsonl").read_text().splitlines()]


def test_each_line_is_a_prompt_and_gets_what_json_gives(run, cli, model):
    status, err = run("in.txt", "one, prompt two\r\n\r\nthree\nthree", *LETTERS, "--no-do-sample")
    assert status == 0
    assert "3/3" in err
    assert "3 rows in out.jsonl" in err
    for line, prompt in zip(lines(), ["one, prompt two", "three", "three"], strict=True):
        flags = (*RUN[3:], *LETTERS, "--no-do-sample", "--json")
        alone = cli("generate", prompt, *flags, model=model)[1]
        assert line == {"prompt": prompt, **json.loads(alone)}


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("in.csv", 'id,prompt,require\n7,Go,"ab, c d"\n'),
        ("in.csv", "\ufeffWeek 3\r\n\r\nID;Prompt;Require\r\n7;Go;ab | c d\r\n;;\r\n"),
        ("in.csv", 'id,prompt,require\n7,Go,"[""ab"", [""c d""]]"\n'.encode("utf-16")),
        ("in.txt", "id\tprompt\trequire\n7\tGo\tab; c d\n"),
        ("in.csv", 'id,messages,require\n7,"[{""role"":""user"",""content"":""Go""}]",ab;c d\n'),
        ("in.jsonl", '{"id": "7", "Prompt": "Go", "require": ["ab", "c d"]}\n'),
        ("in.txt", '{"id":"7","messages":[{"role":"user","content":"Go"}],"require":"ab,c d"}'),
    ],
)
def test_a_row_keeps_its_fields_and_adds_its_phrases(run, name, content):
    assert run(name, content, *LETTERS)[0] == 0
    (line,) = lines()
    assert line["id"] == "7"
    assert (ts.Regex(LETTERS[1]) & ts.Require(["ab", "c d"])).matches(line["text"])


def test_a_rows_phrases_act_as_require_does_on_the_default_list(run):
    rows = '{"prompt": "a", "require": ["Zxq"]}\n{"prompt": "b"}\n'
    assert run("in.jsonl", rows, "--require-case")[0] == 0
    first, second = lines()
    assert "Zxq" in first["text"]
    assert ts.Words.english().matches(second["text"])
    assert run("in.jsonl", rows, "--english", "--overwrite")[0] == 1
    assert "Zxq" in lines()[0]["error"]


def test_a_row_that_fails_has_an_error_and_loses_no_other(run):
    Path("rule.py").write_text("def no_q(text, finished):\n    return 'q' not in text")
    rows = [
        {"prompt": "a"},
        {"prompt": " "},
        {"prompt": "b", "require": ["x" * 30]},
        {"prompt": "c", "require": 3},
        {"messages": [{"content": "d"}]},
        {"prompt": "e", "require": "q"},
        {"prompt": "f", "text": "mine", "error": "mine too"},
    ]
    flags = (*LETTERS, "--rule", "rule.py:no_q", "--max-retries", "1")
    status, err = run("in.jsonl", "\n".join(map(json.dumps, rows)), *flags)
    first, *failed, last = lines()
    assert (status, first["is_complete"], last["is_complete"]) == (1, True, True)
    assert "7 rows in out.jsonl, of which 5 failed" in err
    assert (last["input_text"], last["input_error"]) == ("mine", "mine too")
    causes = [
        "line 2: 'prompt' is empty",
        "",
        "must be a string or a list",
        "no 'role'",
        "no way on",
    ]
    for line, row, cause in zip(failed, rows[1:], causes, strict=False):
        assert cause in line.pop("error")
        assert line == row


def test_under_a_schema_a_line_has_the_value_as_it_was_written(run):
    Path("schema.json").write_text('{"type": "array"}')
    flags = ("--schema", "schema.json", "--regex", '\\[\n1e999,"é\u2028"\\]')
    assert run("in.txt", "a", *flags)[0] == 0
    assert Path("out.jsonl").read_text().endswith('"value": [ 1e999,"\\u00e9\\u2028"]}\n')
    assert run("in.txt", "a", *flags, "--no-budget", "--max-new-tokens", "3", "--overwrite")[0] == 1
    assert lines()[0]["error"] == "the text is unfinished"


PROMPTS = "a\nb\na\nc\na\n"


def test_a_run_cut_off_anywhere_goes_on_to_the_same_file(run):
    run("in.txt", PROMPTS, *LETTERS)
    whole = Path("out.jsonl").read_bytes()
    assert len({line["text"] for line in lines()}) == 5
    line_end = whole.index(b"\n")
    for length in (0, 1, line_end, line_end + 1, *range(150, len(whole), 97), len(whole)):
        Path("out.jsonl").write_bytes(whole[:length])
        assert run("in.txt", PROMPTS, *LETTERS, "--batch-size", "2")[0] == 0
        assert Path("out.jsonl").read_bytes() == whole


def test_lines_are_written_as_they_are_ready(run, model):
    def interrupt(_module, _inputs, _output):
        if Path("out.jsonl").exists():
            hook.remove()
            raise KeyboardInterrupt

    hook = model.sampler.model.register_forward_hook(interrupt)
    assert run("in.txt", PROMPTS, *LETTERS, "--batch-size", "1")[0] == 130
    assert len(lines()) == 1
    assert run("in.txt", PROMPTS, *LETTERS)[0] == 0
    assert [line["prompt"] for line in lines()] == PROMPTS.split()


def test_a_deleted_line_is_written_again_and_n_gives_several(run):
    run("in.txt", "a\nb", *LETTERS, "-n", "2")
    before = Path("out.jsonl").read_text().splitlines(keepends=True)
    Path("out.jsonl").write_text("".join(before[2:]))
    run("in.txt", "a\nb", *LETTERS, "-n", "2")
    assert Path("out.jsonl").read_text() == "".join(before[2:] + before[:2])


@pytest.mark.parametrize(
    ("prompts", "flags", "message"),
    [
        (PROMPTS + "d", LETTERS, "begun with input"),
        (PROMPTS, ("--regex", "a+"), "begun with constraint"),
        (PROMPTS, (*LETTERS, "--temperature", "1"), "begun with temperature None, not 1.0"),
        (PROMPTS, (*LETTERS, "--model", "other"), "begun with model"),
        (PROMPTS, (*LETTERS, "--require-inflect"), "begun with require_inflect"),
        (PROMPTS, (*LETTERS, "--system", "Be brief."), "begun with system"),
    ],
)
def test_a_changed_input_or_option_is_refused(run, prompts, flags, message):
    run("in.txt", PROMPTS, *LETTERS)
    before = Path("out.jsonl").read_bytes()
    status, err = run("in.txt", prompts, *flags)
    assert (status, Path("out.jsonl").read_bytes()) == (2, before)
    assert message in err
    assert "--overwrite" in err


def test_an_output_that_is_not_ours_is_left_alone(run):
    Path("out.jsonl").write_text("precious")
    assert "is no run of ours" in run("in.txt", "a", *LETTERS)[1]
    assert Path("out.jsonl").read_text() == "precious"
    run("in.txt", "a", *LETTERS, "--overwrite")
    Path("out.jsonl").write_text(Path("out.jsonl").read_text() * 2)
    assert "line 2: no row of the input gave this line" in run("in.txt", "a", *LETTERS)[1]


@pytest.mark.parametrize(
    ("name", "content", "flags", "message"),
    [
        ("in.txt", "\n \n", (), "holds no prompts"),
        ("in.csv", "question\nWhy?", (), "expected a header with 'prompt'"),
        ("in.jsonl", '{"question": "Why?"}', (), "no row has a 'prompt'"),
        ("in.jsonl", '{"prompt": "a"}\n{"prompt"', (), "line 2: this row is not valid JSON"),
        ("in.csv", "prompt,Required words\na,b", (), "name the field 'required_words' 'require'"),
        ("in.txt", "a", ("b",), "either a PROMPT or --input"),
        ("in.txt", "a", ("--trace", "t.json"), "--trace does not go with --input"),
        ("in.txt", "a", ("--output", "out.csv"), "must end in .jsonl"),
        ("in.jsonl", "{}", ("--output", "in.jsonl"), "it is the input"),
        ("in.txt", "a", ("--regex", "a{99}"), "99"),
    ],
)
def test_a_bad_file_or_option_stops_the_run_before_any_row(run, name, content, flags, message):
    status, err = run(name, content, *flags)
    assert status == 2
    assert message in err
    assert not Path("out.jsonl").exists()


def test_a_stored_run_goes_on(run):
    shutil.copytree(STORED, ".", dirs_exist_ok=True)
    (first,) = lines()
    assert run("in.csv", Path("in.csv").read_bytes(), *LETTERS)[0] == 0
    assert [line["id"] for line in lines()] == ["1", "2"]
    assert lines()[0] == first
