"""Ops of the user's own, from a space file."""

import hashlib
import itertools
import json
import os
import weakref
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

from . import _native
from ._binding import Binding, Json
from ._frameworks import Framework, framework_of, is_tensor
from ._tune.kernel import tune_call, write_space
from ._tune.session import as_budget

_loaded: "weakref.WeakValueDictionary[str, Op]" = weakref.WeakValueDictionary()
_serial_numbers = itertools.count()


class Op:
    """An op of a space, made by `segops.load()` or `segops.kernel()`.

    Pass its arguments by name, or by position with the `out` arrays last. An `out` array that is
    left out is allocated, with the `shape` that the space gives it. An axis that is some array's
    dimension, `count` or type is read from that array; pass any other axis by name. A call returns
    the `out` and `inout` arrays: one as it is, several as a tuple.
    """

    def __init__(self, binding: Binding, path: str = "", deterministic: bool = False) -> None:
        self.name, self._binding = binding.name, binding
        self._path, self._deterministic = path, deterministic
        self._positional = tuple(arg["name"] for arg in binding.positional)
        self._names = tuple(item["name"] for item in binding.axes + binding.args)
        self._roles = {arg["name"]: arg["role"] for arg in binding.positional}
        self._written = tuple(a["name"] for a in binding.args if a["role"] in ("out", "inout"))
        self._made = [a["name"] for a in binding.args if a["role"] == "out" and not a["optional"]]
        # Names the op in a PyTorch graph, which may be cached, or run by another process.
        self._key = json.dumps(
            [path, self.name, deterministic, _digest(binding), next(_serial_numbers)]
        )
        _loaded[self._key] = self

    def __repr__(self) -> str:
        axes = ", ".join(axis["name"] for axis in self._binding.axes)
        return f"<segops.Op {self.name}({', '.join(self._positional)}) with axes ({axes})>"

    def __reduce__(self) -> tuple[Any, ...]:
        return _load, (self._path, self.name, self._deterministic)

    def __deepcopy__(self, memo: object) -> "Op":
        return self

    def __call__(self, /, *args: Any, **named: Any) -> Any:
        values = self._bind(args, named)
        name, first = self._first_array(values)
        if name is None:
            raise TypeError("pass at least one array, if only an output: it decides the device")
        if is_tensor(first):
            import segops._torch as pytorch  # as in _calls.dispatch()

            written = pytorch.loaded.route(self, first, values)
        else:
            written = self._launch(framework_of(first, name), values)
        return written[0] if len(written) == 1 else written

    def explain(self, /, *args: Any, **named: Any) -> Json:
        """See `segops.explain()`. Takes the arguments of a call, or only the axes."""
        values = self._bind(args, named)
        name, first = self._first_array(values)
        native = framework_of(first, name).native if name else None
        return json.loads(_native.launch(native, _native.EXPLAIN, self._binding, **values))

    def tune(
        self,
        /,
        *args: Any,
        reference: Callable[..., Any] | None = None,
        budget: int | None = None,
        **named: Any,
    ) -> "Op":
        """Tunes the op for a call like this one, on copies of its arguments, and returns the op.

        `reference` takes the inputs and returns the outputs, in place of the space's own.
        """
        values = self._bind(args, named)
        name, first = self._first_array(values)
        if name is None:
            raise TypeError("pass at least one array, if only an output: it decides the device")
        tune_call(self._path, self._binding, values, first, reference, as_budget(budget))
        self.reload()
        return self

    @property
    def _fingerprint(self) -> str:
        return self._binding.description["fingerprint"]

    def reload(self) -> None:
        """Reads the caches again, so that later calls get the winners that are there now."""
        _native.reload(self._binding.handle)

    def _bind(self, args: Sequence[Any], named: Json) -> Json:
        """The arguments and axes by name, without those that are None."""
        if len(args) > len(self._positional):
            raise TypeError(f"{len(args)} arguments are too many for {self!r}")
        values = dict(zip(self._positional, args, strict=False))
        for name, value in named.items():
            if name in values:
                raise TypeError(f"{self.name} got two values for {name}")
            if name not in self._names:
                raise TypeError(f"{name} is no argument or axis of {self!r}")
            values[name] = value
        return {name: value for name, value in values.items() if value is not None}

    def _first_array(self, values: Json) -> tuple[str | None, Any]:
        for name, role in self._roles.items():
            if name not in values or role == "scalar":
                continue
            if role != "list":
                return name, values[name]
            if len(values[name]):
                return name, values[name][0]
        return None, None

    def _launch(self, framework: Framework, values: Json) -> tuple[Any, ...]:
        """Returns the `out` and `inout` arrays."""
        if not self._deterministic:
            framework.refuse_if_deterministic(
                f"as far as segops knows, the op {self.name}",
                "if it always gives the same bits, load it with deterministic=True",
            )
        made = framework.plain.launch(self._binding, **values)
        missing = [name for name in self._made if name not in values]
        arrays = values | dict(zip(missing, (made,) if len(missing) == 1 else made, strict=True))
        return tuple(map(arrays.get, self._written))


def _digest(binding: Binding) -> str:
    interface = binding.description | {"fingerprint": None}
    return hashlib.sha256(json.dumps(interface).encode()).hexdigest()[:16]


def _load(path: str, op: str | None, deterministic: bool) -> Op:
    handle, text = _native.open(os.fsencode(path))
    names = json.loads(text)
    if op is None and len(names) == 1:
        op = names[0]
    if op is None or op not in names:
        raise ValueError(f"{path} has the ops {', '.join(names)}: choose one with op=...")
    return Op(Binding(op, handle), os.path.abspath(path), deterministic)


def load(path: str | os.PathLike[str], op: str | None = None, *, deterministic: bool = False) -> Op:
    """Reads a space file, and returns its op as a callable. Needs no GPU.

    The op is served from the same caches as the shipped ones; call `reload()` after tuning. `op`
    names the op where the file has several. `deterministic` promises that the same call gives the
    same bits; without it, PyTorch's deterministic mode refuses the op.
    """
    return _load(os.fsdecode(path), op, deterministic)


def kernel(source: str | os.PathLike[str], *, deterministic: bool = False, **keys: Any) -> Op:
    """Makes an op from CUDA source, or from the path of a file. Needs no GPU.

    The other arguments are the keys of a space. `op` defaults to the first kernel's name.
    """
    return _load(write_space(source, keys), None, deterministic)


@cache
def _load_for_graph(key: str) -> Op:
    path, name, deterministic, digest, _ = json.loads(key)
    op = _load(path, name, deterministic)
    if _digest(op._binding) != digest:
        raise _native.Error(f"the arguments of {name} in {path} have changed: trace it again")
    return op


def op_of_key(key: str) -> Op:
    """The op that a graph names. One that this process does not hold is loaded again."""
    return _loaded.get(key) or _load_for_graph(key)


def reload() -> None:
    """Reads the caches again, for the shipped ops and for all that are loaded.

    Later calls get the winners that are there now, in every thread and in compiled code. A CUDA
    graph keeps the kernels that it has captured.
    """
    _native.reload(None)
    for op in list(_loaded.values()):
        op.reload()
