"""One driver holds many searches, and each gives what it would have given alone."""

import weakref

import pytest

import tokensieve as ts
from tests.scripted import END, PLAIN, PROMPT, Scripted, photosynthesis, tiny_model, tiny_tokenizer
from tokensieve._sampler.beams import BeamSearch
from tokensieve._sampler.counts import Counts
from tokensieve._sampler.decoder import CachingDecoder, Decoder, Decoders
from tokensieve._sampler.driver import Ask, Driver
from tokensieve._sampler.options import BeamOptions, SamplingOptions
from tokensieve._sampler.search import Search
from tokensieve._sampler.writer import Writer

WORDS = ts.Regex("[a-m]{2,4}( [a-m]{2,4}){1,3}")
PROMPTS = [[5, 9], [14], [3, 22, 7, 1], [8, 8]]


@pytest.fixture(scope="module")
def sampler():
    return ts.Sampler(tiny_model(), tiny_tokenizer())


def writer(sampler, prompt, known=SamplingOptions, **options):
    return Writer(sampler._task(prompt, WORDS, options, known))


def answering(sampler, rounds):
    decoders = Decoders(lambda prompt: CachingDecoder(sampler.model, prompt))

    def answer(asks):
        rounds.append(len(asks))
        return decoders.answer(asks)

    return answer


def course(result):
    return result.trace.steps, result.trace.backtracks, result.trace.totals.forward_passes


@pytest.mark.parametrize("at_once", [1, 3, 8])
def test_searches_side_by_side_equal_searches_alone(sampler, at_once):
    calls = [(p, {"seed": n, "max_new_tokens": 8 + 3 * n}) for n, p in enumerate(PROMPTS)]
    searches = [Search(writer(sampler, prompt, **options)).result() for prompt, options in calls]
    rounds = []
    together = Driver(searches, answering(sampler, rounds), at_once=at_once).results()
    alone = [sampler.generate(prompt, WORDS, **options) for prompt, options in calls]
    assert list(map(course, together)) == list(map(course, alone))
    assert any(result.backtracks for result in together)
    assert max(rounds) == min(at_once, len(PROMPTS))


def test_beams_and_streams_share_a_driver(sampler):
    options = {"seed": 1, "max_new_tokens": 9}
    searches = [
        BeamSearch(writer(sampler, PROMPTS[0], BeamOptions, **options)).results(),
        Search(writer(sampler, PROMPTS[1], **options)).steps(),
        Search(writer(sampler, PROMPTS[2], **options)).steps(),
    ]
    driver = Driver(searches, answering(sampler, []), at_once=3)
    settled = list(driver.steps())
    beams, *streamed = driver.results()
    alone = sampler.beam_search(PROMPTS[0], WORDS, do_sample=True, **options)
    assert [beam.text for beam in beams] == [beam.text for beam in alone]
    for number, result in enumerate(streamed, 1):
        assert tuple(step for whose, step in settled if whose == number) == result.trace.steps


def test_a_prompt_that_nobody_asks_about_frees_its_decoder():
    model, made = Scripted({}), []

    def decoder_for(prompt):
        made.append(weakref.ref(decoder := Decoder(model, prompt)))
        return decoder

    decoders = Decoders(decoder_for)
    for prompts in [(0,), (0, 0)], [(0, 0)]:
        decoders.answer([Ask(prompt, [()], Counts()) for prompt in prompts])
    assert [decoder() is None for decoder in made] == [True, False]


def test_each_text_counts_its_own_work():
    first, second = photosynthesis().samples(2, ts.Regex(PLAIN), do_sample=False)
    assert second.trace.totals.forward_passes == first.trace.totals.forward_passes - 1
    assert second.trace.totals.prefill_seconds == second.trace.totals.compile_seconds == 0


def test_each_text_has_a_generator_of_its_own():
    model = Scripted({}, otherwise={"a": 0.5, "b": 0.5, END: 0.0})

    def texts(length, seed=0):
        return [result.text for result in model.samples(3, max_new_tokens=length, seed=seed)]

    assert [text[:20] for text in texts(30)] == texts(20)
    assert len({*texts(30), *texts(30, seed=1), *texts(30, seed=-1)}) == 9
    alone = model.sampler.generate(PROMPT, temperature=1.0, seed=0, max_new_tokens=30)
    assert texts(30)[0] == alone.text
