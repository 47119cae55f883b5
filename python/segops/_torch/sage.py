"""A GraphSAGE layer as one node of autograd's graph, since a small graph is bound by the host."""

from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import linear

from .._calls import dispatch
from .._native import DISPATCHER, Unreadable
from .._ops.gather import GATHER_CALL
from .._ops.group import Groups
from .edges import Edges
from .framework import TORCH
from .gather_gradients import divide
from .transforms import is_transforming
from .watchers import watcher


def _send(x: Tensor, targets: Tensor, sources: Tensor, order: Tensor, offsets: Tensor) -> Tensor:
    """Sums x[targets] by sources. Where it can, it saves the time of asking who watches."""
    args = x, None, "sum", offsets, order, sources, targets, None, None, 0, True
    if type(x) is Tensor and not x.requires_grad and not torch.compiler.is_compiling():
        try:
            return GATHER_CALL.body(TORCH.plain, *args)
        except Unreadable:
            pass  # a batch of gradients
    return dispatch(GATHER_CALL, False, *args)


class _Layer(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, x: Tensor, weight: Tensor, bias: Any, root: Tensor, work: tuple[Edges, str]
    ) -> Tensor:
        (targets, sources, degrees, _), ctx.how = work
        ids, order, offsets = targets
        is_flagged = sources.order is not None  # by their grouping
        args = x, None, ctx.how, offsets, order, ids, *sources, 0, is_flagged
        reduced = GATHER_CALL.body(TORCH.plain, *args)  # sage_layer() has seen that nobody watches
        ctx.save_for_backward(x, reduced, weight, root, degrees, *targets, *sources)
        return linear(reduced, weight, bias).addmm_(x, root.t())

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        x, reduced, weight, root, degrees, *indices = ctx.saved_tensors
        if torch.is_grad_enabled():  # for a higher derivative, which also reads empty segments
            edges = Edges(Groups(*indices[:3]), Groups(*indices[3:]), quiet=True)
            reduced = edges.reduce(x, ctx.how)
            degrees = None if degrees is None else degrees.clamp(min=1)
        wanted, for_x, columns = ctx.needs_input_grad, None, grad.t()
        if wanted[0]:
            shares = grad.mm(weight)
            if shares.dtype is not grad.dtype:  # backward runs under autocast
                shares = shares.to(grad.dtype)
            if degrees is not None:
                shares = shares.div_(degrees) if grad.itemsize >= 4 else divide(shares, degrees)
            for_x = _send(shares, indices[0], *indices[3:]).addmm_(grad, root)
        return (
            for_x,
            columns.mm(reduced) if wanted[1] else None,
            grad.sum(0) if wanted[2] else None,
            columns.mm(x) if wanted[3] else None,
            None,
        )


def sage_layer(
    x: Tensor, edges: Edges, how: str, weight: Tensor, bias: Tensor | None, root: Tensor
) -> Tensor:
    """linear(edges.reduce(x, how), weight, bias) + linear(x, root), outside autocast."""
    tensors = x, weight, bias, root
    if how in ("sum", "mean") and watcher(x, (*tensors, edges.targets.ids)) != DISPATCHER:
        try:
            return _Layer.apply(*tensors, (edges, how))
        except RuntimeError:
            if not is_transforming():  # which refuses this kind of Function
                raise
    return linear(edges.reduce(x, how), weight, bias) + linear(x, root)
