"""Spaces from keyword arguments, and the tuning of an op on a caller's arrays."""

import ctypes
import json
import os
import re
import tempfile
from collections.abc import Callable, Mapping
from ctypes import c_int64, c_void_p
from pathlib import Path
from typing import Any

from .. import _native
from .._binding import Binding, Json
from .._frameworks import framework_of
from .._types import TYPES, scalar_bytes
from . import arrays, library
from .choices import identifier
from .fingerprint import digest, fingerprint
from .reference import call_reference
from .session import Session, covers_budget, tuning_is_allowed, warn

_SPELLINGS = {kind.name: name for name, kind in TYPES.items()}


def _plain(value: Any) -> Any:
    """For values that JSON lacks."""
    if isinstance(value, range):
        return list(value)
    if isinstance(value, os.PathLike):
        return os.path.abspath(value)
    name = str(getattr(value, "__name__", value)).removeprefix("torch.")
    if name in _SPELLINGS:
        return _SPELLINGS[name]
    if hasattr(value, "tolist"):
        return value.tolist()
    hint = "; a Python reference goes to op.tune()" if callable(value) else ""
    raise TypeError(f"a space cannot hold {value!r}{hint}")


def _place_source(source: Any, files: dict[str, str], name: str) -> str:
    if isinstance(source, os.PathLike) or re.fullmatch(r"[^\n;{]*\.\w+", source):
        return os.path.abspath(source)
    files[name] = source
    return name


def _first_kernel(launch: Any) -> str:
    steps = [launch] if isinstance(launch, Mapping) else launch or ()
    names = (step.get("kernel") or step.get("call") for step in steps if isinstance(step, Mapping))
    return identifier(str(next(filter(None, names), "kernel")).partition("<")[0])


def _with_value(arg: Any) -> Any:
    """op.tune() has the caller's scalars, so a space need not give any."""
    return {"value": 1, **arg} if isinstance(arg, Mapping) and "scalar" in arg else arg


def write_space(source: str | os.PathLike[str], keys: Json) -> str:
    """Gives the path of a space file in the user's cache folder, named after its contents."""
    files: dict[str, str] = {}
    space = {"op": _first_kernel(keys.get("launch")), **keys}
    space["source"] = _place_source(source, files, "kernel.cu")
    reference, include = keys.get("reference"), keys.get("include")
    if isinstance(reference, Mapping) and "source" in reference:
        placed = _place_source(reference["source"], files, "reference.cu")
        space["reference"] = {**reference, "source": placed}
    if isinstance(keys.get("args"), Mapping):
        space["args"] = {name: _with_value(arg) for name, arg in keys["args"].items()}
    if include:
        folders = include if isinstance(include, list | tuple) else [include]
        space["include"] = list(map(os.path.abspath, folders))
    files["space.yaml"] = json.dumps(space, indent=2, ensure_ascii=False, default=_plain)
    home = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    folder = home / "segops" / "kernels" / digest(files)
    for path in (folder.parents[1], folder.parent, folder):
        path.mkdir(0o700, parents=True, exist_ok=True)
    for name, text in files.items():
        if not (folder / name).exists():
            with tempfile.NamedTemporaryFile(
                "w", encoding="utf-8", dir=folder, delete=False
            ) as file:
                file.write(text)
            os.replace(file.name, folder / name)
    return str(folder / "space.yaml")


def _ask(mode: int, binding: Binding, values: Json, like: Any) -> Any:
    return _native.launch(framework_of(like, "an array").native, mode, binding, **values)


def _explain(binding: Binding, values: Json, like: Any) -> Json:
    try:
        return json.loads(_ask(_native.EXPLAIN, binding, values, like))
    except _native.Error:  # the default does not compile or fit, but another may
        return {"match": "default", "record": None}


