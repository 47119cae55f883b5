"""segops.scatter, through the kernels and through plain PyTorch, against a loop over segments."""

import itertools
import math

import numpy as np
import pytest
from libraries import EMULATED, needs_gpu

import segops

IDS, SORTED_IDS, INDPTR = [2, 0, 3, 0, 2, 2], [0, 0, 2, 2, 2, 3], [0, 2, 2, 5, 6]
NAN, INF = math.nan, math.inf


@pytest.fixture(params=["kernels", "plain"])
def ts(request, scatter_on_kernels, monkeypatch):
    if request.param == "plain":
        monkeypatch.setattr("segops.scatter._segments.KERNEL_DEVICE", None)
    return scatter_on_kernels


def by_loop(torch, reduce, src, index, dim, count, empty=0):
    """`index` has the shape of `src`."""
    src, index = src.movedim(dim, -1), index.movedim(dim, -1)
    out = src.new_full([*src.shape[:-1], count], empty)
    for *line, i in itertools.product(*map(range, out.shape)):
        if len(members := src[(*line,)][index[(*line,)] == i]):
            out[(*line, i)] = reduce(members)
    return out.movedim(-1, dim)


def assert_same_with_gradient(torch, got, expected, src):
    torch.testing.assert_close(got, expected)
    assert got.is_contiguous()
    torch.testing.assert_close(*(torch.autograd.grad(y.sin().sum(), src) for y in (got, expected)))


@pytest.mark.parametrize("how", ["sum", "mul", "mean", "min", "max", "logsumexp", "std"])
@pytest.mark.parametrize("form", ["1-D", "leading", "each its own"])
def test_scatter(torch, tensor, random, ts, how, form):
    src, ids = random(2, 6, 2), tensor([IDS, IDS[::-1]])
    index = {"1-D": ids[0], "leading": ids, "each its own": torch.stack([ids, 3 - ids], 2)}[form]
    wide = (index[None, :, None] if form == "1-D" else index.view(2, 6, -1)).expand_as(src)
    if how in ("logsumexp", "std"):
        got = getattr(ts, "scatter_" + how)(src, index, -2, dim_size=5)
    else:
        got = ts.scatter(src, index, -2, dim_size=5, reduce=how)
    reduce = {
        "mul": torch.prod,
        "logsumexp": lambda x: x.logsumexp(0),
        "std": lambda x: x.std() if len(x) > 1 else 0,
    }.get(how) or getattr(torch, how)
    expected = by_loop(torch, reduce, src, wide, 1, 5, empty=how == "mul")
    assert_same_with_gradient(torch, got, expected, src)


@pytest.mark.parametrize("how", ["add", "mean", "max"])
@pytest.mark.parametrize("lines", [1, 2])
def test_coo_and_csr(torch, tensor, random, ts, how, lines):
    src = random(2, 6, 2)
    indptr = tensor([INDPTR, [1, 1, 3, 4, 5]][:lines])  # the second leaves out two rows
    wide = tensor([SORTED_IDS, [-1, 1, 1, 2, 3, -1]][:lines])[..., None].expand_as(src)
    expected = by_loop(torch, getattr(torch, how.replace("add", "sum")), src, wide, 1, 4)
    if lines == 1:
        torch.testing.assert_close(ts.segment_coo(src, tensor([SORTED_IDS]), reduce=how), expected)
    assert_same_with_gradient(torch, ts.segment_csr(src, indptr, reduce=how), expected, src)


def test_gather(torch, tensor, random, ts):
    src, ids = random(2, 4), tensor([SORTED_IDS])
    assert_same_with_gradient(torch, ts.gather_coo(src, ids), src[:, ids[0]], src)
    assert_same_with_gradient(torch, ts.gather_csr(src, tensor([INDPTR])), src[:, ids[0]], src)
    for values in tensor([7.0, 8.0]), tensor([7, 8]):
        indptr, out = tensor([1, 3, 4]), values.new_full([5], -1)
        assert ts.gather_csr(values, indptr).tolist() == [0, 7, 7, 8]
        assert ts.gather_csr(values, indptr, out) is out
        assert out.tolist() == [-1, 7, 7, 8, -1]


@pytest.mark.parametrize("name", ["softmax", "log_softmax"])
def test_softmax(torch, tensor, random, ts, name):
    def by_segment(src):
        out = torch.empty_like(src)
        for i in set(IDS):
            out[ids == i] = getattr(torch, name)(src[ids == i], 0)
        return out

    call, ids, src = getattr(ts, "scatter_" + name), tensor(IDS), random(6, 2) + 1000
    assert_same_with_gradient(torch, call(src, ids, 0), by_segment(src), src)
    odd = tensor([[1, INF], [-INF, NAN], [-INF, 3], [2, 1], [-INF, 1], [-900, 2]])
    torch.testing.assert_close(call(odd, ids, 0), by_segment(odd), equal_nan=True)


