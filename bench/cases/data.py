"""Distributions of n integers in [0, k)."""

from collections.abc import Callable

import torch
from torch import Tensor

Distribution = Callable[[int, int], Tensor]


def uniform(n: int, k: int) -> Tensor:
    return torch.randint(k, [n])


def zipf(n: int, k: int, power: float = 1) -> Tensor:
    """The r-th most common value comes in proportion to r ** -power."""
    cdf = torch.arange(1, k + 1, dtype=torch.float64).pow(-power).cumsum(0)
    ranks = torch.searchsorted(cdf / cdf[-1], torch.rand(n, dtype=torch.float64))
    return torch.randperm(k)[ranks.clamp(max=k - 1)]


def mild_zipf(n: int, k: int) -> Tensor:
    """As a graph's nodes come."""
    return zipf(n, k, 0.8)


def hot(n: int, k: int) -> Tensor:
    return uniform(n, k).masked_fill(torch.rand(n) < 0.5, k // 2)


def ascending(n: int, k: int) -> Tensor:
    return uniform(n, k).sort().values


def runs(n: int, k: int) -> Tensor:
    """Runs of 100 on average."""
    return uniform(n + 1, k)[(torch.rand(n) < 0.01).cumsum(0)]


def bell(n: int, k: int) -> Tensor:
    return (torch.randn(n) * (k / 16) + k / 2).long().clamp(0, k - 1)


def constant(n: int, k: int) -> Tensor:
    return torch.full([n], k // 2)
