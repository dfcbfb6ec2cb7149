"""`max_tokens` on real vocabularies. The crate's own tests walk random ones by the thousand."""

import json
import pickle
import random

import pytest

import tokensieve as ts
from tests.masking import END, JSON, advancing, after, allowed, byte_vocabulary, encode, random_walk


@pytest.fixture
def vocab(smol_tokenizer):
    return ts.Vocabulary.from_tokenizer(smol_tokenizer)


@pytest.mark.parametrize("budget", [1, 2, 5, 30])
def test_brackets_are_closed_in_time(vocab, smol_tokenizer, budget):
    grammar, rng = ts.Grammar(JSON), random.Random(budget)
    for _ in range(15):
        tokens = random_walk(ts.Matcher(grammar, vocab, budget), vocab, rng)
        assert len(tokens) <= budget
        json.loads(smol_tokenizer.decode(tokens))


def test_the_limit_never_cuts_a_word_down_to_a_banned_one():
    vocab = byte_vocabulary()
    matcher = after(ts.Ban(["cat"], match="word"), vocab, b"ca", max_tokens=3)
    assert ord("t") not in allowed(matcher, vocab)
    assert matcher.advance(ord("r"))
    assert allowed(matcher, vocab) == [END]


def test_a_loop_of_spaces_ends_at_the_budget():
    vocab = byte_vocabulary()
    assert allowed(after(ts.Grammar(JSON), vocab, b"[" + b" " * 8, max_tokens=10), vocab) == [*b"]"]


@pytest.mark.parametrize("name", ["smol_tokenizer", "t5_tokenizer"])
@pytest.mark.parametrize(
    ("source", "text"),
    [
        ('"international cooperation"', "international cooperation"),
        ('"xqzjvkw" | "because"', "because"),
        ('"xq7" | "information"', "information"),
        ('[a-z]{11} " " [a-z]{10}', "information technology"),
    ],
)
def test_tokens_are_counted_and_not_bytes(name, source, text, request):
    tokenizer = request.getfixturevalue(name)
    vocab, budget = ts.Vocabulary.from_tokenizer(tokenizer), len(encode(tokenizer, text))
    grammar = ts.Grammar(f"root ::= {source}")
    tokens = random_walk(ts.Matcher(grammar, vocab, budget), vocab, random.Random(0))
    assert len(tokens) <= budget
    assert grammar.matches(tokenizer.decode(tokens))


def test_too_small_a_budget_names_one_that_is_enough(vocab):
    constraint = ts.Words.english() & ts.Require(["red apple", "garden", "grandmother"])
    with pytest.raises(ts.BudgetError, match="would be enough") as caught:
        ts.Matcher(constraint, vocab, 2)
    enough = pickle.loads(pickle.dumps(caught.value)).enough
    assert str(enough) in str(caught.value)
    assert (
        len(random_walk(ts.Matcher(constraint, vocab, enough), vocab, random.Random(0)))
        <= enough
        <= 8
    )


def test_a_roomy_budget_masks_nothing_and_a_tight_one_agrees_with_advance(vocab, smol_tokenizer):
    grammar, tokens = ts.Grammar(JSON), encode(smol_tokenizer, '{"a": [["b')
    whole = allowed(after(grammar, vocab, tokens), vocab)
    assert allowed(after(grammar, vocab, tokens, 4000), vocab) == whole
    tight = after(grammar, vocab, tokens, len(tokens) + 3)
    assert allowed(tight, vocab) == advancing(tight, vocab) != whole


def test_a_budget_of_nothing():
    vocab = byte_vocabulary()
    assert allowed(ts.Matcher(ts.Words(["a"]), vocab, 0), vocab) == [END]
