"""Beam search on scripted models."""

import math
from collections import Counter

import pytest

import tokensieve as ts
from tests.scripted import END, PROMPT, Scripted

TABLE = {
    "": {"a": 0.5, "b": 0.4, "c": 0.1},
    "a": {"x": 0.4, "y": 0.35, "z": 0.25},
    "b": {"x": 0.9, "y": 0.1},
    "c": {"x": 1.0},
}


def search(table=TABLE, constraint=None, **options):
    return Scripted(table).sampler.beam_search(PROMPT, constraint, **options)


def texts(results):
    return [result.text for result in results]


def test_it_finds_what_greedy_misses_and_scores_it():
    results = search(num_beams=3)
    assert texts(results) == ["bx", "ax", "ay"]
    assert [r.score for r in results] == pytest.approx(
        [math.log(p) / 3 for p in (0.36, 0.2, 0.175)]
    )
    assert all(r.is_complete and r.finish_reason == "stop" for r in results)
    assert texts(search(num_beams=3, num_return_sequences=1)) == ["bx"]


def test_more_beams_than_texts_gives_each_text_once():
    table = {"": {"ab": 0.3, "a": 0.6, "c": 0.1}, "a": {"b": 1.0}}
    results = search(table, ts.Choice(["ab", "c"]), num_beams=6, length_penalty=0)
    assert texts(results) == ["ab", "c"]
    assert results[0].score == pytest.approx(math.log(0.6))


@pytest.mark.parametrize(("length_penalty", "best"), [(0, "a"), (1, "bbb")])
def test_length_penalty(length_penalty, best):
    table = {"": {"a": 0.6, "b": 0.4}, "b": {"b": 1.0}, "bb": {"b": 1.0}}
    assert search(table, num_beams=2, length_penalty=length_penalty)[0].text == best


def test_groups_avoid_each_others_tokens():
    table = {"": {"a": 0.9, "b": 0.1}, "a": {"x": 0.6, "y": 0.4}, "b": {"x": 0.6, "y": 0.4}}
    assert texts(search(table, num_beams=2)) == ["ax", "ay"]
    results = search(table, num_beams=2, num_beam_groups=2, diversity_penalty=5.0)
    assert texts(results) == ["ax", "by"]


def test_groups_keep_to_the_constraint():
    results = search(TABLE, ts.Regex(".y"), num_beams=4, num_beam_groups=2, diversity_penalty=1.0)
    assert texts(results) == ["ay", "by"]


def test_sampled_beams_vary_with_the_seed_alone():
    table = {"": dict.fromkeys("abcdefgh", 1 / 8)}
    options = {"do_sample": True, "num_beams": 2, "constraint": ts.Regex("[a-f]")}
    runs = [texts(search(table, seed=seed, **options)) for seed in range(30)]
    assert runs[3] == texts(search(table, seed=3, **options))
    assert set(Counter(text for run in runs for text in run)) == set("abcdef")


def test_rules_drop_beams():
    assert texts(search(num_beams=2, rules=[lambda text, _: "x" not in text])) == ["ay", "az"]
    with pytest.raises(ts.Refused, match="every beam"):
        search(rules=[lambda _, finished: not finished])


@pytest.mark.parametrize("budget", [True, False])
def test_the_budget_holds_for_every_beam(budget):
    model = Scripted({"": {"[": 1.0}}, otherwise={"1": 0.6, "2": 0.399, "]": 0.001, END: 1e-9})
    constraint = ts.Regex(r"\[[12]*\]")
    results = model.sampler.beam_search(PROMPT, constraint, max_new_tokens=5, budget=budget)
    assert len(results) == 4
    for result in results:
        assert result.is_complete == constraint.matches(result.text) == budget


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"num_beams": 0}, "from 1 up"),
        ({"num_beams": 3, "num_beam_groups": 2, "diversity_penalty": 1}, "multiple"),
        ({"num_beam_groups": 2}, "diversity_penalty above 0"),
        ({"diversity_penalty": 1}, "num_beam_groups above 1"),
        ({"num_return_sequences": 5}, "more than num_beams"),
        ({"window": 3}, "never steps back"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(ts.TokensieveError, match=message):
        search(**options)
