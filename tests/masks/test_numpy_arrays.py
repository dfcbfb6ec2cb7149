import subprocess
import sys

import numpy as np
import pytest
import torch

import tokensieve as ts

WORDS = np.array([[5, -7], [-2, 1]], np.int32)


def plainly_masked(logits, bitmask):
    expected = np.atleast_2d(logits.copy())
    words = np.atleast_2d(bitmask)
    for row, token in np.ndindex(expected.shape):
        mask = words[row % len(words)].tolist()
        if token // 32 >= len(mask) or not mask[token // 32] >> token % 32 & 1:
            expected[row, token] = -np.inf
    return expected.reshape(logits.shape)


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64, ">f4"])
@pytest.mark.parametrize(
    ("view", "bitmask"),
    [
        (lambda a: a[0], WORDS),
        (lambda a: a[:, 0], WORDS),
        (lambda a: a[0, :, :40], WORDS),
        (lambda a: a[0, :, ::2], WORDS[:1]),
        (lambda a: a[0, ::-1], WORDS.T),
        (lambda a: a[0, :, ::-1], WORDS[::-1]),
        (lambda a: a[0].T, WORDS[0]),
        (lambda a: a[0, 0], WORDS[1:]),
        (lambda a: a[0, 0, ::3][None], WORDS[1]),
        (lambda a: a[0, :, :0], WORDS),
    ],
)
def test_any_view_is_masked_in_place_and_nothing_else_is(dtype, view, bitmask):
    logits = np.random.default_rng(0).normal(size=(2, 2, 70)).astype(dtype)
    logits[..., 1:3] = np.nan, np.inf
    expected = logits.copy()
    view(expected)[...] = plainly_masked(view(logits), bitmask)
    ts.apply_bitmask(view(logits), bitmask)
    np.testing.assert_array_equal(logits, expected)


def test_the_bitmask_may_be_a_tensor_or_read_only():
    for bitmask in torch.tensor([5], dtype=torch.int32), np.broadcast_to(np.int32(5), (1, 1)):
        logits = np.zeros(3, np.float32)
        ts.apply_bitmask(logits, bitmask)
        assert logits.tolist() == [0, -np.inf, 0]


@pytest.mark.parametrize(
    ("logits", "bitmask", "error"),
    [
        (np.zeros((2, 32), int), WORDS, ts.ArgumentTypeError),
        (np.zeros((2, 32)), WORDS.astype(np.int64), ts.ArgumentTypeError),
        (np.zeros((2, 32)), WORDS.tolist(), ts.ArgumentTypeError),
        (np.zeros((2, 32)), torch.zeros(2, 1, dtype=torch.bfloat16), ts.ArgumentTypeError),
        (np.zeros((3, 32)), WORDS, ts.ArgumentError),
        (np.zeros((2, 1, 32)), WORDS, ts.ArgumentError),
        (np.zeros(32), np.array(1, np.int32), ts.ArgumentError),
        (np.lib.stride_tricks.as_strided(np.zeros(32), (2, 32), (0, 8)), WORDS, ts.ArgumentError),
    ],
)
def test_bad_arguments(logits, bitmask, error):
    with pytest.raises(error):
        ts.apply_bitmask(logits, bitmask)


def test_allocating_gives_a_tensor_unless_numpy_is_named():
    array = ts.allocate_bitmask(2, 33, library="numpy")
    assert (type(array), array.dtype, array.tolist()) == (np.ndarray, np.int32, [[-1, -1]] * 2)
    assert ts.allocate_bitmask(2, 33).equal(torch.from_numpy(array))
    with pytest.raises(ts.ArgumentError, match="'numpy' or 'torch'"):
        ts.allocate_bitmask(1, 1, library="jax")
    with pytest.raises(ts.ArgumentTypeError):
        ts.allocate_bitmask(1, 1, library=np)


def test_numpy_masks_and_the_decoding_layer_load_no_torch():
    program = """
import sys
import numpy as np
import tokensieve as ts
from tokensieve._decoding import batch, judge, payload, requests

bitmask = ts.allocate_bitmask(1, 3, library="numpy")
ts.Matcher(ts.Choice(["b"]), ts.Vocabulary([b"a", b"b", None], 2)).fill_bitmask(bitmask)
for dtype in np.float16, np.float32, np.float64:
    for logits in np.ones(3, dtype), np.ones(6, dtype)[::2]:
        ts.apply_bitmask(logits, bitmask)
        assert logits.tolist() == [-np.inf, 1, -np.inf]
assert not {"torch", "transformers"} & sys.modules.keys()
"""
    subprocess.run([sys.executable, "-c", program], check=True)
