"""accuracy_of_scores, over spaces/scores.yaml."""

from typing import Any, Literal, overload

from .._binding import Binding
from .._calls import Arguments, Array, Call, dispatch
from .._flags import word_finder
from .._frameworks import is_tensor
from .._runner import Runner
from .._types import as_size
from .accuracy import check_labels

_ACCURACY = Binding("accuracy_of_scores", find_word=word_finder("segops.accuracy_of_scores"))


def _prepare(run: Runner, scores: Any, labels: Any, k: Any, ignore_index: Any) -> Arguments:
    check_labels(run, labels, run.shape(scores, "scores", 2)[0], "accuracy_of_scores", "scores")
    if ignore_index is not None:
        ignore_index = as_size("ignore_index", ignore_index, -(2**63))
    return scores, labels, as_size("k", k, 1), ignore_index


def _accuracy(run: Runner, scores: Any, labels: Any, k: int, ignore_index: Any) -> tuple[Any, Any]:
    ignoring = (0, 0) if ignore_index is None else (1, ignore_index)
    counts, ratio = run.launch(_ACCURACY, scores, labels, k, *ignoring)
    return ratio, counts


_CALL = Call(
    "accuracy_of_scores(Tensor scores, Tensor labels, SymInt k=1, SymInt? ignore_index=None) "
    "-> (Tensor, Tensor)",
    _prepare,
    _accuracy,
)


@overload
def accuracy_of_scores(
    scores: Array,
    labels: Array,
    k: int = 1,
    *,
    ignore_index: int | None = None,
    counts: Literal[False] = False,
    check: bool = False,
) -> Array: ...
@overload
def accuracy_of_scores(
    scores: Array,
    labels: Array,
    k: int = 1,
    *,
    ignore_index: int | None = None,
    counts: Literal[True],
    check: bool = False,
) -> tuple[Array, Array, Array]: ...
def accuracy_of_scores(
    scores: Any,
    labels: Any,
    k: int = 1,
    *,
    ignore_index: int | None = None,
    counts: bool = False,
    check: bool = False,
) -> Any:
    """The share of rows of `scores` [N, C] whose label is among the best k, as a 0-D float32.

    Of equal scores the lower class is ahead, and NaN is the greatest. No rows give zeros.

    Args:
        labels: [N] or [N, 1]. One that is no class makes its row wrong, and is flagged.
        ignore_index: rows with this label count as neither correct nor wrong.
        counts: return (accuracy, correct, total); the last two are 0-D int64 arrays.
        check: wait for the GPU, and raise DataError for a label that is no class.
    """
    if is_tensor(scores) and scores.requires_grad:  # a count has no gradient
        scores = scores.detach()
    ratio, tally = dispatch(_CALL, check, scores, labels, k, ignore_index)
    return (ratio, tally[0], tally[1]) if counts else ratio
