"""Every fault of a text at once, for an editor."""

import pickle
import random

import pytest

import tokensieve as ts


def texts(found):
    return [each.text for each in found]


@pytest.mark.parametrize(
    ("match", "expected"),
    [
        ("start", ["Art", "ART  fair", "art"]),
        ("word", ["ART  fair", "art"]),
        ("anywhere", ["Art", "art", "ART  fair", "art"]),
    ],
)
def test_a_ban_finds_its_longest_phrases(match, expected):
    text = "É😀 Artists cart the ART  fair's art."
    found = ts.Ban(["art", "art fair"], match=match).find(text)
    assert texts(found) == expected == [text[each.start : each.end] for each in found]


@pytest.mark.parametrize("match", ["start", "word", "anywhere"])
def test_a_ban_finds_something_in_just_the_texts_that_it_refuses(match):
    rng = random.Random(0)
    for _ in range(60):
        phrases = ["".join(rng.choices("abé-", k=rng.randint(1, 3))) for _ in range(3)]
        ban = ts.Ban(phrases, match=match)
        for _ in range(20):
            text = "".join(rng.choices("aAbé- ", k=8))
            assert bool(ban.find(text)) != ban.matches(text), (phrases, text)


def test_a_ban_that_has_searched_is_stored_as_before():
    ban = ts.Ban(["art fair"])
    stored = pickle.dumps(ban)
    assert texts(ban.find("An art  fair.")) == ["art  fair"]
    assert pickle.dumps(ban) == stored


def test_unknown_words_are_whole_words():
    words = ts.Words(["ice cream", "like", "we", "sun", "dried", "Mr."], inflect=True)
    text = "We liked ice cream, 😀 ice tea, sun-dried sun-dried-sun; Mr. Ünal's 3.50 liken."
    assert texts(words.unknown(text)) == ["ice", "tea", "sun-dried-sun", "Ünal's", "3.50", "liken"]
    assert words.coverage(text) == pytest.approx(6 / 12)
    assert words.coverage("...") == 1


def test_unknown_words_without_spaces():
    words = ts.Words(["我", "喜欢", "中文"], spaces=False)
    assert words.unknown("我爱中文，我喜。") == [ts.Found("爱", 1, 2), ts.Found("喜", 6, 7)]


@pytest.mark.parametrize("text", [None, "half \ud800"])
def test_a_text_must_be_whole_characters(text):
    for call in (ts.Ban(["a"]).find, ts.Words(["a"]).unknown, ts.Words(["a"]).coverage):
        with pytest.raises((ts.ArgumentError, ts.ArgumentTypeError)):
            call(text)
