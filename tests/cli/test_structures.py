import json
from pathlib import Path

import pytest

from tests.constraints.tools.templates import CALLS, template, tokenizer_with
from tests.scripted import Scripted

SCHEMA = {"properties": {"a": {"type": "string"}, "b": {"type": "integer"}}}
CALL = '<tool_call>\n{"name": "f", "arguments": {"b": 1}}\n</tool_call>'


@pytest.fixture
def passes(cli):
    Path("schema.json").write_text(json.dumps(SCHEMA))
    Path("tools.json").write_text(json.dumps({"tools": [{"name": "f", "parameters": SCHEMA}]}))

    def passes(flags, *texts):
        return [cli("check", *flags.split(), "--text", text)[0] == 0 for text in texts]

    return passes


def test_the_options_of_a_schema(passes):
    texts = '{"b": 1, "a": "dog"}', '{"a": "qqq"}', '{"c": 1}'
    assert passes("--schema schema.json", *texts) == [False, True, True]
    assert passes("--schema schema.json --order any --no-extra-keys", *texts) == [True, True, False]
    assert passes("--schema schema.json --english --in-strings", *texts) == [False, False, True]
    assert passes("--schema schema.json --ban pepsi --all", r'{"a": "x\nPepsi"}') == [False]


def test_the_options_of_a_ban(passes):
    flags = "--ban Shell --ban-case --ban-loose --ban-pattern !!"
    assert passes(flags, "Shéll", "so!!", "shell") == [False, False, True]


def test_at_most(passes):
    assert passes("--at-most fizz=1 --at-most a=b=0", "Fizz!", "Fizz, fizz!", "a=b") == [
        True,
        False,
        False,
    ]


def test_require_says_that_it_reads_no_file(cli):
    Path("unit.txt").write_text("boat")
    status, _, err = cli("check", "--require", "unit.txt", "--text", "See unit.txt.")
    assert (status, "reads no file" in err) == (0, True)


def test_after(passes):
    flags = "--regex yes --after => --max-characters 2"
    assert passes(flags, "hm=>yes", "hmm=>yes", "yes") == [True, False, False]


def test_a_structural_tag(passes):
    Path("tag.json").write_text('{"format": {"type": "any_text", "excludes": ["no"]}}')
    assert passes("--structural-tag tag.json", "yes", "no") == [True, False]


def test_tools(passes):
    flags = "--tools tools.json --format json --tool-choice required --no-parallel"
    assert passes(flags, CALL, f"{CALL}\n{CALL}", "Hello.") == [True, False, False]
    tokenizer_with(template(*CALLS["repr"])).save_pretrained("own")
    call = "<call>f {'b': 1}</call>"
    assert passes("--tools tools.json --tokenizer own --tool-choice f", call, CALL) == [True, False]


@pytest.mark.usefixtures("passes")
def test_generate_gives_the_message_as_its_value(cli):
    model = Scripted({"": {CALL: 1.0}}, more_tokens=["."])
    flags = "--tools", "tools.json", "--format", "json", "--no-chat", "--no-budget", "--json"
    status, output, _ = cli("generate", ".", *flags, model=model)
    [call] = json.loads(output)["value"]["tool_calls"]
    assert (status, call["function"]) == (0, {"name": "f", "arguments": {"b": 1}})


@pytest.mark.usefixtures("passes")
@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--tools tools.json", "needs --tokenizer"),
        ("--tools schema.json --format json", "schema.json"),
        ("--tool-choice f", "does nothing without --tools"),
        ("--max-characters 3", "does nothing without --after"),
        ("--schema schema.json --in-strings", "besides --schema"),
    ],
)
def test_mistakes_are_named(cli, flags, message):
    status, _, error = cli("sample", *flags.split())
    assert status == 2
    assert message in error
