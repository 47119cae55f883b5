"""group, over spaces/group.yaml."""

from typing import Any, NamedTuple

from .._binding import Binding
from .._calls import Arguments, Call, dispatch
from .._flags import word_finder
from .._runner import Runner
from .._types import as_size
from .segment import count_segments

_GROUP = Binding("segment_group", find_word=word_finder("segops.group"))
_QUIET = Binding("segment_group")


class Groups(NamedTuple):
    """The rows with id i are order[offsets[i]:offsets[i + 1]], in ascending order.

    Both are int32. Rows whose id is out of range come last in `order`, past the last offset.
    """

    ids: Any
    order: Any
    offsets: Any


def _prepare(run: Runner, ids: Any, count: Any, quiet: bool) -> Arguments:
    run.shape(ids, "ids", 1)
    return ids, None if count is None else as_size("num_segments", count), quiet


def _group(run: Runner, ids: Any, count: Any, quiet: bool) -> Any:
    if count is None:
        count = run.size_from_data(count_segments, ids)
        run = run.checking()
    return run.launch(_QUIET if quiet else _GROUP, ids, groups=count)


# `quiet` is for gradients, which drop rows without a flag.
GROUP_CALL = Call(
    "group(Tensor ids, SymInt? num_segments=None, bool quiet=False) -> (Tensor, Tensor)",
    _prepare,
    _group,
)


def group(ids: Any, num_segments: int | None = None, *, check: bool = False) -> Groups:
    """Finds the rows of each id, once for many calls of segment_reduce(), as `ids` or `index`.

    Args:
        ids: [N], in any order. The result holds them, so do not change them while it is in use.
        num_segments: without it, the call waits for the GPU to find the largest id, and raises
            for a negative one.
        check: wait for the GPU, and raise DataError for ids that are out of range. Otherwise they
            are flagged for `segops.check()`.
    """
    order, offsets = dispatch(GROUP_CALL, check, ids, num_segments, False)
    return Groups(ids, order, offsets)
