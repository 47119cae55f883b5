"""Searches a T1 file with segtune and with Kernel Tuner, from a cold start, and prints how soon
each comes within 5% of the best time that any run found. Both time with L2 warm.

Needs a GPU and kernel_tuner. Its time leaves out imports; segtune's is that of the whole process.
"""

import argparse
import json
import os
import random
import subprocess
import tempfile
import time
from datetime import datetime
from pathlib import Path

import kernel_tuner
import numpy as np

NEAR = 1.05
# Kernel Tuner checks no result of a T1 file, so a launch that does nothing can look fast.
IMPLAUSIBLE = 0.25
POLL_SECONDS = 0.05

# For each trial that passed: the seconds since the start, and the kernel's microseconds.
Trace = list[tuple[float, float]]


def follow(log: Path, process: subprocess.Popen[bytes], start: float) -> Trace:
    """Notes when each trial first appears in the log."""
    trials: dict[str, tuple[float, float]] = {}
    while process.poll() is None:
        time.sleep(POLL_SECONDS)
        for line in (log.read_text() if log.exists() else "").split("\n")[:-1]:
            trial = json.loads(line)
            if trial["verdict"] == "ok":
                us = max(timing["us"] for timing in trial["timings"].values())
                trials.setdefault(str(trial["params"]), (time.time() - start, us))
    return list(trials.values())


def search_with_segtune(options: argparse.Namespace, seed: int, scratch: Path) -> Trace:
    cache, output = scratch / f"{seed}.lmdb", scratch / f"{seed}.json"
    command = [options.segtune, "--space", options.t1, "--cache", cache, "--l2=warm", "--json"]
    command += [f"--budget={options.trials}", f"--seed={seed}"]
    environment = {**os.environ, "XDG_CACHE_HOME": str(scratch / str(seed))}
    start = time.time()
    with output.open("w") as out, subprocess.Popen(command, stdout=out, env=environment) as process:
        trace = follow(Path(f"{cache}.trials"), process, start)
    if process.returncode:
        raise SystemExit(output.read_text())
    run = json.loads(output.read_text())
    busy = run["compile_seconds"] / run["seconds"] / len(os.sched_getaffinity(0))
    print(
        f"segtune, seed {seed}: {run['trials']} trials in {run['seconds']:.1f} s, with "
        f"{run['compile_seconds']:.0f} s of compiling, so cores were {busy:.0%} busy; "
        f"rejected: {run['rejections']}"
    )
    return trace


def search_with_kernel_tuner(options: argparse.Namespace) -> Trace:
    random.seed(0)
    np.random.seed(0)
    start = time.time()
    results, _ = kernel_tuner.tune_kernel_T1(
        options.t1,
        output_T4=False,
        device=0,
        strategy=options.strategy,
        strategy_options={"time_limit": options.seconds, "max_fevals": 10**6},
    )
    print(f"Kernel Tuner: {len(results)} trials in {time.time() - start:.1f} s")
    return [
        (datetime.fromisoformat(result["timestamp"]).timestamp() - start, 1e3 * result["time"])
        for result in results
        if isinstance(result.get("time"), float)
    ]


def print_arrivals(traces: dict[str, Trace]) -> None:
    best = min(us for trace in traces.values() for _, us in trace)
    for name, trace in traces.items():
        near = [seconds for seconds, us in trace if us <= NEAR * best]
        arrival = f"after {min(near):.1f} s" if near else "never"
        print(f"{name}: best {min(us for _, us in trace):.1f} us; within 5% {arrival}")


def drop_implausible(trace: Trace, verified_us: float) -> Trace:
    kept = [(seconds, us) for seconds, us in trace if us >= IMPLAUSIBLE * verified_us]
    print(f"{len(trace) - len(kept)} left out, as under {IMPLAUSIBLE} of the best verified time")
    return kept


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("segtune")
    parser.add_argument("t1", type=Path)
    parser.add_argument("--trials", type=int, default=100, help="for segtune (default: 100)")
    parser.add_argument("--seeds", type=int, default=3, help="for segtune (default: 3)")
    parser.add_argument("--seconds", type=int, default=300, help="for Kernel Tuner (default: 300)")
    parser.add_argument("--strategy", default="dual_annealing", help="Kernel Tuner's")
    return parser.parse_args()


def main(scratch: Path) -> None:
    options = parse_options()
    for variable in ("CUPY_CACHE_DIR", "CUDA_CACHE_PATH"):
        os.environ[variable] = str(scratch / variable)
    traces = {
        f"segtune, seed {seed}": search_with_segtune(options, seed, scratch)
        for seed in range(options.seeds)
    }
    verified_us = min(us for trace in traces.values() for _, us in trace)
    theirs = drop_implausible(search_with_kernel_tuner(options), verified_us)
    traces[f"Kernel Tuner {kernel_tuner.__version__}"] = theirs
    print_arrivals(traces)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
