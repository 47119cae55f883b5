"""cat."""

from collections.abc import Sequence
from typing import NamedTuple

import torch

import segops

from ..shim import Shim
from .case import Case, Peers, compiled, recipe

MOST_COMPILED_INPUTS = 32  # the time to compile grows with their number


class Random(NamedTuple):
    """Widths drawn evenly, both ends included."""

    inputs: int
    least: int
    most: int


def concat(
    shim: Shim, rows: int, widths: Sequence[int] | Random, dtype: torch.dtype = torch.float32
) -> Case:
    if isinstance(widths, Random):
        widths = torch.randint(widths.least, widths.most + 1, [widths.inputs]).tolist()
    xs = [torch.randint(100, [rows, width], dtype=dtype) for width in widths]
    size = sum(x.nbytes for x in xs)
    peers: Peers = {"torch": lambda: torch.cat(xs, 1)}
    if len(xs) <= MOST_COMPILED_INPUTS:
        peers["compiled"] = compiled(peers["torch"])
    if rows == 1:
        out = torch.empty(size, dtype=torch.uint8)
        sizes = torch.tensor([x.nbytes for x in xs])
        sources = torch.tensor([x.data_ptr() for x in xs])
        targets = sizes.cumsum(0) - sizes + out.data_ptr()

        def batched_copy(_kept_alive: torch.Tensor = out) -> None:
            shim.call("cub_batched_copy", sources, targets, sizes, len(xs))

        peers["cub"] = batched_copy
    return Case(size, size, lambda: segops.cat(xs, 1), lambda: torch.cat(xs, 1), peers)


CASES = {
    "more/concat 4x[8192,2048]": recipe(concat, 8192, [2048] * 4),
    "more/concat 512x[4096,32]": recipe(concat, 4096, [32] * 512),
    "more/concat 1000x[2048,1..63]": recipe(concat, 2048, Random(1000, 1, 63)),
    "more/concat 8192x[256,1..31]": recipe(concat, 256, Random(8192, 1, 31)),
    "more/concat u8 3x[2^24,1]": recipe(concat, 2**24, [1] * 3, torch.uint8),
    "more/concat f16 300x[1,1..10^6]": recipe(concat, 1, Random(300, 1, 10**6), torch.float16),
    "shapes/concat cache bf16 [256,2^18+128]": recipe(concat, 256, [2**18, 128], torch.bfloat16),
    "shapes/concat features [2^16,13+26x16]": recipe(concat, 2**16, [13] + [16] * 26),
    "shapes/concat points [2^22,3+3+1]": recipe(concat, 2**22, [3, 3, 1]),
    "shapes/concat edges f16 [2^19,67+67+5]": recipe(concat, 2**19, [67, 67, 5], torch.float16),
    "shapes/concat u8 64x[1021,1..4095]": recipe(concat, 1021, Random(64, 1, 4095), torch.uint8),
    "shapes/concat flat 2x[1,2^24+1]": recipe(concat, 1, [2**24 + 1] * 2),
    "small/concat 2x[32,64]": recipe(concat, 32, [64] * 2),
    "small/concat 16x[128,1..63]": recipe(concat, 128, Random(16, 1, 63)),
    "small/concat 1000x[4,8]": recipe(concat, 4, [8] * 1000),
}
