"""Chooses between the dispatcher, which tracing needs, and the quicker ways round it."""

from typing import Any

from torch import Tensor

from .._calls import Arguments, Call
from .._native import AUTOGRAD, DISPATCHER, Unreadable
from .framework import TORCH
from .gradients import DERIVATIVES, run_recorded
from .ops import ops
from .transforms import is_transforming, run_transformed
from .watchers import watcher


def route(call: Call, check: bool, first: Tensor, args: Arguments) -> Any:
    seen_by = watcher(first, args)
    if seen_by != DISPATCHER:
        runner = TORCH.checked if check else TORCH.plain
        try:
            if seen_by == AUTOGRAD and call.name in DERIVATIVES:
                return run_recorded(call, runner, args)
            return call.run(runner, args)
        except Unreadable:
            pass  # a wrapper, such as those of torch.func, or a tensor that the op will refuse
        except RuntimeError:
            if not is_transforming():  # which refuses run_recorded()
                raise
    if is_transforming() and (result := run_transformed(call, check, args)) is not None:
        return result
    return getattr(ops, call.name)(*args, check=check)
