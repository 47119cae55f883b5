"""Top-k accuracy."""

import torch

import segops

from ..shim import Shim
from .case import Case, compiled, recipe


def accuracy(shim: Shim, rows: int, k: int, dtype: torch.dtype = torch.int64) -> Case:
    top, labels = torch.randint(20, [rows, k], dtype=dtype), torch.randint(20, [rows], dtype=dtype)

    def plain() -> torch.Tensor:
        return (top == labels[:, None]).any(1).float().mean()

    return Case(
        reads=top.nbytes + labels.nbytes,
        writes=16,
        ours=lambda: segops.accuracy(top, labels),
        expected=lambda: (top == labels[:, None]).any(1).double().mean(),
        peers={"torch": plain, "compiled": compiled(plain)},
        tolerance=1e-7,
    )


CASES = {
    "more/accuracy 4097x5": recipe(accuracy, 4097, 5),
    "more/accuracy 2^24x1": recipe(accuracy, 2**24, 1),
    "more/accuracy 2^22x5": recipe(accuracy, 2**22, 5),
    "shapes/accuracy i32 10^7x3": recipe(accuracy, 10**7, 3, torch.int32),
    "shapes/accuracy 2^21x10": recipe(accuracy, 2**21, 10),
    "shapes/accuracy 2^18x100": recipe(accuracy, 2**18, 100),
    "small/accuracy 256x5": recipe(accuracy, 256, 5),
}
