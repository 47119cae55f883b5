"""PyTorch: agreement with its own ops, autograd, and unusual tensors."""

import numpy as np
import pytest
from libraries import EMULATED, SEEDS, needs_gpu

import segops

REDUCTIONS = ["sum", "mean", "min", "max"]


@pytest.fixture(params=["eager", "op"])
def api(request, torch):
    return segops if request.param == "eager" else torch.ops.segops


@pytest.mark.parametrize("seed", SEEDS[: 1 if EMULATED else 12])
@pytest.mark.parametrize("arrange", [np.sort, np.asarray], ids=["sorted", "unsorted"])
def test_segments_agree_with_scatter_reduce(torch, tensor, seed, arrange):
    rng = np.random.default_rng(seed)
    how, dtype = REDUCTIONS[seed % 4], [torch.bfloat16, torch.float32, torch.float16][seed % 3]
    rows, width, segments = (int(rng.integers(1, most)) for most in (3000, 70, 200))
    ids = tensor(arrange(rng.integers(segments, size=rows)))
    x = tensor(rng.integers(1, 9, (rows, width))).to(dtype).requires_grad_()  # with many ties
    exact = x.detach().double().requires_grad_()
    grad = tensor(rng.normal(size=(width, segments))).to(dtype).t()
    got = segops.segment_reduce(x, how, ids=ids, num_segments=segments)
    kind, index = {"min": "amin", "max": "amax"}.get(how, how), ids[:, None].expand_as(x)
    expected = exact.new_zeros(got.shape).scatter_reduce(0, index, exact, kind, include_self=False)
    got.backward(grad)
    expected.backward(grad.double())
    torch.testing.assert_close(got, expected.to(dtype))
    torch.testing.assert_close(x.grad, exact.grad.to(dtype))


@needs_gpu
@pytest.mark.parametrize("seed", SEEDS[:6])
def test_histograms_agree_with_pytorch(torch, tensor, seed):
    rng = np.random.default_rng(seed)
    n, bins = int(10 ** rng.uniform(2, 6)), int(10 ** rng.uniform(0, 4))
    x, ids = tensor(rng.normal(size=n), np.float32, seed), tensor(rng.integers(bins, size=n))
    assert torch.equal(segops.bincount(ids), torch.bincount(ids))
    assert torch.equal(segops.histc(x, bins), torch.histc(x, bins).long())
    assert torch.equal(segops.histc(x, bins, -1, 2), torch.histc(x, bins, -1, 2).long())
    assert torch.equal(segops.histc(x.bfloat16(), bins), x.bfloat16().float().histc(bins).long())


@pytest.mark.parametrize("how", REDUCTIONS[1::2] if EMULATED else REDUCTIONS)
@pytest.mark.parametrize("by", ["offsets"] if EMULATED else ["offsets", "ids"])
def test_segment_gradcheck(torch, tensor, random, api, how, by):
    indices = {by: tensor([1, 3, 3, 6] if by == "offsets" else [2, 0, 0, 2, 2, 0, 2])}

    def reduce(x):
        return api.segment_reduce(x, how, num_segments=3, fill=2, **indices)

    assert torch.autograd.gradcheck(reduce, random(7, 2))
    assert torch.autograd.gradgradcheck(reduce, random(7, 2))


@pytest.mark.parametrize("dim", [0, -1])
def test_cat_gradcheck(torch, random, api, dim):
    xs = random(2, 2), random(0), random(2, 2).detach(), random(2, 2).t()
    assert torch.autograd.gradcheck(lambda *xs: api.cat(xs, dim), xs)
    assert torch.autograd.gradgradcheck(lambda *xs: api.cat(xs, dim), xs)


def test_cat_gradients_keep_their_types(torch, random, api):
    xs = [random(2).float(), random(3).to(torch.complex128), random(1)]
    got, expected = api.cat(xs), torch.cat(xs)
    torch.testing.assert_close(got, expected)
    grad = torch.full_like(got, 1 + 2j)
    torch.testing.assert_close(*(torch.autograd.grad(out, xs, grad) for out in (got, expected)))


