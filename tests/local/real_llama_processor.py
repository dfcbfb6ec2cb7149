"""`tokensieve.llama_cpp.LogitsProcessor` in real completions."""

import json
import re

import jsonschema
import numpy as np
import pytest
from llama_cpp import LlamaGrammar, LogitsProcessorList
from llama_cpp.llama_speculative import LlamaPromptLookupDecoding

import tokensieve as ts
from tests.local.tiny_gguf import tiny
from tokensieve.llama_cpp import LogitsProcessor

PERSON = {
    "type": "object",
    "properties": {"job": {"enum": ["poet", "cook"]}, "age": {"type": "integer", "maximum": 99}},
    "required": ["job", "age"],
    "additionalProperties": False,
}


def complete(llm, *processors, prompt="Code:", **options):
    options = {"max_tokens": 20, "temperature": 0, **options}
    reply = llm.create_completion(
        prompt, logits_processor=LogitsProcessorList(processors), **options
    )
    return reply["choices"][0]["text"]


def favouring(token):
    def processor(_, scores):
        scores[token] = 1e4
        return scores

    return processor


def test_a_streamed_chat_is_valid_json(llm):
    processor = LogitsProcessor(ts.JsonSchema(PERSON), llm, max_new_tokens=30)
    messages = [{"role": "user", "content": "Who was Ada?"}]
    chunks = llm.create_chat_completion(messages, logits_processor=[processor], stream=True, seed=1)
    text = "".join(chunk["choices"][0]["delta"].get("content", "") for chunk in chunks)
    jsonschema.validate(json.loads(text), PERSON)


def test_a_prompt_that_is_one_token_longer_begins_a_new_text(llm):
    processor = LogitsProcessor(ts.Regex("[0-9][a-c]{2}"), llm)
    digit = complete(llm, processor, max_tokens=1)
    assert re.fullmatch("[0-9][a-c]{2}", complete(llm, processor, prompt=f"Code:{digit}"))


def test_a_loop_of_ones_own_is_followed_by_its_ids(tmp_path):
    llm = tiny(tmp_path)
    processors = LogitsProcessorList([LogitsProcessor(ts.Choice(["12345"]), llm)])
    for prompt in b"a b", b"c":
        llm.reset()
        llm.eval(llm.tokenize(prompt))
        tokens = []
        for _ in range(6):
            tokens.append(llm.sample(logits_processor=processors))
            llm.eval(tokens[-1:])
        assert (llm.detokenize(tokens), tokens[-1]) == (b"12345", llm.token_eos())


def test_a_budget_closes_the_text_or_raises_at_once(llm):
    sentence = ts.Regex("[a-z]+( [a-z]+)*!")
    assert "!" not in complete(llm, LogitsProcessor(sentence, llm), prompt="One two", max_tokens=3)
    processor = LogitsProcessor(sentence, llm, max_new_tokens=3)
    assert complete(llm, processor, prompt="One two", max_tokens=3).endswith("!")
    with pytest.raises(ts.BudgetError):
        LogitsProcessor(ts.Regex("[0-9]{9}"), llm, max_new_tokens=2)


@pytest.mark.parametrize("end", [0, 2])
def test_every_end_token_waits_for_a_whole_text(llm, end):
    text = complete(llm, favouring(end), LogitsProcessor(ts.Regex("[0-9]{2,30}"), llm))
    assert re.fullmatch("[0-9]{2}", text)


def test_a_token_that_the_engine_would_lose_is_not_counted(llm):
    texts = ts.Sampler.from_llama_cpp(llm).tokenizer.texts
    long = next(i for i, text in enumerate(texts) if text and len(text) > 32 and text.strip())
    wanted = texts[long].decode()
    processor = LogitsProcessor(ts.Choice([wanted]), llm, max_new_tokens=8)
    assert complete(llm, favouring(long), processor) == wanted


@pytest.mark.parametrize("text", ["yes", " yes", "é青"])
def test_the_constraint_covers_what_sentencepiece_returns(tmp_path, text):
    llm = tiny(tmp_path)
    processor = LogitsProcessor(ts.Choice([text]), llm)
    assert {complete(llm, processor, temperature=2, seed=seed) for seed in range(8)} == {text}


def test_the_constraint_overrides_an_earlier_processor(llm):
    def nothing(_, scores):
        return np.full_like(scores, -np.inf)

    assert complete(llm, nothing, LogitsProcessor(ts.Choice(["ok"]), llm)) == "ok"


def test_an_overridden_mask_ends_the_text_and_is_reported(llm, caplog):
    processor = LogitsProcessor(ts.Regex("[0-9]{9}"), llm)
    overrides = [favouring(llm.tokenize(b"x")[0])]

    def once(ids, scores):
        return overrides.pop()(ids, scores) if overrides else scores

    assert complete(llm, processor, once) == "x"
    assert isinstance(processor.error, ts.ArgumentError)
    assert "constraint forbids" in caplog.text
    assert re.fullmatch("[0-9]{9}", complete(llm, processor))
    assert processor.error is None


def test_a_grammar_that_agrees_may_run_beside_it(llm):
    grammar = LlamaGrammar.from_string("root ::= [5-9a-z]+")
    text = complete(llm, LogitsProcessor(ts.Regex("[0-9]{3}"), llm), grammar=grammar)
    assert re.fullmatch("[5-9]{3}", text)


def test_drafts_are_refused_even_if_they_come_later(tmp_path):
    llm = tiny(tmp_path)
    processor = LogitsProcessor(ts.Choice(["ok"]), llm)
    llm.draft_model = LlamaPromptLookupDecoding()
    with pytest.raises(ts.ArgumentError, match="draft_model"):
        LogitsProcessor(ts.Choice(["ok"]), llm)
    assert complete(llm, processor) == ""
    assert "draft_model" in str(processor.error)


def test_bad_arguments(llm, tmp_path):
    ok, closed = ts.Choice(["ok"]), tiny(tmp_path)
    closed.close()
    with pytest.raises(ts.ArgumentTypeError, match="Llama, not str"):
        LogitsProcessor(ok, "model.gguf")
    with pytest.raises(ts.ArgumentTypeError, match="Constraint"):
        LogitsProcessor("ok", llm)
    with pytest.raises(ts.ArgumentError, match="max_new_tokens"):
        LogitsProcessor(ok, llm, max_new_tokens=-1)
    with pytest.raises(ts.ModelError, match="closed"):
        LogitsProcessor(ok, closed)
    with pytest.raises(ts.ArgumentError, match="the model that it was made for"):
        LogitsProcessor(ok, llm)(np.array([1]), np.zeros(10, np.float32))
