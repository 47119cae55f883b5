"""Batched gradients and torch.func, against the same functions written in PyTorch."""

import pytest

import segops

IDS, OFFSETS = [0, 0, 2, 2, 2], [0, 2, 2, 5]


@pytest.fixture(params=["sum ids", "mean offsets", "max offsets", "cat", "bincount"])
def pair(request, torch, tensor):
    """A function of x [5, 2], with segops and without."""
    ids, (how, *by) = tensor(IDS), request.param.split()
    if how == "cat":
        return [lambda x, f=f: f([x, x[0, :0], x * x], -1) for f in (segops.cat, torch.cat)]
    if how == "bincount":
        return (
            lambda x: segops.bincount(ids, x[:, 0] * x[:, 1], length=3),
            lambda x: x.new_zeros(3).index_add(0, ids, x[:, 0] * x[:, 1]),
        )
    indices = {by[0]: ids if by == ["ids"] else tensor(OFFSETS)}
    reduce = getattr(torch, "amax" if how == "max" else how)
    return (
        lambda x: segops.segment_reduce(x, how, num_segments=3, **indices),
        lambda x: torch.stack([reduce(x[:2], 0), x[0] * 0, reduce(x[2:], 0)]),
    )


def transforms(torch):
    func, functional = torch.func, torch.autograd.functional

    def loss(f):
        return lambda x: f(x).sin().sum()

    def batch(x):
        return torch.stack([x, x.cos(), -x], -1)

    def backward(of, x):
        return torch.autograd.grad(of.sin().sum(), x)

    def with_default_device(f, x):
        with torch.device(x.device):
            return func.grad(loss(f))(x)

    return {
        "jacobian": lambda f, x: functional.jacobian(f, x, vectorize=True),
        "hessian": lambda f, x: functional.hessian(loss(f), x, vectorize=True),
        "jacobian, backward": lambda f, x: backward(
            functional.jacobian(lambda x: f(x).sin(), x, create_graph=True, vectorize=True), x
        ),
        "grad": lambda f, x: func.grad(loss(f))(x),
        "grad, backward": lambda f, x: backward(func.grad(loss(f))(x), x),
        "grad of another": lambda f, x: func.grad(lambda y: (f(x) * y).sum())(x[0, 0]),
        "grad in a mode": with_default_device,
        "vjp, backward": lambda f, x: backward(func.vjp(f, x)[1](f(x))[0], x),
        "jacrev": lambda f, x: func.jacrev(f)(x),
        "jacrev twice": lambda f, x: func.jacrev(func.jacrev(loss(f)))(x),
        "vmap, backward": lambda f, x: backward(func.vmap(f, -1)(batch(x)), x),
        "vmap twice": lambda f, x: func.vmap(func.vmap(f, -1), -1)(batch(batch(x))),
        "vmap of grad": lambda f, x: func.vmap(func.grad(loss(f)), -1)(batch(x)),
        "grad of vmap": lambda f, x: func.grad(loss(func.vmap(f, -1)))(batch(x)),
    }


def test_transforms_agree_with_pytorch(torch, random, pair):
    x = random(5, 2)
    results = [{name: way(f, x) for name, way in transforms(torch).items()} for f in pair]
    torch.testing.assert_close(*results)


def test_each_sample_has_its_own_segments(torch, tensor, random):
    def loss(x, ids):
        return segops.segment_reduce(x, "max", ids=ids, num_segments=3).square().sum()

    xs, ids = random(2, 5, 2), tensor([IDS, [1, 0, 1, 0, 1]])
    expected = torch.autograd.grad(loss(xs[0], ids[0]) + loss(xs[1], ids[1]), xs)[0]
    torch.testing.assert_close(torch.vmap(torch.func.grad(loss))(xs, ids), expected)


def test_vmap_of_the_calls_that_have_no_derivative(torch, tensor):
    def count(x):
        return segops.histc(x, 2, 0, 2), segops.accuracy(x[:, None], x * 0, counts=True)[1]

    counts, correct = torch.vmap(count)(tensor([[0, 1, 2], [0, 0, 2]]))
    assert (counts.tolist(), correct.tolist()) == ([[1, 2], [2, 1]], [1, 2])


def test_vmap_of_cat_repeats_what_is_not_batched(torch, tensor):
    fixed, xs = tensor([7.5]), tensor([[1, 2], [3, 4]])
    joined = torch.vmap(lambda x: segops.cat([x, x[:0], fixed]), 1)(xs)
    assert joined.tolist() == [[1, 3, 7.5], [2, 4, 7.5]]


def test_errors_speak_of_a_sample(torch, tensor):
    xs = tensor([[0, 1], [0, 2]])
    with pytest.raises(ValueError, match="different sizes"):
        torch.vmap(segops.bincount)(xs)
    with pytest.raises(ValueError, match="empty batch"):
        torch.vmap(segops.bincount)(xs[:0])
    with pytest.raises(IndexError, match="samples are 1-D"):
        torch.vmap(lambda x: segops.cat([x, x], -2))(xs)
    with pytest.raises(ValueError, match="0-D"):
        torch.vmap(lambda x: segops.segment_reduce(x, offsets=xs[1]))(xs[0])
    with pytest.raises(segops.DataError, match="out of range"):
        torch.vmap(lambda x: segops.bincount(x, length=2, check=True))(xs)
