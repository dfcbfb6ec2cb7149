"""A worker's batch. `real_vllm.py` runs the same cases on vLLM's own sampler."""

import json
import logging
import re

import pytest
import torch

import tokensieve as ts
from tokensieve._decoding.lexicon import Lexicon
from tokensieve.vllm import extra_args

from .worker import MAX_LENGTH, PROMPT, Worker

END = 50256
A, B, C, X = 64, 65, 66, 87
ABC = extra_args(ts.Choice(["abc", "bca"]))


@pytest.fixture
def worker(gpt2_tokenizer):
    return Worker(gpt2_tokenizer)


def allowed(worker, drafts, logits=None):
    """For each row, the first characters of what it allows, or `*` if that is everything."""
    rows = worker.step(drafts, logits)[1].isfinite()

    def firsts(row):
        return "".join(sorted({worker.tokenizer.decode(token)[0] for token in row.nonzero()}))

    return ["*" if row.all() else firsts(row) for row in rows]


def finish(worker, limits):
    """Generate from random logits, as far as each slot's end token or limit."""
    outputs = {slot: [] for slot in limits}
    while running := [s for s, out in outputs.items() if END not in out and len(out) < limits[s]]:
        tokens, _ = worker.step({slot: [] for slot in running})
        for slot, token in zip(running, tokens.tolist(), strict=True):
            outputs[slot].append(token)
            worker.commit(slot, [token])
    return [worker.tokenizer.decode(out, skip_special_tokens=True) for out in outputs.values()]


class TestBatch:
    @pytest.fixture(autouse=True)
    def _seeded(self):
        torch.manual_seed(0)

    @pytest.fixture
    def log(self, caplog, monkeypatch):
        monkeypatch.setattr(logging.getLogger("vllm.tokensieve"), "handlers", [caplog.handler])
        return caplog

    def test_rows_of_other_requests_are_untouched(self, worker):
        worker.add(0, None)
        worker.add(2, ABC)
        worker.add(1, {"other": 1})
        logits = torch.randn(3, worker.width)
        _, processed = worker.step({1: [], 2: [], 0: []}, logits)
        assert processed[[0, 2]].equal(logits[[0, 2]])
        assert allowed(worker, {2: [], 0: []}) == ["ab", "*"]
        assert allowed(worker, {0: []}) == ["*"]

    def test_each_text_is_complete_within_its_max_tokens(self, worker):
        schema = {"type": "array", "items": {"type": "string"}, "minItems": 2}
        worker.add(0, extra_args(ts.JsonSchema(schema)), max_tokens=7)
        worker.add(1, extra_args(ts.Regex("[a-z ]+") & ts.Require(["zebra"])), max_tokens=4)
        worker.add(2, ABC)
        listed, zebra, letters = finish(worker, {0: 7, 1: 4, 2: 16})
        assert len(json.loads(listed)) >= 2
        assert re.fullmatch(r"[a-z ]*\bzebra\b[a-z ]*", zebra)
        assert letters in ("abc", "bca")

    def test_the_models_length_bounds_the_budget(self, worker):
        room = MAX_LENGTH - len(PROMPT)
        worker.add(0, extra_args(ts.Regex("x*a")), [X] * (room - 1), max_tokens=1000)
        assert worker.tokenizer.decode(worker.step({0: []})[0]).endswith("a")
        assert worker.step({0: []})[1][0, X] == -torch.inf

    def test_a_recycled_slot_forgets_its_last_request(self, worker):
        worker.add(3, ABC, [A])
        assert allowed(worker, {3: []}) == ["b"]
        worker.add(3, ABC)
        assert allowed(worker, {3: []}) == ["ab"]
        worker.add(3, None)
        worker.add(0, ABC)
        assert allowed(worker, {3: [], 0: []}) == ["*", "ab"]

    def test_a_preempted_request_resumes_in_another_slot(self, worker):
        worker.add(0, ABC)
        worker.commit(0, [B])
        assert allowed(worker, {0: []}) == ["c"]
        worker.add(1, ABC, [B, C])
        assert allowed(worker, {1: []}) == ["a"]

    def test_rows_of_an_unfinished_prefill_move_nothing(self, worker):
        worker.add(0, ABC, [A])
        assert [allowed(worker, {0: []}) for _ in range(3)] == [["b"]] * 3

    def test_drafts_good_forbidden_and_missing(self, worker):
        for slot in range(3):
            worker.add(slot, ABC)
        worker.add(3, None)
        rows = allowed(worker, {1: [A, B], 3: [A], 0: [X, A], 2: [B, -1]})
        assert rows == ["ab", "b", "c", "*", "*", "ab", "<", "<", "ab", "c", "<"]
        worker.commit(1, [B, C])
        assert allowed(worker, {1: [A, END], 0: []}) == ["a", "<", "<", "ab"]

    def test_a_requests_stop_tokens_end_only_a_complete_text(self, worker):
        worker.add(0, extra_args(ts.Regex("a.*")), stop_token_ids=[A + 1000, X])
        worker.add(1, extra_args(ts.Regex("x*a")), stop_token_ids=[X])
        assert worker.step({0: [A], 1: []})[1][:, X].isfinite().tolist() == [False, True, False]

    def test_an_emptied_row_is_reopened(self, worker):
        worker.add(0, ABC)
        logits = torch.zeros(1, worker.width)
        logits[0, :END] = -torch.inf
        assert allowed(worker, {0: []}, logits) == ["ab"]

    def test_a_forbidden_token_forced_after_our_mask_ends_the_request(self, worker, log):
        worker.add(0, ABC)
        worker.commit(0, [X])
        assert allowed(worker, {0: []}) == ["<"]
        assert "forbids" in log.text

    def test_a_budget_too_small_cuts_the_text_off(self, worker, log):
        worker.add(0, extra_args(ts.Choice(["one two three"])), max_tokens=1)
        [text] = finish(worker, {0: 1})
        assert text in ("o", "on", "one")
        assert "cut off" in log.text

    @pytest.mark.parametrize(
        "bad",
        [{"tokensieve": "{"}, extra_args(ts.Grammar("root ::= <[999999]>"))],
        ids=["json", "id"],
    )
    def test_a_request_that_cannot_be_compiled_ends_alone(self, worker, log, bad):
        worker.add(0, bad)
        worker.add(1, ABC)
        assert allowed(worker, {0: [A], 1: []}) == ["<", "<", "ab"]
        assert "ended early" in log.text

    @pytest.mark.parametrize(
        "error", [ts.LimitError("too much"), BaseException("a panic")], ids=str
    )
    def test_a_mask_that_fails_ends_its_request_alone(self, worker, log, monkeypatch, error):
        class Failing:
            is_finished = False

            def fill_bitmask(self, *arguments):
                raise error

        with monkeypatch.context() as patch:
            patch.setattr(Lexicon, "matcher", lambda *arguments: Failing())
            worker.add(0, ABC)
        worker.add(1, ABC)
        assert allowed(worker, {0: [], 1: []}) == ["<", "ab"]
        assert str(error) in log.text
