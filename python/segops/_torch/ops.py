"""torch.ops.segops: schemas, kernels, and the shapes that tracing needs."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from .. import _native
from .eager import common_dtype, native_bincount, run

library = torch.library.Library("segops", "DEF")
Fake = Callable[..., Any]


def _define(schema: str, function: Callable[..., Any]) -> Callable[[Fake], Fake]:
    """Defines an op whose arguments are those of `function` and `check`; decorates its fake."""
    name, rest = schema.split("(", 1)
    arguments, result = rest.split(") -> ")

    def register(fake: Fake) -> Fake:
        library.define(
            f"{name}({arguments}, *, bool check=False) -> {result}",
            tags=torch.Tag.pt2_compliant_tag,
        )
        parameters = getattr(torch.ops.segops, name).default._schema.arguments[:-1]
        defaults = tuple(parameter.default_value for parameter in parameters)

        # The dispatcher leaves out trailing arguments that have their default values.
        def kernel(*args: Any, check: bool = False) -> Any:
            return run(function, check, *args, *defaults[len(args) :])

        def shapes(*args: Any, check: bool = False) -> Any:
            return fake(*args, *defaults[len(args) :])

        # For every device, so that a CPU tensor gets the extension's advice.
        library.impl(name, kernel, "CompositeExplicitAutograd")
        torch.library.register_fake(f"segops::{name}", shapes, lib=library)
        return fake

    return register


def _size_from_data() -> int:
    return torch.library.get_ctx().new_dynamic_size()


@_define(
    "bincount(Tensor x, Tensor? weights=None, SymInt minlength=0, SymInt? length=None) -> Tensor",
    native_bincount,
)
def _bincount(x: Tensor, weights: Tensor | None, minlength: int, length: int | None) -> Tensor:
    dtype = torch.int64
    if weights is not None:
        dtype = torch.float32 if weights.dtype == torch.float32 else torch.float64
    return x.new_empty(_size_from_data() if length is None else length, dtype=dtype)


@_define("histc(Tensor x, SymInt bins=100, Scalar min=0, Scalar max=0) -> Tensor", _native.histc)
def _histc(x: Tensor, bins: int, min: float, max: float) -> Tensor:
    return x.new_empty(bins, dtype=torch.int64)


@_define(
    'segment_reduce(Tensor x, str reduce="sum", Tensor? offsets=None, Tensor? ids=None, '
    "SymInt? num_segments=None, Scalar fill=0) -> Tensor",
    _native.segment_reduce,
)
def _segment_reduce(
    x: Tensor,
    reduce: str,
    offsets: Tensor | None,
    ids: Tensor | None,
    num_segments: int | None,
    fill: float,
) -> Tensor:
    if num_segments is None:
        num_segments = _size_from_data() if offsets is None else offsets.shape[0] - 1
    return x.new_empty((num_segments, *x.shape[1:]))


@_define(
    "segment_reduce_backward(Tensor grad, str reduce, Tensor? offsets, Tensor? ids, SymInt rows, "
    "Tensor? x, Tensor? out) -> Tensor",
    _native.segment_backward,
)
def _segment_reduce_backward(
    grad: Tensor, reduce: str, offsets: Tensor | None, ids: Tensor | None, rows: int, *saved: Any
) -> Tensor:
    return grad.new_empty((rows, *grad.shape[1:]))


def is_skipped(shape: Sequence[int]) -> bool:
    """Whether cat ignores an input. One whose size depends on data is never ignored."""
    if len(shape) != 1:
        return False
    if isinstance(shape[0], int):
        return shape[0] == 0
    from torch.fx.experimental.symbolic_shapes import statically_known_true

    return statically_known_true(shape[0] == 0)


@_define("cat(Tensor[] xs, int dim=0) -> Tensor", _native.cat)
def _cat(xs: Sequence[Tensor], dim: int) -> Tensor:
    shapes = [x.shape for x in xs if not is_skipped(x.shape)]
    joined = list(shapes[0]) if shapes else [0]
    if shapes:
        joined[dim] = sum(shape[dim] for shape in shapes)
    return xs[0].new_empty(joined, dtype=common_dtype(xs))


@_define("accuracy(Tensor top_indices, Tensor labels) -> (Tensor, Tensor)", _native.accuracy)
def _accuracy(top_indices: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
    return labels.new_empty((), dtype=torch.float32), labels.new_empty(2, dtype=torch.int64)
