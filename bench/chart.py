"""A chart of the large cases: segops and the best peer, as multiples of the floor."""

from pathlib import Path

from .results import Result

OURS_COLOUR, PEER_COLOUR, FLOOR_COLOUR = "#0b6bcb", "#9aa0a6", "#202124"
INCHES_PER_CASE = 0.17


def draw(results: list[Result], path: Path) -> None:
    import matplotlib
    from matplotlib.figure import Figure

    figure = Figure(figsize=(9, 1.2 + INCHES_PER_CASE * len(results)), layout="constrained")
    axes = figure.subplots()
    for label, colour, rows in (
        ("best of PyTorch and CUB", PEER_COLOUR, [case.best_peer for case in results]),
        ("segops", OURS_COLOUR, [case.ours for case in results]),
    ):
        ratios = {i: row.gpu_us / results[i].floor.gpu_us for i, row in enumerate(rows) if row}
        axes.plot(list(ratios.values()), list(ratios), "o", color=colour, label=label, ms=5)
    axes.axvline(1, color=FLOOR_COLOUR, linewidth=1, label="memory floor")
    axes.set_xscale("log", base=2)
    axes.xaxis.set_major_formatter("{x:g}x")
    axes.set_yticks(range(len(results)), [case.name.split("/")[1] for case in results], size=8)
    axes.set_ylim(len(results), -1)
    axes.set_xlabel(f"GPU time / floor, on {results[0].floor.gpu} (lower is better)")
    axes.grid(color="#e8eaed")
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside upper center", ncols=3, frameon=False)
    # Text stays text, and the same times give the same file.
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "race"}):
        figure.savefig(path, metadata={"Date": None})
