"""One search serves torch's logits and numpy's, and shapes both as transformers does."""

import math
from collections import Counter

import numpy as np
import pytest
import torch
import transformers

import tokensieve as ts
from tests.scripted import tiny_model, tiny_tokenizer
from tokensieve._sampler import arrays
from tokensieve._sampler.model import Model
from tokensieve._sampler.options import Settings
from tokensieve._sampler.penalties import penalties_of
from tokensieve._sampler.truncation import truncated

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
LIBRARIES = pytest.mark.parametrize("convert", [torch.tensor, np.float32], ids=["torch", "numpy"])
WORDS = ts.Regex("abc [a-m]{2,4}( [a-m]{2,4}){1,3}")
BAD = ((3,), (1, 2), (2, 2, 5), (0, 1, 2, 3, 4, 5, 6))


class InNumpy(Model):
    def zeros(self, size):
        return np.zeros(size, np.float32)

    def answer(self, **options):
        answer = super().answer(**options)
        return lambda asks: [logits.numpy() for logits in answer(asks)]


class NumpySampler(ts.Sampler):
    @property
    def _model(self):
        return InNumpy(self.model)


@pytest.fixture(scope="module")
def samplers():
    parts = tiny_model(), tiny_tokenizer()
    return ts.Sampler(*parts), NumpySampler(*parts)


@LIBRARIES
@pytest.mark.parametrize(
    ("options", "reference"),
    [
        ({"repetition_penalty": 1.3}, transformers.RepetitionPenaltyLogitsProcessor(1.3)),
        ({"no_repeat_ngram_size": 1}, transformers.NoRepeatNGramLogitsProcessor(1)),
        ({"no_repeat_ngram_size": 3}, transformers.NoRepeatNGramLogitsProcessor(3)),
        ({"bad_words_ids": BAD}, transformers.NoBadWordsLogitsProcessor([*map(list, BAD)])),
        ({"top_k": 5}, transformers.TopKLogitsWarper(5)),
        ({"top_k": 500}, transformers.TopKLogitsWarper(500)),
        ({"top_p": 0.8}, transformers.TopPLogitsWarper(0.8)),
        ({"top_p": 0.0}, transformers.TopPLogitsWarper(0.0)),
        ({"min_p": 0.1}, transformers.MinPLogitsWarper(0.1)),
    ],
)
def test_options_shape_logits_as_in_transformers(convert, options, reference):
    settings = Settings(**options)
    torch.manual_seed(0)
    for length in range(3, 60):
        ids, logits = torch.randint(4, (1, length)), 2 * torch.randn(40)
        logits[torch.randint(40, (10,))] = -math.inf
        row = convert(logits.tolist())
        for penalty in penalties_of(settings, frozenset(), 0):
            row = penalty(tuple(ids[0].tolist()), row)
        expected = reference(ids, logits[None])[0]
        assert truncated(row, settings).tolist() == pytest.approx(expected.tolist())


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"drafts": 4},
        {"jump": True},
        {"rules": [lambda text, _: "d" not in text]},
        {"repetition_penalty": 1.5, "no_repeat_ngram_size": 2, "min_new_tokens": 9},
        {"prefix_allowed_tokens_fn": lambda _, ids: range(40 + len(ids))},
        {"logits_processor": [lambda ids, scores: -scores]},
    ],
)
def test_greedy_texts_are_the_same_in_both(samplers, options):
    first, second = (
        each.generate([5, 9], WORDS, temperature=0, max_new_tokens=16, **options)
        for each in samplers
    )
    assert (first.token_ids, first.backtracks) == (second.token_ids, second.backtracks)
    masses = [[step.allowed_mass for step in each.trace.steps] for each in (first, second)]
    assert masses[0] == pytest.approx(masses[1], abs=1e-5)


def test_beams_and_labels_are_the_same_in_both(samplers):
    options = {"num_beam_groups": 2, "diversity_penalty": 1.0, "max_new_tokens": 12}
    first, second = (each.beam_search([5, 9], WORDS, **options) for each in samplers)
    assert {r.text: r.score for r in first} == pytest.approx({r.text: r.score for r in second})
    first, second = (each.choose([5], ["a", "b", "a b"]) for each in samplers)
    assert first == pytest.approx(second, abs=1e-5)


def test_scores_are_of_the_models_library_and_a_seed_repeats(samplers):
    for sampler, kind in zip(samplers, (torch.Tensor, np.ndarray), strict=True):
        results = [sampler.generate([5], WORDS, seed=s, output_scores=True) for s in (-1, -1, 2)]
        assert results[0].text == results[1].text != results[2].text
        assert isinstance(results[0].scores[0], kind)


@LIBRARIES
def test_draws_follow_the_weights(convert):
    weights = convert([-math.inf, math.log(0.7), -math.inf, math.log(0.3), -math.inf])
    dice = arrays.Dice(0)
    for draw in dice.draw, lambda row: int(dice.shaken(row).argmax()):
        counts = Counter(draw(weights) for _ in range(2000))
        assert counts.keys() == {1, 3}
        assert counts[1] / 2000 == pytest.approx(0.7, abs=0.04)
