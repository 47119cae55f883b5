"""Says whether two tunings of a space, with different seeds, agree within 5% on every bucket over
20 us, and exits with 1 if not. Other options, such as --only or --replay, go to segtune.

Neither tuning sees other winners, but both use the binaries in the user's cache folder. To time a
cold start, point XDG_CACHE_HOME to an empty folder.
"""

import argparse
import json
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

LARGE_US = 20
AGREEMENT = 0.05
POLL_SECONDS = 0.25

Winners = dict[tuple[str, str, str], dict[str, Any]]


def family(pid: int) -> Iterator[int]:
    yield pid
    for children in Path(f"/proc/{pid}/task").glob("*/children"):
        for child in children.read_text().split():
            yield from family(int(child))


def resident_bytes(pid: int) -> int:
    """Of a process and its workers, with each shared page counted once."""
    try:
        rollups = [Path(f"/proc/{member}/smaps_rollup").read_text() for member in family(pid)]
    except OSError:  # one has just ended
        return 0
    lines = (line for rollup in rollups for line in rollup.splitlines())
    return sum(int(line.split()[1]) << 10 for line in lines if line.startswith("Pss:"))


def read_winners(exported: str) -> Winners:
    records = map(json.loads, exported.splitlines())
    return {(record["gpu"], record["op"], record["bucket"]): record for record in records}


def tune(segtune: str, options: list[str], folder: Path, seed: int) -> Winners:
    folder = folder / f"seed{seed}"
    folder.mkdir(parents=True)
    cache = str(folder / "cache.lmdb")
    alone = os.environ | {"SEGOPS_CACHE": cache, "SEGOPS_SHIPPED": ""}
    command = [segtune, *options, "--seed", str(seed), "--json"]
    start, peak = time.perf_counter(), 0
    with (folder / "summary.json").open("w") as out, (folder / "progress.txt").open("w") as err:
        process = subprocess.Popen(command, env=alone, stdout=out, stderr=err)
        while process.poll() is None:
            peak = max(peak, resident_bytes(process.pid))
            time.sleep(POLL_SECONDS)
    if process.returncode:
        sys.exit(f"segtune failed; see {folder}")
    summary = json.loads((folder / "summary.json").read_text())
    print(
        f"seed {seed}: {summary['tuned']} buckets, {summary['trials']} trials and"
        f" {summary['compiles']} compiles in {time.perf_counter() - start:.0f} s,"
        f" with {peak / 2**30:.2f} GiB of host memory",
        flush=True,
    )
    return read_winners(subprocess.check_output([segtune, "export", cache], text=True))


def describe(record: dict[str, Any], other: dict[str, Any]) -> str:
    own = [f"{k}={v}" for k, v in record["params"].items() if other["params"].get(k) != v]
    return f"{record['time_us']:.1f} us ({' '.join(own) or 'the same winner'})"


def compare(first: Winners, second: Winners) -> bool:
    """By the winners' times on their slowest data sets."""
    gaps = {}
    for key in first.keys() & second.keys():
        fast, slow = sorted((first[key]["time_us"], second[key]["time_us"]))
        if slow > LARGE_US:
            gaps[key] = slow / fast - 1
    if not gaps:
        sys.exit(f"the tunings share no bucket over {LARGE_US} us")
    apart = sorted((key for key in gaps if gaps[key] > AGREEMENT), key=lambda key: -gaps[key])
    print(
        f"{len(gaps) - len(apart)} of {len(gaps)} buckets over {LARGE_US} us agree within"
        f" {AGREEMENT:.0%}; the widest gap is {max(gaps.values()):.1%}"
    )
    for key in apart:
        a, b = first[key], second[key]
        print(f"  {gaps[key]:.1%} {a['op']} {a['bucket']}: {describe(a, b)} and {describe(b, a)}")
    return not apart


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("segtune")
    parser.add_argument("space")
    parser.add_argument("folder", type=Path, help="keeps the caches and trial logs")
    parser.add_argument("--seeds", type=int, nargs=2, default=[0, 1])
    parser.add_argument(
        "--first",
        type=Path,
        help="winners that segtune has exported, to stand for the first tuning",
    )
    given, others = parser.parse_known_args()
    options, folder = ["--space", given.space, *others], given.folder.resolve()
    if given.first:
        first = read_winners(given.first.read_text())
    else:
        first = tune(given.segtune, options, folder, given.seeds[0])
    sys.exit(not compare(first, tune(given.segtune, options, folder, given.seeds[1])))


if __name__ == "__main__":
    main()
