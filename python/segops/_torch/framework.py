"""PyTorch as an array library."""

from collections.abc import Sequence
from functools import reduce
from typing import Any

import torch
from torch import Tensor
from torch.utils.dlpack import to_dlpack

from .._frameworks import Framework
from .._types import TYPES
from .determinism import refuse_if_deterministic

DTYPES = {name: getattr(torch, kind.name) for name, kind in TYPES.items()}


def _empty(like: Tensor, shape: Sequence[Any], dtype: torch.dtype | None) -> Tensor:
    if dtype is None or dtype is like.dtype:
        return like.new_empty(*shape or [()])  # quicker than with a tuple or a type
    return like.new_empty(*shape or [()], dtype=dtype)


def _promote(xs: Sequence[Tensor]) -> tuple[Tensor, ...]:
    dtype = reduce(torch.promote_types, dict.fromkeys(x.dtype for x in xs))
    return tuple(x.to(dtype) for x in xs)


TORCH = Framework(
    array_type=Tensor,
    name="torch.Tensor",
    to_gpu=".cuda()",
    dtypes=tuple(DTYPES.values()),
    # DLPack's allocator would give tensors that record_stream() and resize_() do not work on.
    empty=_empty,
    contiguous=lambda x: x.resolve_conj().resolve_neg().contiguous(),
    promote=_promote,
    holds_integers=lambda x: not (x.is_floating_point() or x.is_complex()),
    running_totals=lambda x: torch.nn.functional.pad(x.cumsum(0), (1, 0)),
    export=to_dlpack,
    stream=lambda device: torch.cuda.current_stream(device).cuda_stream,
    is_neg=Tensor.is_neg,
    is_conj=Tensor.is_conj,
    is_deterministic=torch.are_deterministic_algorithms_enabled,
    refuse_if_deterministic=refuse_if_deterministic,
)
