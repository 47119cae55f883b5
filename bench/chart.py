"""Charts of the large cases: segops and the best peer, as multiples of the floor."""

from collections.abc import Iterator
from pathlib import Path
from statistics import geometric_mean
from typing import Any

from .results import Result

OURS_COLOUR, PEER_COLOUR, FLOOR_COLOUR = "#0b6bcb", "#9aa0a6", "#202124"
INCHES_PER_CASE, INCHES_PER_OP = 0.17, 0.38


def finish(figure: Any, gpu: str, path: Path) -> None:
    import matplotlib

    axes = figure.axes[0]
    axes.axvline(1, color=FLOOR_COLOUR, linewidth=1, label="memory floor")
    axes.xaxis.set_major_formatter("{x:g}x")
    axes.set_xlabel(f"GPU time / floor, on {gpu} (lower is better)")
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside upper center", ncols=3, frameon=False)
    # Text stays text, and the same times give the same file.
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "race"}):
        figure.savefig(path, metadata={"Date": None})


def ratios_by_side(results: list[Result]) -> Iterator[tuple[str, str, dict[int, float]]]:
    """Each side's label and colour, and its multiples of the floor by position in `results`."""
    for label, colour, rows in (
        ("best of PyTorch and CUB", PEER_COLOUR, [case.best_peer for case in results]),
        ("segops", OURS_COLOUR, [case.ours for case in results]),
    ):
        ratios = {i: row.gpu_us / results[i].floor.gpu_us for i, row in enumerate(rows) if row}
        if ratios:
            yield label, colour, ratios


def draw_ops(results: list[Result], path: Path) -> None:
    """A pair of bars for each op: the geometric means."""
    from matplotlib.figure import Figure

    ops = list(dict.fromkeys(case.op for case in results))
    figure = Figure(figsize=(7, 1.2 + INCHES_PER_OP * len(ops)), layout="constrained")
    axes = figure.subplots()
    for side, (label, colour, ratios) in enumerate(ratios_by_side(results)):
        of_op = [[ratio for i, ratio in ratios.items() if results[i].op == op] for op in ops]
        means = {row: geometric_mean(values) for row, values in enumerate(of_op) if values}
        places = [row + 0.2 - 0.4 * side for row in means]
        bars = axes.barh(places, list(means.values()), 0.38, color=colour, label=label)
        axes.bar_label(bars, fmt="%.2fx", padding=3, size=9)
    axes.set_yticks(range(len(ops)), ops)
    axes.invert_yaxis()
    axes.margins(x=0.08)
    finish(figure, results[0].floor.gpu, path)


def draw_cases(results: list[Result], path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(9, 1.2 + INCHES_PER_CASE * len(results)), layout="constrained")
    axes = figure.subplots()
    for label, colour, ratios in ratios_by_side(results):
        axes.plot(list(ratios.values()), list(ratios), "o", color=colour, label=label, ms=5)
    axes.set_xscale("log", base=2)
    axes.set_yticks(range(len(results)), [case.name.split("/")[1] for case in results], size=8)
    axes.set_ylim(len(results), -1)
    axes.grid(color="#e8eaed")
    finish(figure, results[0].floor.gpu, path)
