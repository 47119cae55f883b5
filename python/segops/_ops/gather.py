"""Segment reduce of gathered, weighted or grouped rows, over spaces/gather.yaml."""

from typing import Any, NamedTuple

from .._binding import Binding
from .._calls import Arguments, Call
from .._flags import word_finder
from .._runner import Runner
from .segment import check_reduce, check_segments, count_rows, prepare_fill

_GATHER = Binding("segment_gather", find_word=word_finder("segops.segment_reduce", on_host=True))
# A grouping's offsets never decrease, so its flags can wait on the GPU.
_GROUPED = Binding("segment_gather", find_word=word_finder("segops.segment_reduce"))
_QUIET = Binding("segment_gather")
_DOT = Binding("segment_dot")


class Gather(NamedTuple):
    """The arguments of both calls. Only the gradient reads `ids` and the index's grouping."""

    x: Any
    weights: Any
    reduce: str
    offsets: Any
    order: Any = None
    ids: Any = None
    picks: Any = None  # the index; a tuple has a method of that name
    index_order: Any = None
    index_offsets: Any = None
    fill: Any = 0
    quiet: bool = False  # drop rows without a flag


def _check_weights(run: Runner, x: Any, weights: Any, rows: int) -> None:
    shape = tuple(run.shape(weights, "weights"))
    if shape == (rows,):
        return
    allowed = [(rows,), *[(rows, heads) for heads in x.shape[1:2] if heads]]
    if shape not in allowed:
        shapes = " or ".join(str(list(one)) for one in allowed)
        raise ValueError(f"weights must have the shape {shapes}, but has {list(shape)}")


def _prepare(run: Runner, *args: Any) -> Arguments:
    given = Gather(*args)
    check_reduce(given.reduce)
    rows = table = count_rows(given.x, "x")
    if given.picks is not None:
        rows = run.shape(given.picks, "index", 1)[0]
    check_segments(run, given.offsets, None, rows, None)
    if given.order is not None and (count := run.shape(given.order, "order", 1)[0]) != rows:
        name = "x" if given.picks is None else "index"
        raise ValueError(f"{name} has {rows} rows, but there are {count} ids")
    if given.index_offsets is not None and (count := given.index_offsets.shape[0] - 1) != table:
        raise ValueError(f"x has {table} rows, but index was grouped into {count} segments")
    if given.weights is not None:
        _check_weights(run, given.x, given.weights, rows)
    return *args[:-2], prepare_fill(run, given.x, given.reduce, given.fill), given.quiet


def _launch(run: Runner, how: str, args: Arguments) -> Any:
    x, weights, _, offsets, order, _, index, _, _, fill, quiet = args
    return run.launch(
        _QUIET if quiet else _GATHER if order is None else _GROUPED,
        x,
        offsets,
        order,
        index,
        weights,
        fill,
        how=how,
        ordered=0 if order is None else 1,
        heads=0 if weights is None else weights.shape[1] if len(weights.shape) > 1 else 1,
        segments=offsets.shape[0] - 1,
        indexed=0 if index is None else 1,
        index_type="i64" if index is None else None,
        rows=x.shape[0] if index is None else None,
    )


def _gather(run: Runner, *args: Any) -> Any:
    return _launch(run, args[2], args)[0]


def _gather_with_rows(run: Runner, *args: Any) -> Any:
    if (reduce := args[2]) not in ("min", "max"):
        raise ValueError(f"return_rows needs reduce='min' or 'max', not {reduce!r}")
    return _launch(run, "arg" + reduce, args)


_ARGUMENTS = (
    "Tensor x, Tensor? weights, str reduce, Tensor offsets, Tensor? order, Tensor? ids, "
    "Tensor? index, Tensor? index_order, Tensor? index_offsets, Scalar fill, bool quiet"
)
GATHER_CALL = Call(f"segment_gather({_ARGUMENTS}) -> Tensor", _prepare, _gather)
TRUSTING_GATHER_CALL = GATHER_CALL.trusting()
ROWS_CALL = Call(
    f"segment_gather_rows({_ARGUMENTS}) -> (Tensor, Tensor)", _prepare, _gather_with_rows
)


def _dot(run: Runner, grad: Any, x: Any, ids: Any, index: Any, heads: int) -> Any:
    if index is not None:
        return run.launch(_DOT, grad, x, ids, index, heads=heads, indexed=1)
    return run.launch(_DOT, grad, x, ids, heads=heads, indexed=0, index_type="i64", rows=x.shape[0])


DOT_CALL = Call(
    "segment_dot(Tensor grad, Tensor x, Tensor ids, Tensor? index, SymInt heads) -> Tensor",
    None,
    _dot,
)
