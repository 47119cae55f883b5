"""The shipped ops."""

import importlib
import sys
from collections.abc import Sequence
from typing import Any, Literal, TypeVar, overload

from . import _native
from ._frameworks import framework_of
from ._imports import when_imported
from ._native import CHECK, RUN, DataError, Error

Array = TypeVar("Array")

# Until PyTorch is imported, nothing is a tensor.
_tensor: Any = ()
_torch: Any = None


class _Unsupported:
    """Takes the place of the routes for a PyTorch that lacks something, whose import must go on."""

    def __init__(self, cause: Exception) -> None:
        self._cause = cause

    def __getattr__(self, name: str) -> Any:
        raise Error(f"segops cannot use this PyTorch ({self._cause}): upgrade it") from self._cause


def _adopt_torch() -> None:
    global _tensor, _torch
    try:
        _torch = importlib.import_module("._torch.routes", __package__)
    except Exception as error:
        _torch = _Unsupported(error)
    _tensor = getattr(sys.modules["torch"], "Tensor", ())


when_imported("torch", _adopt_torch)


def bincount(
    x: Array,
    weights: Array | None = None,
    minlength: int = 0,
    *,
    length: int | None = None,
    check: bool = False,
) -> Array:
    """Counts how often each value occurs in the 1-D integer array `x`.

    Args:
        weights: summed in place of ones. The result is then float32 for float32 weights and
            float64 for all others; without weights it is int64. Such sums vary by rounding, so
            PyTorch's deterministic mode refuses them.
        minlength: the least number of bins.
        length: the exact number of bins. Values outside them are dropped and flagged. Without
            it the call waits for the GPU to find the largest value, and a negative one raises.
        check: wait for the GPU, and raise DataError if a value was dropped.
    """
    if isinstance(x, _tensor):
        return _torch.bincount(x, weights, minlength, length, check)
    native = framework_of(x, "x").native
    return _native.bincount(native, CHECK if check else RUN, x, weights, minlength, length)


def histc(
    x: Array, bins: int = 100, min: float = 0, max: float = 0, *, check: bool = False
) -> Array:
    """Counts the elements of `x` in `bins` equal bins over [min, max], exactly, as int64.

    NaN and values outside the range are ignored. If `min` equals `max`, the range is that of the
    finite data, found without waiting for the GPU. Integer input needs whole bounds.
    """
    if isinstance(x, _tensor):
        return _torch.histc(x, bins, min, max, check)
    return _native.histc(framework_of(x, "x").native, CHECK if check else RUN, x, bins, min, max)


def segment_reduce(
    x: Array,
    reduce: Literal["sum", "mean", "min", "max"] = "sum",
    offsets: Array | None = None,
    ids: Array | None = None,
    num_segments: int | None = None,
    fill: float = 0,
    *,
    check: bool = False,
) -> Array:
    """Reduces segments of rows of `x` [N, ...] to one row each, giving [S, ...]. Differentiable.

    Args:
        offsets: S + 1 row numbers that never decrease; segment i is x[offsets[i]:offsets[i + 1]].
        ids: in place of offsets, the segment of each row, in any order.
        num_segments: S. With ids and without this, the call waits for the GPU to find the
            largest id, and raises for a negative one.
        fill: the result for an empty segment.
        check: wait for the GPU, and raise DataError for ids or offsets that are out of range,
            and for offsets that decrease. Otherwise they are flagged for `segops.check()`; offsets
            that decrease also give NaN, and make a later call raise.
    """
    if isinstance(x, _tensor):
        return _torch.segment_reduce(x, reduce, offsets, ids, num_segments, fill, check)
    native, mode = framework_of(x, "x").native, CHECK if check else RUN
    return _native.segment_reduce(native, mode, x, reduce, offsets, ids, num_segments, fill)


def first_input(xs: Sequence[Array]) -> Array:
    if not isinstance(xs, (list, tuple)):
        raise TypeError(f"xs must be a list or tuple of arrays, not a {type(xs).__name__}")
    if not xs:
        raise ValueError("xs is empty: cat needs at least one array")
    return xs[0]


def cat(xs: Sequence[Array], dim: int = 0, *, check: bool = False) -> Array:
    """Joins any number of arrays along `dim`, in their common type. Differentiable.

    All other dimensions must match, except that an array of shape (0,) is skipped.
    """
    first = first_input(xs)
    if isinstance(first, _tensor):
        return _torch.cat(xs, dim, check)
    return _native.cat(framework_of(first, "xs[0]").native, CHECK if check else RUN, xs, dim)


@overload
def accuracy(
    top_indices: Array, labels: Array, counts: Literal[False] = False, *, check: bool = False
) -> Array: ...
@overload
def accuracy(
    top_indices: Array, labels: Array, counts: Literal[True], *, check: bool = False
) -> tuple[Array, Array, Array]: ...
def accuracy(top_indices: Any, labels: Any, counts: bool = False, *, check: bool = False) -> Any:
    """The share of rows of `top_indices` [N, k] that hold their label, as a 0-D float32.

    `labels` is [N] or [N, 1]. With `counts`, returns (accuracy, correct, total); the last two
    are 0-D int64 arrays. No rows give zeros.
    """
    if isinstance(top_indices, _tensor):
        ratio, tally = _torch.accuracy(top_indices, labels, check)
    else:
        native = framework_of(top_indices, "top_indices").native
        ratio, tally = _native.accuracy(native, CHECK if check else RUN, top_indices, labels)
    return (ratio, tally[0], tally[1]) if counts else ratio


def check() -> None:
    """Waits for the GPUs in use, and raises DataError for what was flagged since the last check.

    It covers all threads, streams and replayed graphs, and names the calls. What no check has
    raised for is reported at exit.
    """
    text, _ = _native.take_flags()
    if text:
        raise DataError(f"since the last segops.check(), {text}")
