"""Real models and tokenizers, each loaded once for the whole run."""

import pytest

SMOL = "HuggingFaceTB/SmolLM2-135M-Instruct"
GPT2 = "distilbert/distilgpt2"
T5 = "google/flan-t5-small"


def _tokenizer(name):
    from transformers import AutoTokenizer

    return AutoTokenizer.from_pretrained(name)


def _model(name):
    from transformers import AutoModelForCausalLM, AutoModelForSeq2SeqLM

    loader = AutoModelForSeq2SeqLM if name == T5 else AutoModelForCausalLM
    return loader.from_pretrained(name).float().eval()


@pytest.fixture(scope="session")
def smol_tokenizer():
    return _tokenizer(SMOL)


@pytest.fixture(scope="session")
def gpt2_tokenizer():
    return _tokenizer(GPT2)


@pytest.fixture(scope="session")
def t5_tokenizer():
    return _tokenizer(T5)


@pytest.fixture(scope="session")
def smol():
    return _model(SMOL)


@pytest.fixture(scope="session")
def gpt2():
    return _model(GPT2)


@pytest.fixture(scope="session")
def t5():
    return _model(T5)
