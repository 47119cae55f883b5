"""PyTorch Geometric's aggregations on the segment kernels: `segops.pyg.convert(model)`."""

from typing import TypeVar

from torch import Tensor
from torch.nn import Module
from torch_geometric.nn import aggr

from .scatter import scatter, segment_csr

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


def convert(model: Model) -> Model:
    """Replaces the sum, mean, min and max aggregations within `model`, and returns it.

    Its parameters and its state_dict() stay as they are. So do aggregations of any other class.
    """
    if type(model) in _REPLACED:
        return _SegmentAggregation(_REPLACED[type(model)]).train(model.training)
    for name, child in list(model.named_children()):
        if (converted := convert(child)) is not child:
            model.register_module(name, converted)
    return model
