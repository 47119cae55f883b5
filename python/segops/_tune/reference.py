"""How a reference gets a call's arguments."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from .arrays import leaves


def call_reference(
    reference: Callable[..., Any], named: Mapping[str, Any], inputs: Sequence[Any]
) -> list[Any]:
    """Passes what the reference asks for: all of `named`, some by name, or the `inputs`.

    Gives what it returns, as a flat list.
    """
    try:
        params = list(inspect.signature(reference).parameters.values())
    except ValueError:  # a built-in, such as torch.matmul
        return _flat(reference(*inputs))
    args = list(named.values())
    needed = [p.name for p in params if p.default is p.empty and p.kind != p.VAR_KEYWORD]
    if any(p.kind == p.VAR_POSITIONAL for p in params):
        return _flat(reference(*args))
    if set(needed) <= set(named):
        return _flat(reference(**{p.name: named[p.name] for p in params if p.name in named}))
    return _flat(reference(*(inputs if len(needed) == len(inputs) else args[: len(needed)])))


def _flat(returned: Any) -> list[Any]:
    return [leaf for _, leaf in leaves("", returned) if leaf is not None]
