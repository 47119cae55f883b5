"""Ops of the user's own, from a space file."""

import json
import operator
import os
import struct
from collections.abc import Sequence
from typing import Any

from . import _native
from ._frameworks import TYPES, Framework, framework_of

_TYPE_NAMES = list(TYPES)
# A 16-byte scalar is a complex number, and bf16 is derived from f32.
_FORMATS = dict(zip(TYPES, [*"BbHhIiQqeffd", "dd"], strict=True))
_WRITTEN = ("out", "inout")
_MOST_REMEMBERED_SHAPES = 1024

Json = dict[str, Any]


def _scalar_bytes(name: str, type_name: str, value: Any) -> bytes:
    try:
        parts = (value.real, value.imag) if type_name == "b128" else (value,)
        packed = struct.pack("<" + _FORMATS[type_name], *parts)
    except (struct.error, OverflowError, AttributeError):
        raise ValueError(f"{name} is a scalar of type {type_name}, but got {value!r}") from None
    if type_name != "bf16":
        return packed
    bits = int.from_bytes(packed, "little")
    to_even = 0x7FFF + (bits >> 16 & 1) if value == value else 0
    return ((bits + to_even) >> 16).to_bytes(2, "little")


class _Arrays:
    """The arrays that a call was given: their library, device, types and element counts."""

    def __init__(self, args: Sequence[Json], values: Json) -> None:
        groups = {
            arg["name"]: value if arg["role"] == "list" else [value]
            for arg in args
            if arg["role"] != "scalar" and (value := values.get(arg["name"])) is not None
        }
        name = next((name for name, group in groups.items() if len(group)), None)
        if name is None:
            raise TypeError("pass at least one array, if only an output: it decides the device")
        self.first = groups[name][0]
        self.every = [array for group in groups.values() for array in group]
        self.framework: Framework = framework_of(self.first, name)
        native = self.framework.native
        self.device = _native.inspect(native, self.first, name)[2]
        self.types: dict[str, set[str]] = {}
        self.counts: dict[str, list[int]] = {}
        for name, group in groups.items():
            facts = [_native.inspect(native, array, name) for array in group]
            self.types[name] = {_TYPE_NAMES[t] if t >= 0 else "another type" for t, _, _ in facts}
            self.counts[name] = [count for _, count, _ in facts]

    def check(self, arg: Json) -> None:
        name = arg["name"]
        for found in self.types[name] - {arg["type"]}:
            raise TypeError(f"{name} must be {TYPES[arg['type']]}, not {TYPES.get(found, found)}")
        if (count := sum(self.counts[name])) != arg["count"]:
            raise ValueError(f"{name} must have {arg['count']} elements, but has {count}")
        if (repeat := arg.get("repeat")) and any(n % repeat for n in self.counts[name]):
            raise ValueError(f"each array in {name} must have a multiple of {repeat} elements")


