"""`tokensieve.mlx.LogitsProcessor` in mlx-lm's own loops.

MLX is slow on a CPU, so most tests put a small random model behind the real tokenizer.
"""

import json
import re

import mlx.core as mx
import mlx_lm
import pytest
import tokenizers
import transformers
from mlx_lm.models import llama
from mlx_lm.sample_utils import make_sampler
from mlx_lm.tokenizer_utils import SPMStreamingDetokenizer, TokenizerWrapper

import tokensieve as ts
from tests.conftest import SMOL
from tokensieve.mlx import LogitsProcessor


@pytest.fixture(scope="module")
def smol():
    return mlx_lm.load(SMOL)


@pytest.fixture(scope="module")
def tokenizer(smol):
    return smol[1]


def tiny(width, seed=0):
    mx.random.seed(seed)
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_attention_heads": 2}
    return llama.Model(
        llama.ModelArgs("llama", num_hidden_layers=1, rms_norm_eps=1e-5, vocab_size=width, **sizes)
    )


def write(tokenizer, *processors, model=None, prompt="Code:", max_tokens=30, **options):
    options |= {"logits_processors": list(processors), "max_tokens": max_tokens}
    return mlx_lm.generate(model or tiny(len(tokenizer)), tokenizer, prompt, **options)


def samples(tokenizer, constraint):
    model, processor = tiny(len(tokenizer)), LogitsProcessor(constraint, tokenizer)
    return {write(tokenizer, processor, model=model, sampler=make_sampler(2.0)) for _ in range(12)}


def sentencepiece(pieces):
    names = ["<unk>", "</s>", *pieces]
    backend = tokenizers.Tokenizer(tokenizers.models.Unigram([(name, -1) for name in names], 0))
    steps = tokenizers.decoders
    backend.normalizer = tokenizers.normalizers.Replace(" ", "▁")
    backend.decoder = steps.Sequence(
        [steps.Replace("▁", " "), steps.ByteFallback(), steps.Fuse(), steps.Strip(" ", 1, 0)]
    )
    inner = transformers.PreTrainedTokenizerFast(tokenizer_object=backend, eos_token="</s>")
    return TokenizerWrapper(inner, SPMStreamingDetokenizer)


def test_a_real_model_writes_valid_json(smol):
    model, tokenizer = smol
    schema = ts.JsonSchema({"type": "array", "items": {"type": "integer"}, "minItems": 2})
    processor = LogitsProcessor(schema, tokenizer, max_new_tokens=8)
    value = json.loads(write(tokenizer, processor, model=model, max_tokens=8))
    assert len(value) >= 2
    assert all(isinstance(item, int) for item in value)


@pytest.mark.parametrize("text", ["yes", " yes", "  é青"])
def test_the_constraint_covers_the_text_that_is_returned(tokenizer, text):
    assert samples(tokenizer, ts.Choice([text])) == {text}


@pytest.mark.parametrize("text", ["a", " a"])
def test_sentencepiece_loses_no_space_that_the_constraint_asks_for(text):
    assert samples(sentencepiece(["▁", "▁▁", "a", "▁a"]), ts.Choice([text])) == {text}


def test_a_first_space_that_no_token_can_keep_is_refused():
    with pytest.raises(ts.ConstraintError, match="drops the spaces"):
        samples(sentencepiece(["▁", "a", "▁a"]), ts.Choice([" a"]))


def test_a_prompt_that_is_one_token_longer_begins_a_new_text(tokenizer):
    processor, seen = LogitsProcessor(ts.Regex("[0-9]{2}[a-c]"), tokenizer), []

    def watch(tokens, logits):
        seen.append(tokens.tolist())
        return logits

    write(tokenizer, processor, watch, max_tokens=1)
    prompt = [*seen[-1], *tokenizer.encode("7")]
    assert re.fullmatch("[0-9]{2}[a-c]", write(tokenizer, processor, prompt=prompt))


def test_streams_that_take_turns_share_a_processor(tokenizer):
    model, processor = tiny(len(tokenizer)), LogitsProcessor(ts.Choice(["12345"]), tokenizer)
    streams = [
        mlx_lm.stream_generate(model, tokenizer, prompt, logits_processors=[processor])
        for prompt in ("One", "Two")
    ]
    texts = ["", ""]
    for pieces in zip(*streams, strict=False):
        texts = [text + piece.text for text, piece in zip(texts, pieces, strict=True)]
    assert all(len(text) >= 4 and "12345".startswith(text) for text in texts)


@pytest.mark.parametrize("draft_seed", [0, 1])
def test_a_draft_model_changes_nothing(tokenizer, draft_seed):
    processor = LogitsProcessor(ts.Regex("([0-9]{2}-){4}[a-c]"), tokenizer)
    draft = tiny(len(tokenizer), draft_seed)
    text = write(tokenizer, processor, draft_model=draft, num_draft_tokens=3)
    assert re.fullmatch("([0-9]{2}-){4}[a-c]", text)
    assert text == write(tokenizer, processor)


@pytest.mark.parametrize("extra", [-100, 100])
def test_the_logits_may_be_narrower_or_wider_than_the_tokenizer(tokenizer, extra):
    processor = LogitsProcessor(ts.Regex("[a-z]{9}"), tokenizer)
    assert re.fullmatch("[a-z]{9}", write(tokenizer, processor, model=tiny(len(tokenizer) + extra)))


def test_the_constraint_overrides_an_earlier_processor_and_reports_a_later_one(tokenizer):
    processor = LogitsProcessor(ts.Choice(["ok"]), tokenizer)
    assert write(tokenizer, lambda _, logits: logits - mx.inf, processor) == "ok"
    with pytest.raises(ts.ArgumentError, match="constraint forbids"):
        write(tokenizer, processor, lambda _, logits: mx.arange(logits.size)[None] * 1.0)


def test_a_direct_call_keeps_the_type_of_the_logits(tokenizer):
    processor = LogitsProcessor(ts.Choice(["7"]), tokenizer)
    logits = mx.zeros((1, len(tokenizer)), mx.bfloat16)
    masked = processor(mx.array([5, *tokenizer.encode("7")]), logits)
    assert masked.dtype == mx.bfloat16
    assert masked[0, tokenizer.encode("7")[0]] == 0
    assert masked[0, tokenizer.eos_token_id] == -mx.inf


def test_batches_and_bad_arguments_are_refused(tokenizer):
    ok = ts.Choice(["ok"])
    processor = LogitsProcessor(ok, tokenizer)
    with pytest.raises(ts.ArgumentError, match="stream_generate"):
        mlx_lm.batch_generate(tiny(len(tokenizer)), tokenizer, [[5]], logits_processors=[processor])
    with pytest.raises(ts.ArgumentTypeError, match=r"mlx_lm\.load"):
        LogitsProcessor(ok, tokenizer._tokenizer)
    with pytest.raises(ts.BudgetError):
        LogitsProcessor(ts.Regex("[0-9]{9}"), tokenizer, max_new_tokens=2)
    with pytest.raises(ts.ArgumentError, match="shapes"):
        processor(mx.array([[5]]), mx.zeros((1, len(tokenizer))))
