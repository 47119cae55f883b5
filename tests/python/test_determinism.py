"""Under torch.use_deterministic_algorithms(), a call gives the same bits or raises."""

from functools import partial
from pathlib import Path

import numpy as np
import pytest
from libraries import EMULATED

import segops

SAXPY = Path(__file__).parents[2] / "examples/saxpy.yaml"


@pytest.fixture
def set_mode(torch):
    yield torch.use_deterministic_algorithms
    torch.use_deterministic_algorithms(False)


@pytest.mark.parametrize("route", ["eager", "gradient", "compiled"])
def test_weighted_bincount_is_refused(torch, tensor, set_mode, route):
    def count(x, weights):
        return segops.bincount(x, weights, length=2)

    if route == "compiled":
        count = torch.compile(
            count, fullgraph=True, backend="aot_eager" if EMULATED else "inductor"
        )
    x, weights = tensor([1, 1]), tensor([1.0, 2.0]).requires_grad_(route == "gradient")
    assert count(x, weights).tolist() == [0, 3]
    set_mode(True)
    with pytest.raises(RuntimeError, match="does not have a deterministic"):
        count(x, weights)
    assert count(x, None).tolist() == [0, 2]
    set_mode(True, warn_only=True)
    with pytest.warns(UserWarning, match="does not have a deterministic"):
        assert count(x, weights).tolist() == [0, 3]


def test_an_op_of_ones_own_needs_a_promise(tensor, set_mode):
    x, y = tensor([1], np.float32), tensor([1], np.float32)
    set_mode(True)
    with pytest.raises(RuntimeError, match="deterministic=True"):
        segops.load(SAXPY)(2, x, y)
    assert segops.load(SAXPY, deterministic=True)(2, x, y).tolist() == [3]


@pytest.mark.parametrize("by_mode", [True, False])
@pytest.mark.parametrize("rows", [3000, 20000 if EMULATED else 1000000])
def test_unsorted_ids_give_the_same_bits(torch, tensor, set_mode, rows, by_mode):
    rng = np.random.default_rng(0)
    x = tensor(rng.normal(size=(rows, 4)), np.float32).requires_grad_()
    ids = tensor(rng.zipf(1.5, rows) % 300)
    set_mode(by_mode)
    call = partial(segops.segment_reduce, x, "mean", ids=ids, num_segments=300)

    def step():
        means = call(deterministic=not by_mode)
        return means, *torch.autograd.grad(means.square().sum(), x)

    first = step()
    for _ in range(3):
        torch.testing.assert_close(step(), first, rtol=0, atol=0)
