"""Our hooks in vLLM's own manager and request classes, with no server: `make test-vllm`.

The hooks stay for the whole process, so this file has a run of pytest to itself.
"""

import os

os.environ.update(CUDA_VISIBLE_DEVICES="", TOKENSIEVE_VLLM_BACKEND="1", VLLM_TARGET_DEVICE="cpu")

import re
from types import SimpleNamespace

import numpy as np
import pytest
import vllm
from transformers import AutoTokenizer
from vllm.config import StructuredOutputsConfig
from vllm.entrypoints.openai.chat_completion.protocol import ChatCompletionRequest
from vllm.entrypoints.speech_to_text.transcription.protocol import TranscriptionRequest
from vllm.exceptions import VLLMValidationError
from vllm.plugins import load_general_plugins
from vllm.sampling_params import SamplingParams, StructuredOutputsParams
from vllm.tool_parsers.structural_tag_registry import (
    SUPPORTED_STRUCTURAL_TAG_MODELS,
    get_model_structural_tag,
)
from vllm.v1.engine.input_processor import InputProcessor
from vllm.v1.request import Request
from vllm.v1.structured_output import StructuredOutputManager
from vllm.v1.structured_output.backend_types import StructuredOutputGrammar

import tokensieve as ts
from tokensieve.vllm import _hooks, extra_args
from tokensieve.vllm._startup import register

from ..conftest import SMOL
from ..served import PERSON

load_general_plugins()

OPEN = {"type": "object", "properties": {"a": {"const": 1}}}


class Engine:
    """The scheduler's side of a manager."""

    def __init__(self, folder, drafts=0, **settings):
        self.tokenizer = AutoTokenizer.from_pretrained(folder)
        self.model = SimpleNamespace(
            model=folder,
            tokenizer=folder,
            tokenizer_mode="hf",
            tokenizer_revision=None,
            trust_remote_code=False,
            skip_tokenizer_init=False,
            runner_type="generate",
            is_diffusion=False,
            get_vocab_size=lambda: len(self.tokenizer),
        )
        self.settings, self.requests = StructuredOutputsConfig(**settings), {}
        config = SimpleNamespace(
            model_config=self.model,
            structured_outputs_config=self.settings,
            scheduler_config=SimpleNamespace(max_num_seqs=200),
            parallel_config=SimpleNamespace(distributed_executor_backend="uni"),
            num_speculative_tokens=drafts,
        )
        self.manager = StructuredOutputManager(config)

    def add(self, name, options=(), **fields):
        constraint = StructuredOutputsParams(**fields)
        params = SamplingParams(structured_outputs=constraint, **dict(options))
        params._validate_structured_outputs(self.model, self.settings, self.tokenizer)
        params.update_from_generation_config({}, self.tokenizer.eos_token_id)
        request = self.requests[name] = Request(name, self.tokenizer.encode("Hi"), params, None)
        self.manager.grammar_init(request)
        request.structured_output_request._grammar.result()
        assert request.structured_output_request.is_grammar_ready

    def accepts(self, name, text):
        request, tokens = self.requests[name], self.tokenizer.encode(text)
        request.append_output_token_ids(tokens)
        return self.manager.accept_tokens(request, tokens)

    def bitmask(self, **drafts):
        return self.manager.grammar_bitmask(self.requests, [*self.requests], drafts)

    def allowed(self, **drafts):
        """Each row's tokens, or `*` for a great many."""
        bits = np.unpackbits(self.bitmask(**drafts).view(np.uint8), axis=1, bitorder="little")
        rows = [np.flatnonzero(row).tolist() for row in bits]
        return ["*" if len(row) > 1000 else self.tokenizer.decode(row) for row in rows]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """SmolLM2's tokenizer, with the tokens of a model that reasons."""
    tokenizer, path = AutoTokenizer.from_pretrained(SMOL), tmp_path_factory.mktemp("tokenizer")
    tokenizer.add_tokens(["<think>", "</think>"])
    tokenizer.save_pretrained(path)
    return str(path)


@pytest.mark.parametrize("count", [3, 150])
def test_the_shortcut_fills_a_batch_as_vllm_does(folder, count):
    engine = Engine(folder, reasoning_parser="deepseek_r1")
    for number in range(count):
        engine.add(str(number), regex=f"{number}[a-z]+")
        assert engine.accepts(str(number), ["so", "</think>", f"</think>{number}"][number % 3])
    by_vllm = engine.bitmask().copy()
    engine.manager._grammar_bitmask.zero_()
    assert engine.manager.backends["tokensieve"].bitmask is not None
    assert np.array_equal(engine.bitmask(), by_vllm)
    assert len(np.unique(by_vllm[:3], axis=0)) == 3


def test_reasoning_is_free_and_the_answer_is_not(folder):
    engine = Engine(folder, reasoning_parser="deepseek_r1")
    engine.add("a", regex="12")
    for text, allowed in ("<think>", "*"), ("So, 7", "*"), ("</think>", "1"), ("1", "2"):
        assert engine.accepts("a", text)
        assert engine.allowed() == [allowed]
    assert not engine.accepts("a", "7")


def test_drafts_are_masked_and_then_undone(folder):
    engine = Engine(folder, drafts=2)
    engine.add("a", regex="12")
    one, two, seven = engine.tokenizer.encode("127")
    end = engine.tokenizer.eos_token
    for _ in range(2):
        assert engine.allowed(a=[one, two]) == ["1", "2", end]
        assert engine.allowed(a=[seven, -1])[0] == "1"
    assert engine.manager.trim_spec_tokens(engine.requests["a"], [seven, one]) == [seven]
    assert engine.accepts("a", "12")
    assert engine.allowed(a=[engine.tokenizer.eos_token_id, one])[0] == end
    assert not engine.accepts("a", "1")


