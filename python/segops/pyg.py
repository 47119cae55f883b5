"""PyTorch Geometric's layers and aggregations on the kernels: `segops.pyg.convert(model)`."""

from types import FunctionType
from typing import Any, TypeVar

import torch
from torch import Tensor
from torch.nn import Module, functional
from torch_geometric import utils
from torch_geometric.nn import Linear, aggr, conv
from torch_geometric.nn.conv.gcn_conv import gcn_norm

from ._ops.softmax import segment_softmax
from ._torch.edges import attention_edges, grouped_edges, normalized_edges, share_edges_within
from ._torch.sage import sage_layer
from .scatter import _segments, scatter, segment_csr

Model = TypeVar("Model", bound=Module)

_REPLACED = {
    aggr.SumAggregation: "sum",
    aggr.MeanAggregation: "mean",
    aggr.MinAggregation: "min",
    aggr.MaxAggregation: "max",
}


class _SegmentAggregation(aggr.Aggregation):
    def __init__(self, how: str) -> None:
        super().__init__()
        self.how = how

    def forward(
        self,
        x: Tensor,
        index: Tensor | None = None,
        ptr: Tensor | None = None,
        dim_size: int | None = None,
        dim: int = -2,
    ) -> Tensor:
        if ptr is None:
            return scatter(x, index, dim, dim_size=dim_size, reduce=self.how)
        return segment_csr(x, ptr.view(*[1] * (dim % x.dim()), -1), reduce=self.how)

    def __repr__(self) -> str:
        return f"segops.{self.how.title()}Aggregation()"


def softmax(
    src: Tensor,
    index: Tensor | None = None,
    ptr: Tensor | None = None,
    num_nodes: int | None = None,
    dim: int = 0,
) -> Tensor:
    """torch_geometric.utils.softmax(), which it calls for what the kernels do not take."""
    indices = index if ptr is None else ptr
    if src.device.type != _segments.KERNEL_DEVICE or indices is None or indices.dim() != 1:
        return utils.softmax(src, index, ptr, num_nodes, dim)
    x = src.movedim(dim, 0)
    out = segment_softmax(x, None, index, num_nodes) if ptr is None else segment_softmax(x, ptr)
    return out.movedim(0, dim)


def _with_our_softmax(method: Any) -> Any:
    """The same code, in which the name `softmax` means ours."""
    names = method.__globals__ | {"softmax": softmax}
    del names["__name__"]  # or torch.compile would look names up in that module
    copy = FunctionType(method.__code__, names, None, method.__defaults__, method.__closure__)
    copy.__annotations__ = method.__annotations__
    return copy


def _is_watched(layer: Any) -> bool:
    """Whether somebody asks to see the messages."""
    return bool(
        layer.explain
        or layer._propagate_forward_pre_hooks
        or layer._propagate_forward_hooks
        or layer._message_forward_pre_hooks
        or layer._message_forward_hooks
        or layer._aggregate_forward_pre_hooks
        or layer._aggregate_forward_hooks
        or layer._edge_update_forward_pre_hooks
        or layer._edge_update_forward_hooks
    )


def _can_fuse(layer: Any, x: Any, edge_index: Any) -> bool:
    """Whether the kernels take this layer and these inputs."""
    return (
        type(edge_index) is Tensor
        and edge_index.layout == torch.strided
        and edge_index.dtype in (torch.int64, torch.int32)
        and edge_index.dim() == 2
        and edge_index.shape[0] == 2
        and isinstance(x, Tensor)
        and x.layout == torch.strided
        and x.dim() == 2
        and x.is_floating_point()
        and (device := x.device) == edge_index.device
        and device.type == _segments.KERNEL_DEVICE
        and isinstance(layer.aggr_module, _SegmentAggregation)
        and layer.node_dim in (0, -2)
        and not _is_watched(layer)
    )


def _is_only_linear(module: Any) -> bool:
    """Whether its weights say all that a call of it would do."""
    return (
        type(module) is Linear
        and "forward" not in module.__dict__
        and not (module._forward_pre_hooks or module._forward_hooks)
        and not (module._backward_pre_hooks or module._backward_hooks)
    )


