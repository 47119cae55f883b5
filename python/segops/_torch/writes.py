"""Tells autograd what an op of the user's own has written."""

import contextlib
from collections.abc import Sequence
from typing import Any, NoReturn

import torch
from torch import Tensor

from .ops import define, ops


def _refuse(grad: Tensor, name: str, shape: Sequence[int], dtype: torch.dtype) -> NoReturn:
    raise NotImplementedError(
        f"the op {name} has no derivative: give it one with torch.library.custom_op, "
        "or call it under torch.no_grad()"
    )


# An op, so that compiled code raises when its backward pass runs, and not when that is traced.
define(
    "no_derivative(Tensor grad, str op, SymInt[] shape, ScalarType dtype) -> Tensor",
    _refuse,
    lambda grad, name, shape, dtype: grad.new_empty(shape, dtype=dtype),
)


class _NoDerivative(torch.autograd.Function):
    """Makes a backward pass through a written tensor raise, where it would miss a gradient."""

    @staticmethod
    def forward(ctx: Any, written: Tensor, name: str, *sources: Tensor) -> Tensor:
        ctx.op_name, ctx.inputs = name, [(x.shape, x.dtype) for x in (written, *sources)]
        ctx.mark_dirty(written)
        return written

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        first, *rest = (ops.no_derivative(grad, ctx.op_name, *like) for like in ctx.inputs)
        return first, None, *rest


def note_writes(name: str, arrays: Sequence[Tensor], written: Sequence[Tensor | None]) -> None:
    sources = [x for x in arrays if x.requires_grad] if torch.is_grad_enabled() else []
    for x in written:
        if x is None:
            continue
        torch.autograd.graph.increment_version(x)
        if sources and (x.is_floating_point() or x.is_complex()):
            # PyTorch refuses a history for a parameter or a view of one, where gradients end.
            with contextlib.suppress(RuntimeError):
                _NoDerivative.apply(x, name, *(source for source in sources if source is not x))
