"""Shipped calls under torch.vmap. A rule gets each argument with its batch dimension, or None."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor

from .._calls import Arguments, Call
from .shapes import is_skipped


class Batch(NamedTuple):
    call: Call
    run: Callable[..., Any]  # makes the call
    size: int
    args: Arguments
    dims: Arguments

    def place(self, x: Tensor, dim: int | None, to: int) -> Tensor:
        """With the batch as dimension `to`. A tensor that has none is repeated."""
        if dim is None:
            x, dim = x.expand(self.size, *x.shape), 0
        return x.movedim(dim, to)


def _sample_shape(x: Tensor, dim: int | None) -> Sequence[int]:
    return [size for i, size in enumerate(x.shape) if i != dim]


def _one_by_one(batch: Batch) -> tuple[Any, Any]:
    if not batch.size:
        raise ValueError(f"{batch.call.name} cannot be mapped over an empty batch")
    pairs = list(zip(batch.args, batch.dims, strict=True))
    results = [
        batch.run(*(x if dim is None else x.select(dim, i) for x, dim in pairs))
        for i in range(batch.size)
    ]
    if isinstance(results[0], Tensor):
        return _stack(batch.call, results), 0
    return tuple(_stack(batch.call, parts) for parts in zip(*results, strict=True)), 0


def _stack(call: Call, results: Sequence[Tensor]) -> Tensor:
    if len({result.shape for result in results}) > 1:
        raise ValueError(
            f"under vmap, {call.name} found results of different sizes: give their size, "
            "as length or num_segments"
        )
    return torch.stack(results)


def _as_columns(batch: Batch) -> tuple[Any, Any]:
    """Where all samples have the same segments, the batch is only more columns."""
    args = []
    for name, x, dim in zip(batch.call.names, batch.args, batch.dims, strict=True):
        holds_rows = name not in ("offsets", "ids") and isinstance(x, Tensor)
        if holds_rows and not _sample_shape(x, dim):
            raise ValueError(f"{name} is 0-D, so it has no rows")
        if dim is not None and not holds_rows:
            return _one_by_one(batch)
        args.append(batch.place(x, dim, 1) if holds_rows else x)
    return batch.run(*args), 1


def _cat(batch: Batch) -> tuple[Any, Any]:
    (xs, axis), dims = batch.args, batch.dims[0]
    shapes = [_sample_shape(x, dim) for x, dim in zip(xs, dims, strict=True)]
    shape = next((shape for shape in shapes if not is_skipped(shape)), [0])
    if not -len(shape) <= axis < len(shape):
        raise IndexError(f"dim is {axis}, but the samples are {len(shape)}-D")
    # A skipped input still has a say in the result's type.
    placed = [
        x.new_empty(0) if is_skipped(own) and len(shape) > 1 else batch.place(x, dim, 0)
        for x, dim, own in zip(xs, dims, shapes, strict=True)
    ]
    return batch.run(placed, axis % len(shape) + 1), 0


_RULES = {
    "segment_reduce": _as_columns,
    "segment_reduce_backward": _as_columns,
    "segment_softmax": _as_columns,
    "segment_softmax_backward": _as_columns,
    "cat": _cat,
}


def run_batch(batch: Batch) -> tuple[Any, Any]:
    """The result, and its batch dimension."""
    return _RULES.get(batch.call.name, _one_by_one)(batch)
