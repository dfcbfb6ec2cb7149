"""A real SGLang server on a CPU, with our back end, over HTTP: `make test-sglang`."""

import json
import re
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import jsonschema
import openai
import pytest

from ..conftest import SMOL
from ..served import CODE, FAILS_AFTER_123, PERSON, TAG
from ..servers import free_port, running


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    port, log = free_port(), tmp_path_factory.mktemp("sglang") / "server.log"
    command = [Path(__file__).with_name("serve_sglang.sh"), sys.executable, port]
    command += ["--grammar-backend", "tokensieve", "--tool-call-parser", "qwen"]
    command += ["--reasoning-parser", "qwen3", "--enable-strict-thinking"]
    # Left to itself, this model would never end its reasoning.
    with running(command, log, "ready to roll", MODEL=SMOL, SGLANG_MAX_THINK_TOKENS="5"):
        yield openai.OpenAI(base_url=f"http://127.0.0.1:{port}/v1", api_key="none", max_retries=0)


def chat(client, *, reasons=False, stream=False, **body):
    messages = [{"role": "user", "content": "Who was Ada Lovelace?"}]
    body = {"temperature": 0, "max_tokens": 60, **body}
    body["chat_template_kwargs"] = {"enable_thinking": reasons}
    return client.chat.completions.create(
        model=SMOL, messages=messages, stream=stream, extra_body=body
    )


def whole_text(client, **body):
    choice = chat(client, **body).choices[0]
    assert choice.finish_reason == "stop"
    return choice.message.content


@pytest.mark.parametrize(
    ("body", "pattern"),
    [
        ({"regex": CODE}, CODE),
        # xgrammar would read three hex digits here.
        ({"ebnf": r'root ::= "\x41B"'}, "AB"),
        ({"ebnf": 'start: "to " SQUARE\nSQUARE: /[a-h][1-8]/'}, "to [a-h][1-8]"),
        ({"response_format": TAG}, f"<a>{CODE}</a>"),
    ],
    ids=["regex", "gbnf", "lark", "tag"],
)
def test_each_field(client, body, pattern):
    assert re.fullmatch(pattern, whole_text(client, **body))


def test_a_schema(client):
    as_person = {"type": "json_schema", "json_schema": {"name": "person", "schema": PERSON}}
    jsonschema.validate(json.loads(whole_text(client, response_format=as_person)), PERSON)


@pytest.mark.parametrize("choice", ["required", {"type": "function", "function": {"name": "hire"}}])
def test_required_and_named_tools(client, choice):
    tool = {"type": "function", "function": {"name": "hire", "parameters": PERSON, "strict": True}}
    reply = chat(client, tools=[tool], tool_choice=choice, parallel_tool_calls=False)
    call = reply.choices[0].message.tool_calls[0]
    assert call.function.name == "hire"
    jsonschema.validate(json.loads(call.function.arguments), PERSON)


def test_the_reasoning_is_free_and_the_answer_is_not(client):
    message = chat(client, reasons=True, regex=CODE).choices[0].message
    assert re.search("[d-z]", message.reasoning_content)
    assert re.fullmatch(CODE, message.content)


def test_a_text_that_is_cut_off_is_not_closed(client):
    choice = chat(client, regex="[A-Za-z ,]+!", max_tokens=4).choices[0]
    assert choice.finish_reason == "length"
    assert re.fullmatch("[A-Za-z ,]+", choice.message.content)


def test_a_bad_constraint_is_refused_in_our_words(client):
    grammar = "root ::= a\na ::= nobody"
    with pytest.raises(openai.BadRequestError, match=r"line 2.*nobody"):
        chat(client, ebnf=grammar)
    with pytest.raises(openai.APIError, match=r"line 2.*nobody"):
        next(chat(client, ebnf=grammar, stream=True))


def test_a_fault_in_mid_text_fails_its_request_alone(client):
    with ThreadPoolExecutor(2) as pool:
        others = [pool.submit(whole_text, client, regex="[0-9]{16}") for _ in range(2)]
        with pytest.raises(openai.InternalServerError, match="work limit"):
            chat(client, ebnf=FAILS_AFTER_123)
    assert all(re.fullmatch("[0-9]{16}", other.result()) for other in others)
