import numpy as np
import pytest
import torch

import tokensieve as ts
from tokensieve._masks.torch_tensors import apply_with_torch


def plainly_masked(logits, bitmask):
    words = bitmask.reshape(-1, bitmask.shape[-1]).tolist()
    columns = range(logits.shape[-1])
    keep = [
        [t // 32 < len(row) and bool(row[t // 32] >> t % 32 & 1) for t in columns] for row in words
    ]
    return torch.where(torch.tensor(keep), logits, -torch.inf).reshape(logits.shape)


@pytest.mark.parametrize("apply", [ts.apply_bitmask, apply_with_torch])
@pytest.mark.parametrize("dtype", [torch.float32, torch.float16, torch.bfloat16, torch.float64])
@pytest.mark.parametrize(
    ("shape", "mask_shape"),
    [((70,), (3,)), ((64,), (1, 2)), ((3, 95), (3, 3)), ((3, 200), (1, 4)), ((2, 33), (2, 5))],
)
def test_it_equals_a_plain_loop(apply, dtype, shape, mask_shape):
    generator = torch.Generator().manual_seed(0)
    logits = torch.randn(shape, generator=generator).to(dtype)
    logits[..., 1:4] = torch.tensor([torch.nan, torch.inf, -0.0])
    bitmask = torch.randint(-(2**31), 2**31, mask_shape, generator=generator).int()
    expected = plainly_masked(logits, bitmask)
    apply(logits, bitmask)
    torch.testing.assert_close(logits, expected, rtol=0, atol=0, equal_nan=True)


@pytest.mark.parametrize(
    "view",
    [lambda t: t[:, -1], lambda t: t[:, 0, ::2], lambda t: t[0, :2].T.T, lambda t: t[:, :, 0]],
)
def test_views_are_masked_in_place_and_nothing_else_is(view):
    logits = torch.randn(2, 40, 40)
    expected, bitmask = logits.clone(), torch.tensor([[5, 2], [-2, 1]], dtype=torch.int32)
    view(expected).copy_(plainly_masked(view(logits), bitmask))
    ts.apply_bitmask(view(logits), bitmask)
    assert logits.equal(expected)


def test_numpy_arrays_and_tensors_with_gradients():
    array, bitmask = np.zeros(3, np.float32), np.array([5], np.int32)
    tracked = torch.zeros(3, requires_grad=True) * 2
    for logits in (array, tracked):
        ts.apply_bitmask(logits, bitmask)
        assert logits.tolist() == [0, -np.inf, 0]


@pytest.mark.parametrize(
    ("logits", "bitmask", "error"),
    [
        (torch.zeros(2, 32).long(), ts.allocate_bitmask(2, 32), ts.ArgumentTypeError),
        (torch.zeros(2, 32), ts.allocate_bitmask(2, 32).long(), ts.ArgumentTypeError),
        (torch.zeros(2, 32), ts.allocate_bitmask(3, 32), ts.ArgumentError),
        (torch.zeros(2, 1, 32), ts.allocate_bitmask(2, 32), ts.ArgumentError),
        (torch.zeros(32).expand(2, 32), ts.allocate_bitmask(2, 32), ts.ArgumentError),
        (np.broadcast_to(np.zeros(32), (1, 32)), ts.allocate_bitmask(1, 32), ts.ArgumentError),
        ([0.0], ts.allocate_bitmask(1, 32), ts.ArgumentTypeError),
    ],
)
def test_bad_arguments(logits, bitmask, error):
    with pytest.raises(error):
        ts.apply_bitmask(logits, bitmask)


def test_logits_that_are_their_own_bitmask_are_refused():
    logits = torch.zeros(32)
    with pytest.raises(ts.ArgumentError, match="share memory"):
        ts.apply_bitmask(logits, logits.view(torch.int32))
