"""Under torch.compile, a call gets its stored winner as it is traced.

Inductor would time every configuration, unchecked. But PyTorch first traces the kernel's pruning,
and this leaves one.
"""

import copy
import weakref
from collections.abc import Callable
from typing import Any

import torch
from torch.fx.experimental import symbolic_shapes

from .._binding import Json

_autotuners: "weakref.WeakValueDictionary[str, Any]" = weakref.WeakValueDictionary()
_TENSOR = "a tensor"
# Unlike a guard, a hint leaves a size dynamic.
_fix = symbolic_shapes.guard_scalar
_hint = getattr(symbolic_shapes, "size_hint", _fix)


class _Chosen:
    """A graph's guards must be able to find its configurations again."""


_chosen = _Chosen()


def _constant(value: Any, is_fixed: bool) -> Any:
    if isinstance(value, torch.Tensor):
        sizes = [_constant(size, is_fixed) for size in (*value.shape, *value.stride())]
        return (_TENSOR, value.dtype, *sizes)
    if isinstance(value, (bool, torch.SymBool, float, torch.SymFloat)):
        return _fix(value) if is_fixed else 0.0
    if isinstance(value, (int, torch.SymInt)):
        return _fix(value) if is_fixed else _hint(value)
    return value


def _stand_in(value: Any) -> Any:
    if not isinstance(value, tuple) or value[:1] != (_TENSOR,):
        return value
    rank = len(value) // 2 - 1
    return torch.empty_strided(
        value[2 : 2 + rank], value[2 + rank :], dtype=value[1], device="meta"
    )


@torch.compiler.assume_constant_result
def _look_up(handle: str, args: tuple[Any, ...], names: tuple[str, ...], values: Any) -> Any:
    keywords = dict(zip(names, map(_stand_in, values), strict=True))
    config = _autotuners[handle].look_up(list(map(_stand_in, args)), keywords)
    return tuple(config.all_kwargs().items())


@torch.compiler.assume_constant_result
def _keep_config(handle: str, names: tuple[str, ...], values: tuple[Any, ...]) -> str:
    config = copy.copy(_autotuners[handle].best_config)
    config.kwargs = config.kwargs | dict(zip(names, values, strict=True))
    name = f"config_{len(vars(_chosen))}"
    setattr(_chosen, name, config)
    return name


def make_pruning(
    autotuner: Any, fixed: tuple[str, ...], heuristics: tuple[tuple[str, Any], ...]
) -> Callable[..., Any]:
    """A graph serves only one value of each argument in `fixed`."""
    handle = str(id(autotuner))  # an integer would be traced as a dynamic size
    _autotuners[handle] = autotuner

    def prune(configs: Any, named: Json, /, **keywords: Any) -> list[Any]:
        args = tuple([_constant(value, name in fixed) for name, value in named.items()])
        values = tuple([_constant(value, name in fixed) for name, value in keywords.items()])
        known = {**named, **keywords, **dict(_look_up(handle, args, tuple(keywords), values))}
        for name, heuristic in heuristics:
            known[name] = _constant(heuristic(known), True)
        names = tuple([name for name, _ in heuristics])
        kept = _keep_config(handle, names, tuple([known[name] for name in names]))
        return [getattr(_chosen, kept)]

    return prune
