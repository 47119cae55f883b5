"""The warm call. It is written for each kernel's parameters, as a loop would take microseconds."""

from collections.abc import Callable, Collection, Mapping
from inspect import Parameter
from typing import Any

from .._tune.arrays import is_array

_TEMPLATE = """
def launch(grid, /, {signature} **segops_rest):
    try:
        segops_key = ({key})
        segops_config, segops_settings = segops_winners[segops_key]
    except KeyError:
        segops_config = None
    except AttributeError:
        segops_config = segops_key = None
    if segops_config is None or segops_config.pre_hook:
        segops_rest.update({keywords})
        return segops_slowly(segops_key, grid, ({positional}), segops_rest)
    segops_autotuner.best_config = segops_config
    if segops_rest:
        segops_settings = segops_dict(**segops_settings, **segops_rest)
    return segops_fn.run({positional} {keywords} grid=grid, warmup=False, **segops_settings)
"""


def key_source(
    params: Mapping[str, Parameter], keys: Collection[str], sample: Mapping[str, Any], loose: bool
) -> list[str]:
    """An argument that is a number in the `sample` is taken to stay one. Unless `loose`, so is one
    that has a dtype."""
    parts = []
    for name in params:
        value = sample.get(name)
        if name in keys and is_array(value):
            parts.append(f"segops_getattr({name}, 'shape', None)")
        elif name in keys:
            parts.append(name)
        if hasattr(value, "dtype") and not loose:
            parts.append(f"{name}.dtype")
        elif not isinstance(value, int | float | str):
            parts.append(f"segops_getattr({name}, 'dtype', None)")
    return parts


def make_launcher(
    name: str,
    params: Mapping[str, Parameter],
    positional: int,
    key: list[str],
    scope: dict[str, Any],
) -> Callable[..., Any]:
    """`params` are those that the caller gives, and the first `positional` lead the kernel's."""
    names = list(params)
    heads = [
        n if params[n].default is Parameter.empty else f"{n}=segops_defaults[{n!r}]" for n in names
    ]
    heads[positional:positional] = ["*"] if positional < len(names) else []
    source = _TEMPLATE.format(
        signature="".join(f"{head}, " for head in heads),
        key="".join(f"{part}, " for part in key),
        positional="".join(f"{n}, " for n in names[:positional]),
        keywords="".join(f"{n}={n}, " for n in names[positional:]),
    )
    defaults = {n: params[n].default for n in names}
    known = scope | {"defaults": defaults, "getattr": getattr, "dict": dict}
    namespace: dict[str, Any] = {f"segops_{n}": value for n, value in known.items()}
    exec(source, namespace)
    launch = namespace["launch"]
    launch.__qualname__ = name
    return launch
