"""What, in PyTorch's state, keeps a call from going straight to the extension."""

from collections.abc import Sequence
from typing import Any

from torch import Tensor, is_grad_enabled
from torch._C import (
    _any_requires_grad,
    _are_functorch_transforms_active,
    _get_tracing_state,
    _len_torch_dispatch_stack,
)
from torch.autograd import forward_ad
from torch.compiler import is_dynamo_compiling
from torch.nn import Parameter

_PLAIN = frozenset([Tensor, Parameter, type(None)])


def is_traced(arrays: Sequence[Any]) -> bool:
    """Whether something must see the call as an op: a compiler, a mode or a tensor subclass."""
    if is_dynamo_compiling():
        return True
    if forward_ad._current_level >= 0:
        _refuse_tangents(arrays)
    if _len_torch_dispatch_stack() or _are_functorch_transforms_active() or _get_tracing_state():
        return True
    # The extension has the better message for what is no tensor at all.
    return not _PLAIN.issuperset(map(type, arrays)) and all(
        x is None or isinstance(x, Tensor) for x in arrays
    )


def needs_grad(arrays: Sequence[Any]) -> bool:
    return is_grad_enabled() and _any_requires_grad(*arrays)


def _refuse_tangents(arrays: Sequence[Any]) -> None:
    """A custom op would drop them in silence."""
    tensors = (x for x in arrays if isinstance(x, Tensor))
    if any(forward_ad.unpack_dual(x).tangent is not None for x in tensors):
        raise NotImplementedError("segops has no forward-mode derivatives: use reverse mode")
