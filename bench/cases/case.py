"""What a case consists of."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from ..shim import Shim

Peers = dict[str, Callable[[], object]]


@dataclass
class Case:
    reads: int  # the bytes that the floor moves
    writes: int
    ours: Callable[[], Tensor]
    expected: Callable[[], Tensor]
    peers: Peers  # in PyTorch, unless the name starts with "cub"
    tolerance: float = 0  # relative
    slack: float = 0  # absolute, on top of that


def compiled(function: Callable[..., object]) -> Callable[..., Any]:
    """For one case's shapes, at its first call."""
    torch.compiler.reset()  # cases share their code, and would reach the limit on recompiles
    return torch.compile(function, dynamic=False, fullgraph=True)


# Makes a case's data when its turn comes.
Recipe = Callable[[Shim], Case]


def recipe(make: Callable[..., Case], *args: Any, **options: Any) -> Recipe:
    return lambda shim: make(shim, *args, **options)
