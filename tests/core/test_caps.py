"""Combinations under a cap on length. The crate's own tests compare small ones with a list of all
their texts."""

import pytest

import tokensieve as ts
from tests.masking import advancing, after, allowed, encode

STORY = "The boy went to the park and he was very happy there. " * 4
NOUNS = ["dog", "cat", "house", "river", "apple", "table"]


def in_a_string(constraint, length):
    schema = {"type": "string", "format": "prose", "maxLength": length}
    return ts.JsonSchema(schema, formats={"prose": constraint})


CASES = {
    "phrases": lambda: ts.Regex(".{1,140}") & ts.Require(["free shipping", "Acme Corp", "30-day"]),
    "six words": lambda: ts.Regex(".{1,140}") & ts.Require(NOUNS),
    "a list and a minimum": lambda: (
        ts.Words.english() & ts.Regex("(?s).{100,140}") & ts.Require(NOUNS[:4])
    ),
    "a ban": lambda: ts.Regex(".{1,140}") & ts.Ban(["pepsi"]),
    "a field": lambda: in_a_string(ts.Words.english() & ts.Require(NOUNS[:4]), 140),
}


@pytest.fixture
def vocab(smol_tokenizer):
    return ts.Vocabulary.from_tokenizer(smol_tokenizer)


@pytest.mark.parametrize("budget", [None, 30])
@pytest.mark.parametrize("name", CASES)
def test_a_text_that_runs_into_the_cap_is_still_finished(name, budget, vocab, smol_tokenizer):
    constraint, taken = CASES[name](), []
    matcher = ts.Matcher(constraint, vocab, budget)
    for token in encode(smol_tokenizer, '"' + STORY):
        if token not in allowed(matcher, vocab):
            break
        assert matcher.advance(token)
        taken.append(token)
    assert len(taken) > 15
    assert allowed(matcher, vocab) == advancing(matcher, vocab)
    while not matcher.is_accepting:
        taken.append(allowed(matcher, vocab)[-1])
        assert matcher.advance(taken[-1])
    assert constraint.matches(smol_tokenizer.decode(taken))
    assert len(taken) <= (budget or 140)


def test_only_the_tokens_that_fit_are_allowed(vocab):
    matcher = ts.Matcher(ts.Regex("[ -~]{0,20}") & ts.Ban(["é"]), vocab)
    texts = {token: vocab.token_bytes(token) for token in range(vocab.size)}
    fitting = [
        token
        for token, text in texts.items()
        if text and len(text) <= 20 and text.isascii() and text.decode().isprintable()
    ]
    assert allowed(matcher, vocab) == sorted([*vocab.eos_token_ids, *fitting])


def test_phrases_fit_to_the_last_character(vocab, smol_tokenizer):
    required = ts.Require(NOUNS[:4])
    needed = len(" ".join(NOUNS[:4]))
    with pytest.raises(ts.ConstraintError, match="no text"):
        _ = ts.Regex(f".{{0,{needed - 1}}}") & required
    matcher = after(ts.Regex(f".{{0,{needed}}}") & required, vocab, encode(smol_tokenizer, "cat"))
    assert not matcher.validate(encode(smol_tokenizer, "s"))
    assert matcher.validate(encode(smol_tokenizer, " river"))


def test_a_long_minimum_is_counted_in_long_tokens(gpt2_tokenizer):
    long = ts.Words.english() & ts.Regex(r"(?s).{600,}")
    with pytest.raises(ts.BudgetError) as refusal:
        ts.Matcher(long, ts.Vocabulary.from_tokenizer(gpt2_tokenizer), 1)
    assert refusal.value.enough <= len(encode(gpt2_tokenizer, " information" * 50))
