"""Computing masks on a background thread while the model reads the prompt."""

import itertools
import multiprocessing
import os
import subprocess
import sys
import threading
import weakref
from types import SimpleNamespace

import pytest
import torch

import tokensieve as ts
from tests.scripted import tiny_model, tiny_tokenizer
from tests.vllm.worker import Worker
from tokensieve._decoding import ahead
from tokensieve._decoding.lexicon import Lexicon
from tokensieve.vllm import extra_args

PATIENCE = 60


def threads():
    return [thread for thread in threading.enumerate() if thread.name == "tokensieve-prepare"]


def wait():
    for thread in threads():
        thread.join(PATIENCE)
    assert threads() == []


def start(lexicon, *constraints, busy_cores=1):
    ahead.start_preparing(constraints, lexicon, busy_cores=busy_cores)


def story():
    return ts.Words(["a", "cat", "sat", "on", "mat"]) & ts.Require(["cat", "mat"])


@pytest.fixture(autouse=True)
def _cores_and_time_to_spare(monkeypatch):
    wait()
    monkeypatch.setattr(ahead, "_cores", lambda: 10_000)
    monkeypatch.setattr(ahead, "_SECONDS", 10 * PATIENCE)
    yield
    ahead.stop_preparing()
    wait()


@pytest.fixture
def lexicon():
    return Lexicon(tiny_tokenizer(), 64)


@pytest.fixture
def prepared(monkeypatch):
    """The constraint of each call of `prepare`, which is always done at once."""
    calls = []
    monkeypatch.setattr(ahead, "_SECONDS_A_CALL", PATIENCE)
    monkeypatch.setattr(ts.Vocabulary, "prepare", lambda _, c, seconds: calls.append(c))
    return calls


@pytest.fixture
def endless(monkeypatch):
    """Makes `prepare` never get done. The event is set once it has been called."""
    called = threading.Event()
    monkeypatch.setattr(ahead, "_SECONDS_A_CALL", 0)
    monkeypatch.setattr(ts.Vocabulary, "prepare", lambda *_, seconds: called.set())
    return called


def test_it_fills_the_caches_and_keeps_nothing_alive(lexicon):
    constraint = ts.Regex("[a-z]+ [a-z]+")
    start(lexicon, constraint)
    wait()
    assert lexicon.vocabulary.cache_bytes > 0
    alive = weakref.ref(constraint)
    del constraint
    assert alive() is None


def test_a_constraint_is_prepared_once_for_each_vocabulary(lexicon, prepared):
    first, second = story(), story()
    for tokens in lexicon, lexicon, Lexicon(tiny_tokenizer(32), 32):
        start(tokens, first, second, first)
        wait()
    assert prepared == [first, second, first, second]


def test_it_does_not_run_where_it_would_not_pay(lexicon, prepared):
    start(lexicon, story(), busy_cores=10_000)
    start(Lexicon(tiny_tokenizer(), 64, end_tokens=[2]), story())
    wait()
    lexicon.vocabulary.cache_budget = 0
    start(lexicon, story())
    wait()
    assert prepared == []


def test_what_comes_meanwhile_is_passed_over_until_its_next_use(lexicon, endless):
    start(lexicon, story())
    assert endless.wait(PATIENCE)
    later = [ts.Choice([str(number)]) for number in range(50)]
    for constraint in later:
        start(lexicon, constraint)
    assert len(threads()) == 1
    ahead.stop_preparing()
    wait()
    endless.clear()
    start(lexicon, later[0])
    assert endless.wait(PATIENCE)


def test_it_stops_when_its_time_is_up(lexicon, endless, monkeypatch):
    monkeypatch.setattr(ahead, "perf_counter", itertools.count().__next__)
    start(lexicon, story())
    wait()
    assert endless.is_set()


@pytest.mark.filterwarnings("error::pytest.PytestUnhandledThreadExceptionWarning")
def test_an_error_is_left_to_the_matcher(lexicon):
    unspellable, fine = ts.Choice(["É"]), ts.Regex("[a-z]+")
    start(lexicon, unspellable, fine)
    wait()
    assert lexicon.vocabulary.cache_bytes > 0
    with pytest.raises(ts.ConstraintError, match="no token for"):
        lexicon.matcher(unspellable)


