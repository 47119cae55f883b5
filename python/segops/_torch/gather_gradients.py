"""The derivatives of the calls in _ops/gather.py. They are made of calls that have their own."""

from typing import Any

import torch
from torch import Tensor

from .._calls import Arguments, dispatch
from .._ops.gather import DOT_CALL, TRUSTING_GATHER_CALL, Gather
from .._ops.group import GROUP_CALL
from .._ops.segment import BACKWARD_CALL

Gradients = tuple[Tensor | None, Tensor | None]


def _sum(
    x: Tensor,
    weights: Tensor | None,
    offsets: Tensor,
    order: Tensor | None = None,
    ids: Tensor | None = None,
    picks: Tensor | None = None,
) -> Tensor:
    """Drops rows without a flag."""
    args = x, weights, "sum", offsets, order, ids, picks, None, None, 0, True
    return dispatch(TRUSTING_GATHER_CALL, False, *args)


def _numbers(count: int, like: Tensor) -> Tensor:
    return torch.arange(count, dtype=torch.int32, device=like.device)


def _take(x: Tensor, weights: Tensor | None, index: Tensor) -> Tensor:
    """x[index] * weights, or 0 where the index is out of range."""
    return _sum(x, weights, _numbers(index.shape[0] + 1, index), picks=index)


def _send(
    x: Tensor,
    weights: Tensor | None,
    index: Tensor | None,
    ids: Tensor,
    count: int,
    groups: Any = None,
) -> Tensor:
    """Sums x[index] * weights by ids, whose order and offsets may be given."""
    order, offsets = groups or dispatch(GROUP_CALL, False, ids, count, True)
    return _sum(x, weights, offsets, order=order, ids=ids, picks=index)


def divide(grad: Tensor, counts: Tensor) -> Tensor:
    counts = counts.view(*counts.shape, *[1] * (grad.dim() - counts.dim()))
    return grad / counts if grad.itemsize >= 4 else (grad.float() / counts).to(grad.dtype)


def _count_rows(given: Gather, table: int) -> Tensor:
    """In each segment, without the dropped ones."""
    if given.picks is None:
        return given.offsets.clamp(0, table).diff()
    ones = torch.ones(table, dtype=torch.int32, device=given.offsets.device)
    return _sum(ones, None, given.offsets, order=given.order, picks=given.picks)


def _share_among_ties(given: Gather, ids: Tensor, out: Tensor, grad: Tensor) -> Tensor:
    """The gradient for each weighted row of a min or max."""
    index = _numbers(ids.shape[0], ids) if given.picks is None else given.picks
    is_kept = (index >= 0) & (index < given.x.shape[0])
    with torch.no_grad():
        rows = _take(given.x, given.weights, index)
        ties = (rows == _take(out, None, ids)) | rows.isnan()
        ties = ties & is_kept.view(ids.shape[0], *[1] * (rows.dim() - 1))
        counts = _sum(ties.int(), None, given.offsets, order=given.order)
    return torch.where(ties, _take(divide(grad, counts.clamp(min=1)), None, ids), 0)


def save_gather(ctx: Any, inputs: Arguments, output: Any) -> None:
    x, weights, ctx.reduce = inputs[:3]
    ctx.table, compares = x.shape[0], ctx.reduce in ("min", "max")
    out = output if isinstance(output, Tensor) else output[0]
    reads_x = compares or (weights is not None and weights.requires_grad)
    ctx.save_for_backward(out if compares else None, x if reads_x else None, weights, *inputs[3:9])


def gather_backward(ctx: Any, grad: Tensor, wanted: tuple[bool, ...]) -> Gradients:
    out, x, weights, *indices = ctx.saved_tensors
    given = Gather(x, weights, ctx.reduce, *indices)
    ids, index, table = given.ids, given.picks, ctx.table
    rows = table if index is None else index.shape[0]
    if ctx.reduce == "mean":
        grad = divide(grad, _count_rows(given, table).clamp(min=1))
    if index is None and weights is None:
        segments = (given.offsets, None) if given.order is None else (None, ids)
        how = "sum" if out is None else ctx.reduce
        return dispatch(BACKWARD_CALL, False, grad, how, *segments, rows, x, out), None
    if ids is None:
        offsets = given.offsets.contiguous()
        ids = torch.searchsorted(offsets, _numbers(rows, offsets), out_int32=True, right=True) - 1
    if out is not None:
        grad, ids = _share_among_ties(given, ids, out, grad), _numbers(rows, ids)
    for_x = for_weights = None
    if wanted[0] and index is None:
        for_x = _take(grad, weights, ids)
    elif wanted[0]:
        groups = None if given.index_order is None else (given.index_order, given.index_offsets)
        for_x = _send(grad, weights, ids, index, table, groups)
    if wanted[1]:
        heads = weights.shape[1] if weights.dim() > 1 else 1
        for_weights = dispatch(DOT_CALL, False, grad, x, ids, index, heads).view(weights.shape)
    return for_x, for_weights


def save_dot(ctx: Any, inputs: Arguments, output: Tensor) -> None:
    ctx.save_for_backward(*inputs[:4])


def dot_backward(ctx: Any, weights: Tensor, wanted: tuple[bool, ...]) -> Gradients:
    grad, x, ids, index = ctx.saved_tensors
    weights = weights.squeeze(1)
    for_grad = _send(x, weights, index, ids, grad.shape[0]) if wanted[0] else None
    if not wanted[1]:
        return for_grad, None
    if index is None:
        return for_grad, _take(grad, weights, ids)
    return for_grad, _send(grad, weights, ids, index, x.shape[0])
