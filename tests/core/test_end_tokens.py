"""A matcher's own end tokens act as those of a vocabulary that was built with them."""

import itertools

import numpy as np
import pytest

import tokensieve as ts
from tests.masking import allowed

TOKENS = [b"a", b"b", b"ab", b"\n", None, None, None]
NAMES = {"<end>": 4, "<turn>": 5, "<tool>": 6}
SHARED = ts.Vocabulary(TOKENS, 4, NAMES)
CONSTRAINTS = {
    "text": ts.Regex("a\n?b*"),
    "a named token": ts.Grammar('root ::= "a" (<turn> | <end> | "b") "a"?'),
    "any token but one": ts.Grammar('root ::= "a" !<tool>*'),
}


def outcome(constraint, vocab, path, budget, **options):
    try:
        matcher = ts.Matcher(constraint, vocab, budget, **options)
    except ts.TokensieveError as error:
        return type(error)
    seen = []
    for token in path:
        seen.append((allowed(matcher, vocab), matcher.advance(token), matcher.is_finished))
        matcher = matcher.fork()
    return seen


@pytest.mark.parametrize("budget", [None, 2])
@pytest.mark.parametrize("name", CONSTRAINTS)
@pytest.mark.parametrize("ends", [[4], [5], [4, 6], [3], [1, 5]], ids=str)
def test_they_replace_the_vocabularys(ends, name, budget):
    constraint, reference = CONSTRAINTS[name], ts.Vocabulary(TOKENS, ends, NAMES)
    for path in itertools.product(range(len(TOKENS)), repeat=3):
        ours = outcome(constraint, SHARED, path, budget, eos_token_ids=ends)
        assert ours == outcome(constraint, reference, path, budget)


@pytest.mark.parametrize("ends", [5, np.int64(5), (5, 5), {5}, np.array([5])], ids=repr)
def test_one_id_or_several(ends):
    matcher = ts.Matcher(ts.Choice([""]), SHARED, eos_token_ids=ends)
    assert allowed(matcher, SHARED) == [5]
    assert allowed(ts.Matcher(ts.Choice([""]), SHARED), SHARED) == [4]


@pytest.mark.parametrize("ends", [[], [7], -1, "5", [1.5]], ids=repr)
def test_bad_ids_are_refused(ends):
    with pytest.raises(ts.TokensieveError):
        ts.Matcher(ts.Choice(["a"]), SHARED, eos_token_ids=ends)
