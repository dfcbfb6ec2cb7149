import json
import pickle
import random
from pathlib import Path
from types import SimpleNamespace
from typing import Literal

import jsonschema
import pytest
import torch

import tokensieve as ts
from tests.constraints.tools.templates import CALLS, END, template, tokenizer_with
from tests.masking import allowed, masks_allow
from tokensieve._constraints.stored import restore, store
from tokensieve.vllm import extra_args
from tokensieve.vllm._request import constraint_of

DATA = Path(__file__).parents[2] / "data"
ASK = [{"role": "user", "content": "Help."}]
TEXT = {"type": "string"}
SCHEMAS = {
    "note": {
        "properties": {
            "body": TEXT,
            "code": TEXT | {"pattern": "^[0-9]{4}$"},
            "tags": {"type": "array", "items": {"enum": ["a", "b", "7"]}, "uniqueItems": True},
        },
        "required": ["body"],
    },
    "lamp.set": {
        "properties": {
            "on": {"type": "boolean"},
            "level": {"type": ["integer", "string"], "maximum": 9, "maxLength": 2},
            "place": {
                "type": "object",
                "properties": {
                    "room": TEXT,
                    "floors": {"type": "array", "items": {"type": "number"}},
                },
                "required": ["room"],
            },
        },
        "required": ["on"],
    },
    "clock": {"properties": {}},
}
TOOLS = [{"name": name, "parameters": schema} for name, schema in SCHEMAS.items()]
NOTE, CLOCK = ("note", {"body": "2024"}), ("clock", {})
VALID = [
    NOTE,
    CLOCK,
    ("note", {"tags": ["7", "a"], "code": "0042", "body": 'if a < b: "東京" \\n {x},\n[y]'}),
    ("note", {"body": "", "tags": []}),
    ("lamp.set", {"place": {"floors": [1, -2.5], "room": "true"}, "on": False, "level": 3}),
    ("lamp.set", {"level": "12", "on": True}),
]
INVALID = [
    ("notes", {"body": "x"}),
    ("note", {}),
    ("note", {"body": "x", "code": "42"}),
    ("note", {"body": "x", "tags": ["a", "a"]}),
    ("note", {"body": "x", "more": "y"}),
    ("lamp.set", {"on": "maybe"}),
    ("lamp.set", {"on": True, "level": 100}),
    ("lamp.set", {"on": True, "place": {"floors": [1]}}),
    ("clock", {"zone": "UTC"}),
]


def turn(tokenizer, *calls, content="", **more):
    listed = [
        {"id": f"call_{n}", "type": "function", "function": {"name": name, "arguments": arguments}}
        for n, (name, arguments) in enumerate(calls)
    ]
    message = {"role": "assistant", "content": content, "tool_calls": listed, **more}
    whole = tokenizer.apply_chat_template([*ASK, message], tools=TOOLS, tokenize=False)
    return whole.rpartition("<|model|>")[2].removesuffix(END)


def calls_in(message):
    return [tuple(call["function"].values()) for call in message.get("tool_calls", [])]


def allows(tools, tokenizer, text):
    """The same, whether the markers are special tokens or are spelt out."""
    vocab, verdicts = ts.Vocabulary.from_tokenizer(tokenizer), {tools.matches(text)}
    for is_spelt in (False, True):
        tokens = tokenizer.encode(text, split_special_tokens=is_spelt)
        verdicts.add(masks_allow(tools, vocab, [*tokens, tokenizer.eos_token_id]))
    [verdict] = verdicts
    return verdict


@pytest.fixture(scope="module", params=CALLS)
def tokenizer(request):
    return tokenizer_with(template(*CALLS[request.param]))


@pytest.fixture(scope="module")
def plain():
    return tokenizer_with(template(*CALLS["counter"]))


def test_what_the_template_writes_is_allowed_and_read_back(tokenizer):
    tools = ts.Tools(TOOLS, tokenizer)
    for call in VALID:
        text = turn(tokenizer, call, content="Let me see.")
        assert allows(tools, tokenizer, text), text
        message = tools.parse(text + END * 2)
        assert (message["content"], calls_in(message)) == ("Let me see.", [call])
        assert tokenizer.apply_chat_template([*ASK, message], tokenize=False).endswith(text + END)


