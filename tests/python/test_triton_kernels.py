"""Kernels of the usual kinds. Their configurations round differently, and none may be rejected."""

import pytest
from libraries import library, needs_gpu

import segops

torch = library("torch").module
triton = pytest.importorskip("triton")
tl = triton.language
pytest.importorskip("segops.triton")
pytestmark = [
    needs_gpu,
    pytest.mark.usefixtures("own_cache"),
    pytest.mark.filterwarnings("error::segops.TuningWarning"),
]


def random(*shape, dtype="float16"):
    return torch.randn(shape, device="cuda", dtype=getattr(torch, dtype))


@triton.jit
def attention(q, k, v, out, n, BM: tl.constexpr, BN: tl.constexpr):
    rows, d = tl.program_id(0) * BM + tl.arange(0, BM), tl.arange(0, 64)
    queries = tl.load(q + rows[:, None] * 64 + d)
    most, total = tl.full((BM,), -1e30, tl.float32), tl.zeros((BM,), tl.float32)
    sums = tl.zeros((BM, 64), tl.float32)
    for start in range(0, n, BN):
        at = (start + tl.arange(0, BN))[:, None] * 64 + d
        scores = tl.dot(queries, tl.trans(tl.load(k + at))) / 8
        new = tl.maximum(most, tl.max(scores, 1))
        weights, decay = tl.exp(scores - new[:, None]), tl.exp(most - new)
        sums = tl.dot(weights.to(queries.dtype), tl.load(v + at), sums * decay[:, None])
        most, total = new, total * decay + tl.sum(weights, 1)
    tl.store(out + rows[:, None] * 64 + d, sums / total[:, None])


def plain_attention(q, k, v):
    return (q.float() @ k.float().T / 8).softmax(1) @ v.float()


@pytest.mark.parametrize("reference", [None, plain_attention])
@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
def test_attention(dtype, reference):
    q, k, v, out = (random(2048, 64, dtype=dtype) for _ in range(4))
    params = {"BM": [64, 128], "BN": [32, 64, 128]}
    kernel = segops.triton.autotune(params=params, key=["n"], reference=reference)(attention)
    kernel[lambda meta: (2048 // meta["BM"],)](q, k, v, out, 2048)
    torch.testing.assert_close(out.float(), plain_attention(q, k, v), atol=5e-3, rtol=2e-2)


@triton.jit
def split_product(a, b, c, K, SPLITS: tl.constexpr):
    m, n = tl.program_id(0) * 64 + tl.arange(0, 64), tl.arange(0, 64)
    total = tl.zeros((64, 64), tl.float32)
    for start in range(tl.program_id(1) * 32, K, 32 * SPLITS):
        k = start + tl.arange(0, 32)
        total += tl.dot(tl.load(a + m[:, None] * K + k), tl.load(b + k[:, None] * 64 + n))
    tl.atomic_add(c + m[:, None] * 64 + n, total.to(c.dtype.element_ty))


@pytest.mark.parametrize("reference", [None, torch.matmul])
@pytest.mark.parametrize(("inputs", "output"), [("float16", "float16"), ("float16", "float32")])
def test_atomic_sums(inputs, output, reference):
    a, b, c = (
        random(1024, 4096, dtype=inputs),
        random(4096, 64, dtype=inputs),
        random(1024, 64, dtype=output),
    )
    options = {"params": {"SPLITS": [1, 4, 8]}, "reset_to_zero": ["c"], "reference": reference}
    kernel = segops.triton.autotune(**options)(split_product)
    kernel[lambda meta: (16, meta["SPLITS"])](a, b, c, 4096)
    torch.testing.assert_close(c.float(), a.float() @ b.float(), atol=0.5, rtol=1e-2)
    assert kernel.best_config.kwargs["SPLITS"] > 1


def test_tf32_sums_agree_with_each_other():
    a, b = random(1024, 4096, dtype="float32"), random(4096, 64, dtype="float32")
    kernel = segops.triton.autotune(params={"SPLITS": [1, 4, 8]})(split_product)
    kernel[lambda meta: (16, meta["SPLITS"])](a, b, a.new_zeros(1024, 64), 4096)
    assert kernel.best_config.kwargs["SPLITS"] > 1


@triton.jit
def normalise(x, y, stride, n, BLOCK: tl.constexpr):
    row, squares = x + tl.program_id(0) * stride, tl.zeros((BLOCK,), tl.float32)
    for start in range(0, n, BLOCK):
        i = start + tl.arange(0, BLOCK)
        squares += tl.load(row + i, i < n, 0) * tl.load(row + i, i < n, 0)
    for start in range(0, n, BLOCK):
        i = start + tl.arange(0, BLOCK)
        value = tl.load(row + i, i < n) * tl.rsqrt(tl.sum(squares) / n) - 1
        tl.store(y + tl.program_id(0) * stride + i, value, i < n)


@pytest.mark.parametrize("in_place", [False, True])
def test_rows_with_a_stride(in_place):
    whole = random(512, 2, 3001, dtype="float32")
    x, y = whole[:, 0], whole[:, 0 if in_place else 1]
    wanted = x * x.square().mean(1, True).rsqrt() - 1
    params = {"BLOCK": [128, 1024, 4096], "num_warps": [2, 8]}
    segops.triton.autotune(params=params, key=["n"])(normalise)[(512,)](x, y, x.stride(0), 3001)
    torch.testing.assert_close(y, wanted)


@triton.jit
def negate(source, target, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK
    target.store([at, 0], -source.load([at, 0]))


def test_tensor_descriptors():
    from triton.tools.tensor_descriptor import TensorDescriptor

    def set_blocks(args):
        args["source"].block_shape = args["target"].block_shape = [args["BLOCK"], 64]

    x, y = random(4096, 64), random(4096, 64)
    configs = [triton.Config({"BLOCK": block}, pre_hook=set_blocks) for block in (16, 64, 128)]
    kernel = segops.triton.autotune(configs, [])(negate)
    descriptors = [TensorDescriptor.from_tensor(each, [1, 64]) for each in (x, y)]
    kernel[lambda meta: (4096 // meta["BLOCK"],)](*descriptors)
    assert y.equal(-x)
