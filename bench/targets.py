"""What segops must reach on an H100 with the shipped caches."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from statistics import geometric_mean

from .results import Result, Row

# A figure for segops's row of a case, or None where the case has nothing to compare with.
Measure = Callable[[Row, Result, dict[str, Result]], float | None]


def over_floor(ours: Row, case: Result, _: object) -> float:
    return ours.gpu_us / case.floor.gpu_us


def over_floor_if_large(ours: Row, case: Result, _: object) -> float | None:
    return over_floor(ours, case, _) if case.is_large else None


def over_best_peer(ours: Row, case: Result, _: object) -> float | None:
    return ours.gpu_us / case.best_peer.gpu_us if case.best_peer else None


def wall_over_allowed(ours: Row, case: Result, _: object) -> float | None:
    peer = case.pytorch
    return ours.wall_us / max(peer.wall_us * 1.03, peer.wall_us + 3) if peer else None


def host_over_pytorch(ours: Row, case: Result, _: object) -> float | None:
    return ours.host_us / case.pytorch.host_us if case.pytorch else None


def over_uniform(ours: Row, case: Result, cases: dict[str, Result]) -> float | None:
    uniform = cases.get(case.name.rsplit(" ", 1)[0] + " uniform")
    return ours.gpu_us / uniform.ours.gpu_us if uniform and uniform.ours else None


def scratch_over_input(ours: Row, *_: object) -> float:
    return ours.scratch_bytes / (0.02 * max(ours.read_bytes, ours.written_bytes) + 2**20)


def scratch_over_half_input(ours: Row, *_: object) -> float:
    return ours.scratch_bytes / (ours.read_bytes / 2 + 2**20)


@dataclass
class Target:
    text: str
    pattern: str  # chooses cases
    measure: Measure
    limit: float
    on_average: bool = False  # the limit is for the geometric mean, not for each case


@dataclass
class Verdict:
    target: Target
    figures: dict[str, float]  # by case
    failed: list[str]  # cases where segops gave a wrong result or none

    @property
    def figure(self) -> float:
        values = self.figures.values()
        return geometric_mean(values) if self.target.on_average else max(values)

    @property
    def word(self) -> str:
        if self.failed:
            return "FAILED"
        if not self.figures:
            return "not run"
        return "met" if self.figure <= self.target.limit else "MISSED"


def against_floor(op: str, pattern: str, mean: float, worst: float) -> list[Target]:
    return [
        Target(f"{op} / floor, geometric mean", pattern, over_floor_if_large, mean, True),
        Target(f"{op} / floor", pattern, over_floor_if_large, worst),
    ]


TARGETS = [
    Target("histogram table at 2^26 / floor", r"^table/.* 2\^26", over_floor, 1.08),
    Target("histogram that finds its range / two reads", "^more/.* auto", over_floor, 1.1),
    Target("histogram of u8, or with weights / floor", "^more/bincount (u8|wei)", over_floor, 1.2),
    Target("histogram of 50,257 skewed bins / floor", "^more/.* 50257", over_floor, 1.5),
    Target("histogram of a large vocabulary / floor", "^vocabulary/", over_floor, 1.5),
    *against_floor("histogram of millions of bins", r"^bins/|^more/.* 2\^20 wide", 2.6, 3.3),
    Target("histogram of any distribution / uniform", "^spread/", over_uniform, 1.5),
    Target(
        "histogram scratch / (half the input + 1 MiB)",
        "/(bincount|histc)",
        scratch_over_half_input,
        1,
    ),
    *against_floor("segment", "^(more|shapes)/segment", 1.15, 1.4),
    Target("segment of narrow rows / floor", "^narrow/", over_floor, 1.5),
    Target("segment scratch / (2% of input + 1 MiB)", "/segment (?!.*ids)", scratch_over_input, 1),
    Target("softmax of sorted segments / floor", "/softmax (?!shuffled)", over_floor_if_large, 2),
    Target("gather / best peer, geometric mean", "^more/gather", over_best_peer, 1 / 1.2, True),
    Target(
        "ids in any order / best peer, geometric mean", "^more/scatter", over_best_peer, 1 / 2, True
    ),
    *against_floor("concat", "/concat", 1.1, 1.3),
    Target("host time for 1000 inputs / torch.cat", "/concat 1000x", host_over_pytorch, 0.5),
    *against_floor("accuracy", "/accuracy", 1.08, 1.15),
    Target("accuracy of scores / floor, geometric mean", "/scores", over_floor_if_large, 1.1, True),
    Target("GPU time / best peer", "", over_best_peer, 1.03),
    Target("wall time / (PyTorch + 3% or 3 us)", "", wall_over_allowed, 1),
]


def judge(results: list[Result]) -> Iterator[Verdict]:
    cases = {case.name: case for case in results}
    for target in TARGETS:
        verdict = Verdict(target, {}, [])
        for case in results:
            if not re.search(target.pattern, case.name):
                continue
            if case.ours is None:
                verdict.failed.append(case.name)
            elif (figure := target.measure(case.ours, case, cases)) is not None:
                verdict.figures[case.name] = figure
        yield verdict
