"""Makes Markdown tables and a chart from the race's CSV file, beside it. Needs no GPU."""

import argparse
import importlib.util
from collections.abc import Iterable, Sequence
from pathlib import Path
from statistics import geometric_mean

from . import chart
from .results import WRONG, Result, load
from .targets import Verdict, judge


def table(header: str, rows: Iterable[Sequence[object]]) -> str:
    names = header.split(", ")
    lines = [names, ["---"] * len(names), *rows]
    return "".join("| " + " | ".join(map(str, line)) + " |\n" for line in lines)


def spread(ratios: list[float]) -> str:
    return f"{geometric_mean(ratios):.2f} ({max(ratios):.2f})" if ratios else ""


def summary_row(op: str, group: str, results: list[Result]) -> list[object]:
    large = [case for case in results if (case.op, case.group) == (op, group) and case.is_large]
    ours = [case.ours.gpu_us / case.floor.gpu_us for case in large if case.ours]
    peers = [case.best_peer.gpu_us / case.floor.gpu_us for case in large if case.best_peer]
    return [op, f"`{group}/`", len(large), spread(ours), spread(peers)]


def verdict_row(verdict: Verdict) -> list[object]:
    target, figures = verdict.target, verdict.figures
    culprits = verdict.failed
    if not culprits and verdict.word == "MISSED" and not target.on_average:
        culprits = [name for name in figures if figures[name] > target.limit]
        culprits.sort(key=lambda name: -figures[name])
    detail = f": {len(culprits)}, led by `{culprits[0]}`" if culprits else ""
    measured = f"{verdict.figure:.2f}" if figures else ""
    return [target.text, len(figures), f"{target.limit:.2f}", measured, verdict.word + detail]


def case_row(case: Result) -> list[object]:
    floor, ours, peer, pytorch = case.floor, case.ours, case.best_peer, case.pytorch
    return [
        f"`{case.name}`",
        f"{floor.gpu_us:.1f}",
        f"{ours.gpu_us:.1f}" if ours else "WRONG" if WRONG in case.rows else "FAILED",
        f"{ours.gpu_us / floor.gpu_us:.2f}" if ours else "",
        f"{peer.gpu_us:.1f} {peer.who}" if peer else "",
        f"{ours.wall_us:.0f}" if ours else "",
        f"{pytorch.wall_us:.0f}" if pytorch else "",
    ]


def overview(results: list[Result]) -> str:
    kinds = dict.fromkeys((case.op, case.group) for case in results if case.is_large)
    summary = (summary_row(op, group, results) for op, group in kinds)
    return "\n".join(
        [
            f"# The race on {results[0].floor.gpu}\n",
            "GPU time as a multiple of the floor: the geometric mean, and the worst case.\n",
            table("op, group, large cases, segops, best peer", summary),
            "## Targets\n",
            "Each holds for the worst case, unless it says otherwise.\n",
            table("target, cases, at most, measured, verdict", map(verdict_row, judge(results))),
        ]
    )


def details(results: list[Result]) -> str:
    header = "case, floor, segops, / floor, best peer, wall: segops, wall: PyTorch"
    return "\n## Cases\n\nTimes are in microseconds.\n\n" + table(header, map(case_row, results))


def main() -> None:
    parser = argparse.ArgumentParser(prog="python3 -m bench.report", description=__doc__)
    parser.add_argument("csv", type=Path)
    path = parser.parse_args().csv
    try:
        results = load(path)
    except (OSError, KeyError, TypeError, ValueError) as error:
        parser.error(f"{path} is not a CSV file of bench.race: {error!r}")
    if not results:
        parser.error(f"{path} has no cases")
    print(overview(results))
    path.with_suffix(".md").write_text(overview(results) + details(results))
    charted = [case for case in results if case.is_large and case.group != "spread"]
    if not importlib.util.find_spec("matplotlib"):
        print("There is no chart: it needs matplotlib.")
    elif charted:
        chart.draw_cases(sorted(charted, key=lambda case: case.op), path.with_suffix(".svg"))
        chart.draw_ops(charted, path.with_name(f"{path.stem}-ops.svg"))


if __name__ == "__main__":
    main()
