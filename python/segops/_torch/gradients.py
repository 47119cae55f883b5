"""Derivatives, for the ops and for eager calls, where a Function costs less than the dispatcher."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from .. import _native
from .eager import run
from .ops import is_skipped, library
from .watchers import watcher

ops = torch.ops.segops
Gradients = tuple[Any, ...]


def _save_bincount(ctx: Any, inputs: Any, keyword_only_inputs: Any, output: Tensor) -> None:
    ctx.bins = output.shape[0]
    ctx.save_for_backward(inputs[0])


def _bincount_backward(ctx: Any, grad: Tensor) -> Gradients:
    x, bins = ctx.saved_tensors[0].long(), ctx.bins
    padded = torch.nn.functional.pad(grad, (0, 1))
    return None, padded[torch.where((x >= 0) & (x < bins), x, bins)], None, None


def _save_segments(ctx: Any, inputs: Any, keyword_only_inputs: Any, output: Tensor) -> None:
    x, ctx.reduce, offsets, ids = inputs[:4]
    ctx.rows = x.shape[0]
    compared = (x, output) if ctx.reduce in ("min", "max") else (None, None)
    ctx.save_for_backward(offsets, ids, *compared)


def _spread(ctx: Any, grad: Tensor) -> Tensor:
    """The gradient for x."""
    offsets, ids, x, out = ctx.saved_tensors
    args = grad, ctx.reduce, offsets, ids, ctx.rows, x, out
    if watcher((grad, offsets, ids, x, out)):
        return ops.segment_reduce_backward(*args)
    return run(_native.segment_backward, False, *args)


def _segment_backward(ctx: Any, grad: Tensor) -> Gradients:
    return _spread(ctx, grad), None, None, None, None, None


def _save_spread(ctx: Any, inputs: Any, keyword_only_inputs: Any, output: Tensor) -> None:
    grad, ctx.reduce, offsets, ids, ctx.rows, x, out = inputs
    ctx.shape = grad.shape
    ctx.save_for_backward(offsets, ids, x, out)


def _spread_backward(ctx: Any, grad: Tensor) -> Gradients:
    """Each row got a fixed share of its segment's gradient."""
    offsets, ids = ctx.saved_tensors[:2]
    shares = _spread(ctx, grad.new_ones(ctx.shape)).detach()
    return ops.segment_reduce(grad * shares, "sum", offsets, ids, ctx.shape[0]), *[None] * 6


def _save_cat(ctx: Any, inputs: Any, keyword_only_inputs: Any, output: Tensor) -> None:
    xs, ctx.dim = inputs
    ctx.shapes = [x.shape for x in xs]
    ctx.made_complex = [not x.is_complex() for x in xs] if output.is_complex() else None


def _split(ctx: Any, grad: Tensor) -> Sequence[Tensor]:
    """The gradients for xs: views of `grad`. Autograd converts them to their inputs' types."""
    sizes = [shape[ctx.dim] for shape in ctx.shapes if not is_skipped(shape)]
    parts: Sequence[Tensor] = grad.split_with_sizes(sizes, ctx.dim) if sizes else ()
    if len(sizes) < len(ctx.shapes):
        rest = iter(parts)
        parts = [grad.new_zeros(0) if is_skipped(shape) else next(rest) for shape in ctx.shapes]
    if ctx.made_complex:
        parts = [p.real if real else p for p, real in zip(parts, ctx.made_complex, strict=True)]
    return parts


def _cat_backward(ctx: Any, grad: Tensor) -> Gradients:
    # There must be as many as the dispatcher passed, and it leaves out a default `dim`.
    return (list(_split(ctx, grad)), None)[: len(ctx.needs_input_grad)]


for _name, _backward, _save in (
    ("bincount", _bincount_backward, _save_bincount),
    ("segment_reduce", _segment_backward, _save_segments),
    ("segment_reduce_backward", _spread_backward, _save_spread),
    ("cat", _cat_backward, _save_cat),
):
    torch.library.register_autograd(f"segops::{_name}", _backward, setup_context=_save, lib=library)


class SegmentReduce(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, check: bool, *inputs: Any) -> Tensor:
        output = run(_native.segment_reduce, check, *inputs)
        _save_segments(ctx, inputs, None, output)
        return output

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> Gradients:
        return None, *_segment_backward(ctx, grad)


class Cat(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, check: bool, dim: int, *xs: Tensor) -> Tensor:
        output = run(_native.cat, check, xs, dim)
        _save_cat(ctx, (xs, dim), None, output)
        return output

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> Gradients:
        return None, None, *_split(ctx, grad)


# Function.apply() first spends microseconds on torch.func, whose calls never come here.
apply_segment_reduce = super(torch.autograd.Function, SegmentReduce).apply
apply_cat = super(torch.autograd.Function, Cat).apply
