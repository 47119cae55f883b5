"""Softmax, logsumexp and standard deviation, with the arguments of scatter()."""

import torch
from torch import Tensor

from ._arguments import by_index
from ._plain import widened


def _checked(src: Tensor) -> Tensor:
    if not src.is_floating_point():
        raise TypeError(f"src is {src.dtype}: convert it to a float type")
    return src


def _floats(src: Tensor) -> Tensor:
    return widened(_checked(src))


def scatter_softmax(
    src: Tensor, index: Tensor, dim: int = -1, dim_size: int | None = None
) -> Tensor:
    """torch.softmax over the elements that have the same index."""
    return by_index(src, index, dim, None, dim_size).softmax(_checked(src))


def scatter_log_softmax(
    src: Tensor, index: Tensor, dim: int = -1, eps: float = 1e-12, dim_size: int | None = None
) -> Tensor:
    """torch.log_softmax over the elements that have the same index. `eps` is added to each sum."""
    return by_index(src, index, dim, None, dim_size).log_softmax(_floats(src), eps).to(src.dtype)


def scatter_logsumexp(
    src: Tensor,
    index: Tensor,
    dim: int = -1,
    out: Tensor | None = None,
    dim_size: int | None = None,
    eps: float = 1e-12,
) -> Tensor:
    """torch.logsumexp of the elements that have the same index, and of the value in `out`.

    `eps` is added to each sum. Without `out`, an empty segment gives 0.
    """
    segments, x = by_index(src, index, dim, out, dim_size), _floats(src)
    largest, is_empty = segments.reduce(x.detach(), "max"), segments.sizes() == 0
    start = torch.full_like(largest, -torch.inf) if out is None else widened(out).clone()
    largest = torch.maximum(largest, start.detach())
    shift = largest.masked_fill(largest.isinf(), 0)
    sums = segments.reduce((x - segments.gather(shift)).exp(), "sum") + (start - shift).exp()
    found = (sums + eps).log() + largest
    if out is None:
        return found.masked_fill(is_empty, 0).to(src.dtype)
    return out.copy_(torch.where(is_empty, start, found))


def scatter_std(
    src: Tensor,
    index: Tensor,
    dim: int = -1,
    out: Tensor | None = None,
    dim_size: int | None = None,
    unbiased: bool = True,
) -> Tensor:
    """torch.std of the elements that have the same index, or 0 if there are under two.

    The values in `out` are added to the sums of squares.
    """
    segments, x = by_index(src, index, dim, out, dim_size), _floats(src)
    squares = segments.reduce((x - segments.gather(segments.reduce(x, "mean"))).square(), "sum")
    divisors = (segments.sizes() - int(unbiased)).clamp(min=1)
    variance = (squares if out is None else squares + out) / divisors
    is_zero = variance == 0  # where the root has no derivative
    found = variance.masked_fill(is_zero, 1).sqrt().masked_fill(is_zero, 0)
    return found.to(src.dtype) if out is None else out.copy_(found)