def test_a_broken_call_is_never_allowed(tokenizer):
    tools = ts.Tools(TOOLS, tokenizer)
    for call in INVALID:
        assert not allows(tools, tokenizer, turn(tokenizer, call, content="So.")), call
    with pytest.raises(ts.ArgumentError, match="not a turn"):
        tools.parse(turn(tokenizer, NOTE)[:-1])


def test_choice_and_parallel(tokenizer):
    one, other, two = turn(tokenizer, NOTE), turn(tokenizer, CLOCK), turn(tokenizer, NOTE, CLOCK)

    def verdicts(**options):
        tools = ts.Tools(TOOLS, tokenizer, **options)
        return [allows(tools, tokenizer, text) for text in ("Hello.", one, other, two)]

    is_single = two == one
    assert verdicts() == [True, True, True, True]
    assert verdicts(choice="required") == [False, True, True, True]
    assert verdicts(choice="none") == [True, False, False, False]
    assert verdicts(choice="note") == [False, True, False, is_single]
    assert verdicts(choice={"function": {"name": "clock"}}) == [False, False, True, False]
    assert verdicts(parallel=False) == [True, True, True, is_single]
    assert calls_in(ts.Tools(TOOLS, tokenizer).parse(two)) == [NOTE, CLOCK][: 2 - is_single]


def test_random_walks_under_a_budget_end_in_valid_calls(tokenizer):
    tools, vocab = (
        ts.Tools(TOOLS, tokenizer, choice="required"),
        ts.Vocabulary.from_tokenizer(tokenizer),
    )
    known = set(tokenizer.encode("".join(turn(tokenizer, call) for call in VALID)))
    for seed in range(8):
        rng, matcher, tokens = random.Random(seed), ts.Matcher(tools, vocab, 200), []
        while not matcher.is_finished:
            options = allowed(matcher, vocab)
            tokens.append(rng.choice([t for t in options if t in known] or options))
            assert matcher.advance(tokens[-1])
        for text in (tokenizer.decode(tokens), tools.sample(seed=seed)):
            calls = calls_in(tools.parse(text))
            assert calls
            for name, arguments in calls:
                jsonschema.validate(arguments, SCHEMAS[name])


def test_a_call_keeps_its_id():
    tokenizer = tokenizer_with(template(*CALLS["list with ids"]))
    message = ts.Tools(TOOLS, tokenizer).parse(turn(tokenizer, NOTE, CLOCK))
    assert [call["id"] for call in message["tool_calls"]] == ["call_0", "call_1"]


THOUGHT = "{% if m.reasoning_content %}<think>{{ m.reasoning_content }}</think>{% endif %}"
SWITCH = "{{ '<think></think>' if thinking is false else '' }}"


@pytest.mark.parametrize(
    ("parts", "options", "good", "bad"),
    [
        ({"thought": THOUGHT}, {}, ["<think>Hm.</think>", ""], ["<think>Hm.", "Hm.</think>"]),
        ({"thought": THOUGHT, "prompt": "<think>"}, {}, ["Hm.</think>", "</think>"], ["", "Hm."]),
        ({"prompt": "<think>\n"}, {}, ["Hm.</think>\n\n"], ["", "Hm."]),
        ({"thought": THOUGHT, "prompt": SWITCH}, {"thinking": False}, [""], ["<think>Hm.</think>"]),
    ],
    ids=["optional", "opened", "opened but never written", "closed by an option"],
)
def test_reasoning_comes_first_where_the_template_has_it(parts, options, good, bad, plain):
    tokenizer = tokenizer_with(template(*CALLS["counter"], **parts))
    tools, call = ts.Tools(TOOLS, tokenizer, choice="required", **options), turn(plain, NOTE)
    for thought in good:
        assert allows(tools, tokenizer, thought + call)
        assert tools.parse(thought + call).get("reasoning_content") == (
            "Hm." * ("Hm" in thought) or None
        )
    assert not any(allows(tools, tokenizer, thought + call) for thought in bad)