def test_vllms_own_loop_goes_on_masking_under_ignore_eos(folder):
    engine = Engine(folder, drafts=1)
    engine.add("a", {"ignore_eos": True}, regex="1")
    assert engine.accepts("a", "1" + engine.tokenizer.eos_token)
    assert engine.allowed()[0] == engine.tokenizer.eos_token


@pytest.mark.parametrize(
    ("settings", "fields", "text"),
    [
        ({"backend": "xgrammar", "disable_any_whitespace": True}, {}, '{"a": 1}'),
        ({"backend": "guidance", "disable_additional_properties": True}, {}, '{"b":1}'),
        ({}, {"disable_any_whitespace": True}, '{"a": 1}'),
        ({}, {"whitespace_pattern": r"\t?"}, '{"a": 1}'),
        ({}, {"disable_additional_properties": True}, '{"b":1}'),
    ],
)
def test_the_server_or_a_request_can_narrow_json(folder, settings, fields, text):
    plain, narrow = Engine(folder), Engine(folder, **settings)
    plain.add("a", json=OPEN)
    narrow.add("a", json=OPEN, **fields)
    assert plain.accepts("a", text)
    assert not narrow.accepts("a", text)
    assert narrow.accepts("a", '{"a":1}')


def test_parameters_can_be_used_twice_and_vllms_own_checks_stay(folder):
    engine = Engine(folder)
    params = SamplingParams(structured_outputs=StructuredOutputsParams(choice=["a"]))
    for _ in range(2):
        params._validate_structured_outputs(engine.model, engine.settings, engine.tokenizer)
        assert params.structured_outputs._backend == "tokensieve"
    with pytest.raises(VLLMValidationError, match="nested too deeply"):
        engine.add("a", json='{"items":' * 500 + "{}" + "}" * 500)
    engine.model.is_diffusion = True
    with pytest.raises(VLLMValidationError, match="diffusion"):
        engine.add("a", regex="a")


def test_a_payload_without_the_processor_is_refused():
    processor = SimpleNamespace(model_config=SimpleNamespace(logits_processors=None))
    params = SamplingParams(extra_args=extra_args(ts.Regex("a")))
    with pytest.raises(VLLMValidationError, match="--logits-processors"):
        InputProcessor._validate_params(processor, params, ("generate",))


def test_a_forced_call_that_no_parser_has_constrained_is_refused():
    tools = [{"type": "function", "function": {"name": "f"}}]
    options = {"messages": [{"role": "user", "content": "Hi"}], "tools": tools}
    assert ChatCompletionRequest(**options).to_sampling_params(9, {}).max_tokens == 9
    with pytest.raises(VLLMValidationError, match="no constraint for this tool_choice"):
        ChatCompletionRequest(tool_choice="required", **options).to_sampling_params(9, {})


@pytest.mark.parametrize("syntax", sorted(SUPPORTED_STRUCTURAL_TAG_MODELS))
@pytest.mark.parametrize("is_strict", [False, True])
def test_the_tag_of_each_syntax_for_calls_is_understood(syntax, is_strict):
    function = {"name": "hire", "parameters": PERSON, "strict": is_strict}
    request = ChatCompletionRequest(messages=[], tools=[{"type": "function", "function": function}])
    tag = get_model_structural_tag(syntax, request.tools, "required", reasoning=False)
    assert not ts.StructuralTag(tag.model_dump()).matches("")


def test_beam_search_over_audio_refuses_a_payload():
    plain = TranscriptionRequest.model_construct()
    assert plain.to_beam_search_params(9).max_tokens == 9
    constrained = TranscriptionRequest.model_construct(vllm_xargs=extra_args(ts.Regex("a")))
    with pytest.raises(VLLMValidationError, match="beam search would ignore"):
        constrained.to_beam_search_params(9)


def test_a_tokenizer_that_cannot_be_read_stops_the_start():
    with pytest.raises(ts.VocabularyError, match="can't serve this model"):
        Engine("sentence-transformers/all-MiniLM-L6-v2")


@pytest.mark.parametrize(
    ("owner", "name", "value", "message"),
    [
        (StructuredOutputManager, "_get_backend", None, "_get_backend"),
        (StructuredOutputManager, "_create_grammar", lambda self, request: 0, "takes (self, req"),
        (StructuredOutputGrammar, "rollback", lambda self: 0, "rollback is new or has changed"),
    ],
)
def test_a_vllm_that_does_not_fit_stops_the_start(monkeypatch, owner, name, value, message):
    monkeypatch.setattr(_hooks, "_is_installed", False)
    monkeypatch.setattr(vllm, "__version__", "0.99.0")
    if value is None:
        monkeypatch.delattr(owner, name)
    else:
        monkeypatch.setattr(owner, name, value)
    before = SamplingParams._validate_structured_outputs
    with pytest.raises(ts.TokensieveError, match=f"fit vLLM 0.99.0: .*{re.escape(message)}"):
        register()
    assert SamplingParams._validate_structured_outputs is before


def test_the_rust_front_end_stops_the_start(monkeypatch):
    monkeypatch.setattr(_hooks, "_is_installed", False)
    monkeypatch.setenv("VLLM_USE_RUST_FRONTEND", "1")
    with pytest.raises(ts.TokensieveError, match="Rust front end"):
        register()
