"""What the extension needs to know about an array library."""

import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, reduce
from typing import Any, NamedTuple

from . import _native

# In the order of segops_type: a space's name for each type, and the libraries' name.
TYPES = {
    "u8": "uint8",
    "i8": "int8",
    "u16": "uint16",
    "i16": "int16",
    "u32": "uint32",
    "i32": "int32",
    "u64": "uint64",
    "i64": "int64",
    "f16": "float16",
    "bf16": "bfloat16",
    "f32": "float32",
    "f64": "float64",
    "b128": "complex128",
}
DLPACK_CUDA = 2


class Shortcuts(NamedTuple):
    """Addresses of C++ predicates on the at::Tensor that lies at `offset` in a Python object."""

    offset: int
    is_neg: int
    is_conj: int
    requires_grad: int  # takes the TensorImpl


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
    export: Callable[[Any], object]  # a "dltensor" capsule, made without waiting for any stream
    stream: Callable[[int], int]
    is_neg: Callable[[Any], bool] | None = None
    is_conj: Callable[[Any], bool] | None = None
    shortcuts: Shortcuts | None = None
    # Before and after one of the user's own ops:
    refuse_if_deterministic: Callable[[str, str], None] = lambda what, remedy: None
    note_writes: Callable[[str, Sequence[Any], Sequence[Any]], None] = lambda name, every, out: None
    device_type: int = DLPACK_CUDA

    @cached_property
    def native(self) -> object:
        return _native.framework(self)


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

    return Framework(
        array_type=cupy.ndarray,
        name="cupy.ndarray",
        to_gpu="cupy.asarray()",
        dtypes=tuple(TYPES.values()),
        empty=empty,
        contiguous=convert,
        promote=promote,
        export=lambda x: x.__dlpack__(stream=-1),
        stream=lambda device: cupy.cuda.get_current_stream(device).ptr,
    )


def framework_of(array: object, name: str) -> Framework:
    """The library that `array` belongs to. `name` is what an error calls the array."""
    if isinstance(array, getattr(sys.modules.get("cupy"), "ndarray", ())):
        return _cupy()
    if isinstance(array, getattr(sys.modules.get("torch"), "Tensor", ())):
        from ._torch.eager import TORCH

        return TORCH
    kind = type(array)
    raise TypeError(
        f"{name} is a {kind.__module__}.{kind.__qualname__}, but segops takes CUDA arrays of "
        "PyTorch or CuPy: convert it with torch.as_tensor(..., device='cuda') or cupy.asarray(...)"
    )
