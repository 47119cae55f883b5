"""Shipped calls under torch.func, which cannot differentiate an op of torch.library."""

from functools import partial
from typing import Any, NoReturn

import torch
from torch import Tensor

from .._calls import Arguments, Call, dispatch
from .batching import Batch, run_batch
from .gradients import DERIVATIVES
from .watchers import refuse_forward_mode


class _Probe(torch.autograd.Function):
    """torch.func refuses a Function that has no setup_context()."""

    @staticmethod
    def forward(ctx: Any) -> None:
        pass


def is_transforming() -> bool:
    """Whether a transform of torch.func is running. PyTorch has no public way to ask."""
    if torch.compiler.is_dynamo_compiling() or torch.jit.is_tracing():
        return False
    try:
        _Probe.apply()
    except RuntimeError:
        return True
    return False


def _flatten(call: Call, args: Arguments) -> Arguments:
    """Autograd does not look inside a list."""
    return (*args[0], *args[1:]) if call.takes_list else args


def _unflatten(call: Call, flat: Arguments) -> Arguments:
    listed = len(flat) - len(call.names) + 1
    return (flat[:listed], *flat[listed:]) if call.takes_list else flat


class _Transformed(torch.autograd.Function):
    """A call takes several times the host time this way, so only torch.func gets it."""

    @staticmethod
    def forward(call: Call, check: bool, *flat: Any) -> Any:
        return dispatch(call, check, *_unflatten(call, flat))

    @staticmethod
    def setup_context(ctx: Any, inputs: Arguments, output: Any) -> None:
        ctx.call = call = inputs[0]
        if call.name in DERIVATIVES:
            DERIVATIVES[call.name].save(ctx, _unflatten(call, inputs[2:]), output)

    @staticmethod
    def backward(ctx: Any, grad: Tensor, *others: Any) -> Arguments:
        wanted = _unflatten(ctx.call, ctx.needs_input_grad[2:])
        gradients = DERIVATIVES[ctx.call.name].for_arguments(ctx, grad, wanted)
        return None, None, *_flatten(ctx.call, gradients)

    @staticmethod
    def jvp(ctx: Any, *tangents: Any) -> NoReturn:
        refuse_forward_mode()

    @staticmethod
    def vmap(info: Any, dims: Arguments, call: Call, check: bool, *flat: Any) -> tuple[Any, Any]:
        args, dims = _unflatten(call, flat), _unflatten(call, dims[2:])
        return run_batch(Batch(call, partial(dispatch, call, check), info.batch_size, args, dims))


def run_transformed(call: Call, check: bool, args: Arguments) -> Any:
    """None under torch.func.functionalize, which takes ops but no Function."""
    try:
        return _Transformed.apply(call, check, *_flatten(call, args))
    except RuntimeError as error:
        if "Functionalize" not in str(error):
            raise
    return None
