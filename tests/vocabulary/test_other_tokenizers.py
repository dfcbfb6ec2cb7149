"""Whisper's tokenizer, Mistral's own, and those of tokenizers 1.0."""

from importlib.resources import files

import pytest

import tokensieve as ts


def assert_agrees_with(decode, vocab):
    for token in range(vocab.size):
        if (later := vocab.token_bytes(token)) is not None:
            twice = vocab.token_bytes(token, first=True) + later
            assert twice.decode(errors="replace") == decode([token, token])


def test_whispers_timestamps_are_not_text():
    transformers = pytest.importorskip("transformers")
    tokenizer = transformers.AutoTokenizer.from_pretrained("openai/whisper-tiny")
    tokenizer.add_tokens(["Zorva"])
    vocab = ts.Vocabulary.from_tokenizer(tokenizer)
    stamp, name = tokenizer.convert_tokens_to_ids(["<|0.02|>", "Zorva"])
    assert (vocab.token_bytes(stamp), vocab.token_bytes(name)) == (None, b"Zorva")


@pytest.fixture(
    scope="module", params=["tekken_240911.json", "mistral_instruct_tokenizer_240323.model.v3"]
)
def mistral(request):
    pytest.importorskip("mistral_common")
    transformers = pytest.importorskip("transformers", "5")
    return transformers.MistralCommonBackend(files("mistral_common") / "data" / request.param)


def test_mistrals_tokenizers_are_read_in_any_wrapping(mistral):
    bare = mistral.tokenizer.instruct_tokenizer.tokenizer
    for tokenizer in bare, mistral.tokenizer, mistral:
        vocab = ts.Vocabulary.from_tokenizer(tokenizer)
        assert (vocab.size, vocab.eos_token_ids) == (len(mistral), (mistral.eos_token_id,))
        assert vocab.token_bytes(mistral.convert_tokens_to_ids("[INST]")) is None
    assert_agrees_with(bare.decode, vocab)


def test_the_sampler_chats_in_mistrals_control_tokens(mistral):
    prompts = []

    class Indifferent:
        def next_logits(self, token_ids):
            prompts.append(token_ids)
            return [0.0] * len(mistral)

    result = ts.Sampler(Indifferent(), mistral).generate("Salut", ts.Choice(["Très bien"]), seed=0)
    assert (
        prompts[0]
        == mistral.apply_chat_template([{"role": "user", "content": "Salut"}])["input_ids"]
    )
    assert mistral.decode(result.token_ids, skip_special_tokens=True) == result.text == "Très bien"


@pytest.mark.parametrize("name", ["distilbert/distilgpt2", "google/flan-t5-small"])
def test_tokenizers_1(name):
    """transformers 5.27 refuses that version, so this needs an environment without it."""
    tokenizer = pytest.importorskip("tokenizers", "1.0").Tokenizer.from_pretrained(name)
    before = ts.Vocabulary.from_tokenizer(tokenizer)
    tokenizer.add_tokens(["Zoë", "Ġzq", "two words", "Ġworld"])
    compiled = tokenizer.compile()
    for either in tokenizer, compiled:
        vocab = ts.Vocabulary.from_tokenizer(either)
        assert vocab is ts.Vocabulary.from_tokenizer(either)
        assert before.size < vocab.size == compiled.get_vocab_size()
        assert_agrees_with(compiled.decode, vocab)
