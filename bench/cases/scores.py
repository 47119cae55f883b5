"""Top-k accuracy from scores."""

import torch
from torch import Tensor

import segops

from ..shim import Shim
from .case import Case, compiled, recipe


def scores(
    shim: Shim, rows: int, classes: int, k: int, dtype: torch.dtype = torch.float32, among: int = 2
) -> Case:
    """Each label is among the best `among * k`. With 1 rows are right, so segops reads them all."""
    x, numbers = torch.randn(rows, classes, dtype=dtype), torch.arange(classes)
    labels = x.topk(among * k).indices.gather(1, torch.randint(among * k, [rows, 1]))

    def is_right() -> Tensor:
        own = x.gather(1, labels)
        return ((x > own) | ((x == own) & (numbers < labels))).sum(1) < k

    def by_rank() -> Tensor:
        return is_right().float().mean()

    return Case(
        reads=x.nbytes + labels.nbytes,
        writes=16,
        ours=lambda: segops.accuracy_of_scores(x, labels, k),
        expected=lambda: is_right().double().mean(),
        peers={
            "topk": lambda: (x.topk(k).indices == labels).any(1).float().mean(),
            "compiled": compiled(by_rank),
        },
        tolerance=1e-7,
    )


CASES = {
    "more/scores 50000x1000": recipe(scores, 50000, 1000, 5),
    "more/scores bf16 8192x50257": recipe(scores, 8192, 50257, 5, torch.bfloat16),
    "shapes/scores 50000x1000 all right": recipe(scores, 50000, 1000, 5, among=1),
    "shapes/scores 2^22x10": recipe(scores, 2**22, 10, 1),
    "shapes/scores f16 2^20x100": recipe(scores, 2**20, 100, 5, torch.float16),
    "shapes/scores 256x128256": recipe(scores, 256, 128256, 1),
    "small/scores 256x1000": recipe(scores, 256, 1000, 5),
}
