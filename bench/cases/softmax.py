"""segment_softmax, forward and backward."""

from collections.abc import Callable
from functools import cache, partial

import torch
from torch import Tensor

import segops

from ..shim import Shim
from . import data
from .case import Case, compiled, recipe
from .segment import TOLERANCES, Shape

Way = Callable[[Tensor], Tensor]


def softmax(shim: Shim, shape: Shape, words: list[str]) -> Case:
    """`words` may have "backward", and "ids" or "shuffled" ones in place of offsets."""
    x = torch.randn(shape.rows, shape.width, dtype=shape.dtype)
    ids = shape.draw(shape.rows, shape.segments)
    ids = ids if "shuffled" in words else ids.sort().values
    if "ids" in words or "shuffled" in words:
        indices, ours = ids, partial(segops.segment_softmax, ids=ids, num_segments=shape.segments)
    else:
        indices = torch.searchsorted(ids, torch.arange(shape.segments + 1))
        ours = partial(segops.segment_softmax, offsets=indices)

    def plain(x: Tensor) -> Tensor:
        zeros, wide_ids = x.new_zeros(shape.segments, shape.width), ids[:, None].expand_as(x)
        largest = zeros.scatter_reduce(0, wide_ids, x.detach(), "amax", include_self=False)
        powers = (x - largest.index_select(0, ids)).exp()
        return powers / zeros.index_add(0, ids, powers).index_select(0, ids)

    is_backward = "backward" in words
    grad = torch.rand_like(x) if is_backward else None

    def prepare(way: Way, x: Tensor) -> Callable[[], Tensor]:
        if grad is None:
            return partial(way, x)
        x = x.detach().requires_grad_()
        out, upstream = way(x), grad.to(x.dtype)
        return lambda: torch.autograd.grad(out, x, upstream, retain_graph=True)[0]

    def peer(way: Way) -> Callable[[], Tensor]:
        """Its forward pass, which may compile, runs only if it races."""
        prepared = cache(partial(prepare, way, x))
        return lambda: prepared()()

    return Case(
        reads=x.nbytes * (1 + is_backward) + indices.nbytes,
        writes=x.nbytes,
        ours=prepare(ours, x),
        expected=lambda: prepare(plain, x.double())(),
        peers={"torch": peer(plain), "compiled": peer(compiled(plain))},
        tolerance=TOLERANCES.get(shape.dtype, 1e-4),
        slack=1e-6 * is_backward,
    )


SHAPES = {
    "more/softmax 2500000x8 169343 zipf": Shape(2_500_000, 8, 169343, data.zipf),
    "more/softmax 2^24x1 2^19 even": Shape(2**24, 1, 2**19),
    "shapes/softmax giant 2^24x1 1": Shape(2**24, 1, 1, data.constant),
    "shapes/softmax empty 2^20x4 2^24 even": Shape(2**20, 4, 2**24),
    "shapes/softmax 2^23x3 2^20 even": Shape(2**23, 3, 2**20),
    "shapes/softmax 2^18x128 2^13 even": Shape(2**18, 128, 2**13),
    "shapes/softmax bf16 2^22x8 2^18 even": Shape(2**22, 8, 2**18, dtype=torch.bfloat16),
    "shapes/softmax ids 2^22x4 2^18 even": Shape(2**22, 4, 2**18),
    "shapes/softmax shuffled 2500000x8 169343 even": Shape(2_500_000, 8, 169343),
    "shapes/softmax backward 2500000x8 169343 zipf": Shape(2_500_000, 8, 169343, data.zipf),
    "small/softmax 13264x8 2708 even": Shape(13264, 8, 2708),
}
CASES = {name: recipe(softmax, shape, name.split()) for name, shape in SHAPES.items()}
