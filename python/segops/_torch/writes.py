"""Tells autograd what an op of the user's own has written."""

from collections.abc import Sequence
from typing import Any, NoReturn

import torch
from torch import Tensor


class _NoDerivative(torch.autograd.Function):
    """Makes a backward pass through a written tensor raise, where it would miss a gradient."""

    @staticmethod
    def forward(ctx: Any, written: Tensor, name: str, *sources: Tensor) -> Tensor:
        ctx.op_name = name
        ctx.mark_dirty(written)
        return written

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> NoReturn:
        raise NotImplementedError(
            f"the op {ctx.op_name} has no derivative: give it one with torch.library.custom_op, "
            "or call it under torch.no_grad()"
        )


def _is_parameter(x: Tensor) -> bool:
    """Whether gradients end at x, which then cannot be given a history."""
    return any(t is not None and t.is_leaf and t.requires_grad for t in (x, x._base))


def note_writes(name: str, arrays: Sequence[Tensor], written: Sequence[Tensor]) -> None:
    sources = [x for x in arrays if x.requires_grad] if torch.is_grad_enabled() else []
    for x in written:
        if sources and (x.is_floating_point() or x.is_complex()) and not _is_parameter(x):
            _NoDerivative.apply(x, name, *(source for source in sources if source is not x))
        else:
            torch.autograd.graph.increment_version(x)
