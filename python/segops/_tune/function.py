"""segops.tune(): any callable that queues GPU work."""

import functools
import inspect
from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from .._binding import Json
from .._frameworks import is_tensor
from . import arrays
from .choices import Choices, Constraint, Row, describe
from .fingerprint import digest, fingerprint
from .nesting import choose_for_key
from .session import as_budget
from .task import Task
from .trials import Checks, Work


@dataclass
class _Call(Work):
    function: Callable[..., Any]
    choices: Choices

    def launch(self, row: Row) -> Any:
        return self.function(**self.choices.config(row))


def _sequence_key(values: Any) -> Hashable:
    return tuple([_KEYS[type(value)](value) for value in values])


class _Keys(dict[type, Callable[[Any], Hashable]]):
    """For each type of argument, what a winner depends on. A float is data, not a size."""

    def __missing__(self, kind: type) -> Callable[[Any], Hashable]:
        self[kind] = lambda value: self._learn(value)(value)
        return self[kind]

    def _learn(self, value: Any) -> Callable[[Any], Hashable]:
        key: Callable[[Any], Hashable] = type
        if is_tensor(value):
            key = lambda x: (x.shape, x.stride(), x.dtype, x.get_device(), x.data_ptr() & 15)  # noqa: E731
        elif arrays.is_array(value):
            key = lambda x: (x.shape, x.strides, x.dtype, x.device.id, x.data.ptr & 15)  # noqa: E731
        elif isinstance(value, tuple | list):
            key = _sequence_key
        elif isinstance(value, Mapping):
            key = lambda x: _sequence_key(x.items())  # noqa: E731
        elif isinstance(value, int | str):
            key = lambda x: x  # noqa: E731
        elif hasattr(value, "__index__") and getattr(value, "shape", ()) == ():
            key = int
        elif not isinstance(value, float) and not hasattr(value, "shape"):
            key = describe
        self[type(value)] = key
        return key


_KEYS = _Keys()


def _kind(value: Any) -> Hashable:
    if is_tensor(value):
        return value.dtype, value.get_device()
    if arrays.is_array(value):
        return value.dtype, value.device.id
    return tuple(map(_kind, value)) if isinstance(value, tuple | list) else None


def _stored_key(name: str, value: Any) -> Json:
    """The same, but without the device, and with each size apart."""
    key: Json = {}
    for path, leaf in arrays.leaves(name, value):
        if arrays.is_array(leaf):
            key |= {f"{path}_{i}": size for i, size in enumerate(leaf.shape)}
            key[path] = (arrays.dtype_name(leaf), arrays.strides(leaf), arrays.address(leaf) % 16)
        else:
            key[path] = _KEYS[type(leaf)](leaf)
    return key


def _argument_names(function: Callable[..., Any]) -> list[str]:
    try:
        params = inspect.signature(function).parameters.values()
    except ValueError:
        return []
    return [p.name for p in params if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD)]


class Tuned:
    """What `segops.tune()` returns. A call with a new key is tuned first, unless it is stored."""

    def __init__(
        self,
        function: Callable[..., Any],
        choices: Choices,
        checks: Checks,
        key: Callable[..., Any] | None,
        budget: int,
        version: str,
    ) -> None:
        self._function, self._choices, self._checks = function, choices, checks
        self._key, self._budget, self._names = key, budget, _argument_names(function)
        parts = (*choices.values, *choices.constraints, checks.reference)
        self._code = digest(
            fingerprint(function, *parts),
            choices.names,
            choices.labels,
            checks.tolerance,
            checks.unchecked,
            version,
        )
        self._winners: dict[Hashable, Json] = {}

    def __repr__(self) -> str:
        return f"<segops.Tuned {describe(self._function)}>"

    def __call__(self, /, *args: Any, **named: Any) -> Any:
        return self._function(*args, **named, **self._winner(args, named))

    def _winner(self, args: Sequence[Any], named: Json) -> Json:
        if self._key:
            exact = self._exact_key(self._key(*args, **named), args, named)
        else:
            exact = _sequence_key((*args, named) if named else args)
        winner = self._winners.get(exact)
        return choose_for_key(self._choose, exact, args, named) if winner is None else winner

    def _exact_key(self, key: Hashable, args: Sequence[Any], keywords: Json) -> Hashable:
        """Besides the caller's key, a winner depends on types, and on what constraints name."""
        given = dict(zip(self._names, args, strict=False)) | keywords
        named = [given.get(name) for name in self._choices.arguments]
        kinds = [_kind(value) for value in (*args, *keywords.values())]
        return key, _sequence_key(named), *kinds

    def explain(self, /, *args: Any, **named: Any) -> Json:
        """Says which configuration such a call gets, as `segops.explain()` does. Tunes nothing."""
        found = self._task(args, named).explain()
        return {name: value for name, value in found.items() if name != "row"}

    def _task(self, args: Sequence[Any], keywords: Json) -> Task:
        names = [*self._names, *(f"arg{i}" for i in range(len(self._names), len(args)))]
        named = dict(zip(names, args, strict=False)) | keywords
        found = arrays.device_arrays(named)
        if not found:
            raise TypeError("pass the CUDA arrays of PyTorch or CuPy that the function works on")
        if self._key:
            key = dict(arrays.leaves("key", self._key(*args, **keywords)))
            key |= {path: arrays.dtype_name(array) for path, array in found.items()}
        else:
            key = {k: v for item in named.items() for k, v in _stored_key(*item).items()}
        rows = self._choices.legal_rows(named)
        name = getattr(self._function, "__name__", type(self._function).__name__)
        return Task(name, self._code, self._choices, rows, key, named, self._checks, self._budget)

    def _choose(self, exact: Hashable, args: Sequence[Any], named: Json) -> Json:
        task = self._task(args, named)
        call = _Call(functools.partial(self._function, *args, **named), self._choices)
        row, is_final = task.choose(lambda: call)
        winner = self._choices.config(row or task.rows[0])
        if is_final:
            self._winners[exact] = winner
        return winner


def tune(
    fn: Callable[..., Any],
    args: Sequence[Any],
    *,
    params: Mapping[str, Any],
    constraints: Sequence[Constraint] = (),
    reference: Callable[..., Any] | None = None,
    budget: int | None = None,
    key: Callable[..., Any] | None = None,
    tolerance: Mapping[str, float] | None = None,
    unchecked: Collection[str] | bool = (),
    version: str = "",
) -> Tuned:
    """Finds the fastest `fn(*args, **config)` that is right, and returns `fn` with it filled in.

    `args` are left as they were. docs/python-tuning.md has examples.

    Args:
        params: the values of each keyword argument that is tuned.
        constraints: expressions or functions of parameters and arguments, true where it may run.
        reference: a function of `args` with the right result; else the first configuration.
        budget: the trials for each key.
        key: a function of `args`; calls for which it is equal, with equal types, share a winner.
            By default they must have equal shapes, strides and integers.
        tolerance: {"rel": ..., "abs": ...}, in place of one that follows the outputs.
        unchecked: arguments whose contents afterwards may depend on the configuration, or True.
        version: any text; change it when code changes that Python cannot see.
    """
    if not callable(fn):
        raise TypeError(f"fn must be callable, not {type(fn).__name__}")
    if not isinstance(args, tuple | list):
        raise TypeError(f"args must be a tuple of fn's arguments, not a {type(args).__name__}")
    choices = Choices(params, constraints, _argument_names(fn))
    checks = Checks(reference, dict(tolerance) if tolerance else None, unchecked)
    tuned = Tuned(fn, choices, checks, key, as_budget(budget), version)
    tuned._winner(args, {})
    return tuned
