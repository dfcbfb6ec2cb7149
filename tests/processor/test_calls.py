"""The processor called by hand, as a user's own loop calls it."""

import copy
import pickle
import random

import pytest
import torch
import transformers

import tokensieve as ts

END = 50256
WIDTH = 50257
NESTED = ts.Grammar('root ::= "(" root* ")" | "a" | "b"')


@pytest.fixture
def processor(gpt2_tokenizer):
    return ts.LogitsProcessor(ts.Choice(["abc", "bca"]), gpt2_tokenizer)


@pytest.fixture
def allowed(gpt2_tokenizer):
    """Call a processor on rows that have a token for each character, and name what is allowed."""

    def allowed(processor, *rows):
        ids = [[END if c == "$" else gpt2_tokenizer.encode(c)[0] for c in row] for row in rows]
        masked = processor(torch.tensor(ids, dtype=torch.long), torch.zeros(len(rows), WIDTH))
        found = [row.isfinite().nonzero()[:, 0].tolist() for row in masked]
        return ["".join(sorted({gpt2_tokenizer.decode(t)[0] for t in row})) for row in found]

    return allowed


def test_it_is_one_of_transformers_own(processor):
    assert isinstance(processor, transformers.LogitsProcessor)


def test_rows_are_known_by_their_tokens(processor, allowed):
    assert allowed(processor, "p", "p") == ["ab", "ab"]
    assert allowed(processor, "pa", "pb") == ["b", "c"]
    assert allowed(processor, "pbc", "pab") == ["a", "c"]
    assert allowed(processor, "pabc", "pabx") == ["<", "<"]
    assert allowed(processor, "pabc$", "pabxc") == ["<", "<"]
    assert allowed(processor, "pabc$a", "pabc$a") == ["<", "<"]


def test_a_dead_row_cannot_win(processor):
    processor(torch.tensor([[1], [1]]), torch.zeros(2, WIDTH))
    masked = processor(torch.tensor([[1, 64], [1, 99]]), torch.zeros(2, WIDTH))
    assert masked.amax(dim=1).tolist() == [0, -1e4]


def test_repeats_rewinds_and_rejected_drafts(processor, allowed):
    calls = ["p", "pa", "pab", "pab", "p", "pab", "pa", "pax", "pb", "pbc"]
    expected = ["ab", "b", "c", "c", "ab", "c", "b", "<", "c", "a"]
    assert [allowed(processor, row)[0] for row in calls] == expected


@pytest.mark.parametrize("prompt", [["q"], ["qab"], ["pabc$q"], ["pab", "pab"], [""]], ids=str)
def test_a_new_prompt_starts_afresh(processor, allowed, prompt):
    for row in "p", "pa":
        allowed(processor, row)
    assert allowed(processor, *prompt) == ["ab"] * len(prompt)


def test_reset_settles_a_prompt_that_looks_like_the_next_step(processor, allowed):
    allowed(processor, "p")
    processor.reset()
    assert allowed(processor, "pa") == ["ab"]


def test_a_prompt_length_allows_any_jump_and_serves_one_generation(processor, allowed):
    processor.reset(prompt_length=1)
    assert [allowed(processor, row)[0] for row in ("pab", "pbca", "pa")] == ["c", "<", "b"]
    assert allowed(processor, "qa") == ["ab"]


@pytest.mark.parametrize("budget", [None, 6])
@pytest.mark.parametrize("rows", [1, 4])
def test_any_order_of_calls_agrees_with_fresh_matchers(gpt2_tokenizer, rows, budget):
    rng = random.Random(rows)
    constraints = [NESTED, ts.Grammar('root ::= ("a" | "()")+')][: 1 + rows // 4]
    vocabulary = ts.Vocabulary.from_tokenizer(gpt2_tokenizer)
    tokens = [gpt2_tokenizer.encode(text)[0] for text in ("(", "(", "((", ")", "()", "a", "b")]
    tokens += [END, WIDTH + 5, -1]

    def expected(constraint, history):
        matcher, row = ts.Matcher(constraint, vocabulary, budget), torch.zeros(WIDTH)
        if all(0 <= token < WIDTH and matcher.advance(token) for token in history):
            ts.apply_bitmask(row, matcher.bitmask())
            return row.isfinite()
        return torch.arange(WIDTH) == END

    processor = ts.LogitsProcessor(constraints, gpt2_tokenizer, max_new_tokens=budget)
    processor.reset(prompt_length=1)
    histories = [[]] * rows
    for _ in range(200):
        kept, added = rng.randint(0, len(histories[0])), rng.randint(0, 2)
        histories = [rng.choice(histories)[:kept] + rng.choices(tokens, k=added) for _ in histories]
        masked = processor(torch.tensor([[0, *h] for h in histories]), torch.zeros(rows, WIDTH))
        for number, history in enumerate(histories):
            constraint = constraints[number * len(constraints) // rows]
            assert masked[number].isfinite().equal(expected(constraint, history)), history


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16, torch.bfloat16, torch.float64])
@pytest.mark.parametrize("layout", ["plain", "strided", "transposed", "with gradients"])
def test_scores_keep_their_type_and_are_not_changed(processor, dtype, layout):
    scores = {
        "plain": torch.randn(2, WIDTH, dtype=dtype),
        "strided": torch.randn(2, 3, WIDTH, dtype=dtype)[:, 1],
        "transposed": torch.randn(WIDTH, 2, dtype=dtype).T,
        "with gradients": torch.randn(2, WIDTH, dtype=dtype, requires_grad=True),
    }[layout]
    before = scores.clone()
    masked = processor(torch.ones(2, 1, dtype=torch.int32), scores)
    kept = masked.isfinite()
    assert masked.dtype == dtype
    assert scores.equal(before)
    assert kept.sum(dim=1).tolist() == [5, 5]
    assert masked[kept].equal(scores[kept])


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16])
def test_no_row_comes_back_empty(processor, dtype):
    scores = torch.zeros(2, WIDTH, dtype=dtype)
    scores[1] = -torch.inf
    with pytest.warns(RuntimeWarning, match="min_new_tokens"):
        masked = processor(torch.ones(2, 1, dtype=torch.long), scores)
    assert masked[1].isfinite().equal(masked[0].isfinite())


