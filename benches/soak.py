"""Resident memory over many different constraints, and over one very long text."""

import argparse
import json
import random
from collections.abc import Iterator
from itertools import islice
from time import perf_counter

import psutil
from llama3 import load_tokenizer, token_bytes
from workloads import JSON_GRAMMAR, random_json

import tokensieve as ts
from tokensieve._constraints.english import headwords

MIB = 2**20


def different_constraints(rng) -> Iterator[tuple[ts.Constraint, str]]:
    """Constraints of five kinds in turn, each with a text that satisfies it."""
    plain = [word for word in headwords() if word.isalpha()]
    while True:
        words = rng.sample(plain, 30)
        a, b, c = words[:3]
        yield ts.Words(words), " ".join(words[:10])
        yield ts.Ban([f"{a} {b}", f"{b} {c}"]), f"{a}, {b}, {c}."
        yield ts.Regex(rf"{a}-\d{{2,{rng.randint(4, 40)}}} ({b}|{c})+"), f"{a}-2024 {b}{c}"
        yield ts.Grammar(f'root ::= "{a}(" root ")" | "{b}" | "{c}" [a-z]*'), f"{a}({a}({b}))"
        properties = {a: {"type": "string"}, b: {"type": "integer"}}
        schema = {"type": "object", "properties": properties, "required": [a, b]}
        yield ts.JsonSchema(schema), json.dumps({a: c, b: 7})


def step(matcher, bitmask, token):
    matcher.fill_bitmask(bitmask)
    if not matcher.advance(token):
        raise RuntimeError(f"token {token} of a valid text was refused")


def many_constraints(vocabulary, encode) -> Iterator[None]:
    bitmask = ts.allocate_bitmask(1, vocabulary.size).numpy()
    for constraint, text in different_constraints(random.Random(0)):
        matcher = ts.Matcher(constraint, vocabulary)
        for token in encode(text):
            step(matcher, bitmask, token)
        yield


def one_matcher(vocabulary, encode) -> Iterator[None]:
    """An endless JSON array of different documents."""
    bitmask, rng = ts.allocate_bitmask(1, vocabulary.size).numpy(), random.Random(0)
    matcher, before = ts.Matcher(ts.Grammar(JSON_GRAMMAR), vocabulary), "["
    while True:
        for token in encode(before + json.dumps(random_json(rng), ensure_ascii=False)):
            step(matcher, bitmask, token)
            yield
        before = ", "


def watch(unit, work, total, vocabulary, intervals):
    print(f"\n| {unit} | Resident, MiB | Caches, MiB | Seconds |\n|---|---|---|---|")
    began, done = perf_counter(), 0
    for mark in sorted({total * part // intervals for part in range(intervals + 1)}):
        done += sum(1 for _ in islice(work, mark - done))
        resident, caches = psutil.Process().memory_info().rss / MIB, vocabulary.cache_bytes / MIB
        seconds = perf_counter() - began
        print(f"| {done:,} | {resident:.1f} | {caches:.1f} | {seconds:.1f} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--constraints", type=int, default=20_000, help="0 leaves this part out")
    parser.add_argument("--tokens", type=int, default=1_000_000, help="0 leaves this part out")
    parser.add_argument("--budget", type=int, default=64, help="the caches' budget, in MiB")
    parser.add_argument("--intervals", type=int, default=10, help="readings in each part")
    options = parser.parse_args()
    if min(options.constraints, options.tokens, options.budget, options.intervals - 1) < 0:
        parser.error("no option may be negative, and --intervals must be at least 1")

    ts.allocate_bitmask(1, 1)  # This imports torch, which would look like growth.
    tokenizer = load_tokenizer()
    tokens = token_bytes(tokenizer)
    print(f"The caches' budget is {options.budget} MiB.")
    # The long text goes first, or memory that the other part freed would hide its growth.
    parts = (
        ("Tokens", one_matcher, options.tokens),
        ("Constraints", many_constraints, options.constraints),
    )
    for unit, part, total in parts:
        if total:
            vocabulary = ts.Vocabulary(tokens, tokenizer.eos_token_id)
            vocabulary.cache_budget = options.budget * MIB
            work = part(vocabulary, lambda text: tokenizer.encode(text, add_special_tokens=False))
            watch(unit, work, total, vocabulary, options.intervals)


if __name__ == "__main__":
    main()