def test_weights_gradcheck(torch, tensor, random):
    x = tensor([2, -1, 0, 2, 3])
    assert torch.autograd.gradcheck(lambda w: segops.bincount(x, w, length=3), random(5))
    with pytest.raises(segops.DataError):
        segops.check()


def test_a_changed_input_is_noticed(tensor, random):
    x = random(3, 2) * 1
    out = segops.segment_reduce(x, "max", tensor([0, 3]))
    x.add_(1)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        out.sum().backward()


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_tangents_are_not_dropped(torch, random):
    x = random(2).detach()
    with pytest.raises(NotImplementedError, match="forward-mode"):
        torch.func.jvp(lambda x: segops.cat([x, x]), (x,), (x,))
    with pytest.raises(NotImplementedError, match="forward-mode"):
        torch.func.hessian(lambda x: segops.cat([x, x]).sum())(x)


def test_the_tensors_of_torch_func(torch, tensor):
    xs = tensor([[0, 1, 1], [0, 0, 0]])
    assert torch.vmap(lambda x: segops.bincount(x, length=2))(xs).tolist() == [[1, 2], [3, 0]]
    joined = torch.func.functionalize(lambda x: segops.cat([x[1], x[0][1:]]))(xs)
    assert joined.tolist() == [0, 0, 0, 1, 1]


def test_a_tangent_of_any_input_is_seen(torch, random):
    x, forward_ad = random(2).detach(), torch.autograd.forward_ad
    with forward_ad.dual_level():
        assert len(segops.cat([x, x])) == 4
        with pytest.raises(NotImplementedError, match="forward-mode"):
            segops.cat([x, forward_ad.make_dual(x, x)])


def test_any_input_that_requires_grad_is_seen(torch, random):
    x, fixed = random(2), random(2).detach()
    assert not segops.cat([fixed, fixed]).requires_grad
    for xs in ([x, fixed], (fixed, x[1:]), [fixed, torch.nn.Parameter(fixed)]):
        assert segops.cat(xs).requires_grad
        with torch.no_grad():
            assert not segops.cat(xs).requires_grad


def test_lazy_views(torch, tensor, api):
    z = tensor([1 + 2j, 3 - 4j])
    for xs in ([z, z.conj()], [z.conj().imag, z.conj().imag[:1]], [torch._neg_view(z)]):
        assert torch.equal(api.cat(xs), torch.cat(xs))


@pytest.mark.parametrize("name", ["bfloat16", "float8_e4m3fn", "uint16", "bool"])
def test_cat_keeps_any_type(torch, tensor, name):
    x = tensor([[1, 0], [0, 1]], np.uint8).repeat(1, 2).view(getattr(torch, name))
    got = segops.cat([x, x], 1)
    assert got.dtype == x.dtype
    assert torch.equal(got.view(torch.uint8), x.view(torch.uint8).repeat(1, 2))


def test_modes_and_subclasses(torch, tensor):
    class Tagged(torch.Tensor):
        pass

    x = tensor([0, 1, 1])
    assert type(segops.bincount(x.as_subclass(Tagged))) is Tagged
    with torch.device("meta"), torch.inference_mode():
        assert segops.bincount(x).tolist() == [1, 2]
    graph = torch.fx.experimental.proxy_tensor.make_fx(lambda x: segops.bincount(x, length=2))(x)
    assert graph(x * 0).tolist() == [3, 0]


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_jit_trace_records_the_op(torch, tensor):
    traced = torch.jit.trace(lambda x: segops.bincount(x, length=2), tensor([0, 1, 1]))
    assert traced(tensor([0, 0, 0])).tolist() == [3, 0]


@needs_gpu
def test_past_2_to_the_31(torch):
    n = 2**31 + 8
    ones = torch.ones(n, dtype=torch.uint8, device="cuda")
    assert segops.bincount(ones).tolist() == [0, n]
    assert segops.cat([ones, ones[:1] * 7])[-2:].tolist() == [1, 7]
    offsets = torch.tensor([0, n - 3, n], device="cuda")
    x = ones.half()
    x[-1] = 4
    assert segops.segment_reduce(x, "mean", offsets).tolist() == [1, 2]
