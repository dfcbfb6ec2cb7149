"""A real `vllm serve` on a CPU, with our back end and processor, over HTTP: `make test-vllm`."""

import json
import re
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import jsonschema
import openai
import pytest

import tokensieve as ts
from tokensieve.vllm import extra_args

from ..conftest import SMOL
from ..served import CODE, FAILS_AFTER_123, PERSON, SLOW_TO_COMPILE, TAG
from ..servers import free_port, running
from ..test_docs import FENCE, ROOT, read

QUESTION = "Who was Ada Lovelace?"
MESSAGES = [{"role": "user", "content": QUESTION}]
XARGS = extra_args(ts.Regex(CODE))
AS_PERSON = {"type": "json_schema", "json_schema": {"name": "person", "schema": PERSON}}


def tool(name, schema):
    return {"type": "function", "function": {"name": name, "parameters": schema, "strict": True}}


@pytest.fixture(scope="module")
def log(tmp_path_factory):
    return tmp_path_factory.mktemp("vllm") / "server.log"


@pytest.fixture(scope="module")
def client(log):
    port = free_port()
    command = [Path(__file__).with_name("serve_vllm.sh"), sys.executable, port]
    command += ["--logits-processors", "tokensieve.vllm:LogitsProcessor"]
    command += ["--enable-auto-tool-choice", "--tool-call-parser", "hermes"]
    with running(command, log, "startup complete", MODEL=SMOL, TOKENSIEVE_VLLM_BACKEND="1"):
        yield openai.OpenAI(base_url=f"http://127.0.0.1:{port}/v1", api_key="none", max_retries=0)


def chat(client, *, stream=False, **body):
    body = {"temperature": 0, "max_tokens": 60, **body}
    return client.chat.completions.create(
        model=SMOL, messages=MESSAGES, stream=stream, extra_body=body
    )


def complete(client, *, stream=False, **body):
    body = {"temperature": 0, "max_tokens": 60, **body}
    return client.completions.create(model=SMOL, prompt=QUESTION, stream=stream, extra_body=body)


def respond(client, *, stream=False, **body):
    body = {"temperature": 0, "max_output_tokens": 60, **body}
    return client.responses.create(model=SMOL, input=QUESTION, stream=stream, extra_body=body)


def whole_text(client, **body):
    choice = chat(client, **body).choices[0]
    assert choice.finish_reason == "stop"
    return choice.message.content


def test_the_log_says_who_serves(client, log):
    assert f"Structured outputs are served by tokensieve {ts.__version__}" in log.read_text()


@pytest.mark.parametrize(
    ("fields", "pattern"),
    [
        ({"regex": CODE}, CODE),
        ({"choice": ["a|b", "(c"]}, r"a\|b|\(c"),
        # xgrammar would read three hex digits here.
        ({"grammar": r'root ::= "\x41B"'}, "AB"),
        ({"grammar": 'start: "to " SQUARE\nSQUARE: /[a-h][1-8]/'}, "to [a-h][1-8]"),
        ({"structural_tag": json.dumps(TAG)}, f"<a>{CODE}</a>"),
        ({"json": PERSON, "disable_any_whitespace": True}, r'\{"job":"\w+","age":\d0\}'),
    ],
    ids=["regex", "choice", "gbnf", "lark", "tag", "compact"],
)
def test_structured_outputs(client, fields, pattern):
    assert re.fullmatch(pattern, whole_text(client, structured_outputs=fields))


def test_response_formats(client):
    jsonschema.validate(json.loads(whole_text(client, response_format=AS_PERSON)), PERSON)
    assert re.fullmatch(f"<a>{CODE}</a>", whole_text(client, response_format=TAG))
    start = complete(client, response_format={"type": "json_object"}, max_tokens=2)
    assert start.choices[0].text.startswith("{")


@pytest.mark.parametrize("choice", ["required", {"type": "function", "function": {"name": "hire"}}])
def test_required_and_named_tools(client, choice):
    options = {"tools": [tool("hire", PERSON)], "parallel_tool_calls": False}
    (call,) = chat(client, tool_choice=choice, **options).choices[0].message.tool_calls
    assert call.function.name == "hire"
    jsonschema.validate(json.loads(call.function.arguments), PERSON)


def test_optional_tools_beside_a_constraint(client):
    options = {"tools": [tool("hire", PERSON)], "structured_outputs": {"regex": CODE}}
    message = chat(client, tool_choice="auto", **options).choices[0].message
    assert message.tool_calls or re.fullmatch(CODE, message.content)


def test_the_other_routes(client):
    fields = {"structured_outputs": {"regex": CODE}}
    assert re.fullmatch(CODE, respond(client, **fields).output_text)
    for constraint in fields, {"vllm_xargs": XARGS}:
        body = {"model": SMOL, "messages": [MESSAGES], "max_tokens": 20, **constraint}
        batch = client.post("/chat/completions/batch", body=body, cast_to=object)
        assert re.fullmatch(CODE, batch["choices"][0]["message"]["content"])


def test_a_stream_of_split_characters(client):
    chunks = chat(client, stream=True, structured_outputs={"regex": "[à-ï]{2}青"})
    text = "".join(chunk.choices[0].delta.content or "" for chunk in chunks)
    assert re.fullmatch("[à-ï]{2}青", text)


def test_a_text_that_is_cut_off_is_not_closed(client):
    choice = chat(client, structured_outputs={"regex": "[A-Za-z ,]+!"}, max_tokens=4).choices[0]
    assert choice.finish_reason == "length"
    assert re.fullmatch("[A-Za-z ,]+", choice.message.content)


