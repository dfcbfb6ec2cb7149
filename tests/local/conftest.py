"""`make test-local` runs the files `real_*.py`, which need llama.cpp and MLX."""

import os

import pytest


@pytest.fixture(scope="session")
def gguf_path():
    """SmolLM2-135M-Instruct, as `scripts/write_gguf.py` writes it."""
    return os.environ["TOKENSIEVE_TEST_GGUF"]


@pytest.fixture(scope="session")
def llm(gguf_path):
    from tests.local.tiny_gguf import load

    return load(gguf_path)