def test_a_turn_may_stop_at_an_end_token_that_the_tokenizer_does_not_name(plain):
    tokenizer = tokenizer_with(template(*CALLS["counter"], end="<|yield|>"))
    tools, vocab = ts.Tools(TOOLS, tokenizer), ts.Vocabulary.from_tokenizer(tokenizer)
    tokens = tokenizer.encode(turn(plain, NOTE) + "<|yield|>")
    matcher = ts.Matcher(tools, vocab, eos_token_ids=tokens[-1:])
    assert all(map(matcher.advance, tokens))
    assert matcher.is_finished
    assert calls_in(tools.parse(tokenizer.decode(tokens))) == [NOTE]


@pytest.mark.parametrize(
    ("chat_template", "reason"),
    [
        (None, "fails on a call"),
        ("{% for m in messages %}{{ m.content }}{% endfor %}", "writes no call"),
        (template("<c>{{ f.name }} {{ f.arguments.values() | join(' ') }}</c>"), "argument's name"),
        (template("{{ f.name }} {{ f.arguments | tojson }}"), "where a call begins"),
        (template(CALLS["padded tags"][0].replace("{{ v }}", "{{ v | e }}")), "escapes strings"),
        (template(*CALLS["json"], prompt="Answer:"), "rewrites its prompt"),
    ],
)
def test_a_template_that_cannot_be_learnt_is_refused_with_the_reason(chat_template, reason):
    with pytest.raises(ts.ConstraintError, match=reason) as caught:
        ts.Tools(TOOLS, tokenizer_with(chat_template))
    assert caught.value.kind == "unsupported"
    assert 'format="json"' in caught.value.hint


def test_tools_come_in_every_usual_form(plain):
    def book(seats: int, room: Literal["hall", "yard"] = "hall"):
        """Book a table.

        Args:
            seats: How many.
            room: Where.
        """

    schema = {"properties": {"seats": {"type": "integer"}}, "required": ["seats"]}
    forms = [
        book,
        {"type": "function", "function": {"name": "book", "parameters": schema}},
        {"type": "function", "name": "book", "parameters": schema},
        {"name": "book", "input_schema": schema},
        {"name": "book", "inputSchema": schema},
    ]
    for form in forms:
        tools = ts.Tools([form], plain)
        assert tools.matches(turn(plain, ("book", {"seats": 2})))
        assert not tools.matches(turn(plain, ("book", {})))
        assert tools.definitions[0]["function"]["parameters"]["type"] == "object"


def _with(**parameters):
    return [{"name": "f", "parameters": {"properties": parameters, "required": [*parameters]}}]


@pytest.mark.parametrize(
    ("tools", "options", "error", "message"),
    [
        ([], {}, ts.ConstraintError, "no tool"),
        (TOOLS[0], {}, ts.ArgumentTypeError, "must be a list"),
        (["note"], {}, ts.ArgumentTypeError, "tool 1"),
        (TOOLS * 2, {}, ts.ConstraintError, "2 tools have the name"),
        ([{"name": 'a"b'}], {}, ts.ConstraintError, "tool 1 has the name"),
        ([{"type": "web_search"}], {}, ts.ConstraintError, "web_search"),
        ([{"name": "f", "params": TEXT}], {}, ts.ConstraintError, "'params' but no"),
        ([{"name": "f", "parameters": TEXT}], {}, ts.ConstraintError, "schema of an object"),
        ([lambda x: x], {}, ts.ConstraintError, "docstring"),
        ([{"name": f"f{n}"} for n in range(10_001)], {}, ts.ConstraintError, "limit"),
        (_with(a={"type": "text"}), {}, ts.ConstraintError, 'parameters of "f".*#/properties/a'),
        (TOOLS + _with(a=False), {}, ts.ConstraintError, 'parameters of "f", no value'),
        (TOOLS, {"choice": "any"}, ts.ArgumentError, "'any'"),
        (TOOLS, {"format": "xml"}, ts.ArgumentError, "'xml'"),
        (TOOLS, {"tokenize": True}, ts.ArgumentError, "'tokenize'"),
    ],
)
def test_bad_input_is_named(tools, options, error, message, plain):
    with pytest.raises(error, match=message):
        ts.Tools(tools, plain, **options)


def test_a_mistyped_option_gets_a_warning(plain):
    with pytest.warns(UserWarning, match="paralel"):
        ts.Tools(TOOLS, plain, paralel=False)


