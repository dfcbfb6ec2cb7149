"""Stop strings, least lengths, users' processors, `was_hurried`, `choose` and `astream`."""

import asyncio
import math
import threading

import pytest
import torch

import tokensieve as ts
from tests.scripted import END, PROMPT, Scripted, tiny_model, tiny_tokenizer


def reciting(*pieces):
    return Scripted({"".join(pieces[:at]): {piece: 1.0} for at, piece in enumerate(pieces)})


COUNTING = (" one", ".", " two", ". t", "hree", ".")


@pytest.mark.parametrize(
    ("stop", "text"),
    [
        (".", " one."),
        (["e. tw"], " one. two"),
        (["o."], " one. two. t"),
        (["zzz", "three"], " one. two. three"),
        (["zzz"], " one. two. three."),
    ],
)
def test_a_stop_string_ends_the_text_with_the_token_that_completes_it(stop, text):
    result = reciting(*COUNTING).greedy(stop_strings=stop)
    assert (result.text, result.finish_reason, result.is_complete) == (text, "stop", True)


@pytest.mark.parametrize("drafts", [0, 3])
@pytest.mark.parametrize(
    "demand",
    [
        {"constraint": ts.Regex(".*three.*")},
        {"rules": [lambda text, finished: not finished or "three" in text]},
    ],
)
def test_a_stop_string_ends_only_a_complete_text(demand, drafts):
    model = reciting(*COUNTING, " four")
    result = model.greedy(stop_strings=".", drafts=drafts, **demand)
    assert (result.text, result.is_complete) == (" one. two. three.", True)


def test_a_stop_string_ends_a_stream_and_a_beam():
    sampler = reciting(*COUNTING).sampler
    assert "".join(sampler.stream(PROMPT, stop_strings="two")) == " one. two"
    assert sampler.beam_search(PROMPT, stop_strings="two")[0].text == " one. two"


def test_a_processor_that_leaves_no_token_is_stepped_back_from():
    model = Scripted({"": {"a": 0.9, "b": 0.1}})

    def nothing_after_a(ids, scores):
        return scores - math.inf if model.tokens[ids[0, -1]] == "a" else scores

    assert model.greedy(logits_processor=[nothing_after_a]).text == "b"


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"stop_strings": [""]}, ts.ArgumentError, "can't be empty"),
        ({"stop_strings": [3]}, ts.ArgumentTypeError, "must be a string, not int"),
        ({"min_new_tokens": 9, "max_new_tokens": 8}, ts.ArgumentError, "=9 is more than"),
        ({"no_repeat_ngram_size": -1}, ts.ArgumentError, "from 0 up"),
        ({"drafts": 1000}, ts.ArgumentError, "from 0 to 256"),
        ({"batch_size": 2}, ts.ArgumentTypeError, "belongs to generate_batch"),
        ({"logits_processor": print}, ts.ArgumentTypeError, "must be a list"),
        ({"logits_processor": [lambda _, s: None]}, ts.ArgumentError, "of the same shape"),
        ({"logits_processor": [lambda _, s: s * math.nan]}, ts.ArgumentError, "NaN"),
    ],
)
def test_bad_options(options, error, message):
    with pytest.raises(error, match=message):
        reciting("a").greedy(**options)


def test_our_own_processor_is_refused_since_it_would_lose_its_place():
    model = reciting("a")
    ours = ts.LogitsProcessor(ts.Ban(["b"]), model.tokenizer)
    with pytest.raises(ts.ArgumentError, match="the constraint itself"):
        model.greedy(logits_processor=[ours])


@pytest.mark.parametrize(
    ("wishes", "options", "text", "was_hurried"),
    [
        ({"a": 0.55, ".": 0.45}, {}, "aaa.", True),
        ({"a": 0.55, ".": 0.45}, {"budget": False}, "aaaa", False),
        ({"b": 0.55, ".": 0.45}, {}, ".", False),
        ({"b": 0.35, "a": 0.33, ".": 0.32}, {}, "aaa.", True),
    ],
)
def test_only_the_budget_hurries(wishes, options, text, was_hurried):
    model = Scripted({}, otherwise=wishes, floor=1e-9, more_tokens=["a"])
    result = model.greedy(ts.Regex("a*[.]"), max_new_tokens=4, **options)
    assert (result.text, result.was_hurried) == (text, was_hurried)
    assert ts.Trace.from_json(result.trace.to_json()) == result.trace


