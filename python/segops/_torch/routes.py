"""Chooses between the dispatcher, which tracing needs, and the quicker ways round it."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from .. import _native
from .._native import AUTOGRAD, DISPATCHER
from .eager import native_bincount, run
from .gradients import apply_cat, apply_segment_reduce
from .watchers import watcher

ops = torch.ops.segops


def bincount(x: Tensor, weights: Any, minlength: int, length: int | None, check: bool) -> Tensor:
    if watcher((x, weights)):
        return ops.bincount(x, weights, minlength, length, check=check)
    return run(native_bincount, check, x, weights, minlength, length)


def histc(x: Tensor, bins: int, min: float, max: float, check: bool) -> Tensor:
    if watcher((x,)) == DISPATCHER:
        return ops.histc(x, bins, min, max, check=check)
    return run(_native.histc, check, x, bins, min, max)


def segment_reduce(
    x: Tensor, reduce: str, offsets: Any, ids: Any, segments: int | None, fill: float, check: bool
) -> Tensor:
    seen_by = watcher((x, offsets, ids))
    if seen_by == DISPATCHER:
        return ops.segment_reduce(x, reduce, offsets, ids, segments, fill, check=check)
    if seen_by == AUTOGRAD:
        return apply_segment_reduce(check, x, reduce, offsets, ids, segments, fill)
    return run(_native.segment_reduce, check, x, reduce, offsets, ids, segments, fill)


def cat(xs: Sequence[Tensor], dim: int, check: bool) -> Tensor:
    seen_by = watcher(xs)
    if seen_by == DISPATCHER:
        return ops.cat(xs, dim, check=check)
    if seen_by == AUTOGRAD:
        return apply_cat(check, dim, *xs)
    return run(_native.cat, check, xs, dim)


def accuracy(top_indices: Tensor, labels: Any, check: bool) -> tuple[Tensor, Tensor]:
    if watcher((top_indices, labels)) == DISPATCHER:
        return ops.accuracy(top_indices, labels, check=check)
    return run(_native.accuracy, check, top_indices, labels)
