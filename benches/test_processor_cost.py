"""The whole cost of one `LogitsProcessor` call, beside that of copying its scores.

The targets: at most 4 times `scores.clone()`, and at 4,000 generated tokens at most twice the
cost at 40. Every timed call is a real step, in which each row has grown by one token. The states
have been visited before, since first visits are the engine's cost and have their own benchmarks.
"""

import random
from statistics import median
from time import perf_counter

import pytest
import torch

import tokensieve as ts
from tokensieve._constraints.english import headwords

PROMPT_LENGTH = 20
STEPS = 40
CONSTRAINTS = {"words": ts.Words.english, "ban": lambda: ts.Ban(["tapestry of", "delve into"])}


def word_rows(tokenizer, rows, length):
    """Rows of words that are one token each, so that any stretch of a row is a valid text."""
    spelt = (tokenizer.encode(" " + word, add_special_tokens=False) for word in headwords())
    words = [tokens[0] for tokens in spelt if len(tokens) == 1]
    rng = random.Random(0)
    return torch.tensor([rng.choices(words, k=length) for _ in range(rows)])


@pytest.mark.parametrize("generated", [40, 4000])
@pytest.mark.parametrize(("rows", "order"), [(1, "kept"), (32, "kept"), (32, "shuffled")])
@pytest.mark.parametrize("kind", CONSTRAINTS)
def test_step(benchmark, results, tokenizer, kind, rows, order, generated):
    """Shuffled rows change places at each step, as beams do."""
    start = PROMPT_LENGTH + generated - STEPS // 2
    ids = word_rows(tokenizer, rows, start + STEPS)
    scores = torch.randn(rows, len(tokenizer))
    processor = ts.LogitsProcessor(CONSTRAINTS[kind](), tokenizer)

    def steps():
        for length in range(start + 1, start + STEPS + 1):
            places = torch.randperm(rows) if order == "shuffled" else torch.arange(rows)
            yield (ids[places, :length], scores), {}

    processor.reset(prompt_length=PROMPT_LENGTH)
    for arguments, _ in steps():
        processor(*arguments)
    processor(ids[:, :start], scores)
    # The prompt's length served to jump here. Each timed step must be told from a new prompt.
    processor._knows_prompt_length = False

    timed, clones = steps(), []

    # A shared machine changes speed from second to second, so the two are timed in turn.
    def clone_and_step():
        arguments = next(timed)
        began = perf_counter()
        scores.clone()
        clones.append(perf_counter() - began)
        return arguments

    benchmark.group = f"processor, batch of {rows}"
    masked = benchmark.pedantic(processor, setup=clone_and_step, rounds=STEPS)
    results.baselines[kind, rows, order, generated] = median(clones)
    assert masked.isfinite().sum(dim=1).min() > 1000
