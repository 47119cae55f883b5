"""bincount and histc, over spaces/histogram.yaml."""

import array
import math
import struct
from typing import Any

from .._binding import Binding
from .._calls import Arguments, Array, Call, dispatch
from .._flags import word_finder
from .._native import DataError
from .._runner import Runner
from .._types import as_real, as_size, as_whole

_MAX_BINS = 2**40  # the `max` of the axis

_find_word = word_finder("segops.bincount")
_COUNT = Binding("bincount", find_word=_find_word)
_SUM = Binding("bincount_weighted", find_word=_find_word)
_LARGEST = Binding("bincount_largest")
_HISTC = Binding("histc", names={"lo": "min", "hi": "max"})


def _prepare_bincount(run: Runner, x: Any, weights: Any, minlength: Any, length: Any) -> Arguments:
    run.shape(x, "x", 1)
    if weights is not None:
        run.shape(weights, "weights", 1)
        run.framework.refuse_if_deterministic(
            "segops.bincount with weights", "use segops.segment_reduce(weights, ids=x)"
        )
    least = as_size("minlength", minlength)
    if length is not None and least > as_size("length", length):
        raise ValueError(f"minlength is {minlength}, but length is only {length}")
    return x, weights, least, length


def _find_length(run: Runner, x: Any, minlength: int) -> int:
    if not x.shape[0]:
        return minlength
    (largest,) = struct.unpack("q", run.read(_LARGEST, x))
    if largest < 0:
        raise DataError("bincount: x holds a negative value; give a length to drop such values")
    if largest >= _MAX_BINS:
        raise DataError(f"bincount: x holds {largest}, which needs over the limit of 2^40 bins")
    return max(largest + 1, minlength)


def _bincount(run: Runner, x: Any, weights: Any, minlength: int, length: int | None) -> Any:
    if length is None:
        length = run.size_from_data(_find_length, x, minlength)
    if weights is None:
        return run.launch(_COUNT, x, bins=length)
    return run.launch(_SUM, x, weights, bins=length)


_BINCOUNT_CALL = Call(
    "bincount(Tensor x, Tensor? weights=None, SymInt minlength=0, SymInt? length=None) -> Tensor",
    _prepare_bincount,
    _bincount,
)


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
    return dispatch(_BINCOUNT_CALL, check, x, weights, minlength, length)


def _check_real_bounds(low: float, high: float, itemsize: int) -> None:
    """The kernel works in f64 for f64, and else in f32."""
    kind, rounded = (
        ("f64", [low, high]) if itemsize >= 8 else ("f32", array.array("f", (low, high)))
    )
    if not (math.isfinite(rounded[0]) and math.isfinite(rounded[1])):
        raise ValueError(f"histc: the bounds {low} and {high} are not finite in {kind}")
    if low != high and rounded[0] == rounded[1]:
        raise ValueError(f"histc: the bounds {low} and {high} round to one {kind} value")


def _prepare_histc(run: Runner, x: Any, bins: Any, low: Any, high: Any) -> Arguments:
    as_size("bins", bins, 1)
    if run.framework.holds_integers(x):
        low, high = as_whole("min", low), as_whole("max", high)
    else:
        low, high = as_real("min", low), as_real("max", high)
        _check_real_bounds(low, high, x.itemsize)
    if low > high:
        raise ValueError(f"histc: the lower bound {low} is above the upper bound {high}")
    return x, bins, low, high, "found" if low == high else "given"


def _histc(run: Runner, x: Any, bins: int, low: Any, high: Any, range: str = "given") -> Any:
    return run.launch(_HISTC, x, low, high, bins=bins, range=range)


_HISTC_CALL = Call(
    "histc(Tensor x, SymInt bins=100, Scalar min=0, Scalar max=0) -> Tensor", _prepare_histc, _histc
)


def histc(
    x: Array, bins: int = 100, min: float = 0, max: float = 0, *, check: bool = False
) -> Array:
    """Counts the elements of `x` in `bins` equal bins over [min, max], exactly, as int64.

    NaN and values outside the range are ignored. If `min` equals `max`, the range is that of the
    finite data, found without waiting for the GPU. Integer input needs whole bounds.
    """
    return dispatch(_HISTC_CALL, check, x, bins, min, max)
