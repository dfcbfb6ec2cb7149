"""Computing masks ahead."""

import math
import random
from concurrent.futures import ThreadPoolExecutor

import pytest

import tokensieve as ts
from tests.masking import JSON, allowed, byte_vocabulary, random_walk

PIECES = [b"ab", b"abc", b'":', b'",', b'"}', b" a", b"12", "é".encode(), b'{"', b"  "]
SCHEMA = {
    "type": "object",
    "properties": {
        "name": {"type": "string", "maxLength": 12},
        "code": {"type": "string", "pattern": "^[a-c]+-[0-9]{2}$"},
        "site": {"type": "string", "format": "hostname"},
    },
    "required": ["name", "code"],
}
BUILDERS = {
    "schema": lambda: ts.JsonSchema(SCHEMA),
    "recursive": lambda: ts.Grammar(JSON),
    "ban": lambda: ts.Ban(["abc", "a b"]),
    "combined": lambda: ts.Words(["ab", "abc", "a"]) & ts.Require(["abc"]),
}


def masks_along(constraint, vocab, tokens):
    matcher, masks = ts.Matcher(constraint, vocab), []
    for token in tokens:
        masks.append(allowed(matcher, vocab))
        assert matcher.advance(token)
    return masks


@pytest.mark.parametrize("kind", BUILDERS)
def test_it_comes_to_an_end_and_changes_no_mask(kind):
    cold, warm = byte_vocabulary(*PIECES), byte_vocabulary(*PIECES)
    constraint = BUILDERS[kind]()
    warm.prepare(constraint, seconds=math.inf)
    assert warm.cache_bytes > 0
    for seed in range(5):
        tokens = random_walk(ts.Matcher(constraint, cold), cold, random.Random(seed), 40)
        assert masks_along(constraint, warm, tokens) == masks_along(constraint, cold, tokens)


def test_a_matcher_then_has_nothing_to_compute():
    vocab, constraint = byte_vocabulary(*PIECES), ts.Regex(r"[a-c]+-[0-9]{2}( \w+)?")
    vocab.prepare(constraint, seconds=math.inf)
    held = vocab.cache_bytes
    masks_along(constraint, vocab, b"abc-12 ab")
    assert vocab.cache_bytes == held


def test_no_time_computes_nothing():
    vocab, constraint = byte_vocabulary(*PIECES), ts.JsonSchema(SCHEMA)
    vocab.prepare(constraint, seconds=0)
    assert vocab.cache_bytes == 0


def test_it_stops_short_of_the_cache_budget():
    vocab, constraint = byte_vocabulary(*PIECES), ts.Regex("[ab]*a[ab]{40}")
    kept = ts.Grammar(JSON)
    vocab.prepare(kept)
    held = vocab.cache_bytes
    vocab.cache_budget = 2 * held + 100_000
    vocab.prepare(constraint, seconds=math.inf)
    assert held < vocab.cache_bytes <= vocab.cache_budget


def test_it_may_run_beside_matchers():
    cold, shared = byte_vocabulary(*PIECES), byte_vocabulary(*PIECES)
    constraint = ts.JsonSchema(SCHEMA)
    tokens = random_walk(ts.Matcher(constraint, cold), cold, random.Random(0), 60)
    with ThreadPoolExecutor(2) as pool:
        preparing = [pool.submit(shared.prepare, constraint) for _ in range(2)]
        assert masks_along(constraint, shared, tokens) == masks_along(constraint, cold, tokens)
    assert [future.result() for future in preparing] == [None, None]


def test_a_constraint_that_the_vocabulary_cannot_spell_is_refused():
    with pytest.raises(ts.ConstraintError, match="can spell no text"):
        ts.Vocabulary([b"a", None], [1]).prepare(ts.Regex("b"))


@pytest.mark.parametrize("seconds", [1, 10**400, 0.001])
def test_any_number_of_seconds_is_taken(seconds):
    byte_vocabulary().prepare(ts.Regex("a"), seconds=seconds)


@pytest.mark.parametrize(
    ("seconds", "error"),
    [
        (-1, ts.ArgumentError),
        (math.nan, ts.ArgumentError),
        ("1", ts.ArgumentTypeError),
        (None, ts.ArgumentTypeError),
        (True, ts.ArgumentTypeError),
    ],
)
def test_bad_seconds_are_refused(seconds, error):
    with pytest.raises(error, match="seconds must be"):
        byte_vocabulary().prepare(ts.Regex("a"), seconds=seconds)


@pytest.mark.parametrize("constraint", ["a+", None, byte_vocabulary()])
def test_only_a_constraint_is_taken(constraint):
    with pytest.raises(ts.ArgumentTypeError, match="must be a Constraint"):
        byte_vocabulary().prepare(constraint)
