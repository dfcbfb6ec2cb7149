"""Case, disguises and patterns in a ban."""

import itertools
import pickle
import re
from pathlib import Path

import pytest

import tokensieve as ts
from tests.masking import END, byte_vocabulary, masks_allow

BYTES = byte_vocabulary()


def bans(ban, text):
    """`matches`, the masks and `find` agree."""
    verdicts = {not ban.matches(text), not masks_allow(ban, BYTES, [*text.encode(), END])}
    [verdict] = verdicts | {bool(ban.find(text))}
    return verdict


def test_case_can_count():
    ban = ts.Ban(["Shell"], case_sensitive=True)
    assert [bans(ban, text) for text in ("Shells", "shell", "SHELL")] == [True, False, False]


def test_all_hyphens_are_one_but_a_dash_is_none():
    names = [f"Rolls{mark}Royce" for mark in "-\u2010\u2011\ufe63\uff0d"]
    assert all(bans(ts.Ban([listed]), name) for listed in names for name in names)
    assert not bans(ts.Ban(["—"]), "well-known")


@pytest.mark.parametrize(
    ("phrase", "disguise"),
    [
        ("Nescafé", "nescafe"),
        ("Nescafe", "Nèscafé"),
        ("Nescafe", "Ne\u0300scafe\u0301"),
        ("Orsted", "Ørsted"),
        ("Pepsi", "ＰＥＰＳＩ"),
        ("Ｐｅｐｓｉ", "Pepsi"),
        ("Pepsi", "𝐏𝐞𝐩𝐬𝐢"),
        ("Pepsi", "\u0420\u0435\u0440si"),
        ("Coca-Cola", "C0ca–CoIa"),
        ("Fifi", "\ufb01\ufb01"),
        ("Pepsi", "Pe\u200bp\u00adsi"),
        ("Pepsi", "P**ep**_s_i"),
        ("Dr Pepper", "Dr** \u200b*Pepper"),
        ("Ёлка", "елка"),
        ("ガス", "カ\u3099ス"),
        ("콜라", "콜\u200b라"),
        ("Fizz™", "Fizz™"),
    ],
)
def test_a_loose_ban_sees_through(phrase, disguise):
    ban, text = ts.Ban([phrase], loose=True, match="word"), f"Try **{disguise}** now."
    assert bans(ban, text)
    assert [found.text for found in ban.find(text)] == [disguise]


@pytest.mark.parametrize(
    ("phrase", "text"),
    [
        ("Ali", "all"),
        ("modem", "modern"),
        ("corn", "com"),
        ("art", "cart"),
        ("ガス", "カス"),
        ("ab", "a b"),
    ],
)
def test_a_loose_ban_leaves_other_words(phrase, text):
    assert not bans(ts.Ban([phrase], loose=True), text)


def test_a_loose_ban_can_mind_case():
    ban = ts.Ban(["Shell"], loose=True, case_sensitive=True)
    assert [bans(ban, text) for text in ("Ｓhéll", "ｓhell")] == [True, False]


@pytest.mark.parametrize("pattern", ["a1+", r"\ba1\b", "^a", r"1\Z", r"(?m)^1$", r"a\B", "[A-Z]"])
def test_a_pattern_matches_nowhere(pattern):
    ban = ts.Ban([], patterns=[pattern])
    for length in range(5):
        for text in map("".join, itertools.product("a1 \nA", repeat=length)):
            places = [found.span() for found in re.finditer(pattern, text)]
            assert ban.matches(text) == (not places), text
            assert [(found.start, found.end) for found in ban.find(text)] == places, text


def test_the_options_hold_on_parsed_strings():
    both = ts.JsonSchema({"type": "string"}) & ts.Ban(["Pepsi"], loose=True, patterns=[r"\bx y\b"])
    texts = [r'"P\u00e9psi"', r'"Pe\u200bpsi"', r'"a\nx\u0020y"', r'"P\u00e9p"']
    assert [both.matches(text) for text in texts] == [False, False, False, True]


@pytest.mark.parametrize(
    ("patterns", "message"),
    [(["a", "(b"], "pattern 2: unclosed"), (["a*"], "pattern 1: .*empty"), ("abc", "list of")],
)
def test_a_bad_pattern_is_named(patterns, message):
    with pytest.raises(ts.ConstraintError, match=message):
        ts.Ban([], patterns=patterns)


def test_the_options_are_stored_and_read_with_a_file(tmp_path):
    (tmp_path / "ban.txt").write_text("Shell\n")
    today = ts.Ban.from_file(tmp_path / "ban.txt", case_sensitive=True, loose=True, patterns=["!!"])
    sample = (Path(__file__).parents[1] / "data" / "ban-options-v1.pickle").read_bytes()
    for opened in map(pickle.loads, (pickle.dumps(today), sample)):
        assert [bans(opened, text) for text in ("Shéll", "so!!", "shell")] == [True, True, False]
