"""segment_softmax."""

import numpy as np
import pytest
from libraries import EMULATED, SEEDS, assert_same, needs_gpu

import segops

IDS, OFFSETS = [2, 0, 2, 3, 0, 2], [0, 2, 2, 5, 6]
SEGMENTS = {
    "offsets": (OFFSETS, [0, 0, 2, 2, 2, 3]),
    "lengths": (np.diff(OFFSETS), [0, 0, 2, 2, 2, 3]),
    "ids": (IDS, IDS),
}


def by_segment(torch, x, ids):
    out = torch.zeros_like(x)
    for i in set(ids):
        rows = [row for row, own in enumerate(ids) if own == i]
        out[rows] = x[rows].softmax(0)
    return out


@pytest.mark.parametrize("seed", SEEDS)
def test_against_numpy(lib, seed):
    rng = np.random.default_rng(seed)
    dtype, error = [(np.float32, 1e-5), (np.float16, 1e-3), (np.float64, 1e-12)][seed % 3]
    x = rng.normal(30, 3, (3000, *[(), (2, 4), (5,), (70,)][seed % 4])).astype(dtype)
    ids = (rng.zipf(1.3, len(x)) % 200).astype([np.int64, np.int32][seed % 2])
    expected = np.empty(x.shape)
    for i in set(ids):
        powers = np.exp(x[ids == i].astype(np.float64) - 30)
        expected[ids == i] = powers / powers.sum(0)
    order = ids.argsort()
    offsets = lib.array(np.searchsorted(ids[order], np.arange(201)))
    for got, wanted in [
        (segops.segment_softmax(lib.array(x, skew=seed % 5), ids=lib.array(ids)), expected),
        (segops.segment_softmax(lib.array(x[order]), offsets), expected[order]),
    ]:
        assert lib.numpy(got).dtype == dtype
        np.testing.assert_allclose(lib.numpy(got), wanted, error, 1e-7 * (dtype == np.float16))


def test_ids_need_no_bound(lib):
    got = segops.segment_softmax(lib.array([1.0] * 3), ids=lib.array([2**62, 5, 2**62]), check=True)
    assert_same(lib.numpy(got), np.array([0.5, 1, 0.5]))


def test_bad_ids_and_offsets(lib):
    x = lib.array([1.0] * 4)
    got = segops.segment_softmax(x, ids=lib.array([1, -1, 2, 1]), num_segments=2)
    assert lib.numpy(got).tolist() == [0.5, 0, 0, 0.5]
    with pytest.raises(segops.DataError, match=r"in segops\.segment_softmax at .*out of range"):
        segops.check()
    assert np.isnan(lib.numpy(segops.segment_softmax(x, lib.array([0, 3, 2, 4])))).all()
    with pytest.raises(segops.DataError, match="not sorted"):
        segops.check()


def test_bad_arguments(lib):
    x, ids = lib.array([1.0] * 6), lib.array(IDS)
    for error, text, args, named in [
        (ValueError, "give either offsets or ids", (x,), {}),
        (ValueError, "not both", (x, ids, ids), {}),
        (ValueError, "6 rows, but there are 2 ids", (x,), {"ids": ids[:2]}),
        (ValueError, "one more offset", (x, ids), {"num_segments": 2}),
        (TypeError, "x is .*int64", (ids,), {"ids": ids}),
        (TypeError, "ids is .*float64", (x,), {"ids": x}),
    ]:
        with pytest.raises(error, match=text):
            segops.segment_softmax(*args, **named)


def test_no_rows_and_explain(lib):
    x, ids = lib.array(np.ones((6, 2))), lib.array(IDS)
    assert segops.segment_softmax(x[:0], ids=ids[:0]).shape == (0, 2)
    assert segops.explain(segops.segment_softmax, x, ids=ids)["op"] == "segment_softmax"


@pytest.mark.parametrize("form", SEGMENTS)
def test_two_derivatives(torch, tensor, random, form):
    def ours(x):
        return segops.segment_softmax(x, **{form: tensor(SEGMENTS[form][0])})

    x = random(6, 2)
    torch.testing.assert_close(ours(x), by_segment(torch, x, SEGMENTS[form][1]))
    assert torch.autograd.gradcheck(ours, x)
    assert torch.autograd.gradgradcheck(ours, x)


def test_batches(torch, tensor, random):
    def ours(x):
        return segops.segment_softmax(x, ids=tensor(IDS))

    xs = random(2, 6)
    torch.testing.assert_close(torch.vmap(ours)(xs), by_segment(torch, xs.t(), IDS).t())
    jacobian = torch.autograd.functional.jacobian
    expected = jacobian(lambda x: by_segment(torch, x, IDS), xs[0])
    torch.testing.assert_close(jacobian(ours, xs[0], vectorize=True), expected)
    torch.testing.assert_close(torch.func.jacrev(ours)(xs[0]), expected)


def test_compiled_with_a_gradient(torch, tensor, random):
    def loss(x, ids):
        return segops.segment_softmax(x * 2, ids=ids).square().sum()

    options = {"backend": "aot_eager"} if EMULATED else {}
    compiled = torch.compile(loss, fullgraph=True, dynamic=True, **options)
    for ids in IDS, IDS + IDS:
        x = random(len(ids), 2)
        losses = compiled(x, tensor(ids)), by_segment(torch, x * 2, ids).square().sum()
        torch.testing.assert_close(*((each, torch.autograd.grad(each, x)) for each in losses))


def test_opcheck(torch, tensor, random):
    x, ops = random(6, 2), torch.ops.segops
    torch.library.opcheck(ops.segment_softmax, (x, tensor(OFFSETS)))
    torch.library.opcheck(ops.segment_softmax, (x, None, tensor(IDS), 4))
    args = x.detach(), x.detach().abs(), None, tensor(IDS), None
    torch.library.opcheck(ops.segment_softmax_backward, args)


@needs_gpu
@pytest.mark.parametrize("width", [1, 8])
@pytest.mark.parametrize("ids_are", ["sorted", "shuffled"])
def test_large_calls_are_right_and_give_the_same_bits(torch, width, ids_are):
    """Enough tiles for several waves of blocks, so that the kernels of a call overlap."""
    rows, count = 2**24 // width, 100000
    ids = (torch.rand(rows, device="cuda") ** 8 * count).long()
    ids = ids.sort().values if ids_are == "sorted" else ids
    x = torch.randn(rows, width, device="cuda", requires_grad=True)
    grad, powers = torch.randn_like(x), x.double().exp()
    sums = powers.new_zeros(count + 1, width).index_add(0, ids, powers)
    shares = powers / sums.index_select(0, ids)
    forms = [{"ids": ids}] + [{"lengths": ids.bincount()}] * (ids_are == "sorted")

    def with_gradient(out):
        return out.float(), torch.autograd.grad(out, x, grad.to(out.dtype))[0]

    first = with_gradient(segops.segment_softmax(x, ids=ids))
    torch.testing.assert_close(first[0], shares.float(), rtol=1e-5, atol=0)
    torch.testing.assert_close(first, with_gradient(shares), rtol=1e-5, atol=2e-6)
    for form in forms * 5:
        again = with_gradient(segops.segment_softmax(x, **form))
        torch.testing.assert_close(again, first, rtol=0, atol=0 if "ids" in form else 1e-6)
