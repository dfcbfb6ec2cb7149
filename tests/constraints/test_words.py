import pickle
import random
import re
from pathlib import Path

import pytest

import tokensieve as ts

SEPARATORS = " \n.,!?;:'\"-()’‘“”—–…"


def is_made_of(text, words):
    """The rules of a list of plain lower-case words, without the engine."""
    forms = {form for word in words for form in (word, word.capitalize(), word.upper())}
    forms |= {form + "'s" for form in forms} | {word.upper() + "'S" for word in words}
    text = text.replace("’", "'")
    letters = f"[^{re.escape(SEPARATORS)}]+"
    compounds = [found.split("-") for found in re.findall(f"{letters}(?:['-]{letters})*", text)]
    return all(len(parts) <= 2 and forms.issuperset(parts) for parts in compounds)


def test_matches_equals_a_plain_check():
    rng, words = random.Random(0), ["a", "an", "ant", "été"]
    pieces = [*words, "An", "ANT", "Été", "aN", "s", "S", *"  --''’.\n", "…", "/"]
    constraint, verdicts = ts.Words(words), []
    for _ in range(20_000):
        text = "".join(rng.choices(pieces, k=rng.randint(0, 7)))
        verdicts.append(is_made_of(text, words))
        assert constraint.matches(text) == verdicts[-1], text
    assert 2000 < sum(verdicts) < 18_000


@pytest.mark.parametrize(
    ("words", "options", "accepted", "rejected"),
    [
        (["ice cream"], {}, ["Ice Cream", "ice Cream's", "ICE CREAM"], ["ice", "ice  cream"]),
        (["e.g."], {}, ["e.g. E.G.", "e.g.,"], ["e", "e.g"]),
        (["iPhone"], {}, ["iPhone iphone Iphone IPHONE"], ["IPhone"]),
        (["o’clock"], {}, ["o'clock O’Clock"], ["o", "clock"]),
        (["straße", "дом"], {}, ["Straße STRASSE Дом"], ["дОм"]),
        (["cafe\u0301"], {}, ["café", "cafe\u0301"], ["cafe"]),
        (["room"], {"digits": True}, ["room 101", "3.5", "1-2"], ["room1", "1-2-3", "١"]),
        (["a"], {"punctuation": "¡!"}, ["¡a a!\n"], ["a.", "a-a"]),
        (["a"], {"punctuation": ""}, ["a a"], ["a,"]),
        (["go", "mouse"], {"inflect": True}, ["went going mice"], ["goed"]),
        (["I", "can"], {}, ["I'm I’ll I'D can't"], ["I're", "can'll", "can't's"]),
    ],
)
def test_spellings(words, options, accepted, rejected):
    constraint = ts.Words(words, **options)
    assert [text for text in accepted + rejected if constraint.matches(text)] == accepted


def test_the_english_list():
    story = "On Monday the children didn't go to the zoo; they ate eleven bananas."
    assert ts.Words.english().matches(story)
    assert not ts.Words.english(inflect=False).matches(story)
    assert not ts.Words.english().matches("Zorva ran.")
    assert ts.Words.english(extra=["Zorva", "gallop"]).matches("Zorva galloped.")


def test_from_file(tmp_path):
    path = tmp_path / "words.csv"
    path.write_text("rank,word,pos\r\n1,walk,verb\r\n2,dog,noun\r\n", encoding="utf-8-sig")
    words = ts.Words.from_file(path, inflect=True)
    assert words.matches("Dogs walked.")
    assert not words.matches("verb")


def test_lists_show_their_entries_and_merge(tmp_path):
    path = tmp_path / "words.txt"
    path.write_text("cat\ndog\n")
    words = ts.Words.from_file(path, extra=ts.Words(["Mia", "cat"]).entries)
    assert words.entries == ("cat", "dog", "Mia")
    assert words.matches("Mia's cat")
    assert ts.Ban.from_file(path).phrases == ("cat", "dog")
    inflected = ts.Words(["mouse"], inflect=True)
    assert "mice" in inflected.entries
    assert pickle.loads(pickle.dumps(inflected)).entries == inflected.entries
    with pytest.raises(AttributeError):
        words.entries = ()
    with pytest.raises(ts.ConstraintError, match=r"^word 1 .* blank"):
        ts.Words.from_file(path, extra=[" "])


@pytest.mark.parametrize("count", [1, 40])  # Many phrases pass the work limit.
def test_an_impossible_phrase_is_named(count):
    english = ts.Words.english()
    listed = ts.Words.english(inflect=False).entries[100 : 100 + count]
    with pytest.raises(ts.ConstraintError, match=r"phrase 'Pikachu'; .*extra=\['Pikachu'\]$"):
        english & ts.Require([*listed, "Pikachu"])


@pytest.mark.parametrize(
    ("other", "ending"),
    [
        (ts.Words(["tea", "milk"]) & ts.Ban(["tea"]), "required phrase 'tea'"),
        (ts.Regex("[0-9]+"), "required phrases 'tea', 'milk'"),
        (ts.Grammar("root ::= w", rules={"w": ts.Words(["tea"])}), "extra=['milk']"),
        (ts.Choice(["tea", "milk"]), "at once"),
    ],
)
def test_only_the_real_cause_is_named(other, ending):
    with pytest.raises(ts.ConstraintError, match=f"{re.escape(ending)}$"):
        other & ts.Require(["tea", "milk"])


@pytest.mark.parametrize(
    ("build", "error", "message"),
    [
        (lambda: ts.Words("apple"), ts.ConstraintError, "not one string"),
        (lambda: ts.Words.english(extra="Tom"), ts.ConstraintError, "not one string"),
        (lambda: ts.AtMost("a", -1), ts.ArgumentError, "0 to 1000000000,"),
        (lambda: ts.AtMost("a", 2**40), ts.ConstraintError, "limit of 1000000000"),
        (lambda: ts.Grammar("json.gbnf"), ts.ConstraintError, "Grammar.from_file"),
        (lambda: ts.Grammar(Path("json.gbnf")), ts.ArgumentTypeError, "Grammar.from_file"),
        (lambda: ts.Words([]), ts.ConstraintError, "empty"),
        (lambda: ts.Words(["a", " "]), ts.ConstraintError, "word 2 .* blank"),
        (lambda: ts.Words(["a\0b"]), ts.ConstraintError, "control character"),
        (lambda: ts.Words(["a", 5]), ts.ArgumentTypeError, "entry 2"),
        (lambda: ts.Words(["a"], punctuation="x"), ts.ConstraintError, "'x'"),
    ],
)
def test_bad_lists(build, error, message):
    with pytest.raises(error, match=message):
        build()
