"""Our back end under SGLang's own loader, cache, masks and reasoning: `make test-sglang`."""

import os

os.environ.update(CUDA_VISIBLE_DEVICES="", SGLANG_HOST_IP="127.0.0.1")

import argparse
import json
import re
from contextlib import ExitStack

import pytest
import torch
from sglang.srt.constrained.base_grammar_backend import InvalidGrammarObject, create_grammar_backend
from sglang.srt.entrypoints.openai.protocol import Tool
from sglang.srt.function_call.function_call_parser import FunctionCallParser
from sglang.srt.plugins import load_plugins
from sglang.srt.runtime_context import get_context
from sglang.srt.sampling.grammar_mask import build_grammar_mask, traverse_tree
from sglang.srt.server_args import ServerArgs
from transformers import AutoTokenizer

import tokensieve as ts

from ..conftest import SMOL
from ..served import CODE, FAILS_AFTER_123, PERSON, TAG

load_plugins()

PADDING = 62


class Scheduler:
    """What SGLang's scheduler does with a back end, on logits that are wider than the tokenizer."""

    def __init__(self, tokenizer):
        self.tokenizer, self.width = tokenizer, len(tokenizer) + PADDING
        self.backend = create_grammar_backend(get_context().server_args, tokenizer, self.width, {0})

    def grammar(self, kind, text, reasons=False):
        value, is_cached = self.backend.get_cached_or_future_value((kind, text), reasons)
        if is_cached:
            return value
        self.backend.set_cache((kind, text), value.result().copy())
        return value.result()

    def masked(self, grammars):
        logits = torch.randn(len(grammars), self.width)
        build_grammar_mask(grammars, vocab_size=self.width, device="cpu").apply(logits)
        return logits

    def allowed(self, *grammars):
        """Each row's tokens, or `*` for a great many."""
        rows = [row.isfinite().nonzero()[:, 0].tolist() for row in self.masked(grammars)]
        return ["*" if len(row) > 1000 else self.tokenizer.decode(row) for row in rows]

    def feed(self, grammar, text):
        for token in self.tokenizer.encode(text):
            grammar.accept_token(token)

    def takes_whole(self, grammar, text):
        return grammar.copy().try_accept_tokens([*self.tokenizer.encode(text), 0])

    def write(self, grammar):
        tokens = []
        while not grammar.is_terminated():
            tokens.append(int(self.masked([grammar]).argmax()))
            grammar.accept_token(tokens[-1])
        return self.tokenizer.decode(tokens[:-1])


@pytest.fixture(scope="module")
def tokenizer():
    """SmolLM2's, with the tokens of a model that reasons."""
    tokenizer = AutoTokenizer.from_pretrained(SMOL)
    tokenizer.add_tokens(["<think>", "</think>", "<tool_call>", "</tool_call>"])
    return tokenizer


@pytest.fixture
def start(tokenizer):
    torch.manual_seed(0)
    with ExitStack() as stack:

        def start_(**flags):
            override = get_context().override_server_args(grammar_backend="tokensieve", **flags)
            stack.enter_context(override)
            return Scheduler(tokenizer)

        yield start_


def test_the_flag_takes_our_name():
    parser = argparse.ArgumentParser()
    ServerArgs.add_cli_args(parser)
    flags = parser.parse_args(["--model-path", SMOL, "--grammar-backend", "tokensieve"])
    assert flags.grammar_backend == "tokensieve"


@pytest.mark.parametrize(
    ("kind", "text", "pattern"),
    [
        (
            "json",
            json.dumps(PERSON),
            r'\{\s*"job"\s*:\s*"(poet|cook)"\s*,\s*"age"\s*:\s*[34]0\s*\}',
        ),
        ("regex", CODE, CODE),
        ("ebnf", r'root ::= "\x41B" [0-9]', "AB[0-9]"),
        ("ebnf", 'start: "to " SQUARE\nSQUARE: /[a-h][1-8]/', "to [a-h][1-8]"),
        ("structural_tag", json.dumps(TAG), f"<a>{CODE}</a>"),
    ],
    ids=["json", "regex", "gbnf", "lark", "tag"],
)
def test_random_logits_keep_to_each_kind(start, kind, text, pattern):
    scheduler = start()
    for _ in range(3):
        assert re.fullmatch(pattern, scheduler.write(scheduler.grammar(kind, text)))


def test_any_json(start):
    scheduler = start()
    grammar = scheduler.grammar("json", "$$ANY$$")
    assert scheduler.takes_whole(grammar, '[1, {"a": null}]')
    assert not scheduler.takes_whole(grammar, "[1,")


def test_the_tag_that_sglang_writes_for_required_tools(start, tokenizer):
    functions = [{"name": "hire", "parameters": PERSON, "strict": True}, {"name": "wait"}]
    tools = [Tool(type="function", function=function) for function in functions]
    parser = FunctionCallParser(tools, "qwen", tokenizer=tokenizer)
    kind, tag = parser.get_structure_constraint("required", allow_auto_structural_tag=False)
    scheduler = start()
    grammar = scheduler.grammar(kind, json.dumps(tag.model_dump(by_alias=True)))
    call = '<tool_call>\n{"name":"hire", "arguments":{"job": "poet", "age": 30}}\n</tool_call>'
    assert scheduler.takes_whole(grammar, call)
    assert not scheduler.takes_whole(grammar, call.replace("poet", "king"))
    assert not scheduler.takes_whole(grammar, "No call.")


