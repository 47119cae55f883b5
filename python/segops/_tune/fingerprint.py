"""A hash of what a callable runs: its code, and the functions and constants that it names."""

import ast
import dis
import enum
import functools
import hashlib
import inspect
import sys
import sysconfig
from collections.abc import Iterator, Mapping
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

_PLAIN = (bool, int, float, complex, str, bytes, range, type(None), enum.Enum)
# Where wrappers keep what they run: partials, methods, Triton's and CuPy's kernels, and our ops.
_HOLDERS = ["__wrapped__", "__func__", "__self__", "func", "args", "keywords", "fn", "wrapped"]
_HOLDERS += ["values", "value", "code", "options", "_fingerprint", "_function"]


def digest(*parts: Any) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


def _package(value: Any) -> str:
    name = value.__name__ if isinstance(value, ModuleType) else getattr(value, "__module__", "")
    return str(name).partition(".")[0]


def _is_installed(package: str) -> bool:
    if package == "segops":
        return True
    file = getattr(sys.modules.get(package), "__file__", None) or ""
    is_standard = package in sys.stdlib_module_names and package != "__main__"
    return is_standard or "-packages/" in file or file.startswith(sysconfig.get_path("stdlib"))


def _holds_code(value: Any) -> bool:
    return callable(value) or _package(type(value)) in ("triton", "segops")


def _codes(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _codes(constant)


class _Walk:
    """Installed packages count by their versions, except for those of the roots."""

    def __init__(self, roots: tuple[Any, ...]) -> None:
        self.facts: list[Any] = []
        self._seen: dict[int, Any] = {}
        self._own = {_package(root) for root in roots} - {
            "torch",
            "cupy",
            "triton",
            "segops",
            "builtins",
        }

    def add(self, value: Any, names: tuple[str, ...] = ()) -> None:
        """`names` are the attributes that may be read of a module or a class."""
        if isinstance(value, _PLAIN) or type(value).__name__ == "dtype":
            self.facts.append(repr(value))
        elif isinstance(value, frozenset):
            self.facts.append(sorted(map(repr, value)))
        elif isinstance(value, tuple):
            for item in value:
                self.add(item)
        elif isinstance(value, list | Mapping):  # these change as a program runs; code does not
            items = value.values() if isinstance(value, Mapping) else value
            self.add(tuple(item for item in items if callable(item)))
        elif self._is_new(value, names):
            self._add_object(value, names)

    def _is_new(self, value: Any, names: tuple[str, ...]) -> bool:
        key = hash((id(value), isinstance(value, ModuleType) and names))
        is_new = key not in self._seen
        self._seen[key] = value
        return is_new

    def _is_foreign(self, value: Any) -> bool:
        package = _package(value)
        is_foreign = package not in self._own and _is_installed(package)
        if is_foreign and package != "segops":
            self.facts.append(str(getattr(sys.modules.get(package), "__version__", "")))
        return is_foreign

    def _add_object(self, value: Any, names: tuple[str, ...]) -> None:
        if isinstance(value, ModuleType):
            self._add_module(value, names)
        elif isinstance(value, FunctionType):
            self._add_function(value)
        elif inspect.isbuiltin(value):
            self.add((value.__name__, value.__self__, sys.modules.get(value.__module__ or "")))
        elif isinstance(value, type):
            if not self._is_foreign(value):
                self.add((dict(vars(value)), value.__bases__))
        elif _holds_code(value):
            self._add_wrapper(value)
        elif not _is_installed(_package(type(value))):
            self.add(type(value))

    def _add_module(self, module: ModuleType, names: tuple[str, ...]) -> None:
        file = getattr(module, "__file__", None) or ""
        if self._is_foreign(module):
            return
        if file.endswith(".so") and Path(file).exists():
            self.facts.append(hashlib.sha256(Path(file).read_bytes()).hexdigest())
        for name in names:
            if name in vars(module):
                self.add(vars(module)[name], names)

    def _add_wrapper(self, value: Any) -> None:
        self.add(type(value))
        source = getattr(value, "src", None) if _package(type(value)) == "triton" else None
        if isinstance(source, str):
            self.facts.append(
                (ast.unparse(ast.parse(source)), getattr(value, "do_not_specialize", 0))
            )
        if isinstance(value, functools.partial):
            self.add(tuple(value.keywords.items()))
        if _package(type(value)) == "torch":  # its operators make up any attribute
            self.facts.append(getattr(value, "__name__", ""))
            return
        for name in _HOLDERS:
            self.add(getattr(value, name, None))

    def _add_function(self, function: FunctionType) -> None:
        self.add(getattr(function, "__wrapped__", None))
        if self._is_foreign(function):
            self.add((function.__qualname__, *filter(_holds_code, _closure(function).values())))
            return
        codes = list(_codes(function.__code__))
        for code in codes:
            self.facts.append((code.co_code, code.co_names, code.co_varnames))
            self.add(tuple(c for c in code.co_consts if not isinstance(c, CodeType)))
        self.add((function.__defaults__, tuple((function.__kwdefaults__ or {}).items())))
        steps = [step for code in codes for step in dis.get_instructions(code)]
        changed = {s.argval for s in steps if s.opname in ("STORE_GLOBAL", "STORE_DEREF")}
        read = [step.argval for step in steps if step.opname == "LOAD_GLOBAL"]
        names = tuple(name for code in codes for name in code.co_names)
        scope = {name: function.__globals__.get(name) for name in read} | _closure(function)
        for name, value in scope.items():
            if name not in changed:
                self.add(value, names)


def _closure(function: FunctionType) -> dict[str, Any]:
    values = {}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        try:
            values[name] = cell.cell_contents
        except ValueError:  # not yet assigned
            continue
    return values


def fingerprint(*roots: Any) -> str:
    walk = _Walk(roots)
    walk.add(roots)
    return digest(walk.facts)