def test_a_thread_that_cannot_start_is_no_error(lexicon, prepared, monkeypatch):
    def refuse(_):
        raise RuntimeError("can't start new thread")

    constraint = story()
    with monkeypatch.context() as patch:
        patch.setattr(threading.Thread, "start", refuse)
        start(lexicon, constraint)
    start(lexicon, constraint)
    wait()
    assert prepared == [constraint]


@pytest.mark.skipif(not hasattr(os, "fork"), reason="this system can't fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_both_sides_of_a_fork_can_prepare(lexicon, endless):
    def prepares():
        endless.clear()
        start(lexicon, story())
        assert endless.wait(PATIENCE)

    prepares()
    child = multiprocessing.get_context("fork").Process(target=prepares)
    child.start()
    child.join(2 * PATIENCE)
    child.kill()
    assert child.exitcode == 0
    wait()
    prepares()


_EXIT_MEANWHILE = """
import time, tokenizers, tokensieve as ts
from tokensieve._decoding import ahead, lexicon
tokenizer = tokenizers.Tokenizer(tokenizers.models.BPE({"a": 0, "b": 1}, []))
tokenizer.decoder = tokenizers.decoders.ByteLevel()
tokenizer.add_special_tokens(["<end>"])
tokens = lexicon.Lexicon(tokenizer, 3, [2])
ahead._SECONDS, ahead._SECONDS_A_CALL, ahead._may_go_on = 600, 1e-6, lambda _: True
ahead.start_preparing([ts.Regex("[ab]*a[ab]{24}")], tokens, busy_cores=0)
while not tokens.vocabulary.cache_bytes:
    time.sleep(0.001)
print(ahead._working.locked())
"""


def test_the_process_exits_cleanly_meanwhile():
    command = [sys.executable, "-c", _EXIT_MEANWHILE]
    done = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE)
    assert (done.returncode, done.stdout, done.stderr) == (0, "True\n", "")


def by_sampler(constraint, prefill):
    model = tiny_model()
    model.register_forward_pre_hook(lambda *_: prefill())
    sampler = ts.Sampler(model, tiny_tokenizer())
    return sampler.generate([1], constraint, seed=0, max_new_tokens=12).token_ids


def by_processor(constraint, prefill):
    model = tiny_model()
    processor = ts.LogitsProcessor(constraint, tiny_tokenizer(), max_new_tokens=12)
    prefill()
    options = {"logits_processor": [processor], "max_new_tokens": 12, "do_sample": True}
    return model.generate(torch.tensor([[1]]), **options).tolist()


def by_vllm(constraint, prefill):
    torch.manual_seed(0)
    worker = Worker(tiny_tokenizer())
    worker.add(0, extra_args(constraint), max_tokens=12)
    prefill()
    for _ in range(12):
        worker.commit(0, worker.step({0: []})[0].tolist())
        if worker.histories[0][-1] == 0:
            break
    return worker.histories[0]


each_back_end = pytest.mark.parametrize("generate", [by_sampler, by_processor, by_vllm])


@each_back_end
def test_it_runs_during_the_prefill_and_no_longer(generate, endless):
    seen = []
    generate(story(), lambda: seen.append(endless.wait(PATIENCE)))
    wait()
    assert seen[0]


@each_back_end
def test_results_are_the_same_with_and_without_it(generate, monkeypatch):
    monkeypatch.setattr(ahead, "_SECONDS", 0.2)
    after_it, beside_it = generate(story(), wait), generate(story(), lambda: None)
    monkeypatch.setattr(ahead, "_cores", lambda: 1)
    assert after_it == beside_it == generate(story(), lambda: None)


@pytest.mark.parametrize(("device", "calls"), [("cpu", 0), ("cuda", 1)])
def test_a_model_on_an_accelerator_leaves_cores_spare(prepared, monkeypatch, device, calls):
    def next_logits(_):
        wait()
        return torch.zeros(64)

    monkeypatch.setattr(torch, "get_num_threads", ahead._cores)
    model = SimpleNamespace(next_logits=next_logits, device=torch.device(device))
    ts.Sampler(model, tiny_tokenizer()).generate([1], story(), max_new_tokens=12)
    assert len(prepared) == calls
