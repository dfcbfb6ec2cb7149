"""Large, deep and shared constraints. Speed is measured in the benchmarks, not here."""

import os
import random
import subprocess
import sys
import textwrap
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import tokensieve as ts
from tests.masking import (
    END,
    JSON,
    advancing,
    after,
    allowed,
    byte_vocabulary,
    encode,
    masks_allow,
    random_walk,
)

BYTES = byte_vocabulary()
N = 20_000


def chain(link, last='"x"'):
    rules = [f"r{n} ::= {link.format(next=f'r{n + 1}')}" for n in range(N)]
    return "\n".join(["root ::= r0", *rules, f"r{N} ::= {last}"])


@pytest.mark.parametrize(
    ("source", "text"),
    [
        ("root ::= " + '("a" ' * N + ")?" * N, "a" * N),
        ("root ::= " + "(" * N + '"a"' + ' "b")' * N, "a" + "b" * N),
        ('root ::= "a"' + "{1,2}" * 200, "aaaaa"),
        ("root ::= " + '"a"? ' * N, "aaa"),
        (chain('{next} | "y"'), "x"),
        (chain('"(" {next} ")"', '"x" | root'), "(" * N + "x" + ")" * N),
        (chain('{next} "a" | {next} "b"'), "x" + "ab" * (N // 2)),
        (chain('{next} "a"', 'root | "x"'), "x" + "a" * 2 * N),
        ('root ::= "[" root? "]"', "[" * 5 * N + "]" * 5 * N),
        ('root ::= "a" root "a" | "a" root "b" | "a"?', "a" * 300),
        ("root ::= [ab]* [a] [ab]{1000}", "ab" * 1000 + "a"),
        ('root ::= ("a"{1,1000000000}){1,1000000000}', "a" * 300),
    ],
    ids=range(12),
)
def test_nothing_recurses_on_depth(source, text):
    def check():
        grammar = ts.Grammar(source)
        return grammar.matches(text) and masks_allow(grammar, BYTES, [*text.encode(), END])

    # Threads have less stack than the main one.
    assert ThreadPoolExecutor(1).submit(check).result()


@pytest.mark.skipif(sys.platform != "linux", reason="sets a Linux resource limit")
@pytest.mark.parametrize(
    ("program", "message"),
    [
        ("ts.Words(['a' * 100] * 200_000)", "over the limit"),
        ("ts.Grammar('root ::= [a]{1000000000}').sample()", "limit"),
        ("ts.Matcher(ts.Grammar('root ::= [a]{1000000000}'), vocab, 10)", "limit|enough"),
        (
            "ts.Grammar('root ::= [a]{999999937}+') & ts.Grammar('root ::= [a]{999999929}+')",
            "work limit",
        ),
        ("c = ts.Choice(['a'])\nfor _ in range(99): c = c + c", "limit of 100000"),
        ("c = ts.Choice(['a'])\nfor _ in range(99): c = ts.After('b', c)", "limit of 50"),
    ],
)
def test_past_a_limit_comes_a_typed_error_within_a_cap_on_memory_and_time(program, message):
    script = (
        "import re, resource, tokensieve as ts\n"
        "resource.setrlimit(resource.RLIMIT_DATA, (2 << 30, 2 << 30))\n"
        "vocab = ts.Vocabulary([None, b'a'], [0])\n"
        f"try:\n{textwrap.indent(program, '  ')}\n"
        f"except ts.TokensieveError as error: print(bool(re.search({message!r}, str(error))))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], timeout=120) == b"True\n"


def test_a_matcher_survives_the_work_limit():
    primes = (
        ts.Grammar('root ::= "a" [a]{999999937}+ | "b"'),
        ts.Grammar('root ::= "a" [a]{999999929}+ | "b"'),
    )
    matcher = ts.Matcher(
        ts.Choice(["c"]) + (primes[0] & (primes[1] | ts.Choice([""])) | ts.Choice(["d"])), BYTES
    )
    assert matcher.advance(ord("c"))
    with pytest.raises(ts.LimitError):
        matcher.advance(ord("a"))
    assert matcher.advance(ord("b"))
    assert matcher.is_accepting


def fresh_vocabulary(tokenizer):
    vocab = ts.Vocabulary.from_tokenizer(tokenizer)
    tokens = [vocab.token_bytes(token) for token in range(0, vocab.size)]
    return ts.Vocabulary(tokens, vocab.eos_token_ids)


def constraints():
    return [
        ts.Grammar(JSON),
        ts.Words.english(),
        ts.Ban(["the end", "and"]),
        ts.Grammar("root ::= [^.]{0,90}"),
    ]


@pytest.mark.parametrize("budget", [0, 300_000])
def test_masks_stay_exact_under_constant_eviction(gpt2_tokenizer, budget):
    roomy, tight, rng = (
        fresh_vocabulary(gpt2_tokenizer),
        fresh_vocabulary(gpt2_tokenizer),
        random.Random(0),
    )
    tight.cache_budget = budget
    for constraint in constraints():
        ours = ts.Matcher(constraint, tight)
        tokens = random_walk(ts.Matcher(constraint, roomy), roomy, rng, steps=20)
        for count, token in enumerate(tokens):
            assert allowed(ours, tight) == allowed(after(constraint, roomy, tokens[:count]), roomy)
            assert ours.advance(token)
            assert tight.cache_bytes <= budget
        ours.rollback(len(tokens) // 2)
        kept = tokens[: len(tokens) - len(tokens) // 2]
        assert allowed(ours, tight) == allowed(after(constraint, roomy, kept), roomy)


def test_a_constraints_caches_go_with_it():
    vocab = byte_vocabulary()
    matcher = after(ts.Grammar("root ::= [a]{0,5000}"), vocab, b"a" * 5000)
    held = vocab.cache_bytes
    del matcher
    assert vocab.cache_bytes < held / 100


@pytest.mark.parametrize("budget", [2**28, 2_000_000])
def test_threads_share_the_caches(gpt2_tokenizer, budget):
    alone, shared = fresh_vocabulary(gpt2_tokenizer), fresh_vocabulary(gpt2_tokenizer)
    shared.cache_budget, built = budget, constraints()

    def batches(vocab, seed):
        rng, matchers = random.Random(seed), [ts.Matcher(c, vocab) for c in built * 2]
        bitmask, seen = np.zeros((8, (vocab.size + 31) // 32), np.int32), []
        for _ in range(8):
            ts.fill_bitmasks(matchers, bitmask)
            seen.append(bitmask.tobytes())
            for matcher in matchers:
                random_walk(matcher, vocab, rng, steps=1)
        return seen

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(batches, [shared] * 4, range(4))) == [
            batches(alone, seed) for seed in range(4)
        ]


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_batches_work_after_a_fork(gpt2_tokenizer):
    def cold_batch():
        vocab = fresh_vocabulary(gpt2_tokenizer)
        bitmask = np.zeros((8, (vocab.size + 31) // 32), np.int32)
        ts.fill_bitmasks([ts.Matcher(c, vocab) for c in constraints()[::-1] * 2], bitmask)
        return bitmask.tobytes()

    expected = cold_batch()
    if not (child := os.fork()):
        try:
            os._exit(cold_batch() != expected)
        finally:
            os._exit(2)
    assert os.waitpid(child, 0)[1] == 0


@pytest.mark.parametrize("body", ['([^/"]+ "/"?)+', '([a-z]* "-"? [a-z]* " "*)*', "([^a]+ [^b]+)+"])
def test_loops_that_overlap_have_exact_masks(body, smol_tokenizer):
    vocab = ts.Vocabulary.from_tokenizer(smol_tokenizer)
    matcher = ts.Matcher(ts.Grammar(f'root ::= "\\"" {body} "\\""'), vocab)
    for token in encode(smol_tokenizer, '"path to-file"'):
        assert allowed(matcher, vocab) == advancing(matcher, vocab)
        assert matcher.advance(token)
