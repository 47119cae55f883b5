"""What the extension needs to know about an array library."""

import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, reduce
from typing import Any

from . import _native
from ._runner import Runner
from ._types import TYPES

DLPACK_CUDA = 2


@dataclass
class Framework:
    """An array library. Arrays that it makes are on the device of the array that it is given."""

    array_type: type
    name: str
    to_gpu: str
    dtypes: tuple[Any, ...]  # in the order of TYPES
    empty: Callable[[Any, tuple[int, ...], Any], Any]  # a dtype of None is that of the array
    contiguous: Callable[[Any], Any]
    promote: Callable[[Sequence[Any]], tuple[Any, ...]]
    holds_integers: Callable[[Any], bool]
    running_totals: Callable[[Any], Any]  # in int64, from 0, so one more than the array has
    export: Callable[[Any], object]  # a "dltensor" capsule, made without waiting for any stream
    stream: Callable[[int], int]
    is_neg: Callable[[Any], bool] | None = None
    is_conj: Callable[[Any], bool] | None = None
    is_deterministic: Callable[[], bool] = lambda: False  # whether the library asks for that
    refuse_if_deterministic: Callable[[str, str], None] = lambda what, remedy: None
    device_type: int = DLPACK_CUDA

    @cached_property
    def native(self) -> object:
        return _native.framework(self)

    @cached_property
    def plain(self) -> Runner:
        return Runner(self, _native.RUN)

    @cached_property
    def checked(self) -> Runner:
        return Runner(self, _native.CHECK)

    def shape(self, array: Any, name: str, rank: int | None = None) -> Sequence[int]:
        """The shape of an argument, which must be an array, and of this rank if one is given."""
        if not isinstance(array, self.array_type):
            raise TypeError(
                f"{name} is of {type(array)}, but must be a {self.name}, like the first array"
            )
        shape = array.shape  # type: ignore[attr-defined]
        if rank is not None and len(shape) != rank:
            raise ValueError(f"{name} must be {rank}-D, but is {len(shape)}-D")
        return shape


@cache
def _cupy() -> Framework:
    import cupy

    def empty(like: Any, shape: tuple[int, ...], dtype: Any) -> Any:
        with like.device:
            return cupy.empty(shape, like.dtype if dtype is None else dtype)

    def convert(x: Any, dtype: Any = None) -> Any:
        with x.device:
            return x.astype(x.dtype if dtype is None else dtype, order="C", copy=False)

    def promote(xs: Sequence[Any]) -> tuple[Any, ...]:
        dtype = reduce(cupy.promote_types, {x.dtype for x in xs})
        return tuple(convert(x, dtype) for x in xs)

    def running_totals(x: Any) -> Any:
        with x.device:
            totals = cupy.zeros(x.shape[0] + 1, "int64")
            cupy.cumsum(x, dtype="int64", out=totals[1:])
        return totals

    return Framework(
        array_type=cupy.ndarray,
        name="cupy.ndarray",
        to_gpu="cupy.asarray()",
        dtypes=tuple(kind.name for kind in TYPES.values()),
        empty=empty,
        contiguous=convert,
        promote=promote,
        holds_integers=lambda x: x.dtype.kind in "iub",
        running_totals=running_totals,
        export=lambda x: x.__dlpack__(stream=-1),
        stream=lambda device: cupy.cuda.get_current_stream(device).ptr,
    )


def is_tensor(array: object) -> bool:
    """Until PyTorch is imported, nothing is one."""
    return isinstance(array, getattr(sys.modules.get("torch"), "Tensor", ()))


def framework_of(array: object, name: str) -> Framework:
    """The library that `array` belongs to. `name` is what an error calls the array."""
    if isinstance(array, getattr(sys.modules.get("cupy"), "ndarray", ())):
        return _cupy()
    if is_tensor(array):
        from ._torch import framework

        return framework.TORCH
    kind = type(array)
    raise TypeError(
        f"{name} is a {kind.__module__}.{kind.__qualname__}, but segops takes CUDA arrays of "
        "PyTorch or CuPy: convert it with torch.as_tensor(..., device='cuda') or cupy.asarray(...)"
    )
