"""Reads `index`, `indptr`, `dim`, `dim_size`, `out` and `reduce` as torch_scatter does."""

import torch
from torch import Tensor

from .._native import DataError
from ._plain import resized
from ._segments import Segments


def reduction(reduce: str, *others: str) -> str:
    names = ("sum", "add", "mean", "min", "max", *others)
    if reduce not in names:
        raise ValueError(f"reduce must be one of {', '.join(names)}, not {reduce!r}")
    return "sum" if reduce == "add" else reduce


def _check_indices(name: str, indices: Tensor, src: Tensor) -> None:
    for label, x in ("src", src), (name, indices):
        if not isinstance(x, Tensor):
            raise TypeError(f"{label} must be a tensor, not a {type(x).__name__}")
    if indices.dtype not in (torch.int64, torch.int32):
        raise TypeError(f"{name} is {indices.dtype}: convert it to int64 or int32")
    if indices.device != src.device:
        raise ValueError(f"{name} is on {indices.device}, but src is on {src.device}")
    if indices.dim() > src.dim():
        raise ValueError(f"{name} is {indices.dim()}-D, but src is only {src.dim()}-D")


def last_dim(name: str, indices: Tensor, src: Tensor) -> int:
    """The dimension that the COO and CSR calls work along."""
    _check_indices(name, indices, src)
    if not indices.dim():
        raise ValueError(f"{name} is 0-D, but needs a dimension to work along")
    return indices.dim() - 1


def _align(name: str, indices: Tensor, src: Tensor, dim: int) -> Tensor:
    """A 1-D tensor lies along `dim`, and any other along the first dimensions of `src`."""
    before = dim if indices.dim() == 1 else 0
    aligned = indices.view(
        *[1] * before, *indices.shape, *[1] * (src.dim() - before - indices.dim())
    )
    for i, size in enumerate(aligned.shape):
        if i == dim or size == 1:
            continue
        if size != src.shape[i]:
            raise ValueError(
                f"{name} of shape {list(indices.shape)} does not broadcast to src of shape "
                f"{list(src.shape)}"
            )
        if size and aligned.stride(i) == 0:  # the caller has expanded it
            aligned = aligned.narrow(i, 0, 1)
    return aligned


def _count_segments(index: Tensor) -> int:
    if not index.numel():
        return 0
    least, largest = torch.stack([index.min(), index.max()]).tolist()
    if not torch.compiler.is_compiling() and least < 0:
        raise DataError(f"index holds {least}, but must not be negative")
    return largest + 1


def check_out(out: Tensor | None, src: Tensor, dim: int, size: int | None = None) -> None:
    if out is None:
        return
    if not isinstance(out, Tensor):
        raise TypeError(f"out must be a tensor, not a {type(out).__name__}")
    if (out.dtype, out.device) != (src.dtype, src.device):
        raise TypeError(
            f"out is {out.dtype} on {out.device}, but src is {src.dtype} on {src.device}"
        )
    if out.dim() != src.dim():
        raise ValueError(f"out is {out.dim()}-D, but src is {src.dim()}-D")
    shape = resized(src, dim, out.shape[dim] if size is None else size)
    if list(out.shape) != shape:
        raise ValueError(f"out has the shape {list(out.shape)}, but the result has {shape}")


def by_index(
    src: Tensor, index: Tensor, dim: int, out: Tensor | None, dim_size: int | None
) -> Segments:
    """The segments of `src`. Their number is that in `out`, or `dim_size`, or just enough."""
    _check_indices("index", index, src)
    if not -src.dim() <= dim < src.dim():
        raise IndexError(f"dim is {dim}, but src is {src.dim()}-D")
    dim %= src.dim()
    check_out(out, src, dim)
    ids, rows = _align("index", index, src, dim), src.shape[dim]
    if ids.shape[dim] != rows:
        if ids.shape[dim] != 1:
            raise ValueError(f"along dim {dim}, src has size {rows} but index has {ids.shape[dim]}")
        ids = ids.expand(resized(ids, dim, rows))
    if out is not None:
        dim_size = out.shape[dim]
    elif dim_size is None:
        dim_size = _count_segments(ids)
    elif isinstance(dim_size, Tensor):  # such as index.max() + 1
        dim_size = dim_size.item()
    elif dim_size < 0:
        raise ValueError(f"dim_size must be at least 0, not {dim_size}")
    return Segments(ids, True, dim, rows, dim_size)


def gathered_by_index(src: Tensor, index: Tensor, out: Tensor | None) -> Segments:
    """`src` has a value for each of these segments."""
    dim = last_dim("index", index, src)
    check_out(out, src, dim, index.shape[dim])
    return Segments(_align("index", index, src, dim), True, dim, index.shape[dim], src.shape[dim])


def _offsets(src: Tensor, indptr: Tensor) -> tuple[Tensor, int]:
    dim = last_dim("indptr", indptr, src)
    if not indptr.shape[dim]:
        indptr = indptr.new_zeros(resized(indptr, dim, 1))
    return _align("indptr", indptr, src, dim), dim


def by_indptr(src: Tensor, indptr: Tensor, out: Tensor | None) -> Segments:
    offsets, dim = _offsets(src, indptr)
    count = offsets.shape[dim] - 1
    check_out(out, src, dim, count)
    return Segments(offsets, False, dim, src.shape[dim], count)


def gathered_by_indptr(src: Tensor, indptr: Tensor, out: Tensor | None) -> Segments:
    """`src` has a value for each of these segments. They have the rows of `out`, or just enough."""
    offsets, dim = _offsets(src, indptr)
    check_out(out, src, dim)
    if (count := src.shape[dim]) != offsets.shape[dim] - 1:
        raise ValueError(
            f"{count} segments need one more offset than that, not {offsets.shape[dim]}"
        )
    if out is not None:
        return Segments(offsets, False, dim, out.shape[dim], count)
    return Segments(offsets, False, dim, offsets.max().item() if offsets.numel() else 0, count)
