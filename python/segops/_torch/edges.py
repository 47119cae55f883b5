"""A graph's edges, grouped for segment_reduce() and shared by the layers of one forward pass."""

import threading
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

import torch
from torch import Tensor

from .._calls import dispatch
from .._ops.gather import GATHER_CALL
from .._ops.group import Groups, group
from .._ops.segment import BACKWARD_CALL
from .transforms import is_transforming

Made = TypeVar("Made")

_GATHER, _SPREAD = GATHER_CALL.trusting(), BACKWARD_CALL.trusting()


class _Pass(threading.local):
    made: dict[tuple[Any, ...], tuple[Tensor, Any]] | None = None


_pass = _Pass()


def _begin_pass(*_: Any) -> None:
    if not torch.compiler.is_compiling():
        _pass.made = {}


def _end_pass(*_: Any) -> None:
    if not torch.compiler.is_compiling():
        _pass.made = None


def share_edges_within(model: torch.nn.Module) -> None:
    """Nothing outlasts a call: PyTorch does not see another library's writes to a tensor."""
    if _begin_pass not in model._forward_pre_hooks.values():
        model.register_forward_pre_hook(_begin_pass)
        model.register_forward_hook(_end_pass, always_call=True)


def _shared(make: Callable[..., Made]) -> Callable[..., Made]:
    """Within a pass, make(edge_index, *args) runs once for the same arguments.

    Nothing is kept where a change could go unseen. The compiler merges equal calls by itself.
    """

    def reuse(edge_index: Tensor, *args: Any) -> Made:
        if (
            torch.compiler.is_compiling()
            or (made := _pass.made) is None
            or torch.jit.is_tracing()
            or edge_index.is_inference()
        ):
            return make(edge_index, *args)
        stream = torch.cuda.current_stream(edge_index.get_device()) if edge_index.is_cuda else None
        key = make, args, id(edge_index), edge_index._version, torch.is_grad_enabled(), stream
        if found := made.get(key):
            return found[1]
        result = make(edge_index, *args)
        if not is_transforming():
            made[key] = edge_index, result  # held, so that no other tensor gets its id
        return result

    return reuse


class Edges(NamedTuple):
    """An edge that is in no group of `targets` does not count."""

    targets: Groups  # with no `order`, the edges are sorted by them
    sources: Groups  # only a gradient needs more than their `ids`

    def reduce(self, x: Tensor, how: str, weights: Tensor | None = None) -> Tensor:
        """Over the sources of each target."""
        if weights is not None and weights.dtype != x.dtype:
            dtype = torch.promote_types(x.dtype, weights.dtype)
            x, weights = x.to(dtype), weights.to(dtype)
        (ids, order, offsets), sources = self
        return dispatch(_GATHER, False, x, weights, how, offsets, order, ids, *sources, 0, False)

    def of_sources(self, values: Tensor) -> Tensor:
        """values[sources], whose gradient needs no atomics. Each edge is a segment."""
        count = self.sources.ids.shape[0]
        numbers = torch.arange(count + 1, dtype=torch.int32, device=values.device)
        return Edges(Groups(numbers[:-1], None, numbers), self.sources).reduce(values, "sum")

    def of_targets(self, values: Tensor) -> Tensor:
        """values[targets], for sorted edges."""
        args = values, "sum", self.targets.offsets, None, self.targets.ids.shape[0], None, None
        return dispatch(_SPREAD, False, *args)


def _group_targets(edge_index: Tensor, flow: str, count: int, loops: bool) -> tuple[Groups, Tensor]:
    """Also gives the sources. With `loops`, each node has exactly one edge to itself."""
    sources, targets = edge_index.contiguous().unbind()
    if flow == "target_to_source":
        sources, targets = targets, sources
    if not loops:
        return group(targets, count), sources
    # The old loops go to a spare segment, as removing them would wait for the GPU.
    nodes = torch.arange(count, dtype=targets.dtype, device=targets.device)
    is_bad = (targets < 0) | (targets >= count)
    targets = targets.masked_fill(sources == targets, count).masked_fill_(is_bad, -1)
    ids, order, offsets = group(torch.cat([targets, nodes]), count + 1)
    return Groups(ids, order, offsets[:-1]), torch.cat([sources, nodes])


def _group_sources(sources: Tensor, count: int) -> Groups:
    return group(sources, count) if torch.is_grad_enabled() else Groups(sources, None, None)


@_shared
def grouped_edges(
    edge_index: Tensor, flow: str, source_count: int, target_count: int, loops: bool
) -> Edges:
    """The edges in their own order."""
    targets, sources = _group_targets(edge_index, flow, target_count, loops)
    return Edges(targets, _group_sources(sources, source_count))


@_shared
def sorted_edges(edge_index: Tensor, flow: str, count: int, loops: bool) -> Edges:
    """The edges in the order of their targets."""
    (targets, order, offsets), sources = _group_targets(edge_index, flow, count, loops)
    targets, sources = (
        ends.index_select(0, order).clamp(-1, count).int() for ends in (targets, sources)
    )
    return Edges(Groups(targets, None, offsets), _group_sources(sources, count))


def _of_nodes(values: Tensor, ends: Tensor) -> Tensor:
    """values[ends]. An end that is no node gets any value, as its edge is dropped."""
    if not (count := values.shape[0]):
        return values.new_zeros(ends.shape)
    return values.index_select(0, ends.clamp(0, count - 1))


@_shared
def averaging_edges(
    edge_index: Tensor, flow: str, source_count: int, target_count: int, dtype: torch.dtype
) -> tuple[Edges, Tensor]:
    """Also gives the weights that make a sum the mean, whose gradient is then a single call."""
    edges = grouped_edges(edge_index, flow, source_count, target_count, False)
    shares = edges.targets.offsets.diff().to(dtype).reciprocal()
    return edges, _of_nodes(shares, edges.targets.ids)


@_shared
def normalized_edges(
    edge_index: Tensor, flow: str, count: int, loops: bool, dtype: torch.dtype
) -> tuple[Edges, Tensor]:
    """Also gives a GCN's weights: one over the root of the product of both ends' degrees."""
    edges = grouped_edges(edge_index, flow, count, count, loops)
    degrees = edges.targets.offsets.diff().to(torch.promote_types(dtype, torch.float32))
    scales = degrees.rsqrt() if loops else degrees.rsqrt().masked_fill(degrees == 0, 0)
    weights = _of_nodes(scales, edges.sources.ids) * _of_nodes(scales, edges.targets.ids)
    return edges, weights.to(dtype)
