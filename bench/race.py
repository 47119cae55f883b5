"""Races segops against its peers and the memory floor, in one run on one GPU.

The floor is a kernel that only reads and writes the bytes that the op must. A wrong result is
listed as segops_WRONG, and makes the exit status 1, as does an error in segops.
"""

import argparse
import csv
import re
import sys
import warnings
import zlib
from collections.abc import Iterator
from pathlib import Path

import torch

from .cases import CASES
from .cases.case import Case, Peers, Recipe
from .results import FLOOR, OURS, WRONG, Row
from .shim import Shim
from .stopwatch import Stopwatch


def build(name: str, recipe: Recipe, shim: Shim) -> Case:
    torch.manual_seed(zlib.crc32(name.encode()))
    # Only here: a default device slows each call of PyTorch.
    with torch.device("cuda"):
        return recipe(shim)


def try_ours(case: Case) -> tuple[bool, int]:
    """Whether segops is right, and the memory that it took beyond its result."""
    torch.cuda.reset_peak_memory_stats()
    got = case.ours()
    scratch = torch.cuda.max_memory_allocated() - torch.cuda.memory_allocated()
    expected = case.expected()
    if got.shape != expected.shape:
        return False, scratch
    if case.tolerance:
        return torch.allclose(got.double(), expected.double(), case.tolerance, case.slack), scratch
    return torch.equal(got, expected), scratch


def race(name: str, case: Case, stopwatch: Stopwatch, peers: Peers) -> Iterator[Row]:
    contestants = {FLOOR: stopwatch.floor(case.reads, case.writes), OURS: case.ours}
    for who, call in (contestants | peers).items():
        try:
            right, scratch = try_ours(case) if who == OURS else (True, 0)
            gpu_us, wall_us, host_us = (round(us, 2) for us in stopwatch.measure(call))
        except (RuntimeError, ValueError, TypeError, MemoryError) as error:
            print(f"{name}: {who} failed: {str(error)[:200]}", file=sys.stderr)
            continue
        labels = torch.cuda.get_device_name(), name, who if right else WRONG
        yield Row(*labels, gpu_us, wall_us, host_us, case.reads, case.writes, scratch)


def summary(rows: list[Row]) -> str:
    floor, *others = rows
    times = (
        f"{row.who} {row.gpu_us:.1f} ({row.gpu_us / floor.gpu_us:.2f}x, wall {row.wall_us:.0f})"
        for row in others
    )
    return " | ".join([floor.case, f"floor {floor.gpu_us:.1f}", *times])


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python3 -m bench.race", description=__doc__)
    parser.add_argument("patterns", nargs="*", help="regular expressions that choose cases")
    parser.add_argument("--shim", type=Path, default=Path("build/bench/shim.so"))
    parser.add_argument("--csv", type=Path, default=Path("build/bench/race.csv"))
    parser.add_argument("--no-peers", action="store_true", help="only segops and the floor")
    parser.add_argument("--without", action="append", default=[], help="a peer to leave out")
    parser.add_argument("--list", action="store_true", help="print the names of the cases")
    return parser.parse_intermixed_args()


def main() -> int:
    options = parse_arguments()
    names = [name for name in CASES if re.search("|".join(options.patterns), name)]
    if not names:
        sys.exit("No case matches: --list prints their names.")
    if options.list:
        print(*names, sep="\n")
        return 0
    if not torch.cuda.is_available():
        sys.exit("The race needs a GPU that PyTorch can use.")
    warnings.filterwarnings("ignore", "Sparse (CSR|invariant)")
    shim = Shim(options.shim)
    stopwatch = Stopwatch(shim)
    failures = 0
    with options.csv.open("w", newline="", buffering=1) as file:
        table = csv.writer(file)
        table.writerow(Row._fields)
        for name in names:
            case = build(name, CASES[name], shim)
            peers = {who: call for who, call in case.peers.items() if who not in options.without}
            rows = list(race(name, case, stopwatch, {} if options.no_peers else peers))
            table.writerows(rows)
            print(summary(rows), flush=True)
            failures += not any(row.who == OURS for row in rows)
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
