"""A graph's edges, sorted for segment_reduce() and shared by the layers of one forward pass."""

import threading
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import torch
from torch import Tensor

from .._calls import dispatch
from .._ops.gather import GATHER_CALL, Gather
from .._ops.group import Groups, group
from .._ops.segment import BACKWARD_CALL
from .transforms import is_transforming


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


def _reuse(edge_index: Tensor, key: tuple[Any, ...], make: Callable[[], Any]) -> Any:
    """Keeps nothing where a change could go unseen. The compiler merges equal calls by itself."""
    if (
        torch.compiler.is_compiling()
        or _pass.made is None
        or torch.jit.is_tracing()
        or edge_index.is_inference()
        or is_transforming()
    ):
        return make()
    stream = torch.cuda.current_stream(edge_index.device) if edge_index.is_cuda else None
    key = *key, id(edge_index), edge_index._version, torch.is_grad_enabled(), stream
    if key not in _pass.made:
        _pass.made[key] = edge_index, make()  # held, so that no other tensor gets its id
    return _pass.made[key][1]


class Edges(NamedTuple):
    """In the order of their targets. Those past the last offset do not count."""

    order: Tensor  # where each came from
    offsets: Tensor
    targets: Tensor
    sources: Groups  # only a gradient needs more than their `ids`

    def reduce(self, x: Tensor, how: str, weights: Tensor | None = None) -> Tensor:
        """Over the sources of each target."""
        if weights is not None and weights.dtype != x.dtype:
            dtype = torch.promote_types(x.dtype, weights.dtype)
            x, weights = x.to(dtype), weights.to(dtype)
        args = Gather(x, weights, how, self.offsets, None, self.targets, *self.sources)
        return dispatch(GATHER_CALL, False, *args)

    def of_sources(self, values: Tensor) -> Tensor:
        """values[sources], whose gradient needs no atomics. Each edge is a segment."""
        numbers = torch.arange(self.order.shape[0] + 1, dtype=torch.int32, device=values.device)
        args = Gather(values, None, "sum", numbers, None, numbers[:-1], *self.sources)
        return dispatch(GATHER_CALL, False, *args)

    def of_targets(self, values: Tensor) -> Tensor:
        args = values, "sum", self.offsets, None, self.order.shape[0], None, None
        return dispatch(BACKWARD_CALL, False, *args)


def _sort(edge_index: Tensor, flow: str, source_count: int, count: int, loops: bool) -> Edges:
    sources, targets = edge_index[0], edge_index[1]
    if flow == "target_to_source":
        sources, targets = targets, sources
    if loops:
        # The old loops go to a spare segment, as removing them would wait for the GPU.
        nodes = torch.arange(count, dtype=targets.dtype, device=targets.device)
        is_node = (targets >= 0) & (targets < count)
        targets = targets.masked_fill(sources == targets, count).masked_fill(~is_node, -1)
        sources, targets = torch.cat([sources, nodes]), torch.cat([targets, nodes])
    _, order, offsets = group(targets, count + 1 if loops else count)
    sources = sources.index_select(0, order).clamp(-1, source_count).int()
    return Edges(
        order,
        offsets[: count + 1],
        targets.index_select(0, order).clamp(-1, count).int(),
        group(sources, source_count) if torch.is_grad_enabled() else Groups(sources, None, None),
    )


def sorted_edges(
    edge_index: Tensor, flow: str, source_count: int, target_count: int, loops: bool = False
) -> Edges:
    """With `loops`, each node has exactly one edge to itself."""
    args = flow, source_count, target_count, loops
    return _reuse(edge_index, args, partial(_sort, edge_index, *args))


def _weigh(edges: Edges, dtype: torch.dtype) -> Tensor:
    degrees = edges.offsets.diff().to(torch.promote_types(dtype, torch.float32))
    scales = degrees.rsqrt().masked_fill(degrees == 0, 0)
    scales = torch.nn.functional.pad(scales, (1, 1))  # for ends that are out of range
    of_sources = scales.index_select(0, edges.sources.ids + 1)
    return (of_sources * scales.index_select(0, edges.targets + 1)).to(dtype)


def normalized_edges(
    edge_index: Tensor, flow: str, count: int, loops: bool, dtype: torch.dtype
) -> tuple[Edges, Tensor]:
    """Also gives a GCN's weights: one over the root of the product of both ends' degrees."""

    def make() -> tuple[Edges, Tensor]:
        edges = sorted_edges(edge_index, flow, count, count, loops)
        return edges, _weigh(edges, dtype)

    return _reuse(edge_index, (flow, count, loops, dtype), make)
