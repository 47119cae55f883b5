"""What, in PyTorch's state, keeps a call from going straight to the extension."""

from collections.abc import Sequence
from typing import Any

from torch import Tensor, is_grad_enabled
from torch._C import (
    _are_functorch_transforms_active,
    _get_tracing_state,
    _len_torch_dispatch_stack,
)
from torch.autograd import forward_ad
from torch.compiler import is_dynamo_compiling
from torch.nn import Parameter

from .._native import AUTOGRAD, DISPATCHER, survey
from .eager import TORCH

NOBODY = 0


def watcher(arrays: Sequence[Any]) -> int:
    """Who must see a call on these arrays: NOBODY, AUTOGRAD or the DISPATCHER.

    The last stands for a compiler, a tracer, a mode or a tensor subclass.
    """
    if is_dynamo_compiling():
        return DISPATCHER
    if forward_ad._current_level >= 0:
        _refuse_tangents(arrays)
    if _len_torch_dispatch_stack() or _are_functorch_transforms_active() or _get_tracing_state():
        return DISPATCHER
    found = survey(TORCH.native, arrays, Parameter)
    return NOBODY if found == AUTOGRAD and not is_grad_enabled() else found


def _refuse_tangents(arrays: Sequence[Any]) -> None:
    """A custom op would drop them in silence."""
    tensors = (x for x in arrays if isinstance(x, Tensor))
    if any(forward_ad.unpack_dual(x).tangent is not None for x in tensors):
        raise NotImplementedError("segops has no forward-mode derivatives: use reverse mode")
