"""Segments along one dimension. All that chooses between kernels and plain PyTorch is here, and so
is each step that is composed of several calls for want of a kernel."""

from typing import Any

import torch
from torch import Tensor

from .._calls import dispatch
from .._ops.reduce import segment_reduce
from .._ops.segment import BACKWARD_CALL
from .._ops.softmax import segment_softmax
from . import _plain

KERNEL_DEVICE = "cuda" if torch.version.cuda else None  # ROCm's devices have that name too
_FLOATS = (torch.float32, torch.bfloat16, torch.float16, torch.float64)
_INTEGERS = (torch.int64, torch.int32)
_MOST_GROUPED = 2**31 - 2**12  # rows or segments, where a min or max gives its row


class Segments:
    """`count` segments of the `rows` positions along `dim`.

    `indices` holds ids or offsets along `dim`. It has the rank of the data, and size 1 in the
    dimensions where it is the same throughout.
    """

    def __init__(self, indices: Tensor, by_ids: bool, dim: int, rows: int, count: int) -> None:
        self.indices, self.by_ids = indices, by_ids
        self.dim, self.rows, self.count = dim, rows, count
        self._suits_kernels = indices.device.type == KERNEL_DEVICE and all(
            size == 1 for i, size in enumerate(indices.shape) if i != dim
        )

    def _offsets_and_ids(self) -> tuple[Tensor | None, Tensor | None]:
        flat = self.indices.flatten()
        return (None, flat) if self.by_ids else (flat, None)

    def _fits_groups(self) -> bool:
        """The compiler's sizes may be unknown."""
        return torch.compiler.is_compiling() or max(self.rows, self.count) <= _MOST_GROUPED

    def _rows_first(self, x: Tensor) -> Tensor:
        return x.movedim(self.dim, 0) if self.dim else x

    def _rows_back(self, x: Tensor) -> Tensor:
        return x.movedim(0, self.dim).contiguous() if self.dim else x

    def _plain_ids(self) -> Tensor:
        if self.by_ids:
            return self.indices.long()
        return _plain.ids_of_offsets(self.indices, self.dim, self.rows)

    def reduce(self, x: Tensor, how: Any, fill: int = 0) -> Tensor:
        """An empty segment gives `fill`, which only min and max may set; its product is 1."""
        if how == "mean" and not (x.is_floating_point() or x.is_complex()):
            return self.average(self.reduce(x, "sum"))
        if self._suits_kernels and how != "mul" and x.dtype in _FLOATS + _INTEGERS:
            offsets, ids = self._offsets_and_ids()
            out = segment_reduce(self._rows_first(x), how, offsets, ids, self.count, fill)
            # The caller may change the result, which the gradient of min and max reads.
            is_saved = out.requires_grad and how in ("min", "max")
            return self._rows_back(out.clone() if is_saved else out)
        if self.by_ids:
            return _plain.reduce(x, self._plain_ids(), self.dim, self.count, how, fill)
        out = _plain.reduce(x, self._plain_ids(), self.dim, self.count + 1, how, fill)
        return out.narrow(self.dim, 0, self.count).contiguous()

    def extremes(self, x: Tensor, how: Any) -> tuple[Tensor, Tensor]:
        """Each min or max, and the first row that holds it."""
        if self._suits_kernels and x.dtype in _FLOATS + _INTEGERS and self._fits_groups():
            segments = *self._offsets_and_ids(), self.count
            out, rows = segment_reduce(self._rows_first(x), how, *segments, return_rows=True)
            return self._rows_back(out.clone() if out.requires_grad else out), self._rows_back(rows)
        out = self.reduce(x, how)
        return out, self.first_row_with(x, out)

    def gather(self, values: Tensor) -> Tensor:
        """Gives each row its segment's value, and 0 to a row in no segment."""
        if self._suits_kernels and values.dtype in _FLOATS:
            # That is the gradient of a sum.
            args = self._rows_first(values), "sum", *self._offsets_and_ids(), self.rows, None, None
            return self._rows_back(dispatch(BACKWARD_CALL, False, *args))
        if not self.by_ids:
            spare = values.new_zeros(_plain.resized(values, self.dim, 1))
            values = torch.cat([values, spare], self.dim)
        shape = _plain.resized(values, self.dim, self.rows)
        return values.gather(self.dim, self._plain_ids().expand(shape))

    def sizes(self) -> Tensor:
        """The rows in each segment, in a shape that broadcasts with a result."""
        shape = _plain.resized(self.indices, self.dim, self.rows)
        return self.reduce(self.indices.new_ones(shape, dtype=torch.int64), "sum")

    def average(self, sums: Tensor) -> Tensor:
        return _plain.average(sums, self.sizes())

    def first_row_with(self, x: Tensor, extremes: Tensor) -> Tensor:
        """The first row that holds its segment's min or max, or else the number of rows."""
        holds = (x == self.gather(extremes.detach())) | x.isnan()
        is_short = not torch.compiler.is_compiling() and self.rows < 2**31
        numbers = torch.arange(self.rows, dtype=torch.int32 if is_short else None, device=x.device)
        numbers = numbers.view(self.rows, *[1] * (x.dim() - self.dim - 1))
        return self.reduce(torch.where(holds, numbers, self.rows), "min", self.rows).long()

    def softmax(self, x: Tensor) -> Tensor:
        if self._suits_kernels and x.dtype in _FLOATS:
            out = segment_softmax(self._rows_first(x), *self._offsets_and_ids(), self.count)
            # The caller may change the result, which the gradient reads.
            return self._rows_back(out.clone() if out.requires_grad else out)
        powers = self._below_max(_plain.widened(x)).exp()
        return (powers / self.gather(self.reduce(powers, "sum"))).to(x.dtype)

    def log_softmax(self, x: Tensor, eps: float) -> Tensor:
        x = self._below_max(x)
        return x - self.gather((self.reduce(x.exp(), "sum") + eps).log())

    def _below_max(self, x: Tensor) -> Tensor:
        return x - self.gather(self.reduce(x.detach(), "max"))
