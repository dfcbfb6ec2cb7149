"""The command line. `generate` runs on scripted models, except in one whole run on a terminal."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import openpyxl
import pytest

import tokensieve as ts
from tests.scripted import PLAIN, Scripted, tiny_model, tiny_tokenizer

TRACE = str(Path(__file__).parents[1] / "data" / "trace-v1.json")
GREEDY = ("generate", ".", "--temperature", "0")


class TestGenerate:
    def test_a_pipe_gets_only_the_text(self, cli):
        assert cli(*GREEDY, "--regex", PLAIN) == (0, "Plants use light.", "")

    def test_the_default_is_the_embedded_list(self, cli):
        assert cli(*GREEDY) == (0, "Plants use light.", "")
        assert cli(*GREEDY, "--no-backtrack")[1] == "Plants use Photos."
        assert cli(*GREEDY, "--extra", "photosynthesis")[1] == "Plants use Photosynthesis"

    def test_stats_go_to_standard_error(self, cli):
        _, out, err = cli(*GREEDY, "--stats")
        assert out == "Plants use light."
        assert re.search(r"5 tokens, 1 step back.*\n.*masks [\d.]+ ms", err)

    def test_a_terminal_gets_colour_marks_and_totals(self, cli):
        _, out, _ = cli(*GREEDY, terminal=True)
        assert "\x1b[32mPlants" in out
        assert "\x1b[1;94m ‹light›" in out
        assert re.search(r"masks [\d.]+ ms", out)

    def test_no_color_keeps_the_marks(self, cli, monkeypatch):
        monkeypatch.setenv("NO_COLOR", "1")
        _, out, _ = cli(*GREEDY, terminal=True)
        assert out.startswith("Plants use ‹light›.\n")
        assert "\x1b" not in out

    def test_a_models_control_codes_reach_a_pipe_but_no_terminal(self, cli):
        text = "\x1b]0;title\x07\r[red]"
        model = Scripted({"": {text: 1.0}}, more_tokens=["."])
        assert cli(*GREEDY, "--ban", "x", model=model)[1] == text
        flags = ("--ban", "x", "--explain", "--color", "never")
        _, out, _ = cli(*GREEDY, *flags, model=model, terminal=True)
        assert out.startswith(r"\x1b]0;title\x07\r[red]")
        assert not re.search("[\x1b\x07\r]", out)

    def test_the_options_of_transformers(self, cli):
        Path("mine.py").write_text(
            "def no_light(ids, scores):\n    scores[:, 4] = -99\n    return scores"
        )
        free = (*GREEDY, "--ban", "x")
        assert cli(*free, "--stop", "zzz", "--stop-strings", "s u")[1] == "Plants use"
        assert cli(*GREEDY, "--logits-processor", "mine.py:no_light")[1] == "Plants use Photos."
        model = Scripted({}, otherwise={"<end>": 0.5, "a": 0.3, "b": 0.2}, more_tokens=["."])
        assert cli(*free, "--min-new-tokens", "2", model=model)[1] == "aa"
        flags = ("--min-new-tokens", "2", "--no-repeat-ngram-size", "1", "--max-new-tokens", "2")
        assert cli(*free, *flags, model=model)[1] == "ab"

    def test_explain_shows_the_drafts(self, cli):
        _, out, _ = cli(*GREEDY, "--prose", "--drafts", "2", "--explain")
        assert re.search(r"Drafts of sentence 1\n> “Plants use \w+\.” \(surprise 0\.\d\d", out)
        assert "Drafts" not in cli(*GREEDY, "--prose", "--drafts", "0", "--explain")[1]

    def test_choose(self, cli):
        model = Scripted({"": {"a": 0.1, "b": 0.3, ".": 0.6}}, otherwise={"<end>": 1.0})
        assert cli("choose", ".", "a", "b", model=model) == (0, "0.7500\tb\n0.2500\ta\n", "")
        shares = json.loads(cli("choose", ".", "a", "b", "--json", model=model)[1])
        assert shares == pytest.approx({"b": 0.75, "a": 0.25})

    def test_explain(self, cli):
        _, out, _ = cli(*GREEDY, "--explain")
        assert re.search(r"> +“ light” +30.0% +97.7%", out)
        assert "after “Plants use” dropped “ Photos” (1.0% allowed next)" in out

    def test_trace_html_and_report_agree(self, cli):
        cli(*GREEDY, "--trace", "t.json", "--html", "t.html")
        assert ts.Trace.load("t.json").text == "Plants use light."
        assert cli("report", "t.json") == (0, Path("t.html").read_text("utf-8"), "")

    def test_rules(self, cli):
        Path("house.py").write_text("def rule(text, finished): return not text.endswith('use')")
        status, _, err = cli(*GREEDY, "--rule", "house.py:rule", "--trace", "t.json")
        assert (status, ts.Trace.load("t.json").finish_reason) == (1, "refused")
        assert "no way on" in err
        flags = ("--rule", "house.py:rule", "--on-dead-end", "relax")
        status, out, err = cli(*GREEDY, *flags, terminal=True)
        assert (status, err) == (1, "tokensieve: warning: the text breaks a rule\n")
        assert "\x1b[1;31m ⟦use⟧" in out

    def test_a_cut_off_text_is_reported(self, cli):
        status, out, err = cli(*GREEDY, "--regex", PLAIN, "--no-budget", "--max-new-tokens", "2")
        assert (status, out) == (1, "Plants use")
        assert "cut off" in err

    def test_several_texts(self, cli):
        assert cli(*GREEDY, "-n", "2")[1] == "Plants use light.\n\nPlants use light."
        _, out, _ = cli("generate", "-", "--num-beams", "2", "-n", "2", "--json", stdin=b".\n")
        texts = [json.loads(line)["text"] for line in out.splitlines()]
        assert texts == ["Plants use light.", "Plants use Photos."]


class TestCheck:
    def test_a_text_comes_from_an_argument_a_file_or_standard_input(self, cli):
        Path("story").write_bytes("The dog ran.\r\nIt sat.\r\n".encode("utf-16"))
        for arguments in (["The dog ran."], ["story"], ["--file", "story"], ["-"], []):
            assert cli("check", *arguments, stdin=Path("story").read_bytes()) == (0, "ok\n", "")

    def test_it_points_at_the_first_fault(self, cli):
        status, out, _ = cli("check", stdin=b"The dog ran.\nIt zzz qqq.\n")
        assert status == 1
        assert out == f"{ts.Words.english().explain('The dog ran.' + chr(10) + 'It zzz qqq.')}\n"
        assert "line 2" in out

    def test_a_final_newline_is_optional_unless_exact(self, cli):
        assert cli("check", "--regex", "a", stdin=b"a\n")[0] == 0
        assert cli("check", "--regex", "a\n", stdin=b"a\r\n")[0] == 0
        assert cli("check", "--regex", "a", "--exact", stdin=b"a\n")[0] == 1
        assert cli("check", "--regex", "a", "a\n")[0] == 1

    @pytest.mark.parametrize(
        ("text", "status"),
        [("cats like 2 figs", 0), ("cats like tea", 1), ("cats like", 1), ("figs like dogs", 1)],
    )
    def test_options_together_mean_all_of_them(self, cli, text, status):
        Path("words.csv").write_text("en,fr\ncat,chat\nlike,aimer\nfig,figue\ndog,chien\n")
        words = ("--words", "words.csv", "--column", "en", "--inflect", "--digits")
        assert cli("check", text, *words, "--ban", "dog", "--require", "figs")[0] == status

    def test_where_and_sheet_go_to_the_files_that_they_fit(self, cli):
        book = openpyxl.Workbook()
        book.active.append(["tea"])
        sheet = book.create_sheet("Levels")
        for row in ["word", "level"], ["cat", "A1"], ["fig", "A2"], ["dog", "A2"], ["quay", "B2"]:
            sheet.append(row)
        book.save("words.xlsx")
        Path("ban.txt").write_text("dog\n")
        rows = ("words.xlsx", "--sheet", "Levels", "--where", "level=A1,A2")
        for text, status in ("cat fig", 0), ("quay", 1), ("dog", 1), ("tea", 1):
            assert cli("check", text, "--words", *rows, "--ban", "ban.txt")[0] == status
        assert [cli("check", text, "--ban", *rows)[0] for text in ("fig", "quay")] == [1, 0]
        assert "--sheet 'Levels'" in cli("check", "a", "--words", "words.xlsx")[2]
        assert "does nothing" in cli("check", "a", "--ban", "ban.txt", "--sheet", "1")[2]
        assert "does nothing" in cli("check", "a", "--ban", "dog", "--where", "level=A1")[2]
        assert "COLUMN=VALUE" in cli("check", "a", "--ban", "ban.txt", "--where", "A1")[2]

    def test_ban_takes_a_file_or_a_phrase(self, cli):
        Path("rivals").write_text("Pepsi\nBurger King\n")
        assert cli("check", "a burger king", "--ban", "rivals")[0] == 1
        assert cli("check", "a burger king", "--ban-phrase", "rivals")[0] == 0
        assert cli("check", "PepsiCo", "--ban", "pepsi")[0] == 1
        assert cli("check", "PepsiCo", "--ban-file", "rivals", "--ban-match", "word")[0] == 0

    def test_extra_words_join_either_kind_of_list(self, cli):
        Path("pets.csv").write_text("en,fr\ncat,chat\ndog,chien\n")
        Path("names.txt").write_text("Zorva\nQuilp\n")
        extra = ("--extra-file", "names.txt", "--extra", "Blix")
        for words in ([], ["--english"], ["--words", "pets.csv", "--column", "en"]):
            assert cli("check", "Zorva, Blix, cat", *words, *extra) == (0, "ok\n", "")
            assert cli("check", "chien", *words, *extra)[0] == 1
        assert cli("check", "a chien", "--extra-file", "pets.csv", "--column", "fr")[0] == 0

    def test_two_word_lists_get_a_note(self, cli):
        Path("pets.txt").write_text("cat\nZorva\n")
        status, _, err = cli("check", "Zorva", "--english", "--words", "pets.txt")
        assert status == 1
        assert re.fullmatch("tokensieve: note: .*common.*--extra-file.*\n", err)

    def test_grammar_warnings(self, cli):
        Path("g.gbnf").write_text('start ::= "a"\nspare ::= "b"\n')
        status, out, err = cli("check", "a", "--grammar", "g.gbnf", "--root", "start")
        assert (status, out) == (0, "ok\n")
        assert re.match("tokensieve: warning: g.gbnf: .*spare", err)

    def test_lark(self, cli):
        Path("g.lark").write_text('top: "a"+\n%ignore " "\n')
        assert cli("check", "a a", "--lark", "g.lark", "--start", "top")[:2] == (0, "ok\n")
        assert cli("check", "b", "--lark", "g.lark", "--start", "top")[0] == 1
        assert "--lark" in cli("check", "a", "--grammar", "g.lark")[2]
        assert "without --lark" in cli("check", "a", "--start", "top")[2]

    def test_quote(self, cli):
        Path("mail.txt").write_text("It came\nlate. Was it wet?\n")
        assert cli("check", "came late", "--quote", "mail.txt")[:2] == (0, "ok\n")
        assert cli("check", "came late", "--quote", "mail.txt", "--quote-unit", "sentence")[0] == 1
        assert "without --quote" in cli("check", "a", "--quote-unit", "word")[2]

    def test_control_codes_in_the_text_are_spelt_out(self, cli):
        assert "\x1b" not in cli("check", "a \x1b[2J")[1]

    @pytest.mark.parametrize("arguments", [["check", "a dog"], ["sample"], ["report", TRACE]])
    def test_no_torch_is_imported(self, arguments):
        command = [sys.executable, "-X", "importtime", "-m", "tokensieve", *arguments]
        done = subprocess.run(command, capture_output=True, encoding="utf-8", check=True)
        assert not re.search(r"\| +(torch|transformers)$", done.stderr, re.MULTILINE)


def test_sample(cli):
    arguments = ("sample", "--regex", "[ab]\n[0-9]{6}", "-n", "5", "--seed", "1", "--json")
    status, out, _ = cli(*arguments)
    texts = [json.loads(line) for line in out.splitlines()]
    assert (status, len(set(texts))) == (0, 5)
    assert all(re.fullmatch("[ab]\n[0-9]{6}", text) for text in texts)
    assert cli(*arguments)[1] == out


def test_report_on_a_terminal(cli):
    Path("t.json").write_bytes(Path(TRACE).read_bytes())
    assert cli("report", "t.json", terminal=True) == (0, "", "tokensieve: wrote t.html\n")
    assert "dropped “ Photos”" in cli("report", "t.json", "--explain")[1]
    assert "would overwrite" in cli("report", "t.json", "--html", "t.json")[2]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["check", "a", "--words", "none.txt"], "none.txt: there is no such file"),
        (["check", "a", "--ban", "none.txt"], "none.txt: there is no such file"),
        (["check", "none.txt"], "none.txt: there is no such file"),
        (["check", "a", "--grammar", "bad.gbnf"], "line 1"),
        (["check", "a", "--regex", "("], "error: "),
        (["check", "a", "--ban", "coke,pepsi"], "repeat --ban"),
        (["check", "a", "--extra", "Mia,Tom"], "repeat --extra"),
        (["check", "a", "--extra", "names.txt"], "use --extra-file"),
        (["check", "a", "--english", "--require", "Pikachu"], "as with --extra WORD"),
        (["check", "a", "--root", "x"], "--root does nothing without --grammar"),
        (["check", "a", "--regex", "a", "--inflect"], "--inflect does nothing"),
        (["check", "--file", "latin.txt"], "with --encoding"),
        (["sample", "--regex", "a", "--regex", "b"], "error: "),
        (["sample", "-n", "0"], "from 1 up"),
        (["report", "bad.gbnf"], "bad.gbnf: not JSON"),
        (["report", "none.json"], "none.json: "),
        ([*GREEDY, "--top-p", "2"], "top_p must be"),
        ([*GREEDY, "--regex", PLAIN, "--max-new-tokens", "1"], "error: "),
        ([*GREEDY, "--html", "none/t.html"], "there is no folder none"),
        ([*GREEDY, "-n", "2", "--trace", "t.json"], "hold one text"),
        ([*GREEDY, "--length-penalty", "2"], "does nothing without --num-beams"),
        ([*GREEDY, "--num-beams", "2", "--window", "2"], "does nothing with --num-beams"),
        ([*GREEDY, "--rule", "none.py:rule"], "can't load none.py"),
        ([*GREEDY, "--rule", "math:nothing"], "no function named nothing"),
        ([*GREEDY, "--system", "a"], "no chat template"),
        ([], "COMMAND"),
    ],
)
def test_errors_are_a_clear_line(cli, arguments, message):
    Path("bad.gbnf").write_text('root ::= "a')
    Path("latin.txt").write_bytes("привет мир".encode("cp1251"))
    status, out, err = cli(*arguments)
    assert (status, out) == (2, "")
    assert message in err
    assert "TRACEBACK" not in err.upper()


@pytest.mark.parametrize(
    "arguments",
    [
        ["check", "--{}"],
        ["check", "a dog", "{}"],
        ["{}"],
        ["sample", "--seed", "{}"],
        ["check", "--english={}"],
        ["style", "compare", "in.csv", "-o", "out.csv", "--{}"],
        ["style", "compare", "in.csv", "-o", "out.csv", "--field", "{}"],
        ["report", "{}"],
    ],
    ids=" ".join,
)
def test_a_bad_argument_cannot_drive_the_terminal(cli, arguments):
    status, out, err = cli(*(part.format("\x1b]0;title\x07\x9b\r\u202e") for part in arguments))
    assert (status, out) == (2, "")
    assert "title" in err
    assert err.replace("\n", "").isprintable()


class TestAdviceNamesFlags:
    def test_with_their_values(self, cli):
        Path("pairs.csv").write_text("cat,gato\ndog,perro\n")
        err = cli("check", "cat", "--words", "pairs.csv")[2]
        assert re.search(r"pass --column 1 for .cat., --column 2 .* --column \"\*\" for", err)

    def test_in_a_refusal(self, cli):
        Path("rules.py").write_text("def never(text, finished): return False")
        err = cli(*GREEDY, "--regex", PLAIN, "--rule", "rules.py:never", "--max-retries", "0")[2]
        assert "(--max-retries 0)" in err

    def test_in_an_error_about_data(self, cli):
        Path("in.csv").write_bytes("prompt,a,b\nпривет,мир,да\n".encode("cp1251"))
        assert cli("style", "compare", "in.csv", "-o", "out.csv")[2].endswith("with --encoding\n")

    def test_but_the_users_own_words_stay(self, cli):
        assert "my column=2.txt" in cli("check", "a", "--words", "my column=2.txt")[2]
        Path("words.txt").write_text("cat\n<a column=2>\n")
        assert "<a column=2>" in cli("check", "a", "--words", "words.txt")[2]


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX pipes")
def test_a_closed_pipe_ends_quietly():
    command = [sys.executable, "-m", "tokensieve", "sample", "--regex", "a{99}", "-n", "99999"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 141)


def test_a_whole_run_on_a_real_terminal(tmp_path):
    pty = pytest.importorskip("pty")
    tiny_model().save_pretrained(tmp_path)
    tiny_tokenizer().save_pretrained(tmp_path)
    command = [sys.executable, "-m", "tokensieve", "generate", "abc", "--model", tmp_path]
    reader, writer = pty.openpty()
    environment = {**os.environ, "TERM": "xterm", "NO_COLOR": "", "PYTHONUTF8": "1"}
    subprocess.run([*command, "--regex", "cab"], stdout=writer, env=environment, check=True)
    shown = os.read(reader, 1 << 16).decode()
    os.close(reader)
    os.close(writer)
    assert "\x1b[" in shown
    assert re.sub(r"\x1b\[[\d;]*m|[‹›]", "", shown).startswith("cab\r\n")


class TestLessons:
    def test_check_all_lists_every_fault(self, cli):
        flags = ["--english", "--size", "1000", "--ban", "cat", "--word-count", "3-5"]
        flags += ["--require", "boat", "--require-any", "go", "fly", "--require-inflect"]
        status, out, _ = cli(
            "check", "--all", *flags, stdin=b"A quokka went.\r\nCats & a okapi.\r\n"
        )
        assert status == 1
        assert [line.partition(": ")[2] for line in out.splitlines() if "expected" not in line] == [
            "'quokka' is not in the word list",
            "'Cat' is banned",
            "'okapi' is not in the word list",
            "'boat', or one of its forms or alternatives, is required",
        ]
        assert "line 2, column 10: 'okapi'" in out
        assert cli("check", "--all", *flags, "--text", "The boats went away.")[:2] == (0, "ok\n")

    @pytest.mark.parametrize(
        ("flags", "status"),
        [
            (["--prose"], 0),
            (["--sentences", "2-", "--sentence-words", "2", "--characters", "10-20"], 0),
            (["--word-count", "3"], 1),
            (["--word-count", "many"], 2),
            (["--require", "mia", "--require-case"], 1),
            (["--prose", "--size", "500"], 2),
        ],
    )
    def test_the_flags_of_prose(self, cli, flags, status):
        assert cli("check", *flags, "--text", "Mia ran. We sat.")[0] == status

    def test_a_list_without_spaces(self, cli):
        Path("hsk.txt").write_text("我\n喜欢\n你\n", "utf-8")
        assert cli("check", "--words", "hsk.txt", "--text", "我喜欢你。")[0] == 1
        assert cli("check", "--words", "hsk.txt", "--no-spaces", "--text", "我喜欢你。")[0] == 0