def test_logsumexp_of_extreme_values(torch, tensor, ts):
    got = ts.scatter_logsumexp(tensor([-INF, -INF, INF, 1, -900, -900]), tensor([0, 0, 1, 1, 3, 3]))
    torch.testing.assert_close(got, tensor([-INF, INF, 0, math.log(2) - 900]))


def test_arg_is_the_first_among_ties(torch, tensor, ts):
    src = tensor([5, 0, NAN, 0, 7, 7])
    values, rows = ts.scatter_max(src, tensor(IDS))
    torch.testing.assert_close(values, tensor([0, 0, 7, NAN]), equal_nan=True)
    assert (rows.tolist(), rows.dtype) == ([1, 6, 4, 2], torch.int64)
    values, rows = ts.segment_min_csr(tensor([[0, 4, 4, 3, 0]]), tensor([[1, 3, 3, 4]]))
    assert (values.tolist(), rows.tolist()) == ([[4, 0, 3]], [[1, 5, 3]])


def test_ties_share_the_gradient_and_the_result_may_be_changed(tensor, ts):
    src = tensor([5.0, 0, 1, 0, 7, 7]).requires_grad_()
    ts.scatter_max(src, tensor(IDS))[0].mul_(2).sum().backward()
    assert src.grad.tolist() == [0, 1, 2, 1, 1, 1]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("scatter_add", [7, 3, 8]),
        ("scatter_mul", [9, 3, 15]),
        ("scatter_mean", [3.5, 3, 8]),
        ("scatter_min", [1, 3, 3]),
        ("segment_max_coo", [3, 3, 5]),
        ("scatter_logsumexp", [np.logaddexp.reduce([3, 1, 3]), 3, np.logaddexp(3, 5)]),
        ("scatter_std", [5**0.5, 3**0.5, 3**0.5]),
    ],
)
def test_out_takes_part(torch, tensor, random, ts, name, expected):
    def into(src, start):
        result = getattr(ts, name)(src, tensor([0, 0, 2]), out=(out := start.clone()))
        assert (result[0] if isinstance(result, tuple) else result) is out
        return out

    assert into(tensor([1.0, 3, 5]), tensor([3.0] * 3)).tolist() == pytest.approx(expected)
    assert torch.autograd.gradcheck(into, (random(3), random(3).exp()), fast_mode=True)


def test_out_may_win_and_csr_overwrites_it(tensor, ts):
    src, out = tensor([1.0, 3, 5]), tensor([3.0, 3, 9])
    assert ts.scatter_max(src, tensor([0, 0, 2]), out=out)[1].tolist() == [1, 3, 3]
    ts.segment_sum_csr(src, tensor([0, 2, 2, 3]), out)
    assert out.tolist() == [4, 0, 5]


def test_types(torch, tensor, ts):
    ids = tensor([0] * 1000, np.int32)
    ones = torch.ones_like(ids, dtype=torch.bfloat16)
    torch.testing.assert_close(ts.scatter_sum(ones, ids), ones[:1] * 1000, rtol=0, atol=0)
    torch.testing.assert_close(ts.scatter_softmax(ones, ids), ones / 1000, rtol=0, atol=0)
    assert ts.scatter_mean(tensor([-1, -2, 7]), tensor([0, 0, 1])).tolist() == [-2, 7]
    assert ts.scatter_max(tensor([1, 200], np.uint8), ids[:2])[0].tolist() == [200]
    assert ts.scatter_mean(tensor([1j, 1]), ids[:2]).tolist() == [0.5 + 0.5j]


def test_sizes(tensor, random, ts):
    none = tensor([], np.int64)
    assert ts.scatter_max(random(0, 2), none, 0)[1].shape == (0, 2)
    assert ts.scatter_max(random(0), none, dim_size=2)[1].tolist() == [0, 0]
    assert ts.segment_csr(random(0, 2), none).shape == (0, 2)
    assert ts.scatter_sum(tensor([1.0, 2]), tensor([1]), dim_size=tensor(2)).tolist() == [0, 3]


def test_which_forms_use_the_kernels(torch, tensor, random, scatter_on_kernels):
    def ops_of(call, *args):
        graph = torch.fx.experimental.proxy_tensor.make_fx(lambda *args: call(*args))(*args).graph
        names = (str(node.target).split(".") for node in graph.nodes)
        return [name[1] for name in names if name[0] == "segops"]

    def total(src, index):
        return scatter_on_kernels.scatter_sum(src, index, 1, dim_size=4)

    src, ids = random(2, 6), tensor(IDS)
    for index in ids, ids[None], ids.expand(2, 6):
        assert ops_of(total, src, index) == ["segment_reduce"]
    assert not ops_of(total, src, ids.repeat(2, 1))
    assert ops_of(scatter_on_kernels.gather_coo, src, ids[None]) == ["segment_reduce_backward"]


