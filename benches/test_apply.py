"""`apply_bitmask` on one row of logits. The target is at most 3 times `fill_`, for float32."""

from functools import partial
from time import perf_counter

import numpy as np
import pytest
import torch

import tokensieve as ts

SIZE = 128_256
ALLOWED_SHARE = {"sparse": 0.001, "mixed": 0.5, "dense": 0.999}
pytestmark = pytest.mark.parametrize("dtype", ["float32", "float16", "bfloat16"])


@pytest.mark.parametrize("mask", ALLOWED_SHARE)
@pytest.mark.parametrize("engine", ["tokensieve", "xgrammar"])
def test_apply(benchmark, results, dtype, engine, mask):
    apply = ts.apply_bitmask
    if engine == "xgrammar":
        apply = pytest.importorskip("xgrammar").apply_token_bitmask_inplace
    allowed = np.random.default_rng(0).random((1, SIZE)) < ALLOWED_SHARE[mask]
    bitmask = torch.from_numpy(np.packbits(allowed, axis=1, bitorder="little").view(np.int32))
    logits = torch.zeros(1, SIZE, dtype=getattr(torch, dtype))
    fills = []

    # A shared machine changes speed from second to second, so the two are timed in turn.
    def fill():
        logits.fill_(0)  # The first fill after other work is slow, and would flatter us.
        began = perf_counter()
        logits.fill_(1)
        fills.append(perf_counter() - began)

    benchmark.group = f"applying a mask, {dtype}"
    benchmark.pedantic(partial(apply, logits, bitmask), setup=fill, rounds=1000, warmup_rounds=10)
    results.baselines[dtype, engine, mask] = np.median(fills)
    assert np.array_equal(logits.isfinite().numpy(), allowed)
