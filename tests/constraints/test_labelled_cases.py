"""Texts labelled by other engines or by a model, as each case says, through `matches` and masks."""

import json
from pathlib import Path

import pytest

import tokensieve as ts
from tests.masking import END, byte_vocabulary, encode, masks_allow

BUILD = {
    "gbnf": ts.Grammar,
    "lark": ts.Lark,
    "words": ts.Words,
    "ban": ts.Ban,
    "structural_tag": ts.StructuralTag,
}
CASES = [
    json.loads(line)
    for name in ("gbnf.jsonl", "lark.jsonl", "structural_tags.jsonl", "faults.jsonl")
    for line in (Path(__file__).parents[1] / "data" / name).read_bytes().splitlines()
]
BYTES = byte_vocabulary()


def cases(with_error):
    chosen = [case for case in CASES if ("error" in case) == with_error]
    return pytest.mark.parametrize("case", chosen, ids=lambda case: case["id"])


@cases(with_error=False)
def test_verdicts(case, gpt2_tokenizer):
    constraint = BUILD[case["kind"]](case["source"], **case.get("options", {}))
    vocab = ts.Vocabulary.from_tokenizer(gpt2_tokenizer)
    for text in case["accept"] + case["reject"]:
        expected = text in case["accept"]
        assert constraint.matches(text) == expected
        assert (constraint.explain(text) is None) == expected
        assert masks_allow(constraint, BYTES, [*text.encode(), END]) == expected
        tokens = [*encode(gpt2_tokenizer, text), gpt2_tokenizer.eos_token_id]
        assert masks_allow(constraint, vocab, tokens) == expected
    assert constraint.matches(constraint.sample(seed=0))


@cases(with_error=True)
def test_errors(case):
    with pytest.raises(ts.ConstraintError, match=case["names"]):
        BUILD[case["kind"]](case["source"])
