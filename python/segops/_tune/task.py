"""One key of a Python function: its stored winner, and its tuning."""

import json
import sys
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import Any

from .._binding import Json
from . import arrays, library
from .choices import Choices, Row, describe, identifier
from .fingerprint import digest
from .nesting import tune_in_turn
from .session import Session, covers_budget, tuning_is_allowed, warn
from .trials import Checks, Trials, Work

MOST_SIZES = 15


def _describe_key(value: Any) -> str:
    if arrays.is_array(value):
        return f"{arrays.dtype_name(value)}{tuple(value.shape)}"
    return describe(value)


@dataclass
class Task:
    """Sizes in the key become axes, so that a search starts from the winners of similar sizes. All
    else, the code too, goes into the axis `variant`, so functions may share a name.

    Attributes:
        code: a fingerprint of all that a winner rests on.
        rows: the legal configurations.
        named: the call's arguments.
    """

    name: str
    code: str
    choices: Choices
    rows: list[Row]
    key: Mapping[str, Any]
    named: Json
    checks: Checks
    budget: int

    def __post_init__(self) -> None:
        if not self.rows:
            raise ValueError(f"no configuration of {self.name} meets the constraints")
        self.name = identifier(self.name)
        self.arrays = arrays.device_arrays(self.named)
        sizes = [
            name for name, value in self.key.items() if type(value) is int and 0 <= value < 2**48
        ]
        self._sizes = {name: self.key[name] for name in sizes[:MOST_SIZES]}
        rest = [(name, _describe_key(v)) for name, v in self.key.items() if name not in self._sizes]
        self._variant = digest(self.code, rest, list(self._sizes))
        self.title = " ".join([self.name, *(f"{n}={v}" for n, v in list(self._sizes.items())[:4])])

    @property
    def _shape(self) -> list[int]:
        return [*self._sizes.values(), int(self._variant[:12], 16)]

    def _space(self) -> str:
        axes: list[str] = []
        for name in [*map(identifier, self._sizes), "variant"]:
            while name in [*axes, *self.choices.names, "true", "false"]:
                name += "_"
            axes.append(name)
        space = {"op": self.name, "code": self.code, "shape": {a: {"up_to": [1]} for a in axes}}
        space |= {"tolerance": self.checks.tolerance} if self.checks.tolerance else {}
        return json.dumps(space | self.choices.space_keys(self.rows[0]))

    def _on_device(self) -> AbstractContextManager[Any]:
        return next(map(arrays.on_device_of, self.arrays.values()), nullcontext())

    def explain(self) -> Json:
        """What segops_explain() gives, with "row" and with the parameters' own values."""
        with self._on_device():
            found = library.explain(self._space(), self.name, self._shape)
        row = self.choices.row_of_labels(found["params"])
        if found["match"] == "shape" and row[: self.choices.width] not in self.rows:
            # Calls that share the key have other legal configurations.
            self._variant = digest(self._variant, self.rows)
            return self.explain()
        return found | {"row": row, "params": self.choices.config(row)}

    def choose(self, make_work: Callable[[], Work]) -> tuple[Row | None, bool]:
        """The winner, or None where tuning may not run; and whether that holds for later calls."""
        found = self.explain()
        row = found["row"] if found["match"] == "shape" else None
        if covers_budget(found, self.budget):
            return row, True
        if not tuning_is_allowed():
            if row is None:
                self.warn_untuned("SEGOPS_TUNE is 0")
            return row, True
        if arrays.is_capturing(next(iter(self.arrays.values()))):
            if row is None:
                self.warn_untuned("a graph is being captured; call it once before that")
            return row, False
        tune_in_turn(lambda: self._tune(make_work()))
        found = self.explain()
        if found["match"] != "shape":
            raise library.TuningError(f"the winner was stored, but calls get {found['summary']}")
        return found["row"], True

    def warn_untuned(self, cause: object) -> None:
        warn(f"{self.title} is not tuned, and runs in its first configuration: {cause}")

    def _tune(self, work: Work) -> None:
        session = Session(self.title)
        trials = Trials(work, self.named, self.checks, session)
        try:
            with self._on_device():
                if "torch" in sys.modules:  # the tuner's copies come from the driver
                    sys.modules["torch"].cuda.empty_cache()
                callbacks = trials.callbacks(self._shape, len(self.choices.names), self.rows)
                session.run(callbacks, space_text=self._space().encode(), trials=self.budget)
        except library.TuningError as error:
            raise error from trials.first_failure
        finally:
            work.close()
