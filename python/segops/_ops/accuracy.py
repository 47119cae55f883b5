"""accuracy, over spaces/accuracy.yaml."""

from typing import Any, Literal, overload

from .._binding import Binding
from .._calls import Arguments, Array, Call, dispatch
from .._runner import Runner

_ACCURACY = Binding("accuracy", names={"indices": "top_indices"})


def check_labels(run: Runner, labels: Any, rows: int, call: str, rows_of: str) -> None:
    shape = run.shape(labels, "labels")
    if not shape or shape[1:] not in ((), (1,)):
        raise ValueError("labels must have the shape [N] or [N, 1]")
    if shape[0] != rows:
        raise ValueError(f"{call}: {rows} rows of {rows_of}, but {shape[0]} labels")


def _prepare(run: Runner, top_indices: Any, labels: Any) -> Arguments:
    check_labels(run, labels, run.shape(top_indices, "top_indices", 2)[0], "accuracy", "indices")
    return top_indices, labels


def _accuracy(run: Runner, top_indices: Any, labels: Any) -> tuple[Any, Any]:
    counts, ratio = run.launch(_ACCURACY, top_indices, labels)
    return ratio, counts


_CALL = Call("accuracy(Tensor top_indices, Tensor labels) -> (Tensor, Tensor)", _prepare, _accuracy)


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
    ratio, tally = dispatch(_CALL, check, top_indices, labels)
    return (ratio, tally[0], tally[1]) if counts else ratio
