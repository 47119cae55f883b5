"""Derivatives, for the ops and for eager calls, where a Function costs less than the dispatcher."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor

from .._calls import Arguments, Call, dispatch
from .._ops.reduce import segment_reduce
from .._ops.segment import BACKWARD_CALL
from .._ops.softmax import SOFTMAX_BACKWARD_CALL
from .._runner import Runner
from .gather_gradients import dot_backward, gather_backward, save_dot, save_gather
from .ops import library
from .shapes import is_skipped

_SPREAD, _SOFTMAX_BACKWARD = BACKWARD_CALL.trusting(), SOFTMAX_BACKWARD_CALL.trusting()


def _save_bincount(ctx: Any, inputs: Arguments, output: Tensor) -> None:
    ctx.bins = output.shape[0]
    ctx.save_for_backward(inputs[0])


def _bincount_backward(ctx: Any, grad: Tensor) -> Tensor:
    x, bins = ctx.saved_tensors[0].long(), ctx.bins
    padded = torch.nn.functional.pad(grad, (0, 1))
    return padded[torch.where((x >= 0) & (x < bins), x, bins)]


def _save_segments(ctx: Any, inputs: Arguments, output: Tensor) -> None:
    x, ctx.reduce, offsets, ids = inputs[:4]
    ctx.rows = x.shape[0]
    if ctx.reduce in ("min", "max"):
        ctx.save_for_backward(offsets, ids, x, output)
    else:
        ctx.save_for_backward(offsets, ids, None, None)


def _spread(ctx: Any, grad: Tensor) -> Tensor:
    """The gradient for x."""
    offsets, ids, x, out = ctx.saved_tensors
    return dispatch(_SPREAD, False, grad, ctx.reduce, offsets, ids, ctx.rows, x, out)


def _save_spread(ctx: Any, inputs: Arguments, output: Tensor) -> None:
    grad, ctx.reduce, offsets, ids, ctx.rows, x, out = inputs
    ctx.shape = grad.shape
    ctx.save_for_backward(offsets, ids, x, out)


def _spread_backward(ctx: Any, grad: Tensor) -> Tensor:
    """Each row got a fixed share of its segment's gradient."""
    offsets, ids = ctx.saved_tensors[:2]
    if ctx.reduce != "sum":
        ones = torch.ones(ctx.shape, dtype=grad.dtype, device=grad.device)  # never batched
        grad = grad * _spread(ctx, ones).detach()
    return segment_reduce(grad, "sum", offsets, ids, ctx.shape[0])


def _save_softmax(ctx: Any, inputs: Arguments, output: Tensor) -> None:
    _, offsets, ids, ctx.count = inputs
    ctx.save_for_backward(output, offsets, ids)


def _softmax_backward(ctx: Any, grad: Tensor) -> Tensor:
    out, offsets, ids = ctx.saved_tensors
    if not torch.is_grad_enabled():
        return dispatch(_SOFTMAX_BACKWARD, False, grad, out, offsets, ids, ctx.count)
    # The same from calls that have derivatives. Their ids need a bound, which the rows are once the
    # segments have been renumbered.
    count = ctx.count
    if ids is not None and count is None:
        count, ids = ids.shape[0], torch.searchsorted(ids.sort().values, ids).where(ids >= 0, -1)
    wide = out.to(torch.promote_types(out.dtype, torch.float32))
    sums = segment_reduce(wide * grad, "sum", offsets, ids, count)
    spread = dispatch(_SPREAD, False, sums, "sum", offsets, ids, out.shape[0], None, None)
    return (wide * (grad - spread)).to(out.dtype)


def _save_cat(ctx: Any, inputs: Arguments, output: Tensor) -> None:
    xs, ctx.dim = inputs
    ctx.shapes = [x.shape for x in xs]
    ctx.made_complex = [not x.is_complex() for x in xs] if output.is_complex() else None


def _split(ctx: Any, grad: Tensor) -> list[Tensor]:
    """The gradients for xs: views of `grad`. Autograd converts them to their inputs' types."""
    sizes = [shape[ctx.dim] for shape in ctx.shapes if not is_skipped(shape)]
    parts: Sequence[Tensor] = grad.split_with_sizes(sizes, ctx.dim) if sizes else ()
    if len(sizes) < len(ctx.shapes):
        rest = iter(parts)
        parts = [grad.new_zeros(0) if is_skipped(shape) else next(rest) for shape in ctx.shapes]
    if ctx.made_complex:
        parts = [p.real if real else p for p, real in zip(parts, ctx.made_complex, strict=True)]
    return list(parts)


class Derivative(NamedTuple):
    """Of the first output, for `sources` adjacent arguments: tensors, or one list of them.

    Where they are several, `backward` is also told which are wanted, and returns a tuple.
    """

    position: int
    save: Callable[[Any, Arguments, Any], None]
    backward: Callable[..., Any]
    sources: int = 1

    def for_arguments(self, ctx: Any, grad: Tensor, wanted: Sequence[Any]) -> Arguments:
        """A gradient or None for each argument that `wanted` has a truth for."""
        if self.sources == 1:
            found = (self.backward(ctx, grad),)
        else:
            found = self.backward(ctx, grad, wanted[self.position :])
        return (*[None] * self.position, *found, *[None] * len(wanted))[: len(wanted)]


DERIVATIVES = {
    "bincount": Derivative(1, _save_bincount, _bincount_backward),
    "segment_reduce": Derivative(0, _save_segments, _spread),
    "segment_reduce_backward": Derivative(0, _save_spread, _spread_backward),
    "segment_softmax": Derivative(0, _save_softmax, _softmax_backward),
    "segment_gather": Derivative(0, save_gather, gather_backward, 2),
    "segment_gather_rows": Derivative(0, save_gather, gather_backward, 2),
    "segment_dot": Derivative(0, save_dot, dot_backward, 2),
    "cat": Derivative(0, _save_cat, _split),
}


def _register(name: str, derivative: Derivative) -> None:
    def save(ctx: Any, inputs: Any, keyword_only_inputs: Any, output: Tensor) -> None:
        derivative.save(ctx, inputs, output)

    def backward(ctx: Any, grad: Tensor, *others: Any) -> tuple[Any, ...]:
        wanted = ctx.needs_input_grad
        if derivative.position >= len(wanted):  # the dispatcher leaves out trailing defaults
            return (None,) * len(wanted)
        return derivative.for_arguments(ctx, grad, wanted)

    torch.library.register_autograd(f"segops::{name}", backward, setup_context=save, lib=library)


for _item in DERIVATIVES.items():
    _register(*_item)


class _Recorded(torch.autograd.Function):
    """Each argument costs time, so only the tensors that have a gradient are passed singly."""

    @staticmethod
    def forward(ctx: Any, work: tuple[Call, Runner, Arguments], *sources: Tensor) -> Tensor:
        call, runner, args = work
        ctx.call, output = call, call.run(runner, args)
        DERIVATIVES[call.name].save(ctx, args, output)
        return output

    @staticmethod
    def backward(ctx: Any, grad: Tensor, *others: Any) -> tuple[Any, ...]:
        derivative = DERIVATIVES[ctx.call.name]
        if derivative.sources > 1:
            return None, *derivative.backward(ctx, grad, ctx.needs_input_grad[1:])
        found = derivative.backward(ctx, grad)
        return (None, *found) if ctx.call.takes_list else (None, found)


def run_recorded(call: Call, runner: Runner, args: Arguments) -> Tensor:
    position, _, _, count = DERIVATIVES[call.name]
    sources = args[position : position + count]
    return _Recorded.apply((call, runner, args), *(sources[0] if call.takes_list else sources))
