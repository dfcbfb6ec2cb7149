import copy
import subprocess
import sys

import numpy as np
import pytest
import torch

import tokensieve as ts
from tests.masking import END, JSON, after, allowed, byte_vocabulary

VOCAB = byte_vocabulary()
WORDS = 9
ANSWER = ts.Choice(["yes", "yes sir", "no"])


def test_the_layout_is_one_bit_a_token():
    bitmask = ts.Matcher(ts.Choice(["", "\x1f", " "]), VOCAB).bitmask()
    assert bitmask.dtype == torch.int32
    assert bitmask.tolist() == [[-(2**31), 1, 0, 0, 0, 0, 0, 0, 1]]


def test_a_refused_token_changes_nothing():
    matcher = after(ANSWER, VOCAB, b"ye")
    assert not matcher.advance(ord("x"))
    assert not matcher.advance(END)
    assert allowed(matcher, VOCAB) == [ord("s")]


def test_the_end_token_finishes_and_can_be_undone():
    matcher = after(ANSWER, VOCAB, b"yes")
    assert (matcher.is_accepting, matcher.is_finished) == (True, False)
    assert matcher.advance(END)
    assert (matcher.is_accepting, matcher.is_finished) == (True, True)
    assert allowed(matcher, VOCAB) == [END]
    assert not matcher.advance(ord(" "))
    matcher.rollback(1)
    assert allowed(matcher, VOCAB) == [ord(" "), END]


@pytest.mark.parametrize("fork", [ts.Matcher.fork, copy.copy, copy.deepcopy])
def test_forks_are_independent(fork):
    matcher = after(ANSWER, VOCAB, b"ye")
    other = fork(matcher)
    other.rollback(2)
    assert other.advance(ord("n"))
    assert (matcher.forced_bytes(), other.forced_bytes()) == (b"s", b"o")
    matcher.reset()
    assert (matcher.forced_bytes(), other.forced_bytes()) == (b"", b"o")


def test_validate_counts_and_does_not_move():
    matcher = ts.Matcher(ANSWER, VOCAB)
    assert [matcher.validate(t) for t in ([], b"yex", [*b"no", END], torch.tensor([110]))] == [
        0,
        2,
        3,
        1,
    ]
    assert allowed(matcher, VOCAB) == [*b"ny"]


def test_forced_bytes_stop_at_a_choice_even_inside_a_character():
    assert ts.Matcher(ts.Grammar('root ::= "caf" [éè]'), VOCAB).forced_bytes() == b"caf\xc3"
    assert after(ANSWER, VOCAB, b"yes").forced_bytes() == b""


@pytest.mark.parametrize(
    "make",
    [lambda *shape: np.full(shape, -1, np.int32), lambda *shape: torch.full(shape, -1).int()],
)
def test_one_row_is_filled_to_its_end(make):
    matcher, expected = ts.Matcher(ANSWER, VOCAB), ts.Matcher(ANSWER, VOCAB).bitmask()[0].tolist()
    flat, rows = make(WORDS + 1), make(4, WORDS + 2)
    matcher.fill_bitmask(flat)
    matcher.fill_bitmask(rows[::2, :-1], row=1)
    assert flat.tolist() == [*expected, 0]
    assert rows[2].tolist() == [*expected, 0, -1]
    assert (rows[[0, 1, 3]] == -1).all()


def read_only(array):
    array.flags.writeable = False
    return array


@pytest.mark.parametrize(
    ("bitmask", "error", "message"),
    [
        (np.zeros(WORDS, np.int64), ts.ArgumentTypeError, "int32.*not int64"),
        (np.zeros(WORDS, np.float32), ts.ArgumentTypeError, "not float32"),
        (np.zeros(WORDS, ">i4"), ts.ArgumentTypeError, "byte order|>i4"),
        (np.zeros(WORDS * 4 + 1, np.uint8)[1:].view(np.int32), ts.ArgumentTypeError, "aligned"),
        (torch.zeros(WORDS, dtype=torch.int32, device="meta"), ts.ArgumentTypeError, "on meta"),
        ([0] * WORDS, ts.ArgumentTypeError, "not list"),
        (np.zeros(WORDS - 1, np.int32), ts.ArgumentError, "need 9"),
        (np.zeros((0, WORDS), np.int32), ts.ArgumentError, "row"),
        (np.zeros((1, 1, WORDS), np.int32), ts.ArgumentError, "dimensions"),
        (np.zeros((), np.int32), ts.TokensieveError, "bitmask"),
        (np.zeros(WORDS * 2, np.int32)[::2], ts.ArgumentError, "contiguous"),
        (np.zeros(WORDS, np.int32)[::-1], ts.ArgumentError, "contiguous"),
        (torch.zeros(WORDS, dtype=torch.int32).expand(2, -1), ts.ArgumentError, "overlap"),
        (read_only(np.zeros(WORDS, np.int32)), ts.ArgumentError, "read-only"),
    ],
)
def test_bad_bitmasks(bitmask, error, message):
    matcher = ts.Matcher(ANSWER, VOCAB)
    with pytest.raises(error, match=message):
        matcher.fill_bitmask(bitmask)
    with pytest.raises(error, match=message):
        ts.fill_bitmasks([matcher], bitmask)


@pytest.mark.parametrize(
    ("call", "error"),
    [
        (lambda matcher: matcher.advance(257), ts.ArgumentError),
        (lambda matcher: matcher.advance(-1), ts.ArgumentError),
        (lambda matcher: matcher.advance(2**70), ts.ArgumentError),
        (lambda matcher: matcher.advance("s"), ts.ArgumentTypeError),
        (lambda matcher: matcher.validate([115, 999]), ts.ArgumentError),
        (lambda matcher: matcher.rollback(3), ts.ArgumentError),
        (lambda matcher: matcher.rollback(-1), ts.ArgumentError),
        (lambda matcher: ts.Matcher("root ::= .", VOCAB), ts.ArgumentTypeError),
        (lambda matcher: ts.Matcher(ANSWER, None), ts.ArgumentTypeError),
        (lambda matcher: ts.Matcher(ANSWER, VOCAB, -1), ts.ArgumentError),
    ],
)
def test_bad_arguments_raise_and_change_nothing(call, error):
    matcher = after(ANSWER, VOCAB, b"ye")
    with pytest.raises(error):
        call(matcher)
    assert allowed(matcher, VOCAB) == [ord("s")]


def test_a_batch_equals_its_rows():
    matchers = [after(ts.Grammar(JSON), VOCAB, b'[{"a":1}'[:n]) for n in range(9)]
    matchers += matchers[:2]
    bitmask = ts.allocate_bitmask(12, VOCAB.size)
    ts.fill_bitmasks(matchers, bitmask)
    assert bitmask[:11].equal(torch.cat([matcher.bitmask() for matcher in matchers]))
    assert (bitmask[11] == -1).all()


def test_import_loads_neither_torch_nor_transformers():
    program = "import sys, tokensieve; tokensieve.Words.english(); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert not {"torch", "transformers"} & {*loaded}
