"""segment_reduce, forward and backward."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import embedding_bag

import segops

from ..shim import Shim
from . import data
from .case import Case, Peers, compiled, recipe

TOLERANCES = {torch.bfloat16: 1e-2, torch.float16: 2e-3}


@dataclass
class Shape:
    rows: int
    width: int
    segments: int
    draw: data.Distribution = data.uniform
    dtype: torch.dtype = torch.float32


class Problem:
    def __init__(self, shape: Shape, how: Any, by_ids: bool) -> None:
        self.how, self.segments = how, shape.segments
        self.x = torch.rand(shape.rows, shape.width, dtype=shape.dtype)
        self.ids = shape.draw(shape.rows, shape.segments).sort().values
        self.offsets = torch.searchsorted(self.ids, torch.arange(shape.segments + 1))
        self.index_bytes = (self.ids if by_ids else self.offsets).nbytes
        self.out_bytes = shape.segments * shape.width * self.x.element_size()
        self.tolerance = TOLERANCES.get(shape.dtype, 1e-4)
        self.by_ids = by_ids
        self._wide_ids = self.ids[:, None].expand_as(self.x)
        self._kind = {"min": "amin", "max": "amax"}.get(how, how)

    def ours(self, x: Tensor) -> Tensor:
        if self.by_ids:
            return segops.segment_reduce(x, self.how, ids=self.ids, num_segments=self.segments)
        return segops.segment_reduce(x, self.how, offsets=self.offsets)

    def scatter(self, x: Tensor, start: float = 0) -> Tensor:
        out = x.new_full((self.segments, x.shape[1]), start)
        return out.scatter_reduce_(0, self._wide_ids, x, self._kind, include_self=False)

    def plain(self, x: Tensor) -> Tensor:
        """With index_add where it can, for which torch.compile writes its own kernels."""
        if self.how in ("min", "max"):
            return self.scatter(x)
        sums = x.new_zeros(self.segments, x.shape[1]).index_add_(0, self.ids, x)
        if self.how == "sum":
            return sums
        sizes = self.ids.new_zeros(self.segments).index_add_(0, self.ids, torch.ones_like(self.ids))
        return sums / sizes.clamp(min=1)[:, None]

    def in_pytorch(self) -> dict[str, Callable[[Tensor], Tensor]]:
        how, offsets, rank = self.how, self.offsets, torch.arange(len(self.ids))
        ways: dict[str, Callable[[Tensor], Tensor]] = {"scatter_reduce": self.scatter}
        if not self.by_ids:
            ways["segment_reduce"] = lambda x: torch.segment_reduce(
                x, how, offsets=offsets, unsafe=True
            )
        if not self.by_ids and how != "min":
            ways["embedding_bag"] = lambda x: embedding_bag(
                rank, x, offsets, mode=how, include_last_offset=True
            )
        if self.by_ids and how == "sum":
            ways["index_add"] = self.plain
        return ways | {"compiled": compiled(self.plain)}


def float_sum_peers(shim: Shim, problem: Problem) -> Peers:
    x, ids, offsets, segments = problem.x, problem.ids, problem.offsets, problem.segments
    rows, width = x.shape
    peers: Peers = {}
    if not problem.by_ids:
        columns, ones = torch.arange(rows, dtype=torch.int32), torch.ones(rows)
        csr = torch.sparse_csr_tensor(offsets.int(), columns, ones, (segments, rows))
        peers["cusparse"] = partial(torch.matmul, csr, x if width > 1 else x[:, 0])
    if width == 1:
        out, keys, runs = torch.empty(segments), torch.empty_like(offsets), offsets.new_empty(1)
        peers["cub_by_key"] = lambda: shim.call("cub_sum_by_key", x, ids, rows, keys, out, runs)
        if not problem.by_ids:
            peers["cub"] = lambda: shim.call("cub_segment_sum", x, offsets, segments, out)
    return peers


def forward(shim: Shim, how: str, shape: Shape, by_ids: bool = False) -> Case:
    problem = Problem(shape, how, by_ids)
    x = problem.x
    peers: Peers = {name: partial(way, x) for name, way in problem.in_pytorch().items()}
    if how == "sum" and x.dtype == torch.float32:
        peers |= float_sum_peers(shim, problem)
    return Case(
        reads=x.nbytes + problem.index_bytes,
        writes=problem.out_bytes,
        ours=partial(problem.ours, x),
        expected=lambda: problem.scatter(x.double()),
        peers=peers,
        tolerance=problem.tolerance,
    )


def backward(shim: Shim, how: str, shape: Shape, by_ids: bool = False) -> Case:
    problem = Problem(shape, how, by_ids)
    x = problem.x.requires_grad_()
    grad = torch.rand(shape.segments, shape.width, dtype=shape.dtype)

    def gradient(way: Callable[[Tensor], Tensor], x: Tensor = x) -> Callable[[], Tensor]:
        out = way(x)
        upstream = grad.to(out.dtype)
        return lambda: torch.autograd.grad(out, x, upstream, retain_graph=True)[0]

    def peer(way: Callable[[Tensor], Tensor]) -> Callable[[], Tensor]:
        """Its forward pass, which may compile, runs only if it races."""
        prepared = cache(partial(gradient, way))
        return lambda: prepared()()

    # scatter_reduce counts the starting value among the ties, even when told to leave it out.
    exact = partial(problem.scatter, start=-1)
    compared = x.nbytes + problem.out_bytes if how in ("min", "max") else 0
    return Case(
        reads=grad.nbytes + problem.index_bytes + compared,
        writes=x.nbytes,
        ours=gradient(problem.ours),
        expected=lambda: gradient(exact, x.detach().double().requires_grad_())(),
        peers={name: peer(way) for name, way in problem.in_pytorch().items()},
        tolerance=problem.tolerance,
    )


zipf, one = data.zipf, data.constant
f64, bf16, f16 = torch.float64, torch.bfloat16, torch.float16

BY_OFFSETS = {
    "more/segment sum 2^26x1 2^22 even": Shape(2**26, 1, 2**22),
    "more/segment sum 2^26x1 2^16 zipf": Shape(2**26, 1, 2**16, zipf),
    "more/segment sum 2^22x16 2^18 zipf": Shape(2**22, 16, 2**18, zipf),
    "more/segment sum 2^20x128 2^17 even": Shape(2**20, 128, 2**17),
    "more/segment mean 2^20x128 2^17 zipf": Shape(2**20, 128, 2**17, zipf),
    "more/segment max f64 2^20x64 2^10 even": Shape(2**20, 64, 2**10, dtype=f64),
    "more/segment mean bf16 2^16x1024 64 even": Shape(2**16, 1024, 64, dtype=bf16),
    "shapes/segment sum citations 2^15x1433 2708 zipf": Shape(2**15, 1433, 2708, zipf),
    "shapes/segment mean posts 2^17x602 2^12 zipf": Shape(2**17, 602, 2**12, zipf),
    "shapes/segment sum bags f16 2^21x64 2^16 even": Shape(2**21, 64, 2**16, dtype=f16),
    "shapes/segment mean voxels 2^23x3 2^20 even": Shape(2**23, 3, 2**20),
    "shapes/segment max clouds 2^19x67 32 even": Shape(2**19, 67, 32),
    "shapes/segment sum giant 2^20x32 1": Shape(2**20, 32, 1, one),
    "shapes/segment sum tiny 2^23x4 2^23 even": Shape(2**23, 4, 2**23),
    "shapes/segment min empty 2^16x8 2^22 even": Shape(2**16, 8, 2**22),
    "narrow/segment sum 2^22x2 2^18 even": Shape(2**22, 2, 2**18),
    "narrow/segment sum 2^22x3 2^18 even": Shape(2**22, 3, 2**18),
    "narrow/segment mean 2^22x4 2^18 zipf": Shape(2**22, 4, 2**18, zipf),
    "small/segment sum 1000x16 100 even": Shape(1000, 16, 100),
    "small/segment mean 10556x64 2708 even": Shape(10556, 64, 2708),
}
BY_IDS = {
    "shapes/segment sum ids 2^25x1 2^21 even": Shape(2**25, 1, 2**21),
    "shapes/segment sum ids 2^21x16 2^17 zipf": Shape(2**21, 16, 2**17, zipf),
    "shapes/segment mean ids products 2^19x100 2^14 zipf": Shape(2**19, 100, 2**14, zipf),
    "shapes/segment max ids pillars 2^22x9 2^17 even": Shape(2**22, 9, 2**17),
    "small/segment sum ids 1000x16 100 even": Shape(1000, 16, 100),
}
BACKWARD = {
    "shapes/segment sum backward 2^19x128 2^16 even": Shape(2**19, 128, 2**16),
    "shapes/segment sum backward 2^25x1 2^21 even": Shape(2**25, 1, 2**21),
    "shapes/segment mean backward ids 2^21x17 2^17 zipf": Shape(2**21, 17, 2**17, zipf),
    "shapes/segment max backward 2^19x64 2^15 even": Shape(2**19, 64, 2**15),
    "shapes/segment max backward ids 2^19x64 2^15 zipf": Shape(2**19, 64, 2**15, zipf),
    "narrow/segment max backward 2^25x1 2^21 even": Shape(2**25, 1, 2**21),
    "narrow/segment max backward 2^23x3 2^19 even": Shape(2**23, 3, 2**19),
    "narrow/segment min backward 2^23x4 2^19 even": Shape(2**23, 4, 2**19),
}
CASES = {
    name: recipe(make, name.split()[1], shape, by_ids=" ids " in name)
    for make, shapes in ((forward, BY_OFFSETS | BY_IDS), (backward, BACKWARD))
    for name, shape in shapes.items()
}
