"""The calls that take offsets: segment_csr and gather_csr. They overwrite `out`."""

import torch
from torch import Tensor

from ._arguments import by_indptr, gathered_by_indptr, reduction


def segment_csr(
    src: Tensor, indptr: Tensor, out: Tensor | None = None, reduce: str = "sum"
) -> Tensor:
    """Reduces each src[indptr[i]:indptr[i + 1]], along the last dimension of `indptr`.

    `reduce` is "sum" or "add", "mean", "min" or "max". An empty segment gives 0.
    """
    found = by_indptr(src, indptr, out).reduce(src, reduction(reduce))
    return found if out is None else out.copy_(found)


def _with_rows(src: Tensor, indptr: Tensor, out: Tensor | None, how: str) -> tuple[Tensor, Tensor]:
    if out is None:
        return by_indptr(src, indptr, out).extremes(src, how)
    extremes = segment_csr(src, indptr, out, how)
    return extremes, by_indptr(src, indptr, out).first_row_with(src, extremes)


def segment_sum_csr(src: Tensor, indptr: Tensor, out: Tensor | None = None) -> Tensor:
    return segment_csr(src, indptr, out, "sum")


def segment_mean_csr(src: Tensor, indptr: Tensor, out: Tensor | None = None) -> Tensor:
    return segment_csr(src, indptr, out, "mean")


def segment_min_csr(
    src: Tensor, indptr: Tensor, out: Tensor | None = None
) -> tuple[Tensor, Tensor]:
    """Also gives the first row with each least value, or the number of rows if there is none."""
    return _with_rows(src, indptr, out, "min")


def segment_max_csr(
    src: Tensor, indptr: Tensor, out: Tensor | None = None
) -> tuple[Tensor, Tensor]:
    """Also gives the first row with each greatest value, or the number of rows if there is none."""
    return _with_rows(src, indptr, out, "max")


def gather_csr(src: Tensor, indptr: Tensor, out: Tensor | None = None) -> Tensor:
    """Gives src[i] to the rows from indptr[i] to indptr[i + 1], along indptr's last dimension.

    Other rows of `out` stay as they are. Without `out`, it waits for the GPU to find the size.
    """
    segments = gathered_by_indptr(src, indptr, out)
    found = segments.gather(src)
    if out is None:
        return found
    is_covered = segments.gather(torch.ones_like(src, dtype=torch.float32)) > 0
    return out.copy_(torch.where(is_covered, found, out))


segment_add_csr = segment_sum_csr