def test_the_constraint_wins_over_min_tokens(client):
    assert whole_text(client, structured_outputs={"choice": ["ok"]}, min_tokens=9) == "ok"


def test_no_free_text_follows_under_ignore_eos(client):
    reply = chat(client, structured_outputs={"choice": ["ok"]}, ignore_eos=True, max_tokens=6)
    assert (reply.choices[0].message.content, reply.usage.completion_tokens) == ("ok", 6)


def test_a_stop_token_waits_for_a_whole_text(client, smol_tokenizer):
    (dot,) = smol_tokenizer.encode(".")
    options = {"stop_token_ids": [dot], "logit_bias": {dot: 100}}
    text = whole_text(client, structured_outputs={"regex": "[0-9]{3,9}"}, **options)
    assert re.fullmatch(r"[0-9]{3}\.?", text)


BAD_TAG = {"type": "structural_tag", "format": {"type": "poem"}}
REFUSED = {
    "regex": ({"structured_outputs": {"regex": "a(b"}}, r"\^"),
    "gbnf": ({"structured_outputs": {"grammar": "root ::= a\na ::= nobody"}}, "line 2"),
    "schema": ({"structured_outputs": {"json": {"items": {"type": "whole"}}}}, "/items"),
    "tag": ({"structured_outputs": {"structural_tag": json.dumps(BAD_TAG)}}, "poem"),
    "whitespace": (
        {"structured_outputs": {"json": PERSON, "whitespace_pattern": " +"}},
        "whitespace_pattern: .* compulsory",
    ),
    "xargs": ({"vllm_xargs": {"tokensieve": "{"}}, "not JSON"),
    "removed field": ({"guided_regex": CODE}, "structured_outputs.regex"),
}


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("route", [chat, complete, respond])
@pytest.mark.parametrize("case", REFUSED)
def test_a_bad_constraint_is_refused_in_our_words(client, case, route, stream):
    body, message = REFUSED[case]
    with pytest.raises(openai.BadRequestError, match=message):
        route(client, stream=stream, **body)


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ({"response_format": BAD_TAG}, "poem"),
        (
            {"tools": [tool("f", {"type": "whole"})], "tool_choice": "required", "stream": True},
            "whole",
        ),
        ({"structured_outputs": {"grammar": "root ::= <nowhere>"}}, "<nowhere>"),
        ({"structured_outputs": {"regex": SLOW_TO_COMPILE}}, "seconds of CPU time"),
        ({"structured_outputs": {"json_object": False}}, "must be True"),
        ({"structured_outputs": {"choice": []}}, "no string to choose from"),
    ],
    ids=["tag", "tool", "token", "slow", "false", "no choice"],
)
def test_other_refusals(client, body, message):
    with pytest.raises(openai.BadRequestError, match=message):
        chat(client, **body)


def test_a_stream_begins_with_a_fault_that_only_the_tokenizer_shows(client):
    with pytest.raises(openai.APIError, match="<nowhere>"):
        next(chat(client, stream=True, structured_outputs={"grammar": "root ::= <nowhere>"}))


def test_options_that_remove_every_allowed_token_fail_the_request(client):
    with pytest.raises(openai.InternalServerError):
        chat(client, structured_outputs={"choice": ["ok"]}, allowed_token_ids=[40])


@pytest.mark.parametrize("route", [chat, complete])
@pytest.mark.parametrize(
    "body",
    [
        {"structured_outputs": {"regex": CODE}},
        {"response_format": AS_PERSON},
        {"vllm_xargs": XARGS},
    ],
    ids=lambda body: next(iter(body)),
)
def test_beam_search_refuses_a_constraint(client, route, body):
    with pytest.raises(openai.BadRequestError, match="beam search would ignore"):
        route(client, use_beam_search=True, n=2, **body)


def test_beam_search_still_runs_without_one(client):
    assert len(complete(client, use_beam_search=True, n=2, max_tokens=1).choices) == 2


def test_a_fault_in_mid_text_fails_its_request_alone(client, log):
    with ThreadPoolExecutor(3) as pool:
        digits = pool.submit(whole_text, client, structured_outputs={"regex": "[0-9]{16}"})
        code = pool.submit(whole_text, client, vllm_xargs=XARGS)
        with pytest.raises(openai.InternalServerError):
            chat(client, structured_outputs={"grammar": FAILS_AFTER_123})
    assert re.fullmatch("[0-9]{16}", digits.result())
    assert re.fullmatch(CODE, code.result())
    assert "work limit" in log.read_text()


def test_the_guide_to_serving(client, capsys):
    """Its program is fenced as `py`, so `make test` skips it."""
    guide = read(ROOT / "docs" / "guides" / "serving.md")
    program, follow_up = (source for language, source in FENCE.findall(guide) if language == "py")
    program, addresses = re.subn(r'http://[^"]+', str(client.base_url), program)
    assert addresses == 1
    namespace = {}
    exec(program, namespace)
    call, sentence = capsys.readouterr().out.removesuffix("\n").split("\n", 1)
    assert json.loads(call.removeprefix("get_weather ")) == {"city": "Oslo"}
    assert namespace["simple"].matches(sentence)

    exec(follow_up, namespace)
    assert namespace["answer"]

    (curl_body,) = re.findall(r"-d '(.*?)'", guide, re.DOTALL)
    reply = client.post("/chat/completions", body=json.loads(curl_body), cast_to=object)
    assert reply["choices"][0]["message"]["content"] in ("Yes", "No")
