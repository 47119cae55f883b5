"""What, in PyTorch's state, keeps a call from going straight to the extension."""

from collections.abc import Sequence
from typing import Any, NoReturn

from torch import Tensor, is_grad_enabled
from torch.autograd.forward_ad import unpack_dual
from torch.compiler import is_dynamo_compiling
from torch.jit import is_tracing
from torch.nn import Parameter
from torch.overrides import has_torch_function

from .._native import DISPATCHER, survey


def tensors_in(args: Sequence[Any]) -> list[Tensor]:
    groups = (arg if isinstance(arg, (list, tuple)) else [arg] for arg in args)
    return [x for group in groups for x in group if isinstance(x, Tensor)]


def refuse_forward_mode() -> NoReturn:
    raise NotImplementedError("segops has no forward-mode derivatives: use reverse mode")


def watcher(first: Tensor, args: Sequence[Any]) -> int:
    """Who must see a call with these arguments: nobody (0), AUTOGRAD or the DISPATCHER.

    The last stands for a compiler, a tracer, a mode or a tensor subclass. torch.func shows only
    later, when its tensors prove Unreadable.
    """
    if is_dynamo_compiling():
        return DISPATCHER
    # Outside forward mode, a tensor is its own primal.
    if unpack_dual(first)[0] is not first and any(
        unpack_dual(x).tangent is not None for x in tensors_in(args)
    ):
        refuse_forward_mode()
    if has_torch_function((first,)) or is_tracing():
        return DISPATCHER
    return survey(args, Tensor, Parameter, is_grad_enabled())
