"""Chooses between the dispatcher, which tracing needs, and the quicker ways round it."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, is_grad_enabled
from torch._C import (
    _any_requires_grad,
    _are_functorch_transforms_active,
    _get_tracing_state,
    _len_torch_dispatch_stack,
)
from torch.compiler import is_dynamo_compiling

from .. import _native
from . import ops as _definitions  # noqa: F401
from .eager import run

ops = torch.ops.segops
_PLAIN = {Tensor, torch.nn.Parameter, type(None)}


def is_traced(*arrays: Any) -> bool:
    """Whether something must see the call as an op: a compiler, a mode or a tensor subclass."""
    return bool(
        is_dynamo_compiling()
        or _len_torch_dispatch_stack()
        or _are_functorch_transforms_active()
        or _get_tracing_state()
        or (not _PLAIN.issuperset(map(type, arrays)) and _are_tensors(arrays))
    )


def _are_tensors(arrays: Sequence[Any]) -> bool:
    """The extension has the better message for those that are not."""
    return all(x is None or isinstance(x, Tensor) for x in arrays)


def _needs_grad(arrays: Any) -> bool:
    return is_grad_enabled() and _any_requires_grad(arrays)


def bincount(x: Tensor, weights: Any, minlength: int, length: int | None, check: bool) -> Tensor:
    if is_traced(x, weights) or _needs_grad(weights):
        return ops.bincount(x, weights, minlength, length, check=check)
    return run(_native.bincount, check, x, weights, minlength, length)


def histc(x: Tensor, bins: int, min: float, max: float, check: bool) -> Tensor:
    if is_traced(x):
        return ops.histc(x, bins, min, max, check=check)
    return run(_native.histc, check, x, bins, min, max)


def segment_reduce(
    x: Tensor, reduce: str, offsets: Any, ids: Any, segments: int | None, fill: float, check: bool
) -> Tensor:
    if is_traced(x, offsets, ids) or _needs_grad(x):
        return ops.segment_reduce(x, reduce, offsets, ids, segments, fill, check=check)
    return run(_native.segment_reduce, check, x, reduce, offsets, ids, segments, fill)


def cat(xs: Sequence[Tensor], dim: int, check: bool) -> Tensor:
    if is_traced(*xs) or _needs_grad(xs):
        return ops.cat(xs, dim, check=check)
    return run(_native.cat, check, xs, dim)


def accuracy(top_indices: Tensor, labels: Any, check: bool) -> tuple[Tensor, Tensor]:
    if is_traced(top_indices, labels):
        return ops.accuracy(top_indices, labels, check=check)
    return run(_native.accuracy, check, top_indices, labels)
