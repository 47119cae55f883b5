"""Prints the host time of small eager calls from PyTorch: python3 -m bench.host_time"""

import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

import torch
from torch import Tensor

import segops

ROUNDS, BURST = 200, 20  # a burst is too short to fill the GPU's queue
SAXPY = Path(__file__).parents[1] / "examples/saxpy.yaml"
Call = Callable[[], object]


class Product(torch.autograd.Function):
    """The least that a derivative in Python costs: the same ops as PyTorch's own x * y."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, y: Tensor) -> Tensor:
        ctx.save_for_backward(y)
        return x * y

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None]:
        return grad * ctx.saved_tensors[0], None


def backward(out: Tensor, x: Tensor) -> Call:
    return partial(torch.autograd.grad, out, x, torch.ones_like(out), retain_graph=True)


def cases(device: str) -> dict[str, tuple[Call, Call]]:
    """segops' call, and PyTorch's for the same result."""
    ids, x = torch.randint(64, [1024], device=device), torch.rand(1024, 16, device=device)
    offsets = torch.arange(0, 1025, 16, device=device)
    learned, y, rows = x.clone().requires_grad_(), x.clone(), list(x[:1000].split(1))
    top, saxpy = ids[:, None], segops.load(SAXPY)
    return {
        "bincount": (lambda: segops.bincount(ids, length=64), lambda: ids.bincount(minlength=64)),
        "histc": (lambda: segops.histc(x, 64, 0, 1), lambda: torch.histc(x, 64, 0, 1)),
        "segment_reduce": (
            lambda: segops.segment_reduce(x, "sum", offsets),
            lambda: torch.segment_reduce(x, "sum", offsets=offsets, unsafe=True),
        ),
        "segment_reduce, recording a gradient": (
            lambda: segops.segment_reduce(learned, "sum", offsets),
            lambda: torch.segment_reduce(learned, "sum", offsets=offsets, unsafe=True),
        ),
        "segment max, backward": (
            backward(segops.segment_reduce(learned, "max", offsets), learned),
            backward(torch.segment_reduce(learned, "max", offsets=offsets, unsafe=True), learned),
        ),
        "accuracy": (
            lambda: segops.accuracy(top, ids),
            lambda: (top == top).any(1).float().mean(),
        ),
        "cat of 2": (lambda: segops.cat([x, x]), lambda: torch.cat([x, x])),
        "cat of 1000": (lambda: segops.cat(rows), lambda: torch.cat(rows)),
        "saxpy, loaded": (lambda: saxpy(2.0, x, y), lambda: y.add_(x, alpha=2.0)),
        "x * y in a Python Function": (lambda: Product.apply(learned, x), lambda: learned * x),
        "x * y in a Python Function, backward": (
            backward(Product.apply(learned, x), learned),
            backward(learned * x, learned),
        ),
    }


def burst_us(call: Call) -> float:
    torch.cuda.synchronize()
    start = time.perf_counter()
    for _ in range(BURST):
        call()
    return (time.perf_counter() - start) / BURST * 1e6


def main() -> None:
    print(f"{'microseconds':40}{'segops':>8}{'PyTorch':>9}")
    for name, calls in cases("cuda").items():
        rounds = [[burst_us(call) for call in calls] for _ in range(ROUNDS)]
        own, peer = map(median, zip(*rounds, strict=True))
        print(f"{name:40}{own:8.1f}{peer:9.1f}")


if __name__ == "__main__":
    main()
