"""`jump=True` feeds fixed text in one pass, and leaves every real choice to the model."""

import pytest

import tokensieve as ts
from tests.sampler.test_batches import shapes_fed
from tests.sampler.test_decoder import KINDS
from tests.scripted import PROMPT, Scripted, tiny_model, tiny_tokenizer

FIXED = " Quantity of unsweetened marmalade, in €:"
GREEDY = {"do_sample": False, "jump": True, "max_new_tokens": 40}


def kinds(result):
    return [step.kind for step in result.trace.steps]


def test_fixed_text_comes_in_the_tokenizers_own_tokens_and_costs_no_pass(gpt2, gpt2_tokenizer):
    result = ts.Sampler(gpt2, gpt2_tokenizer).generate("Form.", ts.Regex(FIXED + r"\d"), **GREEDY)
    own = gpt2_tokenizer.encode(FIXED)
    assert result.token_ids[: len(own)] == own
    assert kinds(result)[:5] == ["fixed"] * 5
    assert result.trace.totals.forward_passes <= 4
    assert ts.Trace.from_json(result.trace.to_json()) == result.trace
    assert "fixed by the constraint" in result.trace.to_html()


def test_a_token_that_runs_past_the_fixed_text_is_left_to_the_model(gpt2, gpt2_tokenizer):
    form = ts.Regex(r'\{"name":("[a-z]{1,9}"|@)\}')
    result = ts.Sampler(gpt2, gpt2_tokenizer).generate("JSON: ", form, **GREEDY)
    assert [step.text for step in result.trace.steps[:3]] == ['{"', "name", '":"']
    assert kinds(result)[:2] == ["fixed", "fixed"] != kinds(result)[1:3]


def test_bad_words_hold_in_fixed_text(gpt2, gpt2_tokenizer):
    (the,) = gpt2_tokenizer.encode(" the")
    sampler = ts.Sampler(gpt2, gpt2_tokenizer)
    result = sampler.generate("A", ts.Choice([" in the sea"]), bad_words_ids=[[the]], **GREEDY)
    assert result.text == " in the sea"
    assert the not in result.token_ids


@pytest.mark.parametrize("drafts", [0, 3])
@pytest.mark.parametrize("kind", KINDS)
def test_the_choices_after_a_jump_are_those_after_a_walk(kind, drafts):
    model = tiny_model(kind, vocab_size=29)
    sampler, fed = ts.Sampler(model, tiny_tokenizer(29)), shapes_fed(model)
    form = ts.Regex("[a-f] is so [g-m]{2} and [n-z]")
    options = {**GREEDY, "backtrack": False, "drafts": drafts}
    jumped = sampler.generate([5, 9, 3, 7], form, **options)
    assert jumped.trace.totals.forward_passes == len(fed)
    assert form.matches(jumped.text)
    if not drafts:
        assert jumped.text == sampler.generate([5, 9, 3, 7], form, **options | {"jump": False}).text


def test_a_rule_that_refuses_fixed_text_sends_the_sampler_back():
    model = Scripted({"": {"a": 0.9, "b": 0.1}}, more_tokens=["x", "y"], floor=1e-3)
    rules = [lambda text, _: "y" not in text]
    assert model.greedy(ts.Choice(["axxy", "bxx"]), rules=rules, jump=True).text == "bxx"


def test_tools_and_options_reach_the_chat_template():
    sampler = ts.Sampler(tiny_model(), tiny_tokenizer())
    sampler.tokenizer.chat_template = (
        "{{ tone }}{% for t in tools or [] %}{{ t.name }}{% endfor %}."
    )
    options = {"tools": [{"name": "abc"}], "template_options": {"tone": "dry"}}
    result = sampler.generate("a", max_new_tokens=1, **options)
    assert result.trace.totals.prompt_tokens == len("dryabc.")
    for prompt, chat in (PROMPT, True), ("a", False):
        with pytest.raises(ts.ArgumentError, match="'tone' is for the chat template"):
            sampler.generate(prompt, chat=chat, **options)
    with pytest.raises(ts.ArgumentTypeError, match="a list of tools"):
        sampler.generate("a", tools={"name": "abc"})
