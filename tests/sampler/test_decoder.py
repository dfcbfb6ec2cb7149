"""The sampler's use of a transformers model: its caches, and agreement with `generate`."""

import gc
import random

import pytest
import torch
import transformers

import tokensieve as ts
from tests.scripted import tiny_model, tiny_tokenizer
from tokensieve._sampler.counts import Counts
from tokensieve._sampler.decoder import CachingDecoder
from tokensieve._sampler.shared_decoder import can_share

KINDS = [
    "llama",
    "sliding",
    "sliding and full",
    "convolution",
    "recurrent",
    "recurrent and full",
    "list of tensors",
    "learnt positions",
]
PROMPT = (5, 9, 14, 3, 22, 7)
LIKES_LOW_IDS = transformers.LogitsProcessorList([lambda _, scores: scores - torch.arange(64) / 9])


def fresh_logits(model, rows):
    with torch.no_grad():
        return model(torch.tensor([PROMPT + row for row in rows]), use_cache=False).logits[:, -1]


def reference(model, prompt=PROMPT, **options):
    ids = torch.tensor([prompt])
    return model.generate(
        ids, attention_mask=torch.ones_like(ids), return_dict_in_generate=True, **options
    )


def count_tokens_fed(model):
    lengths = []
    model.get_input_embeddings().register_forward_hook(
        lambda _module, inputs, _output: lengths.append(inputs[0].shape[1])
    )
    return lengths


@pytest.mark.parametrize("may_rewind", [True, False])
@pytest.mark.parametrize("kind", KINDS)
def test_logits_after_any_rewind_equal_a_fresh_pass(kind, may_rewind):
    model = tiny_model(kind)
    decoder = CachingDecoder(model, PROMPT, may_rewind=may_rewind)
    chance = random.Random(1)
    row = ()
    for move in range(70):
        if move > 30 and chance.random() < 0.4:
            row = row[: max(0, len(row) - chance.choice([0, 1, 2, 3, 8, 25]))]
        row += tuple(chance.randrange(64) for _ in range(chance.choice([0, 1, 1, 1, 1, 1, 2])))
        row = row[:50]
        expected = fresh_logits(model, [row])
        torch.testing.assert_close(decoder.logits([row], Counts()), expected, atol=5e-4, rtol=1e-3)


@pytest.mark.parametrize("kind", [kind for kind in KINDS if kind != "list of tensors"])
def test_logits_of_reordered_beams_equal_a_fresh_pass(kind):
    model = tiny_model(kind)
    decoder = CachingDecoder(model, PROMPT)
    chance = random.Random(2)
    rows = [()]
    for width in (3, 4, 4, 2, 1, 1, 3, 3):
        rows = [(*chance.choice(rows), chance.randrange(64)) for _ in range(width)]
        expected = fresh_logits(model, rows)
        torch.testing.assert_close(decoder.logits(rows, Counts()), expected, atol=5e-4, rtol=1e-3)


@pytest.mark.parametrize("kind", KINDS)
def test_there_is_one_prefill_however_many_texts_and_steps_back(kind):
    model = tiny_model(kind)
    fed = count_tokens_fed(model)
    results = ts.Sampler(model, tiny_tokenizer()).generate_many(
        PROMPT,
        ts.Regex("[a-m ]{20,}"),
        num_return_sequences=2,
        max_new_tokens=24,
        min_mass=0.6,
        max_retries=2,
        seed=0,
    )
    assert sum(result.backtracks for result in results) > 0
    assert fed[0] == len(PROMPT)
    assert max(fed[1:]) <= (3 if can_share(model) else 1)
    passes = [result.trace.totals.forward_passes for result in results]
    assert max(passes) <= len(fed) < sum(passes) if can_share(model) else sum(passes) == len(fed)


@pytest.mark.parametrize("kind", KINDS)
def test_greedy_equals_generate_for_every_cache(kind):
    model = tiny_model(kind)
    expected = reference(model, do_sample=False, max_new_tokens=15).sequences[0, len(PROMPT) :]
    sampler = ts.Sampler(model, tiny_tokenizer())
    assert (
        sampler.generate(PROMPT, do_sample=False, max_new_tokens=15).token_ids == expected.tolist()
    )


@pytest.mark.parametrize(
    "options",
    [
        {"do_sample": False, "repetition_penalty": 1.8},
        {"do_sample": False, "bad_words_ids": [[n] for n in range(1, 40)] + [[45, 50]]},
        {"do_sample": False, "prefix_allowed_tokens_fn": lambda _, ids: [len(ids), len(ids) + 9]},
        {"do_sample": False, "eos_token_id": list(range(30, 64))},
        {"do_sample": False, "eos_token_id": list(range(30, 64)), "min_new_tokens": 7},
        {"do_sample": False, "no_repeat_ngram_size": 1},
        {"do_sample": True, "temperature": 0.5, "top_k": 9, "logits_processor": LIKES_LOW_IDS},
        {"do_sample": True, "temperature": 1.3, "top_k": 7},
        {"do_sample": True, "temperature": 0.8, "top_k": 0, "top_p": 0.6},
        {
            "do_sample": True,
            "temperature": 1.0,
            "top_k": 0,
            "min_p": 0.2,
            "repetition_penalty": 2.0,
        },
    ],
    ids=lambda options: " ".join(options),
)
def test_options_mean_what_they_do_in_transformers(options):
    model = tiny_model()
    options = {**options, "max_new_tokens": 20, "output_scores": True}
    torch.manual_seed(3)
    expected = reference(model, **options)
    torch.manual_seed(3)
    result = ts.Sampler(model, tiny_tokenizer()).generate(PROMPT, **options)
    assert result.token_ids == expected.sequences[0, len(PROMPT) :].tolist()
    torch.testing.assert_close(torch.stack(result.scores), torch.cat(expected.scores))


