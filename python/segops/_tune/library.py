"""segtune.h, and the lookup of segops.h, through ctypes."""

import ctypes
import json
from collections.abc import Sequence
from ctypes import (
    CFUNCTYPE,
    POINTER,
    byref,
    c_char_p,
    c_double,
    c_int,
    c_int64,
    c_size_t,
    c_uint16,
    c_uint64,
    c_void_p,
)
from functools import cache
from pathlib import Path
from typing import Any

from .._binding import Json
from .._native import Error

STOPPED, ERR_ARGUMENT, ERR_SPACE, ERR_COMPILE, ERR_RESOURCES, ERR_CUDA = -1, 1, 2, 6, 7, 8
ERR_IO, ERR_MEMORY, ERR_DATA = 10, 11, 13


class Sized(ctypes.Structure):
    def __init__(self, **fields: Any) -> None:
        super().__init__(size=ctypes.sizeof(self), **fields)


def _fields(*groups: tuple[Any, str]) -> list[tuple[str, Any]]:
    return [("size", c_size_t), *((name, kind) for kind, names in groups for name in names.split())]


class Progress(Sized):
    _fields_ = _fields(
        (c_size_t, "buckets ended_buckets"), (c_double, "done seconds"), (c_int64, "trials")
    )


class Call(Sized):
    _fields_ = _fields(
        (c_char_p, "op"),
        (POINTER(c_int64), "shape"),
        (c_size_t, "axes"),
        (POINTER(c_void_p), "args expected"),
        (c_size_t, "arg_count"),
        (c_char_p, "reference_name"),
    )


OnProgress = CFUNCTYPE(c_int, c_void_p, POINTER(Progress))
OnNotice = CFUNCTYPE(None, c_void_p, c_char_p)


class Options(Sized):
    _fields_ = _fields(
        (c_char_p, "space space_text cache only workload replay"),
        (c_int64, "trials"),
        (c_double, "seconds"),
        (c_char_p, "strategy"),
        (c_uint64, "seed"),
        (c_char_p, "objective l2 timer launch"),
        (c_double, "timeout"),
        (c_int64, "memory_bytes"),
        (c_char_p, "devices shard"),
        (c_int, "refresh force tune_compiler"),
        (c_char_p, "worker"),
        (OnProgress, "progress"),
        (OnNotice, "notice"),
        (c_void_p, "user"),
        (POINTER(Call), "call"),
    )


class Array(Sized):
    _fields_ = _fields(
        (c_char_p, "name"),
        (c_void_p, "data"),
        (c_int64, "count"),
        (c_int, "type unchecked written"),
    )


Enqueue = CFUNCTYPE(c_int, c_void_p, c_void_p, c_void_p)
TakesPointer = CFUNCTYPE(c_int, c_void_p, c_void_p)
Results = CFUNCTYPE(c_int, c_void_p, POINTER(POINTER(Array)), POINTER(c_size_t))


class Callbacks(Sized):
    _fields_ = _fields(
        (c_char_p, "op"),
        (POINTER(c_int64), "shape"),
        (c_size_t, "axes"),
        (Enqueue, "enqueue"),
        (TakesPointer, "reset"),
        (c_void_p, "check user stream"),
        (POINTER(Array), "arrays"),
        (c_size_t, "array_count"),
        (Results, "results"),
        (TakesPointer, "reference prepare"),
        (POINTER(c_uint16), "listed"),
        (c_size_t, "listed_count listed_params"),
    )


class _HandleOptions(Sized):
    _fields_ = _fields(
        (c_void_p, "spaces caches"),
        (c_char_p, "space_text"),
        (c_void_p, "cache_data"),
        (c_size_t, "cache_bytes"),
    )


class TuningError(Error):
    """Tuning found no winner. `rejected` says what was wrong with each candidate."""

    code = 0
    rejected: Sequence[Json] = ()


@cache
def _load(name: str) -> ctypes.CDLL:
    library = ctypes.CDLL(str(next(Path(__file__).parents[1].glob(f"lib{name}.so.*"))))
    getattr(library, f"{name}_last_error").restype = c_char_p
    return library


def c_array(kind: Any, items: Sequence[Any]) -> Any:
    return (kind * len(items))(*items)


def _raise_if(code: int, library: str, rejected: Sequence[Json] = ()) -> None:
    if not code:
        return
    message = getattr(_load(library), f"{library}_last_error")().decode(errors="replace")
    if code in (ERR_ARGUMENT, ERR_SPACE):
        raise ValueError(message)
    error = TuningError(message)
    error.code, error.rejected = code, rejected
    raise error


def _take_json(text: c_char_p, library: str) -> Json:
    parsed = json.loads(text.value or "{}")
    getattr(_load(library), f"{library}_free")(text)
    return parsed


def tune(options: Options, callbacks: Callbacks | None) -> Json:
    """Gives what `segtune --json` prints."""
    library, text = _load("segtune"), c_char_p()
    if callbacks is None:
        code = library.segtune_space(byref(options), byref(text))
    else:
        code = library.segtune_function(byref(options), byref(callbacks), byref(text))
    run = _take_json(text, "segtune")
    _raise_if(code, "segtune", run.get("rejected", ()))
    return run


def positions(config: int, count: int) -> tuple[int, ...]:
    found = (c_uint16 * count)()
    _load("segtune").segtune_config_positions(c_void_p(config), found, c_size_t(count))
    return tuple(found)


def fail(code: int, reason: str) -> int:
    """What a callback returns to fail."""
    return _load("segtune").segtune_fail(code, reason.encode(errors="replace"))


def explain(space: str, name: str, shape: Sequence[int]) -> Json:
    """Reads the caches anew."""
    library, handle, op, text = _load("segops"), c_void_p(), c_void_p(), c_char_p()
    options = _HandleOptions(space_text=space.encode())
    _raise_if(library.segops_open(byref(options), byref(handle)), "segops")
    try:
        _raise_if(library.segops_find(handle, name.encode(), byref(op)), "segops")
        axes = c_array(c_int64, shape), c_size_t(len(shape))
        _raise_if(library.segops_explain(op, *axes, byref(text)), "segops")
    finally:
        library.segops_close(handle)
    return _take_json(text, "segops")
