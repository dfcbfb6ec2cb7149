"""The embedded headwords and inflection tables."""

import re
from importlib.resources import files

import pytest

import tokensieve as ts
from tokensieve._constraints.english import headwords, with_inflections

STORY = """
Last summer my sister and I stayed with our grandparents, who live on a small farm near the sea.
Every morning we woke up early, fed the chickens and carried the eggs to the kitchen. One day the
youngest goat escaped. We searched the fields for hours, but nobody had seen her. When it began to
rain, we ran into an old barn, and there she was, sleeping between two sacks of flour. The children
in the village laughed when they heard the news. It was the happiest holiday of our lives.
"""


@pytest.fixture(scope="module")
def forms():
    return {form.lower() for form in with_inflections(headwords())}


def test_there_are_3000_distinct_plain_words():
    assert len(headwords()) == len({word.lower() for word in headwords()}) == 3000
    assert all(re.fullmatch("[A-Za-z']+", word) for word in headwords())


def test_no_single_letter_but_a_and_i(forms):
    assert {form for form in forms if len(form) == 1} == {"a", "i"}


def test_everyday_words_are_headwords():
    everyday = """eleven forty zoo classroom pencil banana cannot an the themselves whose ought
    Wednesday February purple grandmother giraffe elbow sofa rainbow dragon number morning people
    news building ground"""
    assert set(everyday.split()) <= set(headwords())


def test_unfit_words_and_non_words_are_out_in_every_form(forms):
    unfit = """murder seduce kill killed gun rape sex damn bitch idiot drugs beer gonna wanna thou
    abouts ands buts hims shes whats woulds goed childs informations trafficking"""
    assert forms.isdisjoint(unfit.split())


def test_a_simple_story_is_covered(forms):
    assert set(re.findall("[a-z]+", STORY.lower())) - forms <= {"sacks"}


@pytest.mark.parametrize(
    "family",
    [
        "be am are is was were been being",
        "have has had having",
        "do does did done doing",
        "go goes went gone going",
        "child children",
        "person people persons",
        "good goods better best",
        "happy happier happiest",
        "blue blues bluer bluest blued bluing blueing",
        "stop stops stopped stopping",
        "travel travels traveled travelled traveling travelling",
        "colour colours coloured colouring",
        "ox oxen",
        "forsake forsakes forsook forsaken forsaking",
        "chromosome chromosomes",
        "snowsuit snowsuits",
        "about",
        "and",
        "quickly",
    ],
)
def test_a_lemma_gets_its_own_forms_and_no_others(family):
    lemma = family.split()[0]
    assert sorted(with_inflections([lemma])) == sorted(family.split())


def test_lookup_ignores_case():
    assert with_inflections(["Child", "OX", "monday"]) == [
        *("Child", "Children", "OX", "Oxen", "monday", "mondays")
    ]


def test_unknown_words_stay_and_nothing_repeats():
    words = ["zorblat", "ice cream", "яблоко", "", "children", "child", "zorblat"]
    assert with_inflections(iter(words)) == words[:-1]


def test_the_sources_notices_ship_with_the_data():
    notice = (files("tokensieve") / "data" / "NOTICE.txt").read_text("utf-8")
    for holder in ("Kevin Atkinson", "Princeton", "Brad Jascob", "SPECIALIST", "Tyler Barrus"):
        assert holder in notice


def test_a_smaller_list_keeps_the_commonest_words_and_the_function_words():
    small, whole = (set(ts.Words.english(size=n, inflect=False).entries) for n in (300, 3000))
    assert {"mother", "good", "I", "whichever", "beneath"} <= small < whole == set(headwords())
    assert "giraffe" not in small
    for size in (299, 3001):
        with pytest.raises(ts.ArgumentError, match="300 to 3000"):
            ts.Words.english(size=size)
