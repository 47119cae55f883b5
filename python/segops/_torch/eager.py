"""Calls on plain tensors, straight into the extension."""

from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any

import torch
from torch import Tensor
from torch._C import DisableTorchFunction

from .. import _native
from .._frameworks import TYPES, Framework
from .._native import CHECK, RUN
from .determinism import refuse_if_deterministic
from .shortcuts import find_shortcuts
from .writes import note_writes


def common_dtype(xs: Sequence[Tensor]) -> torch.dtype:
    return reduce(torch.promote_types, dict.fromkeys(x.dtype for x in xs))


def _empty(like: Tensor, shape: tuple[int, ...], dtype: torch.dtype | None) -> Tensor:
    if dtype is None:
        return like.new_empty(*shape)  # quicker than with a tuple
    return like.new_empty(*shape or [()], dtype=dtype)


def _promote(xs: Sequence[Tensor]) -> tuple[Tensor, ...]:
    dtype = common_dtype(xs)
    return tuple(x.to(dtype) for x in xs)


TORCH = Framework(
    array_type=Tensor,
    name="torch.Tensor",
    to_gpu=".cuda()",
    dtypes=tuple(getattr(torch, name) for name in TYPES.values()),
    # DLPack's allocator would give tensors that record_stream() and resize_() do not work on.
    empty=_empty,
    contiguous=lambda x: x.resolve_conj().resolve_neg().contiguous(),
    promote=_promote,
    export=torch._C._to_dlpack,
    stream=lambda device: torch.cuda.current_stream(device).cuda_stream,
    is_neg=Tensor.is_neg,
    is_conj=Tensor.is_conj,
    shortcuts=find_shortcuts(),
    refuse_if_deterministic=refuse_if_deterministic,
    note_writes=note_writes,
)


def run(function: Callable[..., Any], check: bool, *args: Any) -> Any:
    # Under a mode such as torch.set_default_device(), each look at a tensor would run Python.
    with DisableTorchFunction():
        return function(TORCH.native, CHECK if check else RUN, *args)


def native_bincount(framework: object, mode: int, x: Tensor, weights: Any, *sizes: Any) -> Any:
    """Looks at the mode when the call runs, so that compiled code follows it too."""
    if weights is not None:
        refuse_if_deterministic(
            "segops.bincount with weights", "use segops.segment_reduce(weights, ids=x)"
        )
    return _native.bincount(framework, mode, x, weights, *sizes)
