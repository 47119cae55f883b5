from collections.abc import Sequence
from typing import Any

VERSION: str
RUN: int
CHECK: int
EXPLAIN: int
AUTOGRAD: int
DISPATCHER: int

class Error(RuntimeError): ...
class DataError(ValueError): ...

def framework(description: object, /) -> object: ...
def inspect(framework: object, array: Any, name: str, /) -> tuple[int, int, int]: ...
def survey(framework: object, arrays: Sequence[Any], plain_subclass: type, /) -> int: ...
def take_flags() -> tuple[str, bool]: ...
def open(path: bytes, /) -> tuple[object, str]: ...
def find(handle: object | None, name: str, /) -> object: ...
def describe(op: object, shape: tuple[int, ...] | None, device: int | None, /) -> str: ...
def explain(op: object, shape: tuple[int, ...], device: int | None, /) -> str: ...
def bincount(
    framework: object, mode: int, x: Any, weights: Any, minlength: int, length: int | None, /
) -> Any: ...
def histc(framework: object, mode: int, x: Any, bins: int, min: float, max: float, /) -> Any: ...
def segment_reduce(
    framework: object,
    mode: int,
    x: Any,
    reduce: str,
    offsets: Any,
    ids: Any,
    num_segments: int | None,
    fill: float,
    /,
) -> Any: ...
def segment_backward(
    framework: object,
    mode: int,
    grad: Any,
    reduce: str,
    offsets: Any,
    ids: Any,
    rows: int,
    x: Any,
    out: Any,
    /,
) -> Any: ...
def cat(framework: object, mode: int, xs: Sequence[Any], dim: int, /) -> Any: ...
def accuracy(framework: object, mode: int, top_indices: Any, labels: Any, /) -> Any: ...
def custom(
    framework: object,
    mode: int,
    op: object,
    shape: tuple[int, ...],
    arguments: tuple[tuple[str, str, Any], ...],
    /,
) -> None: ...