def test_the_cpu_needs_no_kernels(torch):
    from segops.scatter import scatter_sum, segment_csr

    src = torch.tensor([1.0, 2, 4])
    assert scatter_sum(src, torch.tensor([1, 0, 1])).tolist() == [2, 5]
    with pytest.raises(RuntimeError, match="out of bounds"):
        scatter_sum(src, torch.tensor([1, 0, 2]), dim_size=2)
    for indptr in [0, 2, 1], [-1, 2], [0, 4]:
        with pytest.raises(segops.DataError, match="indptr must"):
            segment_csr(src, torch.tensor(indptr))
    with pytest.raises(RuntimeError, match="out of bounds"):
        torch.compile(segment_csr, backend="eager")(src, torch.tensor([0, 2, 1]))


def test_the_kernels_drop_and_flag_a_bad_index(tensor, scatter_on_kernels):
    src = tensor([1.0, 2, 4])
    assert scatter_on_kernels.scatter_max(src, tensor([0, 0, 9]), dim_size=1)[1].tolist() == [1]
    with pytest.raises(segops.DataError, match=r"test_scatter\.py.*out of range"):
        segops.check()


def test_bad_arguments(tensor, scatter_on_kernels):
    ts, src, ids = scatter_on_kernels, tensor([[1.0, 2, 4]] * 2), tensor([0, 1, 1])
    for error, text, call in [
        (TypeError, "index is torch.float64", lambda: ts.scatter(src, src)),
        (TypeError, "index must be a tensor", lambda: ts.scatter(src, [0, 1, 1])),
        (ValueError, "index is on meta", lambda: ts.scatter(src, ids.to("meta"))),
        (ValueError, "src is only 1-D", lambda: ts.scatter(src[0], ids[None])),
        (IndexError, "dim is 2", lambda: ts.scatter(src, ids, 2)),
        (ValueError, "src has size 2 but index has 3", lambda: ts.scatter(src, ids, 0)),
        (ValueError, "does not broadcast", lambda: ts.scatter(src, ids.repeat(3, 1))),
        (ValueError, "not 'mul'", lambda: ts.segment_coo(src, ids[None], reduce="mul")),
        (ValueError, "dim_size must", lambda: ts.scatter(src, ids, dim_size=-1)),
        (ValueError, "out has the shape", lambda: ts.scatter(src, ids, out=src[:1])),
        (TypeError, "out is torch.float32", lambda: ts.scatter(src, ids, out=src.float())),
        (segops.DataError, "holds -1", lambda: ts.scatter(src, -ids)),
        (ValueError, "one more offset", lambda: ts.gather_csr(src[0], ids)),
        (TypeError, "float type", lambda: ts.scatter_softmax(ids, ids)),
    ]:
        with pytest.raises(error, match=text):
            call()


def every_kind_of_call(ts, src, ids, indptr, count):
    return (
        ts.scatter_mean(src, ids, 0, dim_size=count),
        ts.scatter_softmax(src, ids, 0, count),
        *ts.scatter_max(src.t(), ids, dim_size=count),
        ts.scatter_add(src, ids, 0, src.new_ones(4, 2)),
        ts.gather_coo(ts.segment_csr(src, indptr, reduce="min"), ids),
    )


@pytest.mark.parametrize("count", [4, None], ids=["given size", "found size"])
def test_compiles_to_one_graph(torch, tensor, random, ts, count):
    torch.compiler.reset()
    options = {"backend": "aot_eager", "dynamic": True} if EMULATED or not count else {}
    compiled = torch.compile(every_kind_of_call, fullgraph=True, **options)
    for rows in (6, 7) if options else (6,):
        args = ts, random(rows, 2), tensor((IDS * 2)[:rows]), tensor(INDPTR), count
        got, expected = compiled(*args), every_kind_of_call(*args)
        torch.testing.assert_close(got, expected)
        losses = (sum(y.sin().sum() for y in results) for results in (got, expected))
        torch.testing.assert_close(*(torch.autograd.grad(loss, args[1]) for loss in losses))


def test_batched_gradients(torch, tensor, random, ts):
    def weights(src):
        return ts.scatter_softmax(src, tensor(IDS), dim_size=4)

    src = random(6)
    expected = torch.autograd.functional.jacobian(weights, src)
    torch.testing.assert_close(torch.func.jacrev(weights)(src), expected)


@needs_gpu
def test_a_graph_replays_the_calls(torch, tensor, random, ts):
    args = ts, random(6, 2).detach(), tensor(IDS), tensor(INDPTR), 4
    every_kind_of_call(*args)
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        captured = every_kind_of_call(*args)
    args[2].copy_(tensor(SORTED_IDS))
    graph.replay()
    torch.testing.assert_close(captured, every_kind_of_call(*args))
