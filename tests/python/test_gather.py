"""segment_reduce with an index, weights, groups and return_rows, and group itself."""

from functools import partial

import numpy as np
import pytest
from libraries import EMULATED, assert_same, needs_gpu

import segops

IDS, OFFSETS, INDEX = [2, 0, 2, 3, 0, 2], [1, 2, 2, 5, 5], [3, 1, 1, 0, 3, 4]


def by_numpy(x, how, ids, count, index=None, weights=None, fill=0):
    """The results, and the rows that they came from."""
    index = np.arange(len(x)) if index is None else index
    is_kept = (index >= 0) & (index < len(x))
    rows = x[index * is_kept]
    if weights is not None:
        rows = rows * weights.reshape(weights.shape + (1,) * (x.ndim - weights.ndim))
    out = np.full((count, *x.shape[1:]), fill, x.dtype)
    origins = np.full(out.shape, len(ids))
    for i in range(count):
        if len(own := np.flatnonzero((ids == i) & is_kept)):
            out[i] = getattr(np, how)(rows[own], 0)
            origins[i] = own[(np.argmin if how == "min" else np.argmax)(rows[own], 0)]
    return out, origins


def test_group(lib):
    ids = lib.array([2, 0, -1, 2, 7, 0])
    groups = segops.group(ids, 4)
    assert groups.ids is ids
    assert_same(lib.numpy(groups.order), np.int32([1, 5, 0, 3, 2, 4]))
    assert_same(lib.numpy(groups.offsets), np.int32([0, 2, 2, 4, 4]))
    with pytest.raises(segops.DataError, match=r"in segops\.group at .*out of range"):
        segops.check()
    assert lib.numpy(segops.group(lib.array(IDS)).offsets).tolist() == [0, 2, 2, 5, 6]
    with pytest.raises(segops.DataError, match="out of range"):
        segops.group(ids)


@pytest.mark.parametrize(
    ("how", "dtype", "shape", "heads"),
    [
        ("sum", np.float32, (8,), ()),
        ("mean", np.float32, (3, 4), (3,)),
        ("mean", np.float16, (40,), ()),
        ("max", np.float64, (), ()),
        ("sum", np.int32, (), ()),
    ],
)
def test_against_numpy(lib, how, dtype, shape, heads):
    rng = np.random.default_rng(0)
    x = rng.integers(-4, 5, (50, *shape)).astype(dtype)
    weights = rng.integers(-2, 3, (700, *heads)).astype(dtype)
    ids, index = rng.zipf(1.3, 700) % 90, rng.integers(50, size=700, dtype=np.int32)
    for sources, picks, scales in (x, index, weights), (x, index, None), (x[index], None, weights):
        given = {"index": picks, "weights": scales}
        given = {name: lib.array(a, skew=1) for name, a in given.items() if a is not None}
        reduce = partial(segops.segment_reduce, lib.array(sources), how, fill=7, **given)
        for own, segments in [
            (ids, {"ids": lib.array(ids), "num_segments": 99}),
            (ids, {"ids": segops.group(lib.array(ids), 99)}),
            (np.sort(ids), {"lengths": lib.array(np.bincount(ids, minlength=99))}),
        ]:
            got = lib.numpy(reduce(**segments))
            assert got.dtype == dtype
            expected = by_numpy(sources, how, own, 99, picks, scales, 7)[0]
            np.testing.assert_allclose(got, expected, 1e-3 if dtype == np.float16 else 1e-6)


@pytest.mark.parametrize("how", ["min", "max"])
def test_rows_are_the_first_among_ties(lib, how):
    rng = np.random.default_rng(1)
    values = [np.nan, -np.inf, np.inf, 0, 1]
    x, ids = rng.choice(values, 3000, p=[0.01, 0.2, 0.2, 0.3, 0.29]), rng.zipf(1.3, 3000) % 400
    got = segops.segment_reduce(lib.array(x), how, ids=lib.array(ids), return_rows=True)
    for own, expected in zip(got, by_numpy(x, how, ids, ids.max() + 1), strict=True):
        assert_same(lib.numpy(own), expected)


