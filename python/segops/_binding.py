"""An op of a space, as the extension needs it. Shipped ops and loaded ones are bound alike."""

import json
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any

from . import _native
from ._types import TYPES, scalar_bytes

Json = dict[str, Any]

# These follow extension/signature.h.
_ROLES = ("in", "out", "inout", "constant", "scalar", "list", "status")
_FIRST_AXIS_SLOT, _NO_AXIS = 48, -1

_TYPE_NAMES = tuple(TYPES)


def _one_of(words: Sequence[str]) -> str:
    return " or ".join(filter(None, [", ".join(words[:-1]), words[-1]]))


def axis_codes(axis: Json) -> dict[Any, int] | None:
    """The number that stands for each value in a shape; None where a value stands for itself."""
    if axis["kind"] == "type":
        return {value: _TYPE_NAMES.index(value) for value in axis["values"]}
    if axis["kind"] == "symbol":
        return {value: i for i, value in enumerate(axis["values"])}
    return None


def _axis_layout(axis: Json) -> tuple[Any, ...]:
    values, codes = axis.get("values", []), axis_codes(axis)
    mask, taken = 0, _one_of([repr(value) for value in values]) if values else ""
    types = taken
    if codes and axis["kind"] == "type":
        mask = sum(1 << code for code in codes.values())
        types = _one_of([TYPES[value].name for value in sorted(codes, key=codes.__getitem__)])
    elif axis["kind"] == "integer":
        mask = sum(value for value in values if 0 < value < 2**32 and value.bit_count() == 1)
    return axis["name"], codes, values[0] if len(values) == 1 else None, mask, taken, types


class Binding:
    """Reads its space at first use.

    Args:
        handle: None for a shipped op.
        names: what callers call some of the arguments.
        find_word: gives the word that the `status` argument gets; see _flags.py.
        untyped: the op only moves bytes, and its caller has checked the arrays.
    """

    def __init__(
        self,
        name: str,
        handle: object | None = None,
        *,
        names: Mapping[str, str] | None = None,
        find_word: Callable[[], int] | None = None,
        untyped: bool = False,
    ) -> None:
        self.name = name
        self.handle = handle  # the op lives only as long as this
        self._names, self._find_word, self._untyped = names or {}, find_word, untyped

    @cached_property
    def op(self) -> object:
        return _native.find(self.handle, self.name)

    @cached_property
    def description(self) -> Json:
        """What segops_describe() gives."""
        description = json.loads(_native.describe(self.op, None))
        for arg in description["args"]:
            if self._find_word and arg["name"] == "status":
                arg["role"] = "status"
            arg["name"] = self._names.get(arg["name"], arg["name"])
        return description

    @property
    def axes(self) -> list[Json]:
        return self.description["axes"]

    @property
    def args(self) -> list[Json]:
        return self.description["args"]

    @cached_property
    def positional(self) -> list[Json]:
        """The arguments in the order of a call."""
        return sorted(self.args, key=lambda arg: arg["role"] == "out")

    def axis_of(self, formula: Any) -> str | None:
        """The axis that the formula is, if it is nothing more."""
        return next((a["name"] for a in self.axes if formula == ["name", a["name"]]), None)

    def dimension_axes(self, arg: Json) -> list[str | None]:
        """For each dimension of an array. A plain count is one, and so are a list's items."""
        if "shape" in arg["formulas"]:
            return [self.axis_of(formula) for formula in arg["formulas"]["shape"]]
        return [arg.get("count_axis")]

    def _arg_layout(self, arg: Json) -> tuple[Any, ...]:
        numbers = {None: _NO_AXIS} | {axis["name"]: i for i, axis in enumerate(self.axes)}
        return (
            arg["name"],
            _ROLES.index(arg["role"]),
            arg["optional"],
            "shape" in arg["formulas"],
            numbers[arg.get("type_axis")],
            numbers[self.axis_of(arg["formulas"].get("align"))],
            tuple(numbers[axis] for axis in self.dimension_axes(arg)),
        )

    @cached_property
    def native(self) -> object:
        names = [arg["name"] for arg in self.args]
        slots = {name: i for i, name in enumerate(names)}
        slots |= {axis["name"]: _FIRST_AXIS_SLOT + i for i, axis in enumerate(self.axes)}
        layout = (
            self.op,
            self.name,
            slots,
            tuple(kind.name for kind in TYPES.values()),
            lambda index, code, value: scalar_bytes(names[index], _TYPE_NAMES[code], value),
            self._find_word,
            self._untyped,
            tuple(map(_axis_layout, self.axes)),
            tuple(map(self._arg_layout, self.args)),
            tuple(slots[arg["name"]] for arg in self.positional),
        )
        return _native.signature(layout)
