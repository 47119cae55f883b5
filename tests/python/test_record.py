"""SEGOPS_RECORD_DATA, which a process reads once."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np

PROGRAM = """
import segops
from libraries import library

lib = library("torch")
for first in (3, 4):
    counts = segops.bincount(lib.array([first, 1, 1], "int32"), length=5)
    assert lib.numpy(counts)[first] == 1
for _ in range(2):
    assert len(segops.cat([counts, counts])) == 10
"""


def test_the_first_call_of_a_shape_is_kept(torch, tmp_path):
    workload = tmp_path / "calls.jsonl"
    ran = subprocess.run(
        [sys.executable, "-c", f"import sys; sys.path[:] = {sys.path!r}\n{PROGRAM}"],
        env={**os.environ, "SEGOPS_RECORD": str(workload), "SEGOPS_RECORD_DATA": "1"},
        capture_output=True,
        text=True,
    )
    assert ran.returncode == 0, ran.stderr
    assert ran.stderr.count("not all data of concat is recorded: it has a list") == 1
    lines = [json.loads(line) for line in workload.read_text().splitlines()]
    (folder,) = [Path(line["data"]) for line in lines if "data" in line]
    assert np.fromfile(tmp_path / folder / "x.i32", np.int32).tolist() == [3, 1, 1]
