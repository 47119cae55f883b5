"""The race's CSV file."""

import csv
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

FLOOR, OURS, WRONG = "floor", "segops", "segops_WRONG"
LARGE_US = 20  # a floor below this is launch latency, not bandwidth


class Row(NamedTuple):
    gpu: str
    case: str
    who: str
    gpu_us: float
    wall_us: float
    host_us: float
    read_bytes: int
    written_bytes: int
    scratch_bytes: int  # known only for segops


@dataclass
class Result:
    """The rows of one case, by contestant."""

    name: str
    rows: dict[str, Row] = field(default_factory=dict)

    @property
    def group(self) -> str:
        return self.name.split("/")[0]

    @property
    def op(self) -> str:
        op = self.name.split("/")[1].split()[0]
        return "histogram" if op.startswith(("bincount", "histc")) else op

    @property
    def floor(self) -> Row:
        return self.rows[FLOOR]

    @property
    def ours(self) -> Row | None:
        """None if segops failed or was wrong."""
        return self.rows.get(OURS)

    @property
    def is_large(self) -> bool:
        return self.floor.gpu_us >= LARGE_US

    @property
    def peers(self) -> list[Row]:
        return [row for who, row in self.rows.items() if who not in (FLOOR, OURS, WRONG)]

    @property
    def best_peer(self) -> Row | None:
        return min(self.peers, key=lambda row: row.gpu_us, default=None)

    @property
    def pytorch(self) -> Row | None:
        """The way in PyTorch with the least wall time."""
        rows = [row for row in self.peers if not row.who.startswith("cub")]
        return min(rows, key=lambda row: row.wall_us, default=None)


def load(path: Path) -> list[Result]:
    results: dict[str, Result] = {}
    with path.open(newline="") as file:
        for line in csv.DictReader(file):
            row = Row(*(kind(line[name]) for name, kind in Row.__annotations__.items()))
            results.setdefault(row.case, Result(row.case)).rows[row.who] = row
    return list(results.values())
