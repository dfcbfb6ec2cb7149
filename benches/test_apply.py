"""`apply_bitmask` on one row of logits. The target is at most 3 times `fill_`, for float32."""

from functools import partial

import numpy as np
import pytest
import torch

import tokensieve as ts

SIZE = 128_256
ALLOWED_SHARE = {"sparse": 0.001, "mixed": 0.5, "dense": 0.999}
pytestmark = pytest.mark.parametrize("dtype", ["float32", "float16", "bfloat16"])


def run(benchmark, dtype, call):
    benchmark.group = f"applying a mask, {dtype}"
    benchmark.pedantic(call, rounds=200, warmup_rounds=10)


def test_fill(benchmark, dtype):
    logits = torch.zeros(1, SIZE, dtype=getattr(torch, dtype))
    run(benchmark, dtype, partial(logits.fill_, -torch.inf))


@pytest.mark.parametrize("mask", ALLOWED_SHARE)
@pytest.mark.parametrize("engine", ["tokensieve", "xgrammar"])
def test_apply(benchmark, dtype, engine, mask):
    apply = ts.apply_bitmask
    if engine == "xgrammar":
        apply = pytest.importorskip("xgrammar").apply_token_bitmask_inplace
    allowed = np.random.default_rng(0).random((1, SIZE)) < ALLOWED_SHARE[mask]
    bitmask = torch.from_numpy(np.packbits(allowed, axis=1, bitorder="little").view(np.int32))
    logits = torch.zeros(1, SIZE, dtype=getattr(torch, dtype))
    run(benchmark, dtype, partial(apply, logits, bitmask))
    assert np.array_equal(logits.isfinite().numpy(), allowed)
