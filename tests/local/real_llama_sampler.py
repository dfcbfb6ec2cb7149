"""`Sampler.from_llama_cpp`, and the command line over a GGUF file."""

import asyncio
import json
import random
import re
import subprocess
import sys

import numpy as np
import pytest
from transformers import AutoTokenizer

import tokensieve as ts
from tests.conftest import SMOL
from tests.local.tiny_gguf import tiny
from tokensieve._cli import main
from tokensieve._sampler.counts import Counts
from tokensieve._sampler.driver import Ask
from tokensieve._sampler.llama_cpp.decoder import Decoder
from tokensieve._sampler.llama_cpp.shared_decoder import SharedDecoder, can_share

QUESTION = "What is the capital of France?"
SENTENCE = ts.Regex(r"[A-Za-z ]+\.")
WORDS = ts.Regex("[a-z]{2,4}( [a-z]{2,4}){3}")
GREEDY = {"max_new_tokens": 16, "temperature": 0}
TEMPLATE = """
{%- if tools %}{{ tools | tojson }}{% endif %}
{%- for message in messages %}
{%- if message.role == "system" %}{{ raise_exception("no system messages") }}{% endif %}
{{- bos_token + message.role + ": " }}
{{- message.content }}
{%- for call in message.tool_calls or [] %}<call>{{ call.function | tojson }}</call>{% endfor %}
{{- eos_token }}
{%- endfor %}
{%- if add_generation_prompt %}{{ bos_token }}assistant: {{ opening }}{% endif %}"""
LOCK = {
    "name": "lock",
    "description": "Türen <zu>",
    "parameters": {"properties": {"shut": {"type": "boolean"}}, "required": ["shut"]},
}


@pytest.fixture(scope="module")
def sampler(llm):
    return ts.Sampler.from_llama_cpp(llm)


def afresh(llm, ids):
    llm.reset()
    llm._ctx.kv_cache_clear()
    llm.eval(ids)
    return np.ctypeslib.as_array(llm._ctx.get_logits_ith(-1), shape=(llm.n_vocab(),)).copy()


def test_tokens_and_prompts_equal_those_of_transformers(sampler):
    ours, theirs = sampler.tokenizer, AutoTokenizer.from_pretrained(SMOL)
    first, second = map(ts.Vocabulary.from_tokenizer, (ours, theirs))
    assert [i for i in range(len(ours)) if first.token_bytes(i) != second.token_bytes(i)] == []
    chat = [{"role": "user", "content": "Grüße, 青!"}]
    expected = theirs.apply_chat_template(chat, add_generation_prompt=True, return_dict=False)
    assert ours.apply_chat_template(chat, add_generation_prompt=True) == expected


def test_it_steps_back_and_leaves_the_model_fit_for_use(sampler, llm):
    result = sampler.generate(
        QUESTION, SENTENCE, rules=[lambda t, _: "France is" not in t], **GREEDY
    )
    assert result.backtracks
    assert re.fullmatch(r"(?!.*France is)[A-Za-z ]+\.", result.text)
    reply = llm.create_chat_completion([{"role": "user", "content": QUESTION}], temperature=0)
    own = reply["choices"][0]["message"]["content"]
    assert sampler.generate(QUESTION, temperature=0).text == own


def test_it_steers_a_lesson(sampler):
    lesson = ts.Words.english() & ts.Require(["boat", "swim"]) & ts.Prose(words=(10, 20))
    result = sampler.generate("Write about a dog, a boat and a swim.", lesson, seed=0, drafts=4)
    assert lesson.matches(result.text)
    assert any(not draft.is_kept for draft in result.trace.drafts)


def test_it_chooses_a_label(sampler):
    shares = sampler.choose(f"{QUESTION} Answer in one word.", ["Paris", "Banana"])
    assert shares["Paris"] > 0.9


@pytest.mark.parametrize(
    ("kind", "options"), [("llama", {}), ("mamba", {}), ("gemma2", {"swa_full": False})]
)
def test_logits_after_a_step_back_equal_fresh_ones(tmp_path, kind, options):
    llm = tiny(tmp_path, kind, n_ctx=1024, n_batch=32, **options)
    (tmp_path / "other").mkdir()
    other = tiny(tmp_path / "other", kind, n_ctx=1024)
    text = tuple(random.Random(0).choices(range(3, 300), k=700))
    for row in text, text[:-2], (*text[:50], 7), (), text[:9]:
        [[logits]] = Decoder(llm).answer([Ask((1,), [row], Counts())])
        np.testing.assert_allclose(logits, afresh(other, (1, *row)), atol=0.02)
    assert can_share(llm) == (kind != "mamba")


@pytest.mark.parametrize("kind", ["llama", "gemma2"])
@pytest.mark.parametrize("count", [5, 40])
def test_shared_passes_equal_fresh_ones_as_rows_fork_and_outgrow_the_cache(tmp_path, kind, count):
    llm, rng = tiny(tmp_path, kind), random.Random(0)
    decoder, rows, sizes = SharedDecoder(llm), [(1, 5)], set()
    for _ in range(8):
        answers = decoder.answer([Ask(row, [()], Counts()) for row in rows])
        for row, [logits] in zip(rows, answers, strict=True):
            np.testing.assert_allclose(logits, afresh(llm, row), atol=0.02)
        sizes.add(decoder._capacity)
        stems = [
            row[: rng.choice([1, len(row) - 1, len(row)])] for row in rng.choices(rows, k=count)
        ]
        rows = [(*stem, *rng.choices(range(3, 300), k=rng.choice([1, 60]))) for stem in stems]
    assert count == 5 or len(sizes) > 1


