"""Times one contestant.

GPU time is CUPTI's busy time for a call that starts with a cold L2. Wall time is a call and a
synchronise, and host time is the call alone. Each is a median.
"""

import time
from collections.abc import Callable
from statistics import median
from typing import NamedTuple

import torch

from .shim import Shim

POOL_BYTES = 2 << 30
FLUSH_BYTES = 160 << 20
WALL_REPEATS, GPU_REPEATS = 15, 9
SLOW_US = 20_000  # a slow contestant stops repeating once it has had this long
QUICK_US = 4_000  # a quick one repeats until it has had this long


class Times(NamedTuple):
    gpu_us: float
    wall_us: float
    host_us: float


class Stopwatch:
    def __init__(self, shim: Shim) -> None:
        self._shim = shim
        self._source = torch.randint(255, [POOL_BYTES], dtype=torch.uint8, device="cuda")
        self._target = torch.empty_like(self._source)
        self._flushed = self._source[-FLUSH_BYTES:]

    def floor(self, reads: int, writes: int) -> Callable[[], None]:
        """A kernel that moves this many bytes and does nothing else."""
        if max(reads, writes) > POOL_BYTES - FLUSH_BYTES:
            raise ValueError("the case is larger than the floor's buffers")
        return lambda: self._shim.call("move_bytes", self._source, reads, self._target, writes)

    def measure(self, call: Callable[[], object]) -> Times:
        call()
        torch.cuda.synchronize()
        wall: list[float] = []
        host: list[float] = []
        spent = 0.0
        while spent < (SLOW_US if len(wall) < WALL_REPEATS else QUICK_US):
            start = time.perf_counter()
            call()
            returned = time.perf_counter()
            torch.cuda.synchronize()
            wall.append((time.perf_counter() - start) * 1e6)
            host.append((returned - start) * 1e6)
            spent += wall[-1]
        return Times(self._gpu_us(call, min(GPU_REPEATS, len(wall))), median(wall), median(host))

    def _gpu_us(self, call: Callable[[], object], repeats: int) -> float:
        samples = []
        self._shim.call("trace", 1)
        try:
            for _ in range(repeats):
                self._shim.call("move_bytes", self._flushed, FLUSH_BYTES, self._target, 0)
                self._shim.busy_us()
                call()
                samples.append(self._shim.busy_us())
        finally:
            self._shim.call("trace", 0)
        return median(samples)
