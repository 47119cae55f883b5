"""Tunes one kernel exhaustively with segtune and with Kernel Tuner, both from a cold start.

usage: compare.py SEGTUNE     (needs a GPU, CuPy and kernel_tuner)

Both verify every candidate and time with L2 warm, as Kernel Tuner does by default. segtune's time
is that of its whole process; Kernel Tuner's leaves out imports, CUDA's start and making the data.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import cupy
import kernel_tuner
import numpy as np

FOLDER = Path(__file__).parent
SPACE = FOLDER / "histogram.yaml"
SOURCE = (FOLDER / "histogram.cu").read_text()
BINS = 2048
CONSTRAINTS = [
    "block_size * blocks_per_sm <= 4096",
    "block_size * items <= 8192",
    "block_size * items * blocks_per_sm >= 512",
]

Config = dict[str, int]


def segtune_json(*words: str | Path) -> Any:
    return json.loads(subprocess.run([*words, "--json"], check=True, capture_output=True).stdout)


def tune_with_kernel_tuner(x: Any, params: dict[str, list[int]]) -> tuple[Config, int, float]:
    """Returns the winner, the number of configurations, and the seconds spent compiling."""
    results, _ = kernel_tuner.tune_kernel(
        "histogram",
        SOURCE,
        lambda config: (
            cupy.cuda.Device().attributes["MultiProcessorCount"] * config["blocks_per_sm"]
        ),
        [np.int32(len(x)), np.int32(BINS), x, np.zeros(BINS, np.uint32)],
        params,
        grid_div_x=[],
        block_size_names=["block_size"],
        restrictions=CONSTRAINTS,
        smem_args={"size": lambda config: 4 * BINS * config["copies"]},
        answer=[None, None, None, np.bincount(x, minlength=BINS).astype(np.uint32)],
        lang="cupy",
        quiet=True,
    )
    best = min(results, key=lambda result: result["time"])
    compiling = sum(result["compile_time"] for result in results) / 1e3
    return {name: int(best[name]) for name in params}, len(results), compiling


def retime(x: Any, configs: list[Config]) -> list[float]:
    """Median microseconds of a launch, from graphs of 20 that take turns."""
    values, counts = cupy.asarray(x), cupy.zeros(BINS, cupy.uint32)
    sms = cupy.cuda.Device().attributes["MultiProcessorCount"]
    stream, graphs = cupy.cuda.Stream(), []
    with stream:
        for config in configs:
            macros = tuple(f"-D{name}={config[name]}" for name in ("items", "copies"))
            kernel = cupy.RawKernel(SOURCE, "histogram", options=macros)
            kernel.compile()
            stream.begin_capture()
            for _ in range(20):
                kernel(
                    (sms * config["blocks_per_sm"],),
                    (config["block_size"],),
                    (np.int32(len(x)), np.int32(BINS), values, counts),
                    shared_mem=4 * BINS * config["copies"],
                )
            graphs.append((stream.end_capture(), kernel))
        samples: list[list[float]] = [[] for _ in configs]
        for _ in range(31):
            for (graph, _), times in zip(graphs, samples, strict=True):
                start = stream.record()
                graph.launch(stream)
                end = stream.record()
                end.synchronize()
                times.append(cupy.cuda.get_elapsed_time(start, end) * 1e3 / 20)
    return [statistics.median(times) for times in samples]


def main(segtune: str, scratch: Path) -> None:
    for variable in ("XDG_CACHE_HOME", "CUPY_CACHE_DIR", "CUDA_CACHE_PATH"):
        os.environ[variable] = str(scratch / variable)
    params = segtune_json(segtune, "check", SPACE)["ops"][0]["params"]

    start = time.perf_counter()
    ours = segtune_json(segtune, "--space", SPACE, "--budget", "1000", "--l2", "warm")
    our_seconds = time.perf_counter() - start

    sizes = [int(bucket["record"]["tuned_at"].removeprefix("n=")) for bucket in ours["buckets"]]
    inputs = [np.random.default_rng(0).integers(BINS, size=n, dtype=np.int32) for n in sizes]
    cupy.zeros(1)
    start = time.perf_counter()
    theirs = [tune_with_kernel_tuner(x, params) for x in inputs]
    their_seconds = time.perf_counter() - start

    print(
        f"Kernel Tuner {kernel_tuner.__version__}: {sum(run[1] for run in theirs)} trials in "
        f"{their_seconds:.2f} s, {sum(run[2] for run in theirs):.2f} s of it compiling\n"
        f"segtune: {ours['trials']} trials in {our_seconds:.2f} s "
        f"({their_seconds / our_seconds:.1f}x less), {ours['starting_seconds']:.2f} s of it "
        f"starting and {ours['measuring_seconds']:.2f} s measuring, beside {ours['compiles']} "
        f"compiles of {ours['compile_seconds']:.2f} s in all"
    )
    for x, bucket, (their_winner, _, _) in zip(inputs, ours["buckets"], theirs, strict=True):
        our_winner = {name: int(value) for name, value in bucket["record"]["params"].items()}
        our_us, their_us = retime(x, [our_winner, their_winner])
        print(f"n={len(x)}\n  ours   {our_us:.2f} us {our_winner}")
        print(f"  theirs {their_us:.2f} us {their_winner}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(sys.argv[1], Path(folder))