def test_a_budget_that_spares_the_first_choice_does_not_hurry():
    model = Scripted({}, otherwise={".": 0.28, "a": 0.24, "b": 0.24, "c": 0.24})
    result = model.greedy(ts.Regex("[abc]*[.]"), max_new_tokens=1)
    assert (result.text, result.trace.steps[0].by_budget, result.was_hurried) == (".", True, False)


@pytest.mark.parametrize("kind", ["llama", "recurrent"])
def test_choose_equals_the_probabilities_by_hand(kind):
    model, tokenizer = tiny_model(kind), tiny_tokenizer()
    labels, prompt = ["ab", "abc", "b", " a cat"], [3, 22, 7, 5, 9]

    def whole_answer(label):
        answer = tokenizer.encode(label)
        with torch.no_grad():
            rows = model(torch.tensor([prompt + answer])).logits[0, 4:].double().softmax(1)
        spelt = math.prod(rows[at, token] for at, token in enumerate(answer))
        return float(spelt * rows[-1, [0, 63]].sum())

    weights = {label: whole_answer(label) for label in labels}
    sampler = ts.Sampler(model, tokenizer)
    chosen = sampler.choose(prompt, [*labels, "b"], eos_token_id=[0, 63], batch_size=3)
    assert list(chosen) == labels
    total = sum(weights.values())
    assert chosen == pytest.approx({label: w / total for label, w in weights.items()}, rel=1e-3)


@pytest.mark.parametrize(
    ("labels", "error", "message"),
    [
        ("yes", ts.ArgumentTypeError, "a list of strings, not str"),
        ([], ts.ArgumentError, "at least one"),
        (["a", 1], ts.ArgumentTypeError, "label 2 must be a string"),
        (["a", ""], ts.ArgumentError, "label 2 is empty"),
        (["a", "aZ"], ts.ArgumentError, "can't spell the label 'aZ'"),
        (["a\ud800"], ts.ArgumentError, "can't spell"),
        (["b"], ts.ModelError, "no probability to any"),
    ],
)
def test_bad_labels(labels, error, message):
    with pytest.raises(error, match=message):
        Scripted({"": {"a": 1.0}}, more_tokens=["b"]).sampler.choose(PROMPT, labels)


def test_astream_gives_the_pieces_and_the_result_of_stream():
    sampler = Scripted({}, otherwise={"a": 0.45, "b": 0.45, END: 0.1}).sampler

    async def read():
        stream = sampler.astream(PROMPT, ts.Regex("[ab]{12,}"), seed=1)
        return [piece async for piece in stream], stream.result

    pieces, result = asyncio.run(read())
    assert pieces == list(sampler.stream(PROMPT, ts.Regex("[ab]{12,}"), seed=1))
    assert result.text == "".join(pieces)


def test_astream_raises_to_its_reader():
    with pytest.raises(ts.ArgumentError, match="temperature"):
        asyncio.run(anext(reciting("a").sampler.astream(PROMPT, temperature=-1)))


def test_cancelling_astream_stops_the_model_before_its_next_piece():
    has_begun, is_cancelled = threading.Event(), threading.Event()

    class Waiting(Scripted):
        def next_logits(self, token_ids):
            has_begun.set()
            assert is_cancelled.wait(30), "the loop was blocked"
            return super().next_logits(token_ids)

    model = Waiting({}, otherwise={"a": 1.0})

    async def cancel():
        stream = model.sampler.astream(PROMPT, ts.Regex("a*"))
        reader = asyncio.ensure_future(anext(stream))
        await asyncio.to_thread(has_begun.wait, 30)
        reader.cancel()
        with pytest.raises(asyncio.CancelledError):
            await reader
        is_cancelled.set()
        return [piece async for piece in stream], stream.result

    assert asyncio.run(cancel()) == ([], None)
    assert model.asked == [""]
