"""`triton.autotune`, with segtune's search, checks and cache."""

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any

from .._tune.choices import Constraint
from .._tune.session import as_budget
from .._tune.trials import Checks
from ._autotuner import Autotuner, Bucketing
from ._configs import Configs

__all__ = ["Autotuner", "autotune"]

# Tile sizes have narrow optima, which a search that stops once it has settled often misses.
DEFAULT_BUDGET = 96


def autotune(
    configs: Sequence[Any] | None = None,
    key: Sequence[str] = (),
    prune_configs_by: Mapping[str, Any] | None = None,
    reset_to_zero: Sequence[str] | None = None,
    restore_value: Sequence[str] | None = None,
    pre_hook: Callable[..., Any] | None = None,
    post_hook: Callable[..., Any] | None = None,
    warmup: object = None,
    rep: object = None,
    use_cuda_graph: object = False,
    do_bench: object = None,
    cache_results: object = False,
    *,
    params: Mapping[str, Any] | None = None,
    constraints: Sequence[Constraint] = (),
    reference: Callable[..., Any] | None = None,
    budget: int | None = None,
    buckets: Mapping[str, Bucketing] | None = None,
    tolerance: Mapping[str, float] | None = None,
    unchecked: Collection[str] | bool = (),
) -> Callable[[Any], Autotuner]:
    """Takes the arguments of `triton.autotune`; the last five of those have no effect.

    `params`, in place of `configs`, and the rest are as for `segops.tune()`. `buckets` gives some
    names in `key` a function or a list of upper edges; values in one bucket share a winner.
    """
    if configs and params:
        raise ValueError("pass configs or params, not both")
    checks = Checks(reference, dict(tolerance) if tolerance else None, unchecked)

    def decorate(fn: Any) -> Autotuner:
        space = Configs(params, constraints, prune_configs_by, fn)
        return Autotuner(
            fn,
            space,
            checks,
            as_budget(budget) or DEFAULT_BUDGET,
            buckets or {},
            configs=space.first() if params else configs,
            key=key,
            reset_to_zero=reset_to_zero,
            restore_value=restore_value,
            pre_hook=pre_hook,
            post_hook=post_hook,
        )

    return decorate
