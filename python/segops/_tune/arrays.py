"""The device arrays in a call, and the memory that they cover."""

import sys
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import Any

from .._frameworks import framework_of, is_tensor
from .._types import TYPES

_TYPE_CODES = {kind.name: code for code, kind in enumerate(TYPES.values())}
_SIZES = [kind.size for kind in TYPES.values()]
_PARTS = {"complex32": "float16", "complex64": "float32", "complex128": "float64"}


def is_array(value: Any) -> bool:
    return is_tensor(value) or isinstance(value, getattr(sys.modules.get("cupy"), "ndarray", ()))


def dtype_name(array: Any) -> str:
    return str(array.dtype).removeprefix("torch.")


def leaves(name: str, value: Any) -> Iterator[tuple[str, Any]]:
    """Opens containers, and Triton's wrappers of a tensor."""
    if isinstance(value, tuple | list | Mapping):
        for index, item in value.items() if isinstance(value, Mapping) else enumerate(value):
            yield from leaves(f"{name}[{index!r}]", item)
    else:
        base = None if is_array(value) else getattr(value, "base", None)
        yield name, base if is_array(base) else value


def _is_on_device(value: Any) -> bool:
    if not is_array(value) or getattr(value, "is_meta", False):
        return False
    return value.__dlpack_device__()[0] == framework_of(value, "an array").device_type


def device_arrays(named: Mapping[str, Any]) -> dict[str, Any]:
    return {
        path: leaf
        for name, value in named.items()
        for path, leaf in leaves(name, value)
        if _is_on_device(leaf)
    }


def device_of(array: Any) -> int:
    return array.__dlpack_device__()[1]


def on_device_of(array: Any) -> AbstractContextManager[Any]:
    return sys.modules["torch"].cuda.device_of(array) if is_tensor(array) else array.device


def stream_of(array: Any) -> int:
    return framework_of(array, "an array").stream(device_of(array))


def is_capturing(array: Any) -> bool:
    if is_tensor(array):
        return array.is_cuda and sys.modules["torch"].cuda.is_current_stream_capturing()
    return sys.modules["cupy"].cuda.get_current_stream(device_of(array)).is_capturing()


def address(array: Any) -> int:
    return array.data_ptr() if is_tensor(array) else array.data.ptr


def strides(array: Any) -> tuple[int, ...]:
    """In bytes."""
    return tuple(s * array.itemsize for s in array.stride()) if is_tensor(array) else array.strides


def as_array(value: Any, like: Any) -> Any:
    """A contiguous array of the library, device and type of `like`."""
    if is_tensor(like):
        value = sys.modules["torch"].as_tensor(value, dtype=like.dtype, device=like.device).detach()
    elif value is not like:
        value = sys.modules["cupy"].asarray(value, like.dtype)
    return framework_of(like, "an array").contiguous(value)


def empty(like: Any, shape: tuple[int, ...]) -> Any:
    return framework_of(like, "an array").empty(like, shape, None)


def assign(array: Any, value: Any) -> None:
    """Unseen by autograd."""
    (array.data if is_tensor(array) else array)[...] = value


@dataclass
class Region:
    """From the first element of some arrays to the last. An unknown type counts as bytes."""

    start: int
    end: int
    type: int
    names: list[str] = field(default_factory=list)

    @property
    def count(self) -> int:
        return (self.end - self.start) // _SIZES[self.type]


def region_of(name: str, array: Any) -> Region:
    reaches = [(size - 1) * step for size, step in zip(array.shape, strides(array), strict=True)]
    start = address(array) + sum(min(reach, 0) for reach in reaches)
    length = 0 if 0 in array.shape else sum(map(abs, reaches)) + array.itemsize
    kind = _PARTS.get(dtype_name(array), dtype_name(array))
    return Region(start, start + length, _TYPE_CODES.get(kind, _TYPE_CODES["uint8"]), [name])


def regions_of(arrays: Mapping[str, Any]) -> list[Region]:
    """Arrays that overlap share one. They come in the order of the arrays."""
    merged: list[Region] = []
    for region in sorted(map(region_of, arrays, arrays.values()), key=lambda r: r.start):
        if merged and region.start < merged[-1].end:
            last = merged[-1]
            last.end = max(last.end, region.end)
            last.type = last.type if last.type == region.type else _TYPE_CODES["uint8"]
            last.names += region.names
        elif region.count:
            merged.append(region)
    order = {name: i for i, name in enumerate(arrays)}
    return sorted(merged, key=lambda region: min(map(order.__getitem__, region.names)))
