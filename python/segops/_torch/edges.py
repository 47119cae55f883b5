"""A graph's edges, grouped for segment_reduce() and shared by the layers of one forward pass."""

import threading
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

import torch
from torch import Tensor

from .. import _native
from .._calls import dispatch
from .._ops.gather import DOT_CALL, TRUSTING_GATHER_CALL
from .._ops.group import GROUP_CALL, Groups, group
from .framework import TORCH
from .transforms import is_transforming

Made = TypeVar("Made")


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
        stream = _native.stream(TORCH.native, edge_index.get_device())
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
    degrees: Tensor | None = None  # [targets, 1], for the gradient of a mean
    quiet: bool = False  # a source that is out of range is not flagged

    def reduce(self, x: Tensor, how: str, weights: Tensor | None = None) -> Tensor:
        """Over the sources of each target."""
        if weights is not None and weights.dtype != x.dtype:
            dtype = torch.promote_types(x.dtype, weights.dtype)
            x, weights = x.to(dtype), weights.to(dtype)
        (ids, order, offsets), sources, _, quiet = self
        return dispatch(
            TRUSTING_GATHER_CALL, False, x, weights, how, offsets, order, ids, *sources, 0, quiet
        )


def _ends(edge_index: Tensor, flow: str, count: int, loops: bool) -> Tensor:
    """The sources, and then the targets. With `loops`, each node has exactly one edge to itself.

    The old loops get the target `count`, as removing them would wait for the GPU.
    """
    ends = edge_index.flip(0) if flow == "target_to_source" else edge_index
    if not loops:
        return ends.contiguous()
    sources, targets = ends.unbind()
    is_loop, is_bad = sources == targets, targets.clamp(0, count - 1) != targets
    nodes = torch.arange(count, dtype=ends.dtype, device=ends.device)
    ends = torch.cat([ends, nodes.expand(2, -1)], 1)
    ends[1, : targets.shape[0]].masked_fill_(is_loop, count).masked_fill_(is_bad, -1)
    return ends


def _by_target(targets: Tensor, count: int, loops: bool) -> Groups:
    """With `loops`, the old ones are in no group."""
    if not loops:
        return group(targets, count)
    _, order, offsets = group(targets, count + 1)
    return Groups(targets, order, offsets[:-1])


def _by_source(sources: Tensor, count: int, quiet: bool = False) -> Groups:
    if not torch.is_grad_enabled():
        return Groups(sources, None, None)
    return Groups(sources, *dispatch(GROUP_CALL, False, sources, count, quiet))


@_shared
def grouped_edges(
    edge_index: Tensor, flow: str, source_count: int, count: int, is_for_mean: bool
) -> Edges:
    sources, targets = _ends(edge_index, flow, count, False).unbind()
    groups = _by_target(targets, count, False)
    degrees = (
        groups.offsets.diff().unsqueeze(1) if is_for_mean and torch.is_grad_enabled() else None
    )
    return Edges(groups, _by_source(sources, source_count), degrees)


@_shared
def normalized_edges(
    edge_index: Tensor, flow: str, count: int, loops: bool, dtype: torch.dtype
) -> tuple[Edges, Tensor]:
    """Also gives a GCN's weights: one over the root of the product of both ends' degrees."""
    sources, targets = _ends(edge_index, flow, count, loops).unbind()
    edges = Edges(_by_target(targets, count, loops), _by_source(sources, count))
    degrees = edges.targets.offsets.diff().to(torch.promote_types(dtype, torch.float32))
    scales = degrees.rsqrt() if loops else degrees.rsqrt().masked_fill(degrees == 0, 0)
    weights = dispatch(DOT_CALL, False, scales, scales, targets, sources, 1)
    return edges, weights.flatten().to(dtype)


@_shared
def attention_edges(edge_index: Tensor, flow: str, count: int, loops: bool) -> tuple[Edges, Edges]:
    """The edges, sorted by target; and the pairs whose sum gives each a score.

    A pair is row `source` and row `count + target` of 2 * count rows.
    """
    ends = _ends(edge_index, flow, count, loops)
    _, order, offsets = _by_target(ends[1], count, loops)
    sources, targets = ends.index_select(1, order).clamp(-1, count).int().unbind()
    edges = Edges(Groups(targets, None, offsets), _by_source(sources, count))
    rows = torch.stack([sources, targets + count], 1).flatten()
    numbers = torch.arange(rows.shape[0] + 1, dtype=torch.int32, device=rows.device)
    pairs = Groups(numbers[:-1] // 2, None, numbers[::2].contiguous())
    return edges, Edges(pairs, _by_source(rows, 2 * count, True), quiet=True)
