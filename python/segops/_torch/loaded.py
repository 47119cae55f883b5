"""Ops of the user's own under PyTorch. A graph holds any of them as torch.ops.segops.launch."""

import json
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from .._binding import Json
from .._custom import Op, op_of_key
from .._native import AUTOGRAD, DISPATCHER, Unreadable
from .framework import TORCH
from .ops import define, ops
from .shapes import make_outputs
from .watchers import tensors_in, watcher
from .writes import note_writes

_READ, _WRITTEN, _INTEGERS = range(3)


def _as_operand(value: Any) -> Any:
    """Only in a tensor can a float change without a new graph."""
    if isinstance(value, torch.SymFloat):
        return torch.ones((), dtype=torch.float64, device="cpu") * value
    return (
        torch.tensor(value, dtype=torch.complex128, device="cpu")
        if type(value) is complex
        else value
    )


def _pack(op: Op, values: Json) -> tuple[Any, ...]:
    """Sorts the values into the lists of a schema. The layout has places and constants."""
    layout: Json = {}
    lists: tuple[list[Any], ...] = [], [], []
    for name, given in values.items():
        value, is_list = _as_operand(given), op._roles.get(name) == "list"
        if not is_list and not isinstance(value, (Tensor, torch.SymInt)):
            layout[name] = value
            continue
        kind = _INTEGERS if isinstance(value, torch.SymInt) else _READ
        kind = _WRITTEN if name in op._written else kind
        start = len(lists[kind])
        lists[kind].extend(value if is_list else [value])
        layout[name] = [kind, start, len(lists[kind])] if is_list else [kind, start]
    return json.dumps(layout, default=lambda number: number.item()), *lists


def _unpack(place: Any, lists: Sequence[list[Any]]) -> Any:
    if not isinstance(place, list):
        return place
    kind, start, *end = place
    return lists[kind][start : end[0]] if end else lists[kind][start]


def _launch(key: str, layout: str, *lists: list[Any]) -> None:
    places = json.loads(layout).items()
    op_of_key(key)._launch(TORCH, {k: _unpack(at, lists) for k, at in places if at is not None})


define(
    "launch(str op, str layout, Tensor[] read, Tensor(a!)[] written, SymInt[] integers) -> ()",
    _launch,
    lambda *args: None,
)


def _detach(tensors: list[Tensor]) -> list[Tensor]:
    return [x.detach() if x.requires_grad else x for x in tensors]


def trace(key: str, values: Json) -> tuple[Any, ...]:
    """The call as PyTorch's own allocations, and one op that fills them."""
    op = op_of_key(key)
    values = values | make_outputs(op._binding, values)
    layout, read, changed, integers = _pack(op, values)
    ops.launch(key, layout, _detach(read), _detach(changed), integers)
    written = tuple(map(values.get, op._written))
    note_writes(op.name, tensors_in(list(values.values())), written)
    return written


def route(op: Op, first: Tensor, values: Json) -> tuple[Any, ...]:
    """Returns the `out` and `inout` arrays."""
    args = tuple(values.values())
    seen_by = watcher(first, args)
    if torch.compiler.is_dynamo_compiling():
        from .opaque import trace_whole

        return trace_whole(op._key, values)
    if seen_by != DISPATCHER:
        try:
            written = op._launch(TORCH, values)
            note_writes(op.name, tensors_in(args) if seen_by == AUTOGRAD else [], written)
            return written
        except Unreadable:
            pass  # as in routes.py
    return trace(op._key, values)
