"""cat, over spaces/concat.yaml."""

from collections.abc import Sequence
from typing import Any

from .._binding import Binding
from .._calls import Arguments, Array, Call, dispatch
from .._runner import Runner

_CONCAT = Binding("concat", untyped=True)
_UNITS = {1: "u8", 2: "u16", 4: "u32", 8: "u64", 16: "b128"}


def _prepare(run: Runner, xs: Sequence[Any], dim: int) -> Arguments:
    return tuple(xs), dim  # another thread may change a list


def _cat(run: Runner, xs: Sequence[Any], dim: int) -> Any:
    joined = run.join(xs, dim) or run.join(xs := run.framework.promote(xs), dim)
    inputs, shape, unit, outer, total, equal = joined
    out = run.framework.empty(xs[0], shape, None)
    run.launch(_CONCAT, inputs, out, dtype=_UNITS[unit], outer=outer, total=total, equal=equal)
    return out


_CALL = Call("cat(Tensor[] xs, int dim=0) -> Tensor", _prepare, _cat)


def cat(xs: Sequence[Array], dim: int = 0, *, check: bool = False) -> Array:
    """Joins any number of arrays along `dim`, in their common type. Differentiable.

    All other dimensions must match, except that an array of shape (0,) is skipped.
    """
    return dispatch(_CALL, check, xs, dim)
