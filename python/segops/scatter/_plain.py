"""The segment kernels' results in plain PyTorch, for any device, type and shape of ids."""

import torch
from torch import Tensor

from .._native import DataError


def resized(x: Tensor, dim: int, size: int) -> list[int]:
    return [*x.shape[:dim], size, *x.shape[dim + 1 :]]


def widened(x: Tensor) -> Tensor:
    """16-bit floats are summed in float32."""
    return x.float() if x.dtype in (torch.float16, torch.bfloat16) else x


def average(sums: Tensor, sizes: Tensor) -> Tensor:
    """Integers are rounded down."""
    rounding = None if sums.is_floating_point() or sums.is_complex() else "floor"
    return widened(sums).div(sizes.clamp(min=1), rounding_mode=rounding).to(sums.dtype)


def ids_of_offsets(offsets: Tensor, dim: int, rows: int) -> Tensor:
    """The rows in none of the S segments get the id S."""
    offsets = offsets.movedim(dim, -1).long().contiguous()
    is_bad = (offsets.diff() < 0).any() | (offsets < 0).any() | (offsets > rows).any()
    if offsets.is_cpu and not torch.compiler.is_compiling() and is_bad:
        raise DataError(f"indptr must not decrease, and must lie between 0 and {rows}")
    numbers = torch.arange(rows, device=offsets.device).expand(*offsets.shape[:-1], rows)
    ids = (torch.searchsorted(offsets, numbers.contiguous(), right=True) - 1) % offsets.shape[-1]
    # Where the host cannot look without waiting, PyTorch's own check of ids has to fail.
    return ids.masked_fill(is_bad, offsets.shape[-1]).movedim(-1, dim)


def _sum(x: Tensor, ids: Tensor, dim: int, count: int) -> Tensor:
    return x.new_zeros(resized(x, dim, count)).scatter_add(dim, ids.expand_as(x), x)


def reduce(x: Tensor, ids: Tensor, dim: int, count: int, how: str, fill: int) -> Tensor:
    shape = resized(x, dim, count)
    if how == "sum":
        return _sum(widened(x), ids, dim, count).to(x.dtype)
    if how == "mul":
        return x.new_ones(shape).scatter_reduce(dim, ids.expand_as(x), x, "prod")
    sizes = _sum(torch.ones_like(ids), ids, dim, count)
    if how == "mean":
        return average(_sum(widened(x), ids, dim, count), sizes).to(x.dtype)
    # A starting value that equals the result would take a share of the gradient.
    start = x.new_full(shape, torch.nan if x.is_floating_point() else 0)
    out = start.scatter_reduce(dim, ids.expand_as(x), x, "a" + how, include_self=False)
    return out.masked_fill(sizes == 0, fill)
