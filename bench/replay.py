#!/usr/bin/env python3
"""Prints how close the search comes to the optimum of each recorded table in a folder."""

import argparse
import json
import math
import resource
import statistics
import subprocess
from pathlib import Path


def cpu_seconds_of_children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def replay(options: argparse.Namespace, table: Path, budget: int, seed: int) -> float:
    """Returns the optimum over the best time found, or 0 if every trial failed."""
    command = [
        options.segtune,
        "--json",
        "--replay",
        table,
        f"--budget={budget}",
        f"--seed={seed}",
    ]
    if options.strategy:
        command.append(f"--strategy={options.strategy}")
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    result = json.loads(done.stdout)
    if "error" in result:
        raise SystemExit(result["error"])
    return float(result["fraction_of_optimum"] or 0)


def print_row(name: str, cells: list[str]) -> None:
    print("| " + " | ".join([name, *cells]) + " |", flush=True)


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds tables as *.csv or T4 *.json")
    parser.add_argument("--budgets", type=int, nargs="+", default=[50, 100, 200])
    parser.add_argument("--seeds", type=int, default=20, help="how many (default: 20)")
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--strategy", help="default: segtune's own choice")
    parser.add_argument("--segtune", default=Path(__file__).parent.parent / "build" / "segtune")
    return parser.parse_args()


def main() -> None:
    options = parse_options()
    tables = sorted([*options.folder.glob("*.csv"), *options.folder.glob("*.json")])
    if not tables or options.seeds < 2:
        raise SystemExit("this needs a folder with tables, and at least two seeds")
    seeds = range(options.first_seed, options.first_seed + options.seeds)
    print_row("table", [f"{budget} trials" for budget in options.budgets])
    print_row("---", ["---:"] * len(options.budgets))
    results: dict[int, list[list[float]]] = {budget: [] for budget in options.budgets}
    slowest = dict.fromkeys(options.budgets, 0.0)
    for table in tables:
        for budget, runs in results.items():
            before = cpu_seconds_of_children()
            runs.append([replay(options, table, budget, seed) for seed in seeds])
            seconds = (cpu_seconds_of_children() - before) / len(seeds)
            slowest[budget] = max(slowest[budget], seconds)
        print_row(
            table.stem,
            [f"{statistics.mean(runs[-1]):.3f}" for runs in results.values()],
        )
    means = [statistics.mean(map(statistics.mean, runs)) for runs in results.values()]
    variances = [sum(map(statistics.variance, runs)) / len(seeds) for runs in results.values()]
    print_row("**mean**", [f"**{mean:.3f}**" for mean in means])
    print_row(
        "standard error",
        [f"{math.sqrt(total) / len(tables):.3f}" for total in variances],
    )
    print_row("CPU time, slowest table", [f"{seconds:.2f} s" for seconds in slowest.values()])


if __name__ == "__main__":
    main()