class _Arguments:
    """A call as segtune_call has it. Keeps what that points to."""

    def __init__(self, binding: Binding, values: Json, like: Any) -> None:
        shape = _ask(_native.SHAPE, binding, values, like)
        self.shape = (c_int64 * len(binding.axes)).from_buffer_copy(shape)
        described = json.loads(_native.describe(binding.op, shape))["args"]
        self._args = [arg for arg in described if arg["present"]]
        self._names = [arg["name"] for arg in described]
        self._values, self._like = values, like
        self._kept: list[Any] = []

    def _pointers(self, found: Json) -> Any:
        self._kept += found.values()
        addresses = {
            name: arrays.address(value) if arrays.is_array(value) else ctypes.addressof(value)
            for name, value in found.items()
        }
        return library.c_array(c_void_p, [addresses.get(name) for name in self._names])

    def _empty(self, arg: Json) -> Any:
        framework = framework_of(self._like, "an array")
        dtype = framework.dtypes[list(TYPES).index(arg["type"])]
        return framework.empty(self._like, tuple(arg["shape"]), dtype)

    def given(self) -> Any:
        found = {}
        for arg in self._args:
            name, value = arg["name"], self._values.get(arg["name"])
            if value is None and arg["role"] == "out":
                found[name] = self._empty(arg)
            elif value is not None and arg["role"] == "scalar":
                found[name] = ctypes.create_string_buffer(scalar_bytes(name, arg["type"], value))
            elif value is not None and arg["role"] != "list":
                found[name] = arrays.as_array(value, value)
        return self._pointers(found)

    def expected(self, reference: Callable[..., Any], order: list[str]) -> Any:
        """The reference gets copies of the outputs, so it may write them or return others."""
        outputs = {a["name"]: a for a in self._args if a["role"] in ("out", "inout")}
        copies = {}
        for name, arg in outputs.items():
            given = self._values.get(name)
            copies[name] = self._empty(arg) if given is None else arrays.empty(given, given.shape)
            if arg["role"] == "inout" and given is not None:
                arrays.assign(copies[name], given)
        named = {n: copies.get(n, self._values[n]) for n in order if n in self._values}
        inputs = [v for name, v in named.items() if outputs.get(name, {}).get("role") != "out"]
        returned = call_reference(reference, named, inputs)
        missing = [name for name in outputs if name not in self._values]
        targets = list(outputs) if len(returned) == len(outputs) else missing
        if len(returned) != len(targets):
            raise ValueError(
                f"the reference returns {len(returned)} arrays, but the outputs are {list(outputs)}"
            )
        for name, value in zip(targets, returned, strict=True):
            array = arrays.as_array(value, copies[name])
            region = arrays.region_of(name, array)
            if region.end - region.start != outputs[name]["count"] * array.itemsize:
                raise ValueError(
                    f"the reference returns the shape {tuple(array.shape)} for {name}, which has "
                    f"{tuple(outputs[name]['shape'])}"
                )
            copies[name] = array
        return self._pointers(copies)


def tune_call(
    path: str,
    binding: Binding,
    values: Json,
    like: Any,
    reference: Callable[..., Any] | None,
    budget: int,
) -> None:
    """`like` is one of the call's arrays."""
    found = _explain(binding, values, like)
    if covers_budget(found, budget) and found["record"]["cache"] != found["caches"][0]["path"]:
        return  # it was shipped; the tuner judges only the cache that it writes
    if not tuning_is_allowed():
        if found["match"] == "default":
            warn(f"{binding.name} is not tuned, as SEGOPS_TUNE is 0")
        return
    if arrays.is_capturing(like):
        raise _native.Error("nothing can be tuned while a graph is being captured")
    with arrays.on_device_of(like):
        arguments = _Arguments(binding, values, like)
        call = library.Call(
            op=binding.name.encode(),
            shape=arguments.shape,
            axes=len(arguments.shape),
            args=arguments.given(),
            arg_count=len(binding.args),
        )
        if reference is not None:
            order = [arg["name"] for arg in binding.positional]
            call.expected = arguments.expected(reference, order)
            call.reference_name = fingerprint(reference).encode()
        session = Session(binding.name)
        session.run(None, space=os.fsencode(path), trials=budget, call=ctypes.pointer(call))