@pytest.mark.parametrize(
    ("kind", "text", "message"),
    [
        ("json", '{"items": {"type": "whole"}}', "/items"),
        ("regex", "a(b", "^"),
        ("ebnf", "root ::= a\na ::= nobody", "line 2"),
        ("ebnf", "root ::= <nowhere>", "<nowhere>"),
        ("structural_tag", '{"structures": [{"begin": "a"}], "triggers": []}', '"schema"'),
    ],
)
def test_a_bad_constraint_is_invalid_in_our_words(start, kind, text, message):
    grammar = start(reasoning_parser="qwen3").grammar(kind, text)
    assert isinstance(grammar, InvalidGrammarObject)
    assert message in grammar.error_message


def test_requests_from_the_cache_move_alone_in_a_mixed_batch(start):
    scheduler = start()
    first, second, third = (scheduler.grammar("regex", "12") for _ in range(3))
    assert [g.grammar_stats.is_cache_hit for g in (first, second)] == [False, True]
    scheduler.feed(first, "1")
    scheduler.feed(second, "12")
    ends = "<|endoftext|><|im_end|>"
    assert scheduler.allowed(None, first, second, third) == ["*", "2", ends, "1"]
    assert scheduler.backend.cache_size_bytes > 2**19
    scheduler.backend.reset()
    assert not scheduler.grammar("regex", "12").grammar_stats.is_cache_hit


def test_a_forbidden_token_raises_and_changes_nothing(start):
    scheduler = start()
    grammar = scheduler.grammar("regex", "12")
    with pytest.raises(ValueError, match="forbids"):
        scheduler.feed(grammar, "2")
    assert (grammar.current_token, scheduler.allowed(grammar)) == (None, ["1"])


def test_a_fault_in_mid_text_fails_its_request_alone(start):
    scheduler = start()
    failing, other = scheduler.grammar("ebnf", FAILS_AFTER_123), scheduler.grammar("regex", "1")
    scheduler.feed(failing, "123")
    assert scheduler.allowed(failing, other) == ["<|endoftext|><|im_end|>", "1"]
    with pytest.raises(ValueError, match="work limit"):
        failing.accept_token(0)


def test_a_tree_of_drafts_is_masked_and_then_undone(start, tokenizer):
    scheduler = start()
    grammar = scheduler.grammar("regex", "13|24")
    bitmask = grammar.allocate_vocab_mask(scheduler.width, 4, "cpu")
    children, siblings = torch.tensor([1, -1, -1, -1]), torch.tensor([-1, 2, 3, -1])
    drafts = torch.tensor([0, *tokenizer.encode("172")])
    traverse_tree(children, siblings, drafts, grammar, bitmask, scheduler.width)
    logits = torch.zeros(4, scheduler.width)
    grammar.apply_vocab_mask(logits, bitmask)
    rows = [tokenizer.decode(logits[row].isfinite().nonzero()[:, 0]) for row in (0, 1, 3)]
    assert rows == ["12", "3", "4"]
    assert scheduler.allowed(grammar) == ["12"]


@pytest.mark.parametrize("parser", ["qwen3", "deepseek-r1"])
def test_reasoning_is_free_and_the_answer_is_not(start, parser):
    scheduler = start(reasoning_parser=parser)
    assert scheduler.allowed(scheduler.grammar("regex", "12")) == ["1"]
    grammar = scheduler.grammar("regex", "12", reasons=True)
    for text, allowed in ("<think>So, 7", "*"), ("</think>", "1"), ("1", "2"):
        scheduler.feed(grammar, text)
        assert scheduler.allowed(grammar) == [allowed]
    grammar.rollback(2)
    assert scheduler.allowed(grammar) == ["*"]


def test_strict_thinking_bounds_a_request_without_a_constraint(start):
    scheduler = start(reasoning_parser="qwen3", enable_strict_thinking=True)
    grammar = scheduler.backend.init_strict_reasoning_grammar(True)
    grammar.max_think_tokens = 3
    scheduler.feed(grammar, "<think>1")
    assert scheduler.allowed(grammar) == ["*"]
    scheduler.feed(grammar, "2")
    assert scheduler.allowed(grammar) == ["</think>"]


@pytest.mark.parametrize(
    ("flags", "most"),
    [
        ({}, 64),
        ({"constrained_json_disable_any_whitespace": True}, 0),
        ({"constrained_json_whitespace_pattern": "\t*"}, 0),
        ({"constrained_json_max_whitespace_cnt": 2}, 2),
    ],
)
def test_the_flags_for_whitespace(start, flags, most):
    scheduler = start(**flags)
    grammar = scheduler.grammar("json", '{"type": "array"}')
    assert scheduler.takes_whole(grammar, f"[{' ' * most}1]")
    assert not scheduler.takes_whole(grammar, f"[{' ' * (most + 1)}1]")


def test_a_pattern_that_needs_whitespace_stops_the_start(start):
    with pytest.raises(ts.ConstraintError, match="compulsory"):
        start(constrained_json_whitespace_pattern=" ")
