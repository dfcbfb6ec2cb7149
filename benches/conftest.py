import pytest
from llama3 import load_tokenizer


@pytest.fixture(scope="session")
def tokenizer():
    return load_tokenizer()
