"""The outputs of an op, from its space, for tracing. extension/axes.c has the same rules."""

import array
import json
import math
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from .. import _native
from .._binding import Binding, Json, axis_codes
from .._runner import Runner
from .formulas import NotSymbolic, evaluate
from .framework import DTYPES, TORCH
from .watchers import tensors_in

_TYPE_NAMES = {dtype: name for name, dtype in DTYPES.items()}


class _Shape:
    """A call's axes, as far as its arguments tell them."""

    def __init__(self, binding: Binding, values: Json) -> None:
        self._binding = binding
        self._axes = {a["name"]: values[a["name"]] for a in binding.axes if a["name"] in values}
        self._named = set(self._axes)
        self._tails: dict[str | None, Sequence[int]] = {}  # the dimensions that an axis stands for
        for arg in binding.positional:
            if arg["name"] in values and arg["role"] != "scalar":
                self._read(arg, values[arg["name"]])
        for axis in binding.axes:
            # No output's size can depend on where the inputs lie.
            aligns = any(a["formulas"].get("align") == ["name", axis["name"]] for a in binding.args)
            if len(choices := axis.get("values", ())) == 1 or (choices and aligns):
                self._offer(axis["name"], max(choices))

    def _offer(self, axis: str | None, value: Any) -> None:
        if axis:
            self._axes.setdefault(axis, value)

    def _type_of(self, x: Tensor, axis: str | None) -> str | None:
        takes_bool = any(a["name"] == axis and "bool" in a["values"] for a in self._binding.axes)
        return "u8" if x.dtype is torch.bool and not takes_bool else _TYPE_NAMES.get(x.dtype)

    def _read(self, arg: Json, value: Any) -> None:
        axes = self._binding.dimension_axes(arg)
        for x in tensors_in([value])[:1]:
            if arg.get("type_axis") and x.dtype not in _TYPE_NAMES:
                raise TypeError(f"{arg['name']} is {x.dtype}, which no space takes")
            self._offer(arg.get("type_axis"), self._type_of(x, arg.get("type_axis")))
        if arg["role"] == "list":
            self._offer(axes[0], len(value))
        elif axes and value.dim() >= len(axes) - 1:
            tail = value.shape[len(axes) - 1 :]
            for axis, size in zip(
                axes, [*value.shape[: len(axes) - 1], math.prod(tail)], strict=True
            ):
                self._offer(axis, size)
            last = axes[-1]
            is_shown = last and (last not in self._named or self._axes[last] == math.prod(tail))
            if is_shown and "shape" in arg["formulas"]:
                self._tails.setdefault(last, tail)

    def _value_of(self, name: str) -> Any:
        if name in self._axes:
            return self._axes[name]
        if name.startswith(("gpu.", "param.")):
            raise NotSymbolic
        if (formula := self._binding.description["definitions"].get(name)) is not None:
            return evaluate(formula, self._value_of)
        raise TypeError(f"{self._binding.name} cannot tell the axis {name}: pass {name}=...")

    def _by_formulas(self, formulas: Json) -> tuple[str, list[int]] | None:
        if not evaluate(formulas.get("when", 1), self._value_of):
            return None
        dims = [evaluate(dim, self._value_of) for dim in formulas.get("shape", [formulas["count"]])]
        return evaluate(formulas["type"], self._value_of), dims

    def _by_library(self, arg: Json) -> tuple[str, list[int]] | None:
        """Fixes every size, so that a call with other sizes is traced anew."""
        shape = array.array("q")
        for axis in self._binding.axes:
            value, codes = self._value_of(axis["name"]), axis_codes(axis)
            shape.append(codes[value] if codes else int(value))
        args = json.loads(_native.describe(self._binding.op, shape.tobytes()))["args"]
        sized = args[self._binding.args.index(arg)]
        return (sized["type"], sized["shape"]) if sized["present"] else None

    def make(self, arg: Json, like: Tensor) -> Tensor | None:
        try:
            found = self._by_formulas(arg["formulas"])
        except NotSymbolic:
            found = self._by_library(arg)
        if found is None:
            return None
        type_name, dims = found
        if arg["formulas"].get("shape"):
            dims[-1:] = self._tails.get(self._binding.dimension_axes(arg)[-1], dims[-1:])
        return like.new_empty(dims, dtype=DTYPES[type_name])


def make_outputs(binding: Binding, values: Json) -> dict[str, Tensor | None]:
    """Allocates the `out` arrays that a call needs and has left out."""
    outputs = (arg for arg in binding.args if arg["role"] == "out" and not arg["optional"])
    if not (missing := [arg for arg in outputs if arg["name"] not in values]):
        return {}
    shape = _Shape(binding, values)
    arrays = [values.get(arg["name"]) for arg in binding.positional if arg["role"] != "scalar"]
    return {arg["name"]: shape.make(arg, tensors_in(arrays)[0]) for arg in missing}


def is_skipped(shape: Sequence[int]) -> bool:
    """Whether cat ignores an input. One whose size depends on data is never ignored."""
    if len(shape) != 1:
        return False
    if isinstance(shape[0], int):
        return shape[0] == 0
    from torch.fx.experimental.symbolic_shapes import statically_known_true

    return statically_known_true(shape[0] == 0)


class Tracer(Runner):
    """Makes a call's outputs, and launches nothing."""

    def __init__(self) -> None:
        self.framework, self.launch, self.join = TORCH, self._allocate, self._join

    def _allocate(self, binding: Binding, *args: Any, **named: Any) -> Any:
        names = (arg["name"] for arg in binding.positional)
        values = dict(zip(names, args, strict=False)) | named
        given = {name: value for name, value in values.items() if value is not None}
        made = tuple(make_outputs(binding, given).values())
        return made[0] if len(made) == 1 else made

    def _join(self, xs: Sequence[Tensor], dim: int) -> tuple[Any, ...] | None:
        if len({x.dtype for x in xs}) > 1:
            return None
        shapes = [x.shape for x in xs if not is_skipped(x.shape)]
        joined = list(shapes[0]) if shapes else [0]
        if shapes:
            joined[dim] = sum(shape[dim] for shape in shapes)
        return xs, joined, 1, None, None, None

    def size_from_data(self, find: Callable[..., int], *args: Any) -> int:
        return torch.library.get_ctx().new_dynamic_size()

    def checking(self) -> Runner:
        return self
