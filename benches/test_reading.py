"""Reading a tokenizer, until a first mask can be had. The target is 300 ms."""

from llama3 import load_tokenizer

import tokensieve as ts


def test_read_vocabulary(benchmark, pytestconfig):
    def read(tokenizer):
        vocabulary = ts.Vocabulary.from_tokenizer(tokenizer)
        ts.Matcher(ts.Choice(["a"]), vocabulary).bitmask()
        return vocabulary

    # A tokenizer is read only once, so each round needs a new one. Freeing it is not timed.
    loaded = []

    def setup():
        loaded.append(load_tokenizer())
        return (loaded[-1],), {}

    benchmark.group = "reading the vocabulary"
    assert benchmark.pedantic(read, setup=setup, rounds=pytestconfig.option.rounds).size == 128_256
