"""Texts that must end in time, constraints that combine, and Python rules, on a real model."""

import re

import pytest
import torch

import tokensieve as ts

NESTED = ts.Grammar('root ::= "[" (root | [a-z ]+) ("," root)* "]"')
MODES = {
    "greedy": {},
    "sampling": {"do_sample": True, "num_return_sequences": 3},
    "beam search": {"num_beams": 3, "num_return_sequences": 2},
    "beam sampling": {"num_beams": 2, "do_sample": True},
    "prompt lookup": {"prompt_lookup_num_tokens": 3},
}

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


@pytest.fixture
def write(gpt2, gpt2_tokenizer, generate):
    def write(constraint, ours, prompt="the cat and the dog and the", **options):
        torch.manual_seed(0)
        processor = ts.LogitsProcessor(constraint, gpt2_tokenizer, **ours)
        return generate(gpt2, gpt2_tokenizer, prompt, processor, **{"max_new_tokens": 6, **options})

    return write


@pytest.mark.parametrize("mode", MODES)
def test_a_budget_completes_every_text(write, mode):
    constraint = NESTED & ts.Require(["zebra"])
    for text in write(constraint, {"max_new_tokens": 6}, **MODES[mode]):
        assert re.fullmatch(r"\[.*\bzebra\b.*\]", text)
        assert text.count("[") == text.count("]")


def test_without_a_budget_the_text_is_cut_off(write):
    assert "zebra" not in write(ts.Require(["zebra"]), {})[0]


def test_a_lower_limit_of_the_call_tightens_the_budget(write):
    assert "zebra" in write(ts.Require(["zebra"]), {"max_new_tokens": 100}, max_new_tokens=4)[0]


def test_a_small_budget_raises_before_generation_and_names_enough(write, gpt2_tokenizer):
    text = "one two three four"
    with pytest.raises(ts.BudgetError) as caught:
        ts.LogitsProcessor([NESTED, ts.Choice([text])], gpt2_tokenizer, max_new_tokens=3)
    enough = caught.value.enough
    assert write(ts.Choice([text]), {"max_new_tokens": enough}, max_new_tokens=enough) == [text]


def test_words_and_bans_together_meet_no_dead_end(write):
    """Each mask alone allows `cat`, which only the banned word begins with."""
    constraint = ts.Words(["catalog", "dog"], punctuation="") & ts.Ban(["catalog"])
    for text in write(constraint, {"max_new_tokens": 6}, **MODES["sampling"]):
        assert {*text.lower().split()} <= {"dog", "dog's", "dog’s", "dog-dog"}


def test_a_word_begun_in_the_prompt_does_not_count(write):
    assert write(ts.Ban(["pepsi"]) & ts.Choice(["si"]), {}, prompt="pep") == ["si"]


@pytest.mark.parametrize("mode", MODES)
def test_free_text_until_a_marker_that_a_draft_may_hold(write, mode):
    constraint = ts.After("</think>", ts.Choice(["yes", "no"]))
    prompt = "<think>a</think> maybe <think>a</think> maybe <think>"
    for text in write(constraint, {"max_new_tokens": 8}, prompt, max_new_tokens=8, **MODES[mode]):
        assert text.partition("</think>")[2] in ("yes", "no")


def test_a_marker_that_is_a_special_token(smol, smol_tokenizer, generate):
    constraint = ts.After("<|im_start|>", ts.Choice(["yes"]))
    processor = ts.LogitsProcessor(constraint, smol_tokenizer, max_new_tokens=2)
    assert generate(smol, smol_tokenizer, "Hi", processor) == ["<|im_start|>yes"]


def no_e(text, finished):
    return "e" not in text


@pytest.mark.parametrize("mode", MODES)
def test_rules_hold_in_every_mode(write, mode):
    for text in write(ts.Ban(["dog"]), {"rules": [no_e]}, **MODES[mode]):
        assert text.strip()
        assert not re.search(r"e|\bdog", text)


@pytest.mark.parametrize("mode", ["greedy", "beam search"])
def test_trying_only_the_best_candidates_changes_no_search(write, mode):
    by_mask = write(ts.Ban(["e"], match="anywhere"), {}, **MODES[mode])
    by_rule = write(None, {"rules": [lambda text, _: "e" not in text.lower()]}, **MODES[mode])
    assert by_rule == by_mask


def test_greedy_decoding_asks_once_for_each_token_that_passes(write):
    asked = []
    [text] = write(None, {"rules": [lambda *question: asked.append(question) or True]})
    assert len(asked) == 6
    assert asked[-1] == (text, False)


def test_a_rule_decides_whether_the_text_may_end(write):
    constraint = ts.Grammar('root ::= "a" "b"?')
    rules = [lambda text, finished: not finished or text == "ab"]
    assert write(constraint, {"rules": rules}) == ["ab"]


def test_the_last_token_of_a_budget_is_judged_as_finished(write):
    rules = [lambda text, finished: not finished or text.endswith(".")]
    assert write(None, {"rules": rules, "max_new_tokens": 3}, max_new_tokens=3)[0].endswith(".")


def test_rules_see_only_whole_characters(write):
    seen = []
    rules = [lambda text, _: seen.append(text) or True]
    assert write(ts.Choice(["🦓é"]), {"rules": rules}, max_new_tokens=7) == ["🦓é"]
    assert {*seen} == {"🦓", "🦓é"}


def test_a_dead_end_raises(write):
    with pytest.raises(ts.DeadEndError, match="after 'y' in row 0"):
        write(ts.Choice(["yes"]), {"rules": [no_e]})


def test_other_beams_take_over_from_a_dead_end(write):
    rules = [lambda text, finished: not finished or text == "no"]
    assert write(ts.Choice(["yes", "no"]), {"rules": rules}, num_beams=5, early_stopping=True) == [
        "no"
    ]


def test_a_dead_end_of_every_beam_warns(write):
    with pytest.warns(RuntimeWarning, match="the rules refused"):
        write(ts.Choice(["yes"]), {"rules": [no_e]}, num_beams=2)


def test_max_candidates_bounds_the_questions(write):
    asked = []
    with pytest.raises(ts.DeadEndError, match="max_candidates"):
        write(None, {"rules": [lambda *question: asked.append(question)], "max_candidates": 7})
    assert len(asked) == 7


def test_an_async_rule_is_refused(write):
    async def rule(text, finished):
        return False

    with pytest.raises(ts.ArgumentTypeError, match="async"):
        write(None, {"rules": [rule]})