class Op:
    """An op of a space, made by `segops.load()`.

    Pass its arguments by name, or by position with the `out` arrays last. An `out` array that is
    left out is allocated, 1-D. An axis that is some array's `count` or type is read from that
    array; pass any other axis by name. A call returns the `out` and `inout` arrays: one as it is,
    several as a tuple.
    """

    def __init__(self, handle: object | None, name: str, deterministic: bool = False) -> None:
        self.name = name
        self._deterministic = deterministic
        self._handle = handle  # the op lives only as long as this
        self._op = _native.find(handle, name)
        description = json.loads(_native.describe(self._op, None, None))
        self._axes: list[Json] = description["axes"]
        self._args: list[Json] = description["args"]
        in_order = sorted(self._args, key=lambda arg: arg["role"] == "out")
        self._positional = [arg["name"] for arg in in_order]
        self._names = {item["name"] for item in self._axes + self._args}
        self._sized: dict[tuple[int, ...], list[Json]] = {}

    def __repr__(self) -> str:
        axes = ", ".join(axis["name"] for axis in self._axes)
        return f"<segops.Op {self.name}({', '.join(self._positional)}) with axes ({axes})>"

    def __call__(self, /, *args: Any, **named: Any) -> Any:
        values = self._bind(args, named)
        arrays = _Arrays(self._args, values)
        shape = self._shape(values, arrays)
        arguments = tuple(
            (arg["name"], arg["role"], self._prepare(arg, values.get(arg["name"]), arrays))
            for arg in self._sized_args(shape, arrays.device)
        )
        if not self._deterministic:
            arrays.framework.refuse_if_deterministic(
                f"as far as segops knows, the op {self.name}",
                "if it always gives the same bits, load it with deterministic=True",
            )
        _native.custom(arrays.framework.native, _native.RUN, self._op, shape, arguments)
        written = tuple(value for _, role, value in arguments if role in _WRITTEN)
        arrays.framework.note_writes(self.name, arrays.every, [x for x in written if x is not None])
        return written[0] if len(written) == 1 else written

    def explain(self, /, *args: Any, **named: Any) -> Json:
        """See `segops.explain()`. Takes the arguments of a call, or only the axes."""
        values = self._bind(args, named)
        has_arrays = any(a["role"] != "scalar" and a["name"] in values for a in self._args)
        arrays = _Arrays(self._args, values) if has_arrays else None
        shape = self._shape(values, arrays)
        return json.loads(_native.explain(self._op, shape, arrays.device if arrays else None))

    def _bind(self, args: Sequence[Any], named: Json) -> Json:
        if len(args) > len(self._positional):
            raise TypeError(f"{len(args)} arguments are too many for {self!r}")
        values = dict(zip(self._positional, args, strict=False))
        for name in named:
            if name in values:
                raise TypeError(f"{self.name} got two values for {name}")
            if name not in self._names:
                raise TypeError(f"{name} is no argument or axis of {self!r}")
        return values | named

    def _shape(self, values: Json, arrays: _Arrays | None) -> tuple[int, ...]:
        found: Json = {}
        for arg in reversed(self._args):
            if arrays and (counts := arrays.counts.get(arg["name"])) is not None:
                is_list = arg["role"] == "list"
                found[arg.get("count_axis", "")] = len(counts) if is_list else counts[0]
                for type_name in arrays.types[arg["name"]]:
                    found[arg.get("type_axis", "")] = type_name
        return tuple(self._axis_value(axis, found | values) for axis in self._axes)

    def _axis_value(self, axis: Json, known: Json) -> int:
        name, kind, choices = axis["name"], axis["kind"], axis.get("values", ())
        if name not in known and len(choices) != 1:
            raise TypeError(f"{self.name} cannot tell the axis {name}: pass {name}=...")
        value = known[name] if name in known else choices[0]
        if kind in ("size", "integer"):
            return operator.index(value)
        if value not in choices:
            error = TypeError if kind == "type" else ValueError
            raise error(f"{name} must be one of {choices}, not {value!r}")
        return _TYPE_NAMES.index(value) if kind == "type" else choices.index(value)

    def _sized_args(self, shape: tuple[int, ...], device: int) -> list[Json]:
        key = (device, *shape)
        if (args := self._sized.get(key)) is None:
            if len(self._sized) >= _MOST_REMEMBERED_SHAPES:
                self._sized.clear()
            args = self._sized[key] = json.loads(_native.describe(self._op, shape, device))["args"]
        return args

    def _prepare(self, arg: Json, value: Any, arrays: _Arrays) -> Any:
        """The argument as the extension takes it."""
        name, role = arg["name"], arg["role"]
        if not arg["present"] or (value is None and arg["optional"]):
            return None
        if value is None and role == "out":
            dtype = arrays.framework.dtypes[_TYPE_NAMES.index(arg["type"])]
            return arrays.framework.empty(arrays.first, (arg["count"],), dtype)
        if value is None:
            raise TypeError(f"{self.name} needs the argument {name}")
        if role == "scalar":
            return _scalar_bytes(name, arg["type"], value)
        arrays.check(arg)
        return (tuple(value), arg.get("repeat", 1)) if role == "list" else value


def load(path: str | os.PathLike[str], op: str | None = None, *, deterministic: bool = False) -> Op:
    """Reads a space file, and returns its op as a callable. Needs no GPU.

    The op is served from the same caches as the shipped ones, as they are now, so load it again
    after tuning. `op` names the op where the file has several. `deterministic` promises that the
    same call gives the same bits; without it, PyTorch's deterministic mode refuses the op.
    """
    handle, text = _native.open(os.fsencode(path))
    names = json.loads(text)
    if op is None and len(names) == 1:
        op = names[0]
    if op is None or op not in names:
        raise ValueError(f"{path} has the ops {', '.join(names)}: choose one with op=...")
    return Op(handle, op, deterministic)
