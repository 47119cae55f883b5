"""PyTorch Geometric's aggregations and softmax on the kernels: `segops.pyg.convert(model)`."""

from types import FunctionType
from typing import Any, TypeVar

from torch import Tensor
from torch.nn import Module
from torch_geometric import utils
from torch_geometric.nn import aggr, conv

from ._ops.softmax import segment_softmax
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


class GATConv(conv.GATConv):
    edge_update = _with_our_softmax(conv.GATConv.edge_update)


class GATv2Conv(conv.GATv2Conv):
    edge_update = _with_our_softmax(conv.GATv2Conv.edge_update)


class TransformerConv(conv.TransformerConv):
    message = _with_our_softmax(conv.TransformerConv.message)


_ATTENTION = {layer.__base__: layer for layer in (GATConv, GATv2Conv, TransformerConv)}


def convert(model: Model) -> Model:
    """Replaces the sum, mean, min and max aggregations within `model`, and the softmax of GATConv,
    GATv2Conv and TransformerConv. Returns the model.

    Its parameters and its state_dict() stay as they are. So do modules of any other class.
    """
    if type(model) in _ATTENTION:
        model.__class__ = _ATTENTION[type(model)]
    if type(model) in _REPLACED:
        return _SegmentAggregation(_REPLACED[type(model)]).train(model.training)
    for name, child in list(model.named_children()):
        if (converted := convert(child)) is not child:
            model.register_module(name, converted)
    return model