class GCNConv(conv.GCNConv):
    _cached_edge_index: Any

    def forward(self, x: Tensor, edge_index: Any, edge_weight: Tensor | None = None) -> Tensor:
        if not _can_fuse(self, x, edge_index):
            return super().forward(x, edge_index, edge_weight)
        nodes, loops = x.shape[0], self.add_self_loops
        weights: Tensor | None
        if self.normalize and edge_weight is None and not self.cached:
            edges, weights = normalized_edges(edge_index, self.flow, nodes, loops, x.dtype)
        else:
            if self.normalize:
                edge_index, edge_weight = self._cached_edge_index or gcn_norm(
                    edge_index, edge_weight, nodes, self.improved, loops, self.flow, x.dtype
                )
                if self.cached:
                    self._cached_edge_index = edge_index, edge_weight
            edges = grouped_edges(edge_index, self.flow, nodes, nodes, False)
            weights = None if edge_weight is None else edge_weight.view(edge_index.shape[1])
        out = edges.reduce(self.lin(x), self.aggr_module.how, weights)
        return out if self.bias is None else out + self.bias


class SAGEConv(conv.SAGEConv):
    def forward(self, x: Any, edge_index: Any, size: Any = None) -> Tensor:
        sources, targets = (x, x) if isinstance(x, Tensor) else x
        is_usual = size is None and targets is not None
        is_usual = is_usual and (sources is targets or self.flow == "source_to_target")
        if not (is_usual and _can_fuse(self, sources, edge_index)):
            return super().forward(x, edge_index, size)
        how, neighbors = self.aggr_module.how, self.lin_l
        edges = grouped_edges(
            edge_index, self.flow, sources.shape[0], targets.shape[0], how == "mean"
        )
        if self.project:
            sources = self.lin(sources).relu()
        root: Any = self.lin_r if self.root_weight else None
        if (
            sources is targets
            and _is_only_linear(neighbors)
            and _is_only_linear(root)
            and root.bias is None
            and not torch.is_autocast_enabled(_segments.KERNEL_DEVICE)
        ):
            out = sage_layer(sources, edges, how, neighbors.weight, neighbors.bias, root.weight)
        else:
            out = neighbors(edges.reduce(sources, how))
            out = out if root is None else out + root(targets)
        return functional.normalize(out, dim=-1) if self.normalize else out


class GATConv(conv.GATConv):
    edge_update = _with_our_softmax(conv.GATConv.edge_update)

    def forward(
        self,
        x: Any,
        edge_index: Any,
        edge_attr: Tensor | None = None,
        size: Any = None,
        return_attention_weights: bool | None = None,
    ) -> Any:
        is_usual = edge_attr is None and size is None and return_attention_weights is None
        is_usual = is_usual and self.lin is not None and self.flow == "source_to_target"
        if not (is_usual and _can_fuse(self, x, edge_index)):
            return super().forward(x, edge_index, edge_attr, size, return_attention_weights)
        edges, pairs = attention_edges(edge_index, self.flow, x.shape[0], self.add_self_loops)
        heads = self.lin(x).view(-1, self.heads, self.out_channels)
        halves = (heads * torch.stack([self.att_src, self.att_dst])).sum(-1).flatten(0, 1)
        scores = functional.leaky_relu(pairs.reduce(halves, "sum"), self.negative_slope)
        shares = segment_softmax(scores, edges.targets.offsets)
        shares = functional.dropout(shares, self.dropout, self.training)
        out = edges.reduce(heads, self.aggr_module.how, shares)
        out = out.flatten(1) if self.concat else out.mean(1)
        if getattr(self, "res", None) is not None:
            out = out + self.res(x)
        return out if self.bias is None else out + self.bias


class GATv2Conv(conv.GATv2Conv):
    edge_update = _with_our_softmax(conv.GATv2Conv.edge_update)


class TransformerConv(conv.TransformerConv):
    message = _with_our_softmax(conv.TransformerConv.message)


_LAYERS = {
    layer.__base__: layer for layer in (GCNConv, SAGEConv, GATConv, GATv2Conv, TransformerConv)
}


def _convert(model: Model) -> Model:
    if type(model) in _LAYERS:
        model.__class__ = _LAYERS[type(model)]
    if type(model) in _REPLACED:
        return _SegmentAggregation(_REPLACED[type(model)]).train(model.training)
    for name, child in list(model.named_children()):
        if (converted := _convert(child)) is not child:
            model.register_module(name, converted)
    return model


def convert(model: Model) -> Model:
    """Replaces the sum, mean, min and max aggregations within `model`, and the softmax of GATConv,
    GATv2Conv and TransformerConv. GCNConv, SAGEConv and GATConv no longer build their messages.
    Returns the model.

    Its parameters and its state_dict() stay as they are. So do modules of any other class.
    """
    model = _convert(model)
    if sum(isinstance(layer, (GCNConv, SAGEConv, GATConv)) for layer in model.modules()) > 1:
        share_edges_within(model)
    return model
