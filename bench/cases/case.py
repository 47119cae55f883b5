"""What a case consists of."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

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


# Makes a case's data when its turn comes.
Recipe = Callable[[Shim], Case]


def recipe(make: Callable[..., Case], *args: Any, **options: Any) -> Recipe:
    return lambda shim: make(shim, *args, **options)
