"""Tunes a space twice from a cold start: how long it takes, its host memory, and how well the two
runs agree.

usage: tuning.py SEGTUNE SPACE FOLDER     (needs a GPU; the caches stay in FOLDER)
"""

import json
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

LARGE_US = 20
POLL_SECONDS = 0.5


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


def tune(segtune: str, space: str, folder: Path, seed: int) -> dict[tuple[str, str], Any]:
    """Runs with no binaries and no winners to start from, and returns the buckets."""
    folder.mkdir(parents=True)
    cold = {"XDG_CACHE_HOME": str(folder), "SEGOPS_CACHE": "", "SEGOPS_SHIPPED": ""}
    command = [segtune, "--space", space, "--seed", str(seed), "--json"]
    start, peak = time.perf_counter(), 0
    with (folder / "summary.json").open("w") as out, (folder / "progress.txt").open("w") as err:
        process = subprocess.Popen(command, env=os.environ | cold, stdout=out, stderr=err)
        while process.poll() is None:
            peak = max(peak, resident_bytes(process.pid))
            time.sleep(POLL_SECONDS)
    if process.returncode:
        sys.exit(f"segtune failed; see {folder}")
    summary = json.loads((folder / "summary.json").read_text())
    print(
        f"{summary['tuned']} buckets, {summary['trials']} trials and {summary['compiles']} compiles"
        f" in {time.perf_counter() - start:.0f} s, with {peak / 2**30:.2f} GiB of host memory",
        flush=True,
    )
    return {(bucket["op"], bucket["bucket"]): bucket for bucket in summary["buckets"]}


def main(segtune: str, space: str, folder: Path) -> None:
    first, second = (tune(segtune, space, folder / f"run{seed}", seed) for seed in (0, 1))
    gaps = []
    for key, bucket in first.items():
        fast, slow = sorted((bucket["time_us"], second[key]["time_us"]))
        if fast > LARGE_US:
            gaps.append((slow / fast - 1, fast, slow, key))
    apart = sorted((gap for gap in gaps if gap[0] > 0.03), reverse=True)
    print(f"{len(gaps) - len(apart)} of {len(gaps)} winners over {LARGE_US} us agree within 3%")
    for gap, fast, slow, (op, bucket) in apart:
        print(f"  {op} {bucket}: {fast:.1f} and {slow:.1f} us ({gap:.1%})")


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2], Path(sys.argv[3]).resolve())