@pytest.mark.parametrize("kind", ["llama", "mamba"])
def test_every_way_to_generate_keeps_the_constraint(tmp_path, kind):
    sampler = ts.Sampler.from_llama_cpp(tiny(tmp_path, kind))
    options = {"max_new_tokens": 20, "seed": 0}
    alone = sampler.generate("a b", WORDS, output_scores=True, **options)
    assert isinstance(alone.scores[0], np.ndarray)
    assert "".join(sampler.stream("a b", WORDS, **options)) == alone.text
    results = [
        *sampler.generate_batch(["a b", "c"], WORDS, **options),
        *sampler.generate_many("a b", WORDS, num_return_sequences=3, top_p=0.9, **options),
        *sampler.beam_search("a b", WORDS, **options),
        sampler.generate("a b", WORDS, drafts=3, jump=True, repetition_penalty=1.3, **options),
    ]
    assert all(WORDS.matches(result.text) for result in results)
    assert len({result.text for result in results}) > 5


def test_the_first_space_of_sentencepiece_is_no_part_of_the_text(tmp_path):
    llm = tiny(tmp_path)
    result = ts.Sampler.from_llama_cpp(llm).generate("a", ts.Choice(["b"]), max_new_tokens=1)
    vocabulary = ts.Vocabulary.from_tokenizer(ts.Sampler.from_llama_cpp(llm).tokenizer)
    [spaced] = llm.tokenize(b"b", add_bos=False)
    assert [vocabulary.token_bytes(spaced, first=first) for first in (True, False)] == [b"b", b" b"]
    assert result.text == "b"


def test_streams_at_once_give_what_they_give_alone(tmp_path):
    sampler = ts.Sampler.from_llama_cpp(tiny(tmp_path))

    async def read(prompt):
        return "".join([piece async for piece in sampler.astream(prompt, WORDS, **GREEDY)])

    async def together():
        return await asyncio.gather(*map(read, "abcd"))

    assert asyncio.run(together()) == [sampler.generate(p, WORDS, **GREEDY).text for p in "abcd"]


def test_the_chat_template_gets_options_and_tools(tmp_path):
    sampler = ts.Sampler.from_llama_cpp(tiny(tmp_path, template=TEMPLATE))
    chat = [{"role": "user", "content": "hi"}]
    options = {"tools": [LOCK], "opening": "So", "add_generation_prompt": True}
    text = sampler.tokenizer.apply_chat_template(chat, tokenize=False, **options)
    assert text == json.dumps([LOCK], ensure_ascii=False) + "<s>user: hi</s><s>assistant: So"
    marked = "{%- generation %}{{ messages[0].content }}{% endgeneration -%} !"
    assert (
        sampler.tokenizer.apply_chat_template(chat, tokenize=False, chat_template=marked) == "hi!"
    )
    tools = ts.Tools([LOCK], sampler.tokenizer, choice="lock", parallel=False)
    [call] = tools.parse(sampler.generate(chat, tools, max_new_tokens=90, seed=0).text)[
        "tool_calls"
    ]
    assert isinstance(call["function"]["arguments"]["shut"], bool)
    with pytest.raises(ts.ArgumentError, match="no system messages"):
        sampler.generate([{"role": "system", "content": "hi"}])


def test_bad_arguments(sampler, llm, tmp_path):
    with pytest.raises(ts.ArgumentTypeError, match="Llama, not str"):
        ts.Sampler.from_llama_cpp("model.gguf")
    with pytest.raises(ts.ArgumentTypeError, match="from_llama_cpp"):
        ts.Sampler(llm, llm.tokenizer())
    with pytest.raises(ts.ArgumentError, match="n_ctx=602"):
        sampler.generate([1, 2], max_new_tokens=600)
    with pytest.raises(ts.ModelError, match="weights"):
        ts.Sampler.from_llama_cpp(tiny(tmp_path, vocab_only=True))


@pytest.mark.parametrize("drafts", [0, 2])
def test_a_model_may_be_closed_under_a_stream(tmp_path, drafts):
    llm = tiny(tmp_path)
    stream = ts.Sampler.from_llama_cpp(llm).stream("a", ts.Regex("(a\n){40}"), drafts=drafts)
    next(stream)
    llm.close()
    with pytest.raises(ts.ModelError, match="closed"):
        list(stream)


def test_the_command_runs_a_gguf_file_and_imports_neither_torch_nor_transformers(gguf_path):
    program = (
        "import sys; sys.modules.update(torch=None, transformers=None)\n"
        "from tokensieve._cli import main; sys.exit(main())"
    )
    flags = ["--model", gguf_path, "--regex", "[0-9]{3}", "--n-ctx", "400", "--drafts", "2"]
    command = [sys.executable, "-c", program, "generate", "A number?", *flags]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert (done.returncode, done.stderr) == (0, "")
    assert re.fullmatch("[0-9]{3}", done.stdout)


def test_the_command_names_a_broken_file_and_a_small_context(tmp_path, gguf_path, capsys):
    (tmp_path / "cut.gguf").write_bytes(b"GGUF\x03\0\0\0")
    assert main(["generate", "Hi", "--model", str(tmp_path / "cut.gguf")]) == 2
    assert "llama.cpp can't load" in capsys.readouterr().err
    assert main(["generate", "Hi", "--model", gguf_path, "--n-ctx", "64"]) == 2
    assert "--n-ctx" in capsys.readouterr().err


def test_the_command_learns_tool_calls_from_the_file(tmp_path, gguf_path, capsys):
    (tmp_path / "tools.json").write_text('[{"name": "f", "parameters": {"type": "object"}}]')
    flags = ["--tools", str(tmp_path / "tools.json"), "--model", gguf_path]
    # This model's template has no calls.
    assert main(["generate", "Hi", *flags]) == 2
    assert "--format" in capsys.readouterr().err