def test_the_models_own_generation_config_gives_the_defaults():
    model = tiny_model()
    sampler = ts.Sampler(model, tiny_tokenizer())
    options = {"do_sample": False, "max_new_tokens": 30}
    plain = sampler.generate(PROMPT, **options).token_ids
    model.generation_config.repetition_penalty = 5.0
    penalised = sampler.generate(PROMPT, **options).token_ids
    assert plain != penalised == reference(model, **options).sequences[0, len(PROMPT) :].tolist()
    assert sampler.generate(PROMPT, repetition_penalty=1, **options).token_ids == plain


@pytest.mark.parametrize("length_penalty", [0.0, 1.0, 2.0])
@pytest.mark.parametrize("end_ids", [[0], [0, 1, 2, 3, 4, 5, 6]])
def test_beam_search_equals_generate(length_penalty, end_ids):
    model = tiny_model()
    options = {"num_beams": 3, "max_new_tokens": 8, "length_penalty": length_penalty}
    options |= {"eos_token_id": end_ids, "repetition_penalty": 1.3}
    expected = reference(model, num_return_sequences=1, output_scores=True, **options)
    best = ts.Sampler(model, tiny_tokenizer()).beam_search(PROMPT, **options)[0]
    assert best.token_ids == expected.sequences[0, len(PROMPT) :].tolist()
    assert best.score == pytest.approx(expected.sequences_scores.item(), abs=1e-4)


def test_logits_wider_than_the_tokenizer_never_become_text():
    sampler = ts.Sampler(tiny_model(vocab_size=200), tiny_tokenizer(64))
    result = sampler.generate(PROMPT, ts.Regex(".{20,}"), max_new_tokens=30, seed=0, min_mass=0)
    assert max(result.token_ids) < 64
    assert any(c.text.startswith("<") for step in result.trace.steps for c in step.candidates)


def test_half_precision_works():
    sampler = ts.Sampler(tiny_model().bfloat16(), tiny_tokenizer())
    assert sampler.generate(PROMPT, ts.Choice(["abc", "de"]), seed=0).text in ("abc", "de")


def test_interleaved_streams_of_one_sampler_keep_apart():
    sampler = ts.Sampler(tiny_model(), tiny_tokenizer())
    calls = [{"seed": seed, "max_new_tokens": 12, "eos_token_id": 63} for seed in (1, 2)]
    pairs = list(zip(*(sampler.stream(PROMPT, **call) for call in calls), strict=False))
    assert len(pairs) > 3
    for pieces, call in zip(zip(*pairs, strict=True), calls, strict=True):
        assert sampler.generate(PROMPT, **call).text.startswith("".join(pieces))


def test_too_few_learnt_positions_are_refused_before_any_work():
    sampler = ts.Sampler(tiny_model("learnt positions"), tiny_tokenizer())
    with pytest.raises(ts.ArgumentError, match=r"64 positions.*6 tokens.*max_new_tokens=60"):
        sampler.generate(PROMPT, max_new_tokens=60)


def test_nan_logits_are_an_error():
    model = tiny_model()
    model.lm_head.weight.data[3] = torch.nan
    with pytest.raises(ts.ModelError, match="NaN"):
        ts.Sampler(model, tiny_tokenizer()).generate(PROMPT)


@pytest.mark.parametrize("kind", ["llama", "convolution"])
def test_memory_at_2000_tokens_is_the_cache_and_a_fixed_window(kind):
    width = 600

    def live_tensor_bytes():
        gc.collect()
        storages = (t.untyped_storage() for t in gc.get_objects() if type(t) is torch.Tensor)
        return sum({storage.data_ptr(): storage.nbytes() for storage in storages}.values())

    model = tiny_model(kind, vocab_size=width)
    constraint = ts.Regex("[a-t ]{9000,}")
    stream = ts.Sampler(model, tiny_tokenizer(width)).stream(
        PROMPT, constraint, max_new_tokens=2000, budget=False, seed=0
    )
    before = live_tensor_bytes()
    for _ in range(1990):
        next(stream)
    full_layers = 2 if kind == "llama" else 1
    if kind == "convolution" and transformers.__version__.startswith("4."):
        full_layers += 5  # Its cache has no layers to share, so each snapshot is a whole copy.
    cache_bytes = full_layers * 2 * (2000 + len(PROMPT)) * 16 * 4
    assert live_tensor_bytes() - before <= cache_bytes + 40 * width * 4
    list(stream)
    assert len(stream.result.token_ids) == 2000
    assert stream.result.backtracks > 0


@pytest.mark.parametrize("beams", [1, 3])
def test_the_cache_is_dropped_where_long_rope_switches(beams):
    window = {"original_max_position_embeddings": len(PROMPT) + 5}
    rope = {"rope_type": "longrope", "short_factor": [1.0] * 4, "long_factor": [6.0] * 4}
    model = tiny_model(max_position_embeddings=64, rope_scaling=rope | window)
    decoder = CachingDecoder(model, PROMPT)
    for length in 1, 4, 5, 6, 7, 5, 6, 3, 9, 10, 8, 2:
        rows = [tuple(range(beam, beam + length)) for beam in range(beams)]
        logits = decoder.logits(rows, Counts())
        torch.testing.assert_close(logits, fresh_logits(model, rows), atol=5e-4, rtol=1e-3)
    # A branch that leaves the cached row inside the window, and ends outside it.
    for row in tuple(range(9)), (0, *range(20, 28)):
        logits = decoder.logits([row], Counts())
        torch.testing.assert_close(logits, fresh_logits(model, [row]), atol=5e-4, rtol=1e-3)