def test_a_dropped_row_does_not_count(lib):
    x, index = lib.array([2.0, 4.0]), lib.array([0, 2**32, 1, -1])
    got = segops.segment_reduce(x, "mean", lib.array([0, 3, 4]), fill=9, index=index)
    assert lib.numpy(got).tolist() == [3, 9]
    with pytest.raises(segops.DataError, match=r"in segops\.segment_reduce at .*out of range"):
        segops.check()
    with pytest.raises(segops.DataError, match="not sorted"):
        segops.segment_reduce(x, "sum", lib.array([0, 3, 2]), index=index, check=True)


def test_bad_calls_name_their_fault(lib):
    x, ids, index = lib.array(np.ones((5, 2))), lib.array(IDS), lib.array(INDEX)
    reduce = partial(segops.segment_reduce, x, ids=ids, index=index)
    for error, text, options in [
        (ValueError, r"shape \[6\] or \[6, 2\], but has \[5\]", {"weights": lib.array([1.0] * 5)}),
        (TypeError, "weights .*float32", {"weights": lib.array([1] * 6, np.float32)}),
        (TypeError, "index .*float64", {"index": lib.array([1.0] * 6)}),
        (ValueError, "index has 2 rows, but there are 6 ids", {"index": lib.array([0, 1])}),
        (ValueError, "x has 5 rows, but .* into 9", {"index": segops.group(index, 9)}),
        (ValueError, "is 9, but there are 4", {"ids": segops.group(ids), "num_segments": 9}),
        (ValueError, "return_rows needs", {"return_rows": True}),
        (ValueError, "give one of", {"ids": None}),
    ]:
        with pytest.raises(error, match=text):
            reduce(**options)


def test_explain(lib):
    x, ids = lib.array([1.0] * 5), lib.array(IDS)
    explained = segops.explain(segops.segment_reduce, x, ids=ids, index=lib.array(INDEX))
    assert "max_items" in explained["params"]
    assert "least_rows" in segops.explain(segops.group, ids, 4)["params"]


def by_torch(torch, x, weights, how, ids, index):
    rows = x if index is None else x[index]
    if weights is not None:
        rows = rows * weights.view(*weights.shape, *[1] * (x.dim() - weights.dim()))
    reduce = getattr(torch, how if how in ("sum", "mean") else "a" + how)
    empty = x.new_zeros(x.shape[1:])
    return torch.stack([reduce(rows[ids == i], 0) if i in ids else empty for i in range(4)])


@pytest.mark.parametrize("how", ["sum", "mean", "max"])
@pytest.mark.parametrize("segments", ["offsets", "groups"])
@pytest.mark.parametrize("form", ["", "index", "weights", "index weights", "grouped index heads"])
def test_two_derivatives(torch, tensor, random, how, segments, form):
    ids = tensor(IDS if segments == "groups" else [-1, 0, 2, 2, 2, -1])
    index = tensor(INDEX) if "index" in form else None
    x = random(6, 2, 3)
    weights = random(6, 2) if "heads" in form else random(6) if "weights" in form else None
    given = {"ids": segops.group(ids, 4)} if segments == "groups" else {"offsets": tensor(OFFSETS)}
    given["index"] = segops.group(index, 6) if "grouped" in form else index
    sources = [x] if weights is None else [x, weights]

    def derivatives(out):
        first = torch.autograd.grad(out.sin().sum(), sources, create_graph=True)
        return out, first, torch.autograd.grad(sum(g.square().sum() for g in first), sources)

    torch.testing.assert_close(
        derivatives(segops.segment_reduce(x, how, weights=weights, **given)),
        derivatives(by_torch(torch, x, weights, how, ids, index)),
    )


@pytest.mark.parametrize(("how", "share"), [("sum", 6), ("mean", 3), ("max", 3)])
def test_dropped_rows_get_no_gradient(torch, tensor, how, share):
    x, weights = (tensor(np.float64(values)).requires_grad_() for values in ([0, 0], [1] * 4))
    ids, index = tensor([0, 0, 0, 5]), tensor([0, 7, 1, 1])
    out = segops.segment_reduce(x, how, ids=ids, num_segments=1, index=index, weights=weights)
    with pytest.raises(segops.DataError, match="out of range"):
        segops.check()
    out.backward(tensor([6.0]))
    assert x.grad.tolist() == [share, share]
    assert weights.grad.tolist() == [0] * 4