def test_a_ban_holds_on_the_parsed_arguments(plain):
    tools = ts.Tools(TOOLS, plain) & ts.Ban(["pepsi"])
    assert allows(tools, plain, turn(plain, ("note", {"body": "a\nTea"})))
    assert not allows(tools, plain, turn(plain, ("note", {"body": "a\nPepsi"})))
    assert calls_in(tools.parse(turn(plain, NOTE))) == [NOTE]


def test_it_opens_from_pickles_and_requests():
    tokenizer = tokenizer_with(template(*CALLS["typed tags"]))
    today, text = ts.Tools(TOOLS, tokenizer, choice="note"), turn(tokenizer, NOTE)
    bodies = [extra_args(today), json.loads((DATA / "tools-v1.request.json").read_bytes())]
    pickles = [pickle.dumps(today), (DATA / "tools-v1.pickle").read_bytes()]
    requested = [constraint_of(SimpleNamespace(extra_args=body)) for body in bodies]
    for opened in [*requested, *map(pickle.loads, pickles)]:
        assert calls_in(opened.parse(text)) == [NOTE]
        assert not opened.matches(turn(tokenizer, CLOCK))


@pytest.mark.parametrize("field", ["tools", "syntax", "choice", "template_options"])
@pytest.mark.parametrize("value", [None, "[1]", '{"version": 1}', '{"version": 2}'])
def test_malformed_stored_tools_are_refused(field, value, plain):
    stored = store(ts.Tools(TOOLS, plain))
    stored["constraint"]["arguments"][field] = value
    if field == "template_options" and "version" in (value or ""):
        assert restore(stored).matches("Hello.")
        return
    with pytest.raises(ts.ConstraintError):
        restore(stored)


class Wants:
    """A model that wants to write `text` after the prompt."""

    def __init__(self, tokenizer, text):
        self.tokenizer, self.prompt = tokenizer, None
        self.tokens = [*tokenizer.encode(text), tokenizer.eos_token_id]

    def next_logits(self, token_ids):
        self.prompt = self.prompt or list(token_ids)
        logits = torch.zeros(len(self.tokenizer))
        logits[self.tokens[min(len(token_ids) - len(self.prompt), len(self.tokens) - 1)]] = 30
        return logits


def test_the_sampler_shows_the_tools_and_keeps_the_markers(plain):
    tools, text = ts.Tools(TOOLS, plain), turn(plain, NOTE, content="Noted.")
    model = Wants(plain, text)
    sampler = ts.Sampler(model, plain)
    assert sampler.generate(ASK, tools, do_sample=False).text == text
    assert plain.decode(model.prompt).startswith(json.dumps(tools.definitions))
    assert "".join(sampler.stream(ASK, tools, do_sample=False)) == text


def test_our_format_teaches_the_syntax_and_writes_the_history(smol_tokenizer):
    tools = ts.Tools(TOOLS, smol_tokenizer, format="json")
    call = '<tool_call>\n{"name": "note", "arguments": {"body": "2024"}}\n</tool_call>'
    results = [{"role": "tool", "content": text} for text in ("saved", "twice")]
    chat = tools.chat_arguments([*ASK, tools.parse(call), *results])["conversation"]
    assert [message["role"] for message in chat] == ["user", "assistant", "user"]
    assert chat[0]["content"] == f"{tools.instructions}\n\nHelp."
    assert all(name in tools.instructions for name in SCHEMAS)
    assert chat[1]["content"] == call
    assert chat[2]["content"].count("<tool_response>") == 2


def test_a_real_model_calls_a_tool_through_the_processor(smol, smol_tokenizer):
    tools = ts.Tools(TOOLS, smol_tokenizer, choice="lamp.set", parallel=False, format="json")
    arguments = tools.chat_arguments([{"role": "user", "content": "Turn the lamp on."}])
    inputs = smol_tokenizer.apply_chat_template(
        **arguments, add_generation_prompt=True, return_dict=True, return_tensors="pt"
    )
    processor = ts.LogitsProcessor(tools, smol_tokenizer, max_new_tokens=40)
    output = smol.generate(**inputs, logits_processor=[processor], max_new_tokens=40)
    text = smol_tokenizer.decode(output[0, inputs["input_ids"].shape[1] :])
    [(name, called_with)] = calls_in(tools.parse(text))
    jsonschema.validate(called_with, SCHEMAS[name])
