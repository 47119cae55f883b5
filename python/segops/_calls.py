"""How a shipped call is declared and run. The calls themselves are in _ops/."""

import ast
import copy
from collections.abc import Callable
from typing import Any, TypeVar

from ._frameworks import framework_of, is_tensor
from ._runner import Runner

Array = TypeVar("Array")
Arguments = tuple[Any, ...]
Body = Callable[..., Any]


class Call:
    """A call, written once for running, explaining and tracing, on any library's arrays.

    Args:
        schema: its signature in torch.ops.segops, without `check`.
        prepare: (runner, *arguments) raises for what the space cannot see, and returns the
            arguments of `body`. Tracing, whose sizes may be unknown, leaves it out.
        body: (runner, *arguments) launches ops, and returns the result.
    """

    def __init__(self, schema: str, prepare: Body | None, body: Body) -> None:
        self.prepare, self.body = prepare, body
        self.name, rest = schema.split("(", 1)
        self.arguments, self.result = rest.split(") -> ")
        parts = [text.split(" ")[1].partition("=") for text in self.arguments.split(", ")]
        self.names = [name for name, _, _ in parts]
        self.defaults = tuple(ast.literal_eval(default or "None") for _, _, default in parts)
        self.takes_list = self.arguments.startswith("Tensor[]")
        CALLS[self.name] = self

    def run(self, runner: Runner, args: Arguments) -> Any:
        return self.body(runner, *(self.prepare(runner, *args) if self.prepare else args))

    def trusting(self) -> "Call":
        """The same call without `prepare`, for arguments that segops has made or checked."""
        call = copy.copy(self)
        call.prepare = None
        return call


CALLS: dict[str, Call] = {}


def first_array(call: Call, value: Any) -> Any:
    """What decides the library and the device, given the call's first argument."""
    if not call.takes_list:
        return value
    name = call.names[0]
    if not isinstance(value, (list, tuple)):
        raise TypeError(f"{name} must be a list or tuple of arrays, not a {type(value).__name__}")
    if not value:
        raise ValueError(f"{name} is empty: {call.name} needs at least one array")
    return value[0]


def dispatch(call: Call, check: bool, *args: Any) -> Any:
    first = first_array(call, args[0]) if call.takes_list else args[0]
    if is_tensor(first):
        import segops._torch as pytorch  # torch.compile runs this too, where the call is the first

        return pytorch.routes.route(call, check, first, args)
    framework = framework_of(first, call.names[0] + "[0]" * call.takes_list)
    return call.run(framework.checked if check else framework.plain, args)