@pytest.mark.parametrize("width", [300, WIDTH + 1, WIDTH + 100])
def test_the_width_comes_from_the_scores(gpt2_tokenizer, width):
    processor = ts.LogitsProcessor(ts.Ban(["x"]), gpt2_tokenizer, eos_token_ids=0)
    kept = processor(torch.tensor([[1]]), torch.zeros(1, width))[0].isfinite()
    assert len(kept) == width
    assert kept[[0, 299]].all()
    assert not kept[END:].any()


def test_an_end_token_past_the_tokenizer(gpt2_tokenizer):
    processor = ts.LogitsProcessor(ts.Choice([""]), gpt2_tokenizer, eos_token_ids=WIDTH + 9)
    assert processor(torch.tensor([[1]]), torch.zeros(1, WIDTH + 64)).argmax() == WIDTH + 9


def test_a_step_that_failed_can_be_tried_again(gpt2_tokenizer, allowed):
    failures = []

    def rule(text, finished):
        if failures:
            raise failures.pop()
        return True

    processor = ts.LogitsProcessor(ts.Choice(["aqzjqx"]), gpt2_tokenizer, rules=[rule])
    allowed(processor, "p")
    allowed(processor, "pa")
    failures.append(OSError("the service is down"))
    with pytest.raises(OSError, match="down"):
        allowed(processor, "paq")
    assert allowed(processor, "paq") == ["z"]


def test_a_work_limit_is_a_typed_error_that_changes_nothing(processor, allowed, monkeypatch):
    def give_up(*arguments):
        raise ts.LimitError("too much work")

    allowed(processor, "p", "p")
    with monkeypatch.context() as patch:
        patch.setattr("tokensieve._decoding.batch.fill_bitmasks", give_up)
        with pytest.raises(ts.LimitError):
            allowed(processor, "pa", "pb")
    assert allowed(processor, "pb", "pa") == ["c", "b"]


@pytest.mark.parametrize("duplicate", [copy.copy, lambda p: pickle.loads(pickle.dumps(p))])
def test_a_copy_starts_afresh(processor, allowed, duplicate):
    allowed(processor, "p")
    assert allowed(duplicate(processor), "pa") == ["ab"]
    assert allowed(processor, "pa") == ["b"]


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"constraint": 'root ::= "a"'}, ts.ArgumentTypeError, r"Grammar\("),
        ({"constraint": None}, ts.ArgumentTypeError, "not NoneType"),
        ({"constraint": []}, ts.ArgumentError, "empty"),
        ({"constraint": [NESTED, "a"]}, ts.ArgumentTypeError, r"constraint\[1\]"),
        ({"tokenizer": "gpt2"}, ts.ArgumentTypeError, "tokenizer"),
        ({"max_new_tokens": -1}, ts.ArgumentError, "max_new_tokens"),
        ({"max_new_tokens": 2.5}, ts.ArgumentTypeError, "max_new_tokens"),
        ({"eos_token_ids": []}, ts.ArgumentError, "eos_token_ids"),
        ({"rules": len}, ts.ArgumentTypeError, "list of functions"),
        ({"rules": ["a"]}, ts.ArgumentTypeError, "each rule"),
        ({"max_candidates": 0}, ts.ArgumentError, "max_candidates"),
    ],
)
def test_bad_arguments(gpt2_tokenizer, arguments, error, message):
    with pytest.raises(error, match=message):
        ts.LogitsProcessor(**{"constraint": NESTED, "tokenizer": gpt2_tokenizer, **arguments})


@pytest.mark.parametrize(
    ("input_ids", "scores", "error", "message"),
    [
        (torch.tensor([1]), torch.zeros(1, WIDTH), ts.ArgumentError, "continuous batching"),
        (torch.tensor([[1]]), torch.zeros(2, WIDTH), ts.ArgumentError, "shapes"),
        ([[1]], torch.zeros(1, WIDTH), ts.ArgumentTypeError, "torch tensor"),
        (torch.tensor([[1.0]]), torch.zeros(1, WIDTH), ts.ArgumentTypeError, "integers"),
        (torch.tensor([[1]]), torch.zeros(1, WIDTH).long(), ts.ArgumentTypeError, "floats"),
        (torch.tensor([[1]]), torch.zeros(1, 100), ts.VocabularyError, "end token"),
    ],
)
def test_bad_calls(processor, input_ids, scores, error, message):
    with pytest.raises(error, match=message):
        processor(input_ids, scores)


def test_rows_must_divide_among_constraints(gpt2_tokenizer, allowed):
    with pytest.raises(ts.ArgumentError, match="3 rows"):
        allowed(ts.LogitsProcessor([NESTED, NESTED], gpt2_tokenizer), "p", "p", "p")


def test_a_prompt_length_past_the_row(processor, allowed):
    processor.reset(prompt_length=2)
    with pytest.raises(ts.ArgumentError, match="prompt_length is 2"):
        allowed(processor, "p")
