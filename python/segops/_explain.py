"""Which configuration a call gets."""

import inspect
import json
import sys
from collections.abc import Callable
from typing import Any, NoReturn

from . import _native
from ._binding import Binding, Json
from ._calls import CALLS, first_array
from ._custom import Op
from ._frameworks import Framework, framework_of
from ._runner import Runner


class _Explained(Exception):
    """Ends a call at its first launch, with the explanation."""


class _Explainer(Runner):
    def __init__(self, framework: Framework) -> None:
        super().__init__(framework, _native.EXPLAIN)
        self._explain, self.launch = self.launch, self._stop

    def _stop(self, *args: Any, **named: Any) -> NoReturn:
        raise _Explained(self._explain(*args, **named))

    def checking(self) -> Runner:
        return self


def explain(op: Callable[..., Any] | str, /, *args: Any, **named: Any) -> dict[str, Any]:
    """Says which configuration a call gets and why, without running the op.

        segops.explain(segops.bincount, x, length=500)
        segops.explain(my_op, x, y)
        segops.explain("bincount", dtype="i64", n=2**26, bins=500)

    `op` is a shipped call or an op from `load()`, followed by its arguments; or the name of a
    shipped op, followed by its axes. In the result, "summary" is one line, "params" the
    configuration, "match" how it was found, and "passed_over" what was not legal for this call.
    """
    if isinstance(op, Op):
        return op.explain(*args, **named)
    for name in CALLS:
        function = getattr(sys.modules["segops"], name, None)
        if function and (op is function or (op == name and args)):
            return _explain_call(function, args, named)
    if isinstance(op, str):
        return Op(Binding(op)).explain(*args, **named)
    raise TypeError(f"op must be a call of segops, an op from segops.load() or a name, not {op!r}")


def _explain_call(function: Callable[..., Any], args: tuple[Any, ...], named: Json) -> Json:
    call, bound = CALLS[function.__name__], inspect.signature(function).bind(*args, **named)
    bound.apply_defaults()
    given = bound.arguments
    # A function whose arguments are not its call's has a choose_call() beside it.
    if choose_call := function.__globals__.get("choose_call"):
        call, values = choose_call(**given)
    else:
        values = tuple(map(given.get, call.names, call.defaults))
    framework = framework_of(first_array(call, values[0]), call.names[0])
    try:
        call.run(_Explainer(framework), values)
    except _Explained as explained:
        return json.loads(str(explained))
    raise AssertionError(f"{call.name} launched nothing")
