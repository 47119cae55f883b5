"""segment_reduce, which goes to the calls in segment.py or in gather.py."""

from typing import Any, Literal, overload

from .._calls import Arguments, Array, Call, dispatch
from .._frameworks import framework_of
from .gather import GATHER_CALL, ROWS_CALL
from .group import Groups, group
from .segment import REDUCE_CALL, offsets_of_lengths

Reduce = Literal["sum", "mean", "min", "max"]


def choose_call(
    x: Any,
    reduce: str,
    offsets: Any,
    ids: Any,
    num_segments: Any,
    fill: Any,
    lengths: Any,
    index: Any,
    weights: Any,
    return_rows: bool,
    deterministic: bool,
    check: bool,
) -> tuple[Call, Arguments]:
    """The call and its arguments. Lengths are added up first, and ids may be grouped."""
    if lengths is not None:
        offsets = offsets_of_lengths(x, offsets, ids, num_segments, lengths)
    if index is None and weights is None and not return_rows and not isinstance(ids, Groups):
        return REDUCE_CALL, (x, reduce, offsets, ids, num_segments, fill, deterministic)
    if (offsets is None) == (ids is None):
        raise ValueError("give one of offsets, ids and lengths")
    order = None
    if ids is not None:
        if not isinstance(ids, Groups):
            framework_of(x, "x").shape(ids, "ids", 1)
            ids = group(ids, num_segments, check=check)
        ids, order, offsets = ids
    if num_segments is not None:
        count = framework_of(x, "x").shape(offsets, "offsets", 1)[0] - 1
        if num_segments != count:
            raise ValueError(f"num_segments is {num_segments}, but there are {count} segments")
    picks = index if isinstance(index, Groups) else (index, None, None)
    args = x, weights, reduce, offsets, order, ids, *picks, fill, False
    return ROWS_CALL if return_rows else GATHER_CALL, args


@overload
def segment_reduce(
    x: Array,
    reduce: Reduce = ...,
    offsets: Array | None = ...,
    ids: Array | Groups | None = ...,
    num_segments: int | None = ...,
    fill: float = ...,
    *,
    lengths: Array | None = ...,
    index: Array | Groups | None = ...,
    weights: Array | None = ...,
    return_rows: Literal[False] = ...,
    deterministic: bool = ...,
    check: bool = ...,
) -> Array: ...


@overload
def segment_reduce(
    x: Array,
    reduce: Reduce,
    offsets: Array | None = ...,
    ids: Array | Groups | None = ...,
    num_segments: int | None = ...,
    fill: float = ...,
    *,
    lengths: Array | None = ...,
    index: Array | Groups | None = ...,
    weights: Array | None = ...,
    return_rows: Literal[True],
    deterministic: bool = ...,
    check: bool = ...,
) -> tuple[Array, Array]: ...


def segment_reduce(
    x: Any,
    reduce: Reduce = "sum",
    offsets: Any = None,
    ids: Any = None,
    num_segments: int | None = None,
    fill: float = 0,
    *,
    lengths: Any = None,
    index: Any = None,
    weights: Any = None,
    return_rows: bool = False,
    deterministic: bool = False,
    check: bool = False,
) -> Any:
    """Reduces segments of rows of `x` [N, ...] to one row each, giving [S, ...]. Differentiable.

    Args:
        offsets: S + 1 row numbers that never decrease; segment i is x[offsets[i]:offsets[i + 1]].
        ids: in place of offsets, the segment of each row, in any order; or group() of those.
        num_segments: S. With ids and without this, the call waits for the GPU to find the
            largest id, and raises for a negative one.
        fill: the result for an empty segment.
        lengths: in place of offsets, the rows in each segment. A negative one counts as offsets
            that decrease.
        index: [N]; row i is then x[index[i]]. With group(index, len(x)) in its place, the gradient
            need not group it again.
        weights: [N], or [N, H] for x [*, H, ...], of x's type. They multiply the rows.
        return_rows: for a min or max, also return the first row that holds it, in int64, or N for
            an empty segment.
        deterministic: give the same bits on every run for a sum or mean by unsorted ids too, as
            under PyTorch's deterministic mode. That is slower for narrow rows.
        check: wait for the GPU, and raise DataError for ids, offsets or an index that are out of
            range, and for offsets that decrease. Otherwise they are flagged for `segops.check()`;
            offsets that decrease also give NaN, and make a later call raise.
    """
    call, args = choose_call(
        x,
        reduce,
        offsets,
        ids,
        num_segments,
        fill,
        lengths,
        index,
        weights,
        return_rows,
        deterministic,
        check,
    )
    return dispatch(call, check, *args)
