"""The custom ops under PyTorch's own checks, and under its compiler."""

import numpy as np
import pytest
from libraries import needs_gpu

import segops


def every_call(x, ids, offsets):
    pooled = segops.segment_reduce(segops.cat([x, x * 2], 1), "max", offsets)
    counts = segops.bincount(ids, length=4) + segops.histc(x, 4, -1, 1)
    return pooled, counts, *segops.accuracy(ids[:, None], ids, counts=True)


@pytest.mark.parametrize(
    "options",
    [
        {"backend": "aot_eager", "dynamic": True},
        pytest.param({"mode": "reduce-overhead"}, marks=needs_gpu),
    ],
    ids=["dynamic", "inductor with graphs"],
)
def test_compiles_to_one_graph(torch, tensor, random, options):
    compiled = torch.compile(every_call, fullgraph=True, **options)
    for rows in (5, 5, 5, 7) if "dynamic" in options else (5, 5, 5):
        torch.compiler.cudagraph_mark_step_begin()
        args = random(rows, 3), tensor(np.arange(rows) % 4), tensor([0, 2, rows])
        got, expected = compiled(*args), every_call(*args)
        torch.testing.assert_close(got, expected)
        grads = [torch.autograd.grad(out[0].sum(), args[0]) for out in (got, expected)]
        torch.testing.assert_close(*grads)


def test_compiles_sizes_that_depend_on_data(torch, tensor, random):
    def sized_by_data(x, ids):
        return segops.cat([segops.bincount(ids), ids]), segops.segment_reduce(x, ids=ids)

    args = random(3, 2).detach(), tensor([0, 2, 2])
    compiled = torch.compile(sized_by_data, fullgraph=True, backend="aot_eager")
    torch.testing.assert_close(compiled(*args), sized_by_data(*args))


OPCHECKS = {
    "bincount": lambda ids, x: (ids, None, 0, 4),
    "bincount-found": lambda ids, x: (ids, x[:, 0]),
    "histc": lambda ids, x: (x.detach(), 5, -1.5, 2),
    "segment_reduce": lambda ids, x: (x, "max", ids),
    "segment_reduce-found": lambda ids, x: (x, "sum", None, ids),
    "segment_reduce_backward": lambda ids, x: (x[:3], "mean", ids, None, 4, None, None),
    "cat": lambda ids, x: ([x, x[0, :0], x[:2]],),
    "cat-strided": lambda ids, x: ([x.t(), x.t().float()], 1),
    "accuracy": lambda ids, x: (ids[:, None], ids),
}


@pytest.mark.parametrize("name", OPCHECKS)
def test_opcheck(torch, tensor, random, name):
    def leaf(x):
        return x.detach().requires_grad_(x.requires_grad) if torch.is_tensor(x) else x

    args = torch.utils._pytree.tree_map(leaf, OPCHECKS[name](tensor([0, 1, 1, 3]), random(4, 2)))
    torch.library.opcheck(getattr(torch.ops.segops, name.split("-")[0]), args)
