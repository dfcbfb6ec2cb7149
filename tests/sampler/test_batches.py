"""Rows that share forward passes get what they would have got alone."""

import random

import pytest
import torch

import tokensieve as ts
from tests.sampler.test_decoder import KINDS
from tests.scripted import END, PROMPT, Scripted, tiny_model, tiny_tokenizer
from tokensieve._sampler.counts import Counts
from tokensieve._sampler.driver import Ask
from tokensieve._sampler.shared_decoder import SharedDecoder, can_share

SHARING = ["llama", "sliding", "sliding and full", "learnt positions"]
WORDS = ts.Regex("[a-m]{2,4}( [a-m]{2,4}){1,3}")
PROMPTS = [[5, 9], [14], [3, 22, 7, 1, 9, 30, 2, 4], [8, 8], [5, 9]]
GREEDY = {"do_sample": False, "max_new_tokens": 14}


def shapes_fed(model):
    shapes = []
    model.get_input_embeddings().register_forward_hook(
        lambda _module, inputs, _output: shapes.append(tuple(inputs[0].shape))
    )
    return shapes


def course(result):
    return result.token_ids, [(back.position, back.abandoned) for back in result.trace.backtracks]


@pytest.mark.parametrize("kind", KINDS)
def test_only_caches_of_keys_and_values_are_shared(kind):
    assert can_share(tiny_model(kind)) == (kind in SHARING)


def test_rotations_that_depend_on_the_longest_row_are_not_shared():
    assert not can_share(tiny_model(rope_scaling={"rope_type": "dynamic", "factor": 2.0}))


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("kind", [*SHARING, "shared keys"])
def test_rows_that_are_forked_cut_back_dropped_and_added_equal_a_fresh_pass(kind, seed):
    model, chance = tiny_model(kind), random.Random(seed)
    decoder = SharedDecoder(model)
    assert can_share(model)

    def tokens(count):
        return tuple(chance.randrange(64) for _ in range(count))

    def changed(row):
        kept = max(1, len(row) - chance.choice([0, 0, 0, 0, 1, 3, 9]))
        return (row[:kept] + tokens(chance.choice([0, 1, 1, 1, 1, 2, 7])))[:60]

    rows = [tokens(3)]
    for _ in range(40):
        if chance.random() < 0.3:
            rows = [(row + tokens(1))[:60] for row in rows]
        else:
            rows = [changed(chance.choice(rows)) for _ in range(chance.randint(1, 5))]
            rows += [tokens(chance.randint(1, 12)) for _ in range(chance.choice([0, 0, 1, 2]))]
        answers = decoder.answer([Ask(row[:1], [row[1:]], Counts()) for row in rows])
        for row, logits in zip(rows, answers, strict=True):
            with torch.no_grad():
                expected = model(torch.tensor([row])).logits[:, -1]
            torch.testing.assert_close(logits, expected, atol=5e-4, rtol=1e-3)


@pytest.mark.parametrize("batch_size", [None, 2])
@pytest.mark.parametrize("kind", KINDS)
def test_a_greedy_batch_equals_its_rows_alone(kind, batch_size):
    sampler = ts.Sampler(tiny_model(kind), tiny_tokenizer())
    each = [WORDS, None, WORDS & ts.Ban(["a"]), ts.Require(["ab"]), ts.Regex("[n-z ]+")]
    options = {**GREEDY, "max_retries": 4}
    alone = [sampler.generate(p, c, **options) for p, c in zip(PROMPTS, each, strict=True)]
    together = sampler.generate_batch(PROMPTS, each, batch_size=batch_size, **options)
    assert list(map(course, together)) == list(map(course, alone))
    assert len({result.backtracks for result in alone}) > 1


def test_rows_share_passes_and_no_step_back_reads_a_prompt_again():
    model = tiny_model()
    fed = shapes_fed(model)
    prompts = [[first] * 20 for first in range(1, 7)]
    results = ts.Sampler(model, tiny_tokenizer()).generate_batch(prompts, WORDS, **GREEDY)
    assert any(result.backtracks for result in results)
    assert fed[0] == (6, 20)
    assert max(length for _, length in fed[1:]) <= 8
    assert len(fed) < sum(result.trace.totals.forward_passes for result in results) / 2


@pytest.mark.parametrize(("options", "most"), [({"batch_size": 3}, 3), ({}, 32)])
def test_the_batch_size_bounds_the_rows(options, most):
    model = tiny_model()
    fed = shapes_fed(model)
    prompts = [[first] for first in range(1, 50)]
    ts.Sampler(model, tiny_tokenizer()).generate_batch(prompts, max_new_tokens=3, **options)
    assert max(rows for rows, _ in fed) == most


def test_a_seeded_row_depends_on_its_place_and_not_on_the_batch_size():
    sampler = ts.Sampler(tiny_model(), tiny_tokenizer())

    def texts(**options):
        results = sampler.generate_batch([[5]] * 4, WORDS, seed=1, max_new_tokens=12, **options)
        return [result.text for result in results]

    many = sampler.generate_many([5], WORDS, num_return_sequences=4, seed=1, max_new_tokens=12)
    assert texts() == texts(batch_size=1) == [result.text for result in many]
    assert len(set(texts())) == 4


def test_a_refused_row_loses_no_other():
    model = Scripted({"": {"a": 0.5, "b": 0.5}})
    each = [ts.Choice([letter]) for letter in "aba"]
    rules = [lambda text, _: "b" not in text]
    first, refused, last = model.sampler.generate_batch([PROMPT] * 3, each, rules=rules)
    assert (first.text, last.text, first.trace.refusal) == ("a", "a", "")
    assert (refused.finish_reason, refused.is_complete) == ("refused", False)
    assert refused.trace.refusal.startswith("no way on at the start of the text")


def test_a_bad_row_is_named_before_the_model_runs():
    model = Scripted({}, otherwise={"a": 0.5, END: 0.5})
    each = [None, ts.Regex("a{9}")]
    with pytest.raises(ts.BudgetError, match=r"^prompts\[1\]: ") as caught:
        model.sampler.generate_batch([PROMPT, PROMPT], each, max_new_tokens=3)
    assert caught.value.enough == 9
    assert not model.asked


@pytest.mark.parametrize(
    ("prompts", "options", "error", "message"),
    [
        ("one prompt", {}, ts.ArgumentTypeError, "must be a list of prompts, not str"),
        ([{"role": "user", "content": "a"}], {}, ts.ArgumentTypeError, r"prompts\[0\]: a prompt"),
        ([PROMPT], {"constraint": [None, None]}, ts.ArgumentError, "1 prompts, but 2 constraints"),
        ([PROMPT], {"batch_size": 0}, ts.ArgumentError, "batch_size must be a whole number from"),
        ([PROMPT], {"progress": "yes"}, ts.ArgumentTypeError, "progress must be True or False"),
        ([], {"temperture": 1}, ts.ArgumentTypeError, "^unknown option 'temperture'"),
    ],
)
def test_bad_arguments(prompts, options, error, message):
    with pytest.raises(error, match=message):
        Scripted({}).sampler.generate_batch(prompts, **options)


def test_no_prompts_give_no_results_and_a_bar_is_drawn_only_if_asked(capsys):
    sampler = Scripted({}).sampler
    assert sampler.generate_batch([]) == []
    sampler.generate_batch(iter([PROMPT, PROMPT]))
    assert capsys.readouterr().err == ""
    sampler.generate_batch([PROMPT, PROMPT], progress=True)
    assert "2/2" in capsys.readouterr().err
