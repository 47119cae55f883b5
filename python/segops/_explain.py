"""Which configuration a call gets."""

import inspect
import json
from collections.abc import Callable
from typing import Any

from . import _calls, _native
from ._custom import Op
from ._frameworks import framework_of

_SHIPPED = (_calls.bincount, _calls.histc, _calls.segment_reduce, _calls.cat, _calls.accuracy)


def explain(op: Callable[..., Any] | str, /, *args: Any, **named: Any) -> dict[str, Any]:
    """Says which configuration a call gets and why, without running the op.

        segops.explain(segops.bincount, x, length=500)
        segops.explain(my_op, x, y)
        segops.explain("bincount", dtype="i64", n=2**26, bins=500)

    `op` is one of the five calls or an op from `load()`, followed by its arguments; or the name of
    a shipped op, followed by its axes. In the result, "summary" is one line, "params" the
    configuration, "match" how it was found, and "passed_over" what was not legal for this call.
    """
    if isinstance(op, Op):
        return op.explain(*args, **named)
    for call in _SHIPPED:
        if op is call or (op == call.__name__ and args):
            return _explain_call(call, args, named)
    if isinstance(op, str):
        return Op(None, op).explain(*args, **named)
    raise TypeError(f"op must be a call of segops, an op from segops.load() or a name, not {op!r}")


def _explain_call(call: Any, args: tuple[Any, ...], named: dict[str, Any]) -> dict[str, Any]:
    bound = inspect.signature(call).bind(*args, **named)
    bound.apply_defaults()
    values = {k: v for k, v in bound.arguments.items() if k not in ("check", "counts")}
    name, first = next(iter(values.items()))
    framework = framework_of(_calls.first_input(first) if call is _calls.cat else first, name)
    function = getattr(_native, call.__name__)
    return json.loads(function(framework.native, _native.EXPLAIN, *values.values()))
