"""segment_softmax and its gradient, over spaces/softmax.yaml."""

from typing import Any

from .._binding import Binding
from .._calls import Arguments, Array, Call, dispatch
from .._flags import GRADIENT_OF
from .._runner import Runner
from .._types import as_size
from .segment import by_offsets_and_ids, check_segments, count_rows, offsets_of_lengths

_FORWARD = by_offsets_and_ids("segment_softmax", "segops.segment_softmax")
_BACKWARD = by_offsets_and_ids("segment_softmax_backward", GRADIENT_OF + "segops.segment_softmax")
_UNBOUNDED = 2**63 - 1


def _launch(
    run: Runner, ops: list[Binding], arrays: Arguments, offsets: Any, ids: Any, count: Any
) -> Any:
    if ids is None:
        return run.launch(ops[0], *arrays, offsets, by_ids=0, segments=offsets.shape[0] - 1)
    return run.launch(
        ops[1], *arrays, ids, by_ids=1, segments=_UNBOUNDED if count is None else count
    )


def _prepare(run: Runner, x: Any, offsets: Any, ids: Any, count: Any) -> Arguments:
    count = None if count is None else as_size("num_segments", count)
    check_segments(run, offsets, ids, count_rows(x, "x"), count)
    return x, offsets, ids, count


def _softmax(run: Runner, x: Any, *segments: Any) -> Any:
    return _launch(run, _FORWARD, (x,), *segments)


_CALL = Call(
    "segment_softmax(Tensor x, Tensor? offsets=None, Tensor? ids=None, SymInt? num_segments=None) "
    "-> Tensor",
    _prepare,
    _softmax,
)


def choose_call(
    x: Any, offsets: Any, ids: Any, num_segments: Any, lengths: Any, check: bool
) -> tuple[Call, Arguments]:
    """The call and its arguments. Lengths are added up first."""
    if lengths is not None:
        offsets = offsets_of_lengths(x, offsets, ids, num_segments, lengths)
    return _CALL, (x, offsets, ids, num_segments)


def segment_softmax(
    x: Array,
    offsets: Array | None = None,
    ids: Array | None = None,
    num_segments: int | None = None,
    *,
    lengths: Array | None = None,
    check: bool = False,
) -> Array:
    """The softmax over each segment of rows of `x` [N, ...], for each column. Differentiable.

    Rows in no segment get 0.

    Args:
        offsets: S + 1 row numbers that never decrease; segment i is x[offsets[i]:offsets[i + 1]].
        ids: in place of offsets, the segment of each row, in any order.
        num_segments: S. Without it only negative ids are out of range. The call never waits.
        lengths: in place of offsets, the rows in each segment.
        check: wait for the GPU, and raise DataError for what segment_reduce() would.
    """
    call, args = choose_call(x, offsets, ids, num_segments, lengths, check)
    return dispatch(call, check, *args)


def _prepare_backward(run: Runner, grad: Any, out: Any, *segments: Any) -> Arguments:
    if (shape := run.shape(out, "out")) != grad.shape:
        raise ValueError(f"grad has the shape {list(grad.shape)}, but out has {list(shape)}")
    return grad, *_prepare(run, out, *segments)


def _backward(run: Runner, grad: Any, out: Any, *segments: Any) -> Any:
    return _launch(run, _BACKWARD, (grad, out), *segments)


SOFTMAX_BACKWARD_CALL = Call(
    "segment_softmax_backward(Tensor grad, Tensor out, Tensor? offsets, Tensor? ids, "
    "SymInt? num_segments) -> Tensor",
    _prepare_backward,
    _backward,
)