def test_nothing_to_reduce(torch, tensor, random):
    none = tensor(np.int64([]))
    for x, count in (random(0, 2), 3), (random(2, 2), 0), (random(2, 0), 3):
        weights = random(0)
        out = segops.segment_reduce(x, "mean", None, none, count, 5, index=none, weights=weights)
        torch.testing.assert_close(out, x.new_full([count, x.shape[1]], 5))
        grads = torch.autograd.grad(out.sum(), [x, weights])
        torch.testing.assert_close(grads, (torch.zeros_like(x), torch.zeros_like(weights)))


def test_batched_gradients(torch, tensor, random):
    ids, index, inputs = tensor(IDS), tensor(INDEX), (random(5, 2), random(6))

    def ours(x, weights):
        return segops.segment_reduce(x, "mean", None, ids, 4, index=index, weights=weights)

    jacobian = torch.autograd.functional.jacobian
    expected = jacobian(lambda *both: by_torch(torch, *both, "mean", ids, index), inputs)
    torch.testing.assert_close(jacobian(ours, inputs, vectorize=True), expected)
    torch.testing.assert_close(torch.func.jacrev(ours, (0, 1))(*inputs), expected)


def test_compiles_for_any_size(torch, tensor, random):
    def model(x, weights, ids, index):
        given = {"ids": segops.group(ids, x.shape[0]), "index": index, "weights": weights}
        largest, rows = segops.segment_reduce(x, "max", return_rows=True, **given)
        return (segops.segment_reduce(x, "mean", **given) + largest * rows).sin().sum()

    backend = "aot_eager" if EMULATED else "inductor"
    compiled = torch.compile(model, fullgraph=True, dynamic=True, backend=backend)
    for times in 1, 2:
        args = (
            random(5 * times, 2, 3),
            random(6 * times, 2),
            tensor(IDS * times),
            tensor(INDEX * times),
        )
        with torch._dynamo.config.patch(error_on_recompile=times > 1):
            got = torch.autograd.grad(compiled(*args), args[:2])
        torch.testing.assert_close(got, torch.autograd.grad(model(*args), args[:2]))


def test_scatter_along_a_middle_dimension(torch, scatter_on_kernels, tensor, random, monkeypatch):
    x, ids = random(3, 6, 2), tensor(IDS)

    def results(scatter):
        outs = [scatter.scatter(x, ids, 1, None, 5, how) for how in ("sum", "mean", "max")]
        outs += [scatter.scatter_std(x, ids, 1), *scatter.scatter_max(x, ids, 1)]
        return outs, torch.autograd.grad(sum(out.sin().sum() for out in outs), x)

    got = results(scatter_on_kernels)
    monkeypatch.setattr("segops.scatter._segments.KERNEL_DEVICE", None)
    torch.testing.assert_close(got, results(scatter_on_kernels))


@needs_gpu
@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
@pytest.mark.parametrize("hot_share", [0, 0.5])
def test_a_large_graph(torch, dtype, hot_share):
    """Small whole numbers, so that every order of adding gives the same."""
    nodes, edges, dtype = 70_000, 1_000_000, getattr(torch, dtype)
    with torch.device("cuda"):
        ids, index = torch.randint(nodes, [2, edges])
        ids = ids.masked_fill(torch.rand(edges) < hot_share, 7)
        x, grad = torch.randint(-2, 3, [2, nodes, 4, 8]).float()
        weights = torch.randint(-2, 3, [edges, 4]).float()
    groups = segops.group(ids, nodes)
    assert torch.equal(groups.order.long(), ids.argsort(stable=True))
    plain = [x.requires_grad_(), weights.requires_grad_()]
    ours = [source.detach().to(dtype).requires_grad_() for source in plain]
    expected = torch.zeros_like(x).index_add(0, ids, x[index] * weights[..., None])
    got = segops.segment_reduce(ours[0], ids=groups, index=index, weights=ours[1])
    gots = got, *torch.autograd.grad(got, ours, grad.to(dtype))
    for own, wanted in zip(
        gots, [expected, *torch.autograd.grad(expected, plain, grad)], strict=True
    ):
        assert torch.equal(own, wanted.to(dtype))
