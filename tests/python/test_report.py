"""The race's verdicts."""

import csv
import subprocess
import sys

import pytest

from bench.results import Row, load
from bench.targets import judge

TIMES = [  # case, who, GPU, wall
    ("more/concat a", "floor", 100, 110),
    ("more/concat a", "segops", 100, 112),
    ("more/concat a", "torch", 150, 110),
    ("more/concat a", "cub", 95, 50),
    ("more/concat b", "floor", 100, 110),
    ("more/concat b", "segops", 125, 130),
    ("small/concat c", "floor", 2, 9),
    ("small/concat c", "segops", 8, 12),
    ("spread/bincount 9 uniform", "floor", 30, 40),
    ("spread/bincount 9 uniform", "segops", 40, 50),
    ("spread/bincount 9 runs", "floor", 30, 40),
    ("spread/bincount 9 runs", "segops", 64, 70),
]


def write(path, times):
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([Row._fields, *(("H100", *row, 5, 9, 9, 0) for row in times)])
    return path


@pytest.mark.parametrize(
    ("text", "word", "figure"),
    [
        ("concat / floor", "met", 1.25),
        ("concat / floor, geometric mean", "MISSED", 1.25**0.5),
        ("GPU time / best peer", "MISSED", 100 / 95),
        ("wall time / (PyTorch + 3% or 3 us)", "met", 112 / 113.3),
        ("histogram of any distribution / uniform", "MISSED", 1.6),
        ("accuracy / floor", "not run", None),
    ],
)
def test_verdicts(tmp_path, text, word, figure):
    verdicts = {v.target.text: v for v in judge(load(write(tmp_path / "race.csv", TIMES)))}
    assert verdicts[text].word == word
    assert figure is None or verdicts[text].figure == pytest.approx(figure)


def test_a_wrong_result_meets_no_target(tmp_path):
    wrong = [("more/concat d", "floor", 100, 110), ("more/concat d", "segops_WRONG", 1, 1)]
    path = write(tmp_path / "race.csv", TIMES + wrong)
    subprocess.run([sys.executable, "-m", "bench.report", path], check=True)
    report = path.with_suffix(".md").read_text()
    assert "| concat / floor | 2 | 1.30 | 1.25 | FAILED: 1, led by `more/concat d` |" in report
    assert "| `more/concat d` | 100.0 | WRONG |" in report


def test_the_charts_show_each_large_case_and_op(tmp_path):
    pytest.importorskip("matplotlib")
    path = write(tmp_path / "race.csv", TIMES)
    subprocess.run([sys.executable, "-m", "bench.report", path], check=True)
    cases = path.with_suffix(".svg").read_text()
    assert "concat a" in cases and "concat b" in cases and "concat c" not in cases
    assert "concat" in (tmp_path / "race-ops.svg").read_text()
