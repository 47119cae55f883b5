"""Races segops.triton.autotune against triton.autotune on a matrix product, from empty caches.

usage: python -m bench.triton_tuning [--quick]     (needs a GPU; --quick only tunes with segops)
"""

import os
import random
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from itertools import product
from typing import Any

import torch
import triton
import triton.language as tl
import triton.testing

import segops.triton

ROWS, N, K = (16, 64, 256, 1024, 4096), 4096, 4096
PARAMS = {
    "BM": [16, 32, 64, 128, 256],
    "BN": [32, 64, 128, 256],
    "BK": [32, 64, 128, 256],
    "G": [1, 16],
    "num_warps": [4, 8],
    "num_stages": [2, 3, 4, 5],
}
CONFIGS = [
    triton.Config({"BM": bm, "BN": bn, "BK": bk, "G": g}, num_warps=warps, num_stages=stages)
    for bm, bn, bk, g, warps, stages in product(*PARAMS.values())
    if (bm + bn) * bk * 2 * (stages - 1) <= 232448 and bm * bn <= 32768
]
SAMPLE = 16


def matmul(a, b, c, M, N, K, BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr, G: tl.constexpr):  # type: ignore[no-untyped-def]
    block, across = tl.program_id(0), tl.cdiv(N, BN)
    first = block // (G * across) * G
    size = min(tl.cdiv(M, BM) - first, G)
    m = (first + block % (G * across) % size) * BM + tl.arange(0, BM)
    n = (block % (G * across) // size) * BN + tl.arange(0, BN)
    k = tl.arange(0, BK)
    left, right = a + (m % M)[:, None] * K + k[None, :], b + k[:, None] * N + n[None, :]
    total = tl.zeros((BM, BN), tl.float32)
    for _ in range(0, K // BK):
        total = tl.dot(tl.load(left), tl.load(right), total)
        left += BK
        right += BK * N
    tl.store(c + m[:, None] * N + n[None, :], total.to(tl.float16), mask=m[:, None] < M)


def grid(meta: dict[str, int]) -> tuple[int]:
    return (triton.cdiv(meta["M"], meta["BM"]) * (meta["N"] // meta["BN"]),)


def jit() -> Any:
    return triton.jit(matmul, do_not_specialize=["M"])


def arguments(rows: int, n: int = N, k: int = K) -> tuple[Any, ...]:
    a, b, c = (torch.randn(shape, device="cuda").half() for shape in ((rows, k), (k, n), (rows, n)))
    return a, b, c, rows, n, k


def tune(kernel: Any, title: str) -> tuple[float, list[Any]]:
    """The seconds of the first calls, and their winners."""
    seconds, winners = [], []
    for args in map(arguments, ROWS):
        torch.cuda.synchronize()
        started = time.perf_counter()
        kernel[grid](*args)
        torch.cuda.synchronize()
        seconds.append(time.perf_counter() - started)
        winners.append(kernel.best_config)
        torch.testing.assert_close(args[2], args[0] @ args[1], rtol=2e-2, atol=0.25)
    print(f"{title}: {sum(seconds):.1f} s ({', '.join(f'{s:.1f}' for s in seconds)})")
    return sum(seconds), winners


def share_of_best(kernel: Any, rows: int, ours: Any, best: Any) -> float:
    """By Triton's own timer, in turns."""
    args = arguments(rows)

    def microseconds(config: Any) -> float:
        settings = config.all_kwargs()
        return 1e3 * triton.testing.do_bench(
            lambda: kernel[grid](*args, **settings), 5, 30, return_mode="median"
        )

    rounds = [(microseconds(ours), microseconds(best)) for _ in range(3)]
    our_us, best_us = map(statistics.median, zip(*rounds, strict=True))
    print(f"M={rows}: {our_us:.1f} us with {ours}\n{'':7}{best_us:.1f} us with {best}")
    return min(best_us / our_us, 1)


def host_us(call: Callable[[], object], count: int = 300) -> float:
    torch.cuda.synchronize()
    started = time.perf_counter()
    for _ in range(count):
        call()
    return (time.perf_counter() - started) / count * 1e6


def compare_warm_calls() -> None:
    kernel, args = jit(), arguments(16, 256, 256)
    ours = segops.triton.autotune(CONFIGS[:2], ["M", "N", "K"])(kernel)
    theirs = triton.autotune(CONFIGS[:2], ["M", "N", "K"])(kernel)
    ours[grid](*args)
    best = ours.best_config
    settings = best.kwargs | {"num_warps": best.num_warps, "num_stages": best.num_stages}
    calls = {
        "direct": lambda: kernel[grid](*args, **settings),
        "segops": lambda: ours[grid](*args),
        "triton.autotune": lambda: theirs[grid](*args),
    }
    rounds = [[host_us(call) for call in calls.values()] for _ in range(41)]
    for name, times in zip(calls, zip(*rounds, strict=True), strict=True):
        print(f"a warm call, {name}: {statistics.median(times):.2f} us")


def main(folder: str) -> None:
    os.environ.update(XDG_CACHE_HOME=folder, SEGOPS_CACHE="", TRITON_CACHE_DIR=f"{folder}/ours")
    print(f"{torch.cuda.get_device_name()}, {len(os.sched_getaffinity(0))} cores")
    kernel = jit()
    our_seconds, winners = tune(segops.triton.autotune(CONFIGS, ["M"])(kernel), "segops")
    compare_warm_calls()
    if "--quick" in sys.argv:
        print(*winners, sep="\n")
        return

    os.environ["SEGOPS_CACHE"] = f"{folder}/exhaustive.lmdb"
    _, bests = tune(segops.triton.autotune(CONFIGS, ["M"], budget=len(CONFIGS))(kernel), "all")
    shares = [share_of_best(kernel, *each) for each in zip(ROWS, winners, bests, strict=True)]
    print(f"share of the best speed: {statistics.mean(shares):.3f}, at least {min(shares):.3f}")

    os.environ["TRITON_CACHE_DIR"] = f"{folder}/theirs"
    kernel = jit()
    kernel[grid](*arguments(16), **CONFIGS[0].all_kwargs())  # what is paid once is not scaled up
    sample = random.Random(0).sample(CONFIGS[1:], SAMPLE)
    seconds, _ = tune(triton.autotune(sample, ["M"])(kernel), f"triton.autotune, {SAMPLE} of them")
    seconds *= len(CONFIGS) / SAMPLE
    print(f"scaled to {len(CONFIGS)}: {seconds:.0f} s, {seconds / our_seconds:.1f} times as long")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(temporary)
