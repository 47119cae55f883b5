"""Plain segment reduce and its gradient, over spaces/segment.yaml."""

import array
import math
import struct
from typing import Any

from .._binding import Binding
from .._calls import Arguments, Call
from .._flags import GRADIENT_OF, word_finder
from .._frameworks import framework_of
from .._native import DataError
from .._runner import Runner
from .._types import as_real, as_size

_MOST_PARTS, _LEAST_PART_ROWS = 256, 8192
_ADDED_IN_ANY_ORDER = 2  # a value of by_ids


def by_offsets_and_ids(op: str, call: str) -> list[Binding]:
    """Offsets that decrease leave no result, so the next call must see their flag."""
    return [
        Binding(op, names={"indices": name}, find_word=word_finder(call, on_host=name == "offsets"))
        for name in ("offsets", "ids")
    ]


_REDUCE = by_offsets_and_ids("segment_reduce", "segops.segment_reduce")
_SPREAD = by_offsets_and_ids("segment_spread", GRADIENT_OF + "segops.segment_reduce")
_ROUTE = by_offsets_and_ids("segment_route", GRADIENT_OF + "segops.segment_reduce")
_LARGEST = Binding("segment_largest")


def check_reduce(reduce: Any) -> None:
    if reduce not in ("sum", "mean", "min", "max"):
        raise ValueError(f"reduce must be 'sum', 'mean', 'min' or 'max', not {reduce!r}")


def check_segments(run: Runner, offsets: Any, ids: Any, rows: int, count: Any) -> None:
    if (offsets is None) == (ids is None):
        raise ValueError(
            "give either offsets or ids" + (", or lengths" if ids is None else ", not both")
        )
    if ids is not None:
        if (given := run.shape(ids, "ids", 1)[0]) != rows:
            raise ValueError(f"x has {rows} rows, but there are {given} ids")
    elif not (given := run.shape(offsets, "offsets", 1)[0]):
        raise ValueError("offsets is empty: S segments need S + 1 offsets")
    elif count is not None and count != given - 1:
        raise ValueError(f"{count} segments need one more offset than that, not {given}")


def count_rows(x: Any, name: str) -> int:
    if not (shape := x.shape):
        raise ValueError(f"{name} is 0-D, so it has no rows")
    return shape[0]


def _round_fill(exact: float, itemsize: int) -> float:
    """To the f32 that the kernel takes. For a 16-bit x it rounds to odd, so that rounding again is
    the same as rounding once."""
    near = array.array("f", [exact])[0]
    (bits,) = struct.unpack("I", struct.pack("f", near))
    if itemsize == 2 and math.isfinite(near) and near != exact and not bits & 1:
        bits += 1 if abs(exact) > abs(near) else -1
    return struct.unpack("f", struct.pack("I", bits))[0]


def prepare_fill(run: Runner, x: Any, reduce: str, fill: Any) -> Any:
    if run.framework.holds_integers(x):
        if reduce == "mean":
            raise TypeError("x holds integers: convert it to a float type for a mean")
    elif fill != 0 and x.itemsize < 8:
        return _round_fill(as_real("fill", fill), x.itemsize)
    return fill


def _prepare_reduce(
    run: Runner,
    x: Any,
    reduce: Any,
    offsets: Any,
    ids: Any,
    count: Any,
    fill: Any,
    deterministic: bool,
) -> Arguments:
    count = None if count is None else as_size("num_segments", count)
    check_reduce(reduce)
    check_segments(run, offsets, ids, count_rows(x, "x"), count)
    return x, reduce, offsets, ids, count, prepare_fill(run, x, reduce, fill), deterministic


def count_segments(run: Runner, ids: Any) -> int:
    if not ids.shape[0]:
        return 0
    parts = min(ids.shape[0] // _LEAST_PART_ROWS + 1, _MOST_PARTS)
    largest = max(array.array("q", run.read(_LARGEST, ids, parts=parts)))
    if not 0 <= largest < 2**63 - 1:
        fault = "negative" if largest < 0 else "too large"
        raise DataError(f"segment_reduce: the largest id, {largest}, is {fault}")
    return largest + 1


def _reduce(
    run: Runner,
    x: Any,
    reduce: str,
    offsets: Any,
    ids: Any,
    count: Any,
    fill: Any,
    deterministic: bool,
) -> Any:
    if ids is None:
        count = offsets.shape[0] - 1
        return run.launch(_REDUCE[0], x, offsets, fill, how=reduce, by_ids=0, segments=count)
    if count is None:
        count = run.size_from_data(count_segments, ids)
        run = run.checking()  # a call that waits anyway does not leave bad ids for later
    by_ids = 1 if deterministic or run.framework.is_deterministic() else _ADDED_IN_ANY_ORDER
    return run.launch(_REDUCE[1], x, ids, fill, how=reduce, by_ids=by_ids, segments=count)


REDUCE_CALL = Call(
    'segment_reduce(Tensor x, str reduce="sum", Tensor? offsets=None, Tensor? ids=None, '
    "SymInt? num_segments=None, Scalar fill=0, bool deterministic=False) -> Tensor",
    _prepare_reduce,
    _reduce,
)


def offsets_of_lengths(x: Any, offsets: Any, ids: Any, num_segments: Any, lengths: Any) -> Any:
    """The kernels' checks of these offsets also find the lengths that are negative or too great."""
    if offsets is not None or ids is not None:
        raise ValueError("give only one of offsets, ids and lengths")
    framework = framework_of(x, "x")
    (count,) = framework.shape(lengths, "lengths", 1)
    if num_segments is not None and num_segments != count:
        raise ValueError(f"num_segments is {num_segments}, but there are {count} lengths")
    if not framework.holds_integers(lengths):
        raise TypeError(f"lengths is {lengths.dtype}: convert it to int32 or int64")
    if lengths.device != x.device:
        raise ValueError(f"lengths is on {lengths.device}, but x is on {x.device}")
    return framework.running_totals(lengths)


def _prepare_backward(
    run: Runner, grad: Any, reduce: str, offsets: Any, ids: Any, rows: int, x: Any, out: Any
) -> Arguments:
    check_reduce(reduce)
    check_segments(run, offsets, ids, as_size("rows", rows), count_rows(grad, "grad"))
    return grad, reduce, offsets, ids, rows, x, out


def _backward(
    run: Runner, grad: Any, reduce: str, offsets: Any, ids: Any, rows: int, x: Any, out: Any
) -> Any:
    by_ids, indices = (0, offsets) if ids is None else (1, ids)
    if reduce in ("min", "max"):
        return run.launch(_ROUTE[by_ids], grad, x, out, indices, by_ids=by_ids, rows=rows)
    return run.launch(_SPREAD[by_ids], grad, indices, how=reduce, by_ids=by_ids, rows=rows)


BACKWARD_CALL = Call(
    "segment_reduce_backward(Tensor grad, str reduce, Tensor? offsets, Tensor? ids, SymInt rows, "
    "Tensor? x, Tensor? out) -> Tensor",
    _prepare_backward,
    _backward,
)
