"""segment_reduce with an index and weights, or by ids in any order, and group."""

from functools import partial
from typing import Any

import torch
from torch import Tensor

import segops

from ..shim import Shim
from . import data
from .case import Case, Peers, compiled, recipe
from .segment import TOLERANCES, Shape


def gather(shim: Shim, shape: Shape, table: int, draw_index: data.Distribution) -> Case:
    """The floor reads each row of x once, which only a table that fits in L2 can reach."""
    ids, index = shape.draw(shape.rows, shape.segments).sort().values, draw_index(shape.rows, table)
    offsets = torch.searchsorted(ids, torch.arange(shape.segments + 1))
    x = torch.rand(table, shape.width, dtype=shape.dtype)
    weights = torch.rand(shape.rows, dtype=shape.dtype)
    matrix = torch.sparse_csr_tensor(offsets.int(), index.int(), weights, (shape.segments, table))

    def plain(x: Tensor, weights: Tensor) -> Tensor:
        return x.new_zeros(shape.segments, shape.width).index_add_(
            0, ids, x[index] * weights[:, None]
        )

    peers: Peers = {
        "torch": partial(plain, x, weights),
        "compiled": partial(compiled(plain), x, weights),
        "cusparse": lambda: matrix @ x,
    }
    return Case(
        reads=len(index.unique()) * x[0].nbytes + index.nbytes + weights.nbytes + offsets.nbytes,
        writes=shape.segments * x[0].nbytes,
        ours=partial(segops.segment_reduce, x, "sum", offsets, index=index, weights=weights),
        expected=lambda: plain(x.double(), weights.double()),
        peers=peers,
        tolerance=TOLERANCES.get(shape.dtype, 1e-4),
    )


def group(shim: Shim, shape: Shape) -> Case:
    ids = shape.draw(shape.rows, shape.segments)
    return Case(
        reads=ids.nbytes,
        writes=4 * (shape.rows + shape.segments + 1),
        ours=lambda: segops.group(ids, shape.segments).order,
        expected=lambda: ids.argsort(stable=True).int(),
        peers={"torch": lambda: ids.argsort(stable=True)},
    )


def scatter(shim: Shim, shape: Shape, is_max: bool) -> Case:
    ids = shape.draw(shape.rows, shape.segments)
    x = torch.rand(shape.rows, shape.width, dtype=shape.dtype)

    def plain(x: Tensor) -> Tensor:
        zeros, wide_ids = x.new_zeros(shape.segments, shape.width), ids[:, None].expand_as(x)
        if is_max:
            return zeros.scatter_reduce_(0, wide_ids, x, "amax", include_self=False)
        return zeros.scatter_add_(0, wide_ids, x)

    how: Any = "max" if is_max else "sum"
    return Case(
        reads=x.nbytes + ids.nbytes,
        writes=shape.segments * x[0].nbytes,
        ours=partial(segops.segment_reduce, x, how, ids=ids, num_segments=shape.segments),
        expected=lambda: plain(x.double()),
        peers={"torch": partial(plain, x), "compiled": partial(compiled(plain), x)},
        tolerance=TOLERANCES.get(shape.dtype, 1e-4),
    )


GATHERS = {
    "more/gather 2500000x128 169343 zipf": (
        Shape(2_500_000, 128, 169343, data.mild_zipf),
        169343,
        data.mild_zipf,
    ),
    "more/gather 2^22x16 2^18 even": (Shape(2**22, 16, 2**18), 2**18, data.uniform),
    "more/gather 2^19x64 16384 of 10^6 zipf": (
        Shape(2**19, 64, 16384, data.mild_zipf),
        10**6,
        data.mild_zipf,
    ),
    "shapes/gather giant 2^20x64 1": (Shape(2**20, 64, 1, data.constant), 2**16, data.uniform),
    "shapes/gather 2^22x1 2^18 zipf": (Shape(2**22, 1, 2**18, data.mild_zipf), 2**18, data.uniform),
}
GROUPS = {
    "more/group 2500000 169343 even": Shape(2_500_000, 1, 169343),
    "more/group 2500000 169343 hot": Shape(2_500_000, 1, 169343, data.hot),
    "shapes/group 2^17 64 even": Shape(2**17, 1, 64),
}
SCATTERS = {
    "more/scatter sum 2500000x128 169343 zipf": Shape(2_500_000, 128, 169343, data.mild_zipf),
    "more/scatter sum 2^22x16 2^18 even": Shape(2**22, 16, 2**18),
    "more/scatter sum 2^21x128 2^17 hot": Shape(2**21, 128, 2**17, data.hot),
    "more/scatter sum bf16 2^21x64 2^16 zipf": Shape(
        2**21, 64, 2**16, data.mild_zipf, dtype=torch.bfloat16
    ),
    "more/scatter max 2^21x64 2^16 even": Shape(2**21, 64, 2**16),
    "shapes/scatter sum 2^24x1 2^19 even": Shape(2**24, 1, 2**19),
    "shapes/scatter sum 2^22x8 2^18 zipf": Shape(2**22, 8, 2**18, data.mild_zipf),
    "shapes/scatter sum 2^18x64 2^14 even": Shape(2**18, 64, 2**14),
    "shapes/scatter max 2^22x3 2^17 even": Shape(2**22, 3, 2**17),
    "small/scatter sum 13264x64 2708 even": Shape(13264, 64, 2708),
}
CASES = (
    {name: recipe(gather, *args) for name, args in GATHERS.items()}
    | {name: recipe(group, shape) for name, shape in GROUPS.items()}
    | {name: recipe(scatter, shape, "max" in name.split()) for name, shape in SCATTERS.items()}
)
