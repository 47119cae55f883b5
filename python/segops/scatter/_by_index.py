"""The calls that take an index: scatter, segment_coo and gather_coo. They reduce into `out`."""

import torch
from torch import Tensor

from ._arguments import by_index, gathered_by_index, last_dim, reduction
from ._plain import widened
from ._segments import Segments


def _reduce(segments: Segments, src: Tensor, how: str, out: Tensor | None) -> Tensor:
    if out is None:
        return segments.reduce(src, how)
    if how == "mean":
        return out.copy_(segments.average(out + segments.reduce(widened(src), "sum")))
    found = segments.reduce(src, how)
    if how in ("sum", "mul"):
        return out.add_(found) if how == "sum" else out.mul_(found)
    stays = (out < found if how == "min" else out > found) | out.isnan() | (segments.sizes() == 0)
    return out.copy_(torch.where(stays, out, found))


def _with_rows(
    segments: Segments, src: Tensor, how: str, out: Tensor | None
) -> tuple[Tensor, Tensor]:
    if out is None:
        return segments.extremes(src, how)
    extremes = _reduce(segments, src, how, out)
    return extremes, segments.first_row_with(src, extremes)


def scatter(
    src: Tensor,
    index: Tensor,
    dim: int = -1,
    out: Tensor | None = None,
    dim_size: int | None = None,
    reduce: str = "sum",
) -> Tensor:
    """Reduces the elements of `src` that have the same `index`, along `dim`.

    Args:
        index: in any order. If 1-D it lies along `dim`, and else it broadcasts to `src` from the
            first dimension on.
        out: gets the result, and its own values take part in the reduction.
        dim_size: the result's size along `dim`. Without it or `out`, the call waits for the GPU
            to find the largest index.
        reduce: "sum" or "add", "mul", "mean", "min" or "max".
    """
    how = reduction(reduce, "mul")
    return _reduce(by_index(src, index, dim, out, dim_size), src, how, out)


def scatter_sum(
    src: Tensor,
    index: Tensor,
    dim: int = -1,
    out: Tensor | None = None,
    dim_size: int | None = None,
) -> Tensor:
    return scatter(src, index, dim, out, dim_size, "sum")


def scatter_mul(
    src: Tensor,
    index: Tensor,
    dim: int = -1,
    out: Tensor | None = None,
    dim_size: int | None = None,
) -> Tensor:
    return scatter(src, index, dim, out, dim_size, "mul")


def scatter_mean(
    src: Tensor,
    index: Tensor,
    dim: int = -1,
    out: Tensor | None = None,
    dim_size: int | None = None,
) -> Tensor:
    return scatter(src, index, dim, out, dim_size, "mean")


def scatter_min(
    src: Tensor,
    index: Tensor,
    dim: int = -1,
    out: Tensor | None = None,
    dim_size: int | None = None,
) -> tuple[Tensor, Tensor]:
    """Also gives the first position of each least value, or src.shape[dim] if there is none."""
    return _with_rows(by_index(src, index, dim, out, dim_size), src, "min", out)


def scatter_max(
    src: Tensor,
    index: Tensor,
    dim: int = -1,
    out: Tensor | None = None,
    dim_size: int | None = None,
) -> tuple[Tensor, Tensor]:
    """Also gives the first position of each greatest value, or src.shape[dim] if there is none."""
    return _with_rows(by_index(src, index, dim, out, dim_size), src, "max", out)


def segment_coo(
    src: Tensor,
    index: Tensor,
    out: Tensor | None = None,
    dim_size: int | None = None,
    reduce: str = "sum",
) -> Tensor:
    """scatter() along the last dimension of `index`, which need not be sorted."""
    dim, how = last_dim("index", index, src), reduction(reduce)
    segments = by_index(src, index, dim, out, dim_size)
    return _reduce(segments, src, how, out)


def segment_sum_coo(
    src: Tensor, index: Tensor, out: Tensor | None = None, dim_size: int | None = None
) -> Tensor:
    return segment_coo(src, index, out, dim_size, "sum")


def segment_mean_coo(
    src: Tensor, index: Tensor, out: Tensor | None = None, dim_size: int | None = None
) -> Tensor:
    return segment_coo(src, index, out, dim_size, "mean")


def segment_min_coo(
    src: Tensor, index: Tensor, out: Tensor | None = None, dim_size: int | None = None
) -> tuple[Tensor, Tensor]:
    return scatter_min(src, index, last_dim("index", index, src), out, dim_size)


def segment_max_coo(
    src: Tensor, index: Tensor, out: Tensor | None = None, dim_size: int | None = None
) -> tuple[Tensor, Tensor]:
    return scatter_max(src, index, last_dim("index", index, src), out, dim_size)


def gather_coo(src: Tensor, index: Tensor, out: Tensor | None = None) -> Tensor:
    """src[index], along the last dimension of `index`."""
    found = gathered_by_index(src, index, out).gather(src)
    return found if out is None else out.copy_(found)


scatter_add, segment_add_coo = scatter_sum, segment_sum_coo
