"""The Triton kernel: on a GPU where there is one, and else under Triton's interpreter."""

import importlib
import sys

import pytest
import torch

import tokensieve as ts
from tokensieve._masks import cuda

HAS_GPU = torch.cuda.is_available()
DEVICE = "cuda" if HAS_GPU else "cpu"
DTYPES = [torch.float32, torch.float16, torch.bfloat16, torch.float64]

needs_gpu = pytest.mark.skipif(not HAS_GPU, reason="needs a GPU")
pytestmark = pytest.mark.filterwarnings("error:Triton can't run")


@pytest.fixture
def kernel(monkeypatch):
    pytest.importorskip("triton")
    if not HAS_GPU:
        monkeypatch.setenv("TRITON_INTERPRET", "1")
    return importlib.import_module("tokensieve._masks.cuda_kernel")


def random_words(*shape):
    return torch.randint(-(2**31), 2**31, shape, dtype=torch.int32)


def expected(logits, words):
    """One bit at a time."""
    result = torch.atleast_2d(logits.detach().cpu().clone())
    listed = torch.atleast_2d(words).tolist()
    for number, row in enumerate(result):
        bits = listed[number % len(listed)]
        allowed = [t // 32 < len(bits) and bits[t // 32] >> t % 32 & 1 for t in range(len(row))]
        row[~torch.tensor(allowed, dtype=torch.bool)] = -torch.inf
    return result.view(logits.shape)


@pytest.fixture(autouse=True)
def _seeded():
    torch.manual_seed(0)


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
@pytest.mark.parametrize(
    ("shape", "mask_shape"),
    [
        ((3, 4099), (3, 129)),
        ((2, 2048), (1, 64)),
        ((2, 33), (2,)),
        ((1,), (1, 1)),
        ((2, 2100), (2, 3)),
        ((2, 40), (2, 100)),
        ((0, 64), (1, 2)),
    ],
    ids=str,
)
def test_the_kernel_agrees_with_a_plain_loop(kernel, dtype, shape, mask_shape):
    logits, words = torch.randn(shape).to(DEVICE, dtype), random_words(*mask_shape)
    wanted = expected(logits, words)
    assert cuda.try_kernel(logits, words.to(DEVICE))
    assert logits.cpu().equal(wanted)


@pytest.mark.parametrize(
    "view",
    [lambda t: t[:3, 5:75], lambda t: t[::2, ::2][:3], lambda t: t.T[1:4]],
    ids=["part", "sparse", "turned"],
)
def test_the_kernel_writes_only_within_a_view(kernel, view):
    whole, words = torch.randn(90, 100, device=DEVICE), random_words(8, 6).to(DEVICE).T[::2, ::2]
    wanted = whole.cpu().clone()
    view(wanted).copy_(expected(view(whole), words))
    kernel.launch(view(whole), words)
    assert whole.cpu().equal(wanted)


@pytest.mark.parametrize(("capability", "pointer"), [(80, "*bf16"), (90, "*fp32"), (75, "*fp16")])
def test_the_kernel_compiles_for_real_gpus(kernel, monkeypatch, tmp_path, capability, pointer):
    """The interpreter accepts code that the compiler would not, and compiling needs no GPU."""
    import triton
    from triton.backends.compiler import GPUTarget

    monkeypatch.delenv("TRITON_INTERPRET", raising=False)
    monkeypatch.setenv("TRITON_CACHE_DIR", str(tmp_path))
    function = triton.JITFunction(kernel._forbid.fn)
    types = {"logits": pointer, "words": "*i32", "BLOCK": "constexpr"}
    signature = {name: types.get(name, "i32") for name in function.arg_names}
    source = triton.compiler.ASTSource(function, signature, {"BLOCK": kernel._BLOCK})
    assert triton.compile(source, target=GPUTarget("cuda", capability, 32)).asm["cubin"]


def test_a_triton_that_fails_is_given_up_with_one_warning(monkeypatch):
    monkeypatch.setattr(cuda, "_has_kernel", True)
    monkeypatch.setitem(sys.modules, "tokensieve._masks.cuda_kernel", None)
    with pytest.warns(RuntimeWarning, match="torch applies the masks") as caught:
        results = [cuda.try_kernel(torch.zeros(32), random_words(1)) for _ in range(2)]
    assert results == [False, False]
    assert len(caught) == 1


def test_logits_with_gradients_are_left_to_torch():
    assert not cuda.try_kernel(torch.zeros(32, requires_grad=True) + 1, random_words(1))


@needs_gpu
@pytest.mark.parametrize("has_kernel", [True, False])
@pytest.mark.parametrize("place", ["cpu", "pinned", "cuda"])
def test_apply_bitmask_on_a_gpu(monkeypatch, has_kernel, place):
    monkeypatch.setattr(cuda, "_has_kernel", cuda._has_kernel and has_kernel)
    logits, words = torch.randn(3, 5000, device="cuda"), random_words(3, 150)
    wanted = expected(logits, words)
    ts.apply_bitmask(logits, words.pin_memory() if place == "pinned" else words.to(place))
    assert logits.cpu().equal(wanted)


@needs_gpu
@pytest.mark.parametrize("dtype", DTYPES[:3], ids=str)
def test_a_gpu_gives_what_xgrammar_gives(dtype):
    xgrammar = pytest.importorskip("xgrammar")
    ours, words = torch.randn(32, 128_256, device="cuda", dtype=dtype), random_words(32, 4008)
    theirs = ours.clone()
    ts.apply_bitmask(ours, words)
    xgrammar.apply_token_bitmask_inplace(theirs, words.cuda())
    assert ours.equal(theirs)


@needs_gpu
def test_a_bitmask_may_be_refilled_while_its_copy_is_in_flight():
    masks, bitmask = random_words(20, 1, 100), ts.allocate_bitmask(1, 3200).pin_memory()
    logits = torch.zeros(20, 3200, device="cuda")
    ts.apply_bitmask(logits[0], bitmask)  # Compiles the kernel.
    torch.cuda._sleep(10**9)
    for row, mask in zip(logits, masks, strict=True):
        ts.apply_bitmask(row, bitmask.copy_(mask))
    assert logits.cpu().equal(expected(torch.zeros(20, 3200), masks[:, 0]))


@needs_gpu
def test_the_processor_on_a_gpu(gpt2_tokenizer):
    processor = ts.LogitsProcessor(ts.Words.english(), gpt2_tokenizer)
    ids, scores = torch.ones(2, 1, dtype=torch.long), torch.randn(2, len(gpt2_tokenizer))
    masked = processor(ids.cuda(), scores.cuda())
    assert masked.is_cuda
    assert masked.cpu().equal(processor(ids, scores))
