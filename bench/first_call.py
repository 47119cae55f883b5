"""Prints what each op's first call costs with an empty binary store, and then the slowest call
over many batch sizes: python3 -m bench.first_call [--batches N] [NAME...]

The calls run in one process, so the first of them also opens the caches.
"""

import argparse
import os
import random
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import torch

import segops

Call = Callable[[], object]
WIDTH, CLASSES, MOST_ROWS = 64, 1000, 300_000


def cases(rows: int, dtype: torch.dtype, device: str) -> dict[str, Call]:
    """Gradients are calls of their own, which must follow the forward call."""
    segments = rows // 10 + 1
    x = torch.rand(rows, WIDTH, dtype=dtype, device=device, requires_grad=True)
    weights = torch.rand(rows, dtype=dtype, device=device, requires_grad=True)
    ids, index = (torch.randint(end, [rows], device=device) for end in (segments, rows))
    offsets = torch.arange(segments + 1, device=device) * rows // segments
    scores = torch.rand(segments, CLASSES, dtype=dtype, device=device)
    labels, top = (torch.randint(CLASSES, [segments, k], device=device) for k in (1, 5))
    plain, floats = x.detach(), weights.detach().float()
    calls: dict[str, Call] = {
        "bincount": partial(segops.bincount, ids),
        "bincount, weighted": partial(segops.bincount, ids, floats, length=segments),
        "histc": partial(segops.histc, plain, 256),
        "cat": partial(segops.cat, [plain, plain, plain], 1),
        "accuracy": partial(segops.accuracy, top, labels),
        "accuracy_of_scores": partial(segops.accuracy_of_scores, scores, labels, 5),
        "group": partial(segops.group, ids, segments),
    }

    def add(name: str, forward: Callable[[], torch.Tensor], out_rows: int = segments) -> None:
        results: list[torch.Tensor] = []
        upstream = torch.ones(out_rows, WIDTH, dtype=dtype, device=device)
        calls[name] = lambda: results.append(forward())
        calls[f"{name}, gradient"] = lambda: torch.autograd.grad(
            results.pop(), [x, weights], upstream, allow_unused=True
        )

    add("sum", partial(segops.segment_reduce, x, "sum", offsets))
    add("mean by ids", partial(segops.segment_reduce, x, "mean", ids=ids, num_segments=segments))
    add("max by ids", partial(segops.segment_reduce, x, "max", ids=ids, num_segments=segments))
    add("gather", partial(segops.segment_reduce, x, "sum", offsets, index=index, weights=weights))
    add("softmax by ids", partial(segops.segment_softmax, x, ids=ids, num_segments=segments), rows)
    return calls


def measure(call: Call, store: Path) -> tuple[float, int]:
    """Its milliseconds until the GPU is done, and the binaries that it compiled."""
    before = len(list(store.glob("segops/binaries/*")))
    torch.cuda.synchronize()
    start = time.perf_counter()
    call()
    torch.cuda.synchronize()
    seconds = time.perf_counter() - start
    return 1e3 * seconds, len(list(store.glob("segops/binaries/*"))) - before


def run(names: list[str], batches: int, dtype: torch.dtype, store: Path, device: str) -> None:
    one = torch.ones(1, device=device, requires_grad=True)
    torch.autograd.grad(one * 2, one, one)  # PyTorch imports modules and starts a thread for this
    rng = random.Random(0)
    results: dict[str, list[tuple[float, int]]] = {}
    for rows in [100_000] + [int(MOST_ROWS ** rng.random()) for _ in range(batches)]:
        for name, call in cases(rows, dtype, device).items():
            if not names or name.split(",")[0] in names:
                results.setdefault(name, []).append(measure(call, store))
    print(f"{'':28}{'first, ms':>10}{'slowest later':>15}{'compiles':>10}")
    for name, (first, *later) in results.items():
        slowest = max((ms for ms, _ in later), default=0)
        compiles = first[1] + sum(count for _, count in later)
        print(f"{name:28}{first[0]:10.1f}{slowest:15.1f}{compiles:10}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME")
    parser.add_argument("--batches", type=int, default=200)
    parser.add_argument("--dtype", default="float32")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as store:
        os.environ["XDG_CACHE_HOME"] = store
        run(args.names, args.batches, getattr(torch, args.dtype), Path(store), "cuda")


if __name__ == "__main__":
    main()
