"""The callbacks through which the tuner runs a Python function on the caller's arrays."""

import math
from collections.abc import Callable, Collection, Iterable, Sequence
from ctypes import c_int64, c_uint16
from dataclasses import dataclass
from typing import Any

from .._binding import Json
from . import arrays, library
from .choices import Row
from .reference import call_reference
from .session import Session

# A function may allocate temporary arrays of an output's size before the output itself.
SPOILED_COPIES = 3


class CompileFailure(Exception):
    """A candidate did not compile, in another process."""


class Work:
    """One call of a function, in any configuration."""

    compiles_ahead = False

    def launch(self, row: Row) -> Any:
        raise NotImplementedError

    def prepare(self, row: Row) -> bool:
        """Starts compiling, and says whether that is still going on."""
        return False

    def finish(self) -> None:
        """Follows each launch, once its outputs have been looked at."""

    def close(self) -> None:
        """Follows the last."""


@dataclass
class Checks:
    reference: Callable[..., Any] | None
    tolerance: Json | None
    unchecked: Collection[str] | bool

    def __post_init__(self) -> None:
        if self.reference is not None and not callable(self.reference):
            raise TypeError(f"reference must be a function, not {type(self.reference).__name__}")
        if isinstance(self.unchecked, str):
            raise TypeError(f"unchecked must be a list of names, such as [{self.unchecked!r}]")
        if not isinstance(self.unchecked, bool):
            self.unchecked = sorted(self.unchecked)

    def spares(self, paths: Iterable[str]) -> bool:
        if isinstance(self.unchecked, bool):
            return self.unchecked
        return all(path.partition("[")[0] in self.unchecked for path in paths)


def _c_arrays(regions: Iterable[arrays.Region], checks: Checks) -> Any:
    items = [
        library.Array(
            name=region.names[0].encode(),
            data=region.start,
            count=region.count,
            type=region.type,
            unchecked=checks.spares(region.names),
        )
        for region in regions
    ]
    return library.c_array(library.Array, items)


def _reason(exception: BaseException) -> str:
    """A compiler's message ends with its cause."""
    return f"{type(exception).__name__}: {str(exception).strip()[-1500:]}"


class Trials:
    """`first_failure` is the first exception of a candidate, until any candidate runs."""

    def __init__(self, work: Work, named: Json, checks: Checks, session: Session) -> None:
        self.first_failure: Exception | None = None
        self._work, self._named, self._checks, self._session = work, named, checks, session
        self._arrays = arrays.device_arrays(named)
        self._regions = arrays.regions_of(self._arrays)
        self._c_arrays = _c_arrays(self._regions, checks)
        self._returned: list[Any] = []
        self._c_results: Any = None
        # For each array that the first candidate returned: the argument that it is, if any, else
        # an empty array of its kind; and its shape.
        self._slots: list[tuple[str | None, Any, tuple[int, ...]]] | None = None

    def callbacks(self, shape: Sequence[int], params: int, rows: list[Row]) -> library.Callbacks:
        def row(config: int) -> Row:
            return library.positions(config, params)

        callbacks = library.Callbacks(
            shape=library.c_array(c_int64, shape),
            axes=len(shape),
            enqueue=library.Enqueue(self._guard(lambda config, _: self._enqueue(row(config)))),
            reset=library.TakesPointer(self._guard(lambda _: self._reset())),
            stream=arrays.stream_of(next(iter(self._arrays.values()))),
            arrays=self._c_arrays,
            array_count=len(self._c_arrays),
            results=library.Results(self._guard(self._give_results)),
            listed=library.c_array(c_uint16, [at for row in rows for at in row]),
            listed_count=len(rows),
            listed_params=len(rows[0]),
        )
        if self._checks.reference is not None:
            callbacks.reference = library.TakesPointer(self._guard(lambda _: self._run_reference()))
        if self._work.compiles_ahead:
            prepare = self._guard(lambda config: self._prepare(row(config)), stops=False)
            callbacks.prepare = library.TakesPointer(prepare)
        return callbacks

    def _guard(self, callback: Callable[..., int | None], stops: bool = True) -> Callable[..., int]:
        def guarded(_: int, *args: Any) -> int:
            try:
                return callback(*args) or 0
            except BaseException as exception:
                self._session.exception = self._session.exception or exception
                return library.fail(library.STOPPED, _reason(exception)) if stops else 0

        return guarded

    def _prepare(self, row: Row) -> bool:
        return not self._session.is_stopping and self._work.prepare(row)

    def _enqueue(self, row: Row) -> int:
        if self._session.is_stopping:
            return library.fail(library.STOPPED, "stopped")
        try:
            returned = self._work.launch(row)
        except SystemExit as exception:
            self._session.exception = exception
            return library.fail(library.ERR_CUDA, "it ended the process")
        except Exception as exception:
            if self._slots is None:
                self.first_failure = self.first_failure or exception
            kinds = " ".join(kind.__name__ for kind in type(exception).__mro__)
            is_compile_error = "Compil" in kinds or "PTXAS" in kinds
            code = library.ERR_COMPILE if is_compile_error else library.ERR_RESOURCES
            return library.fail(code, _reason(exception))
        self._returned = list(arrays.device_arrays({"": returned}).values())
        if self._slots is None:
            self._slots, self.first_failure = list(map(self._slot_of, self._returned)), None
        return 0

    def _argument_that_is(self, value: Any) -> str | None:
        def place(array: Any) -> tuple[Any, ...]:
            return arrays.address(array), array.shape, arrays.strides(array)

        same = (
            n
            for n, a in self._arrays.items()
            if arrays.is_array(value) and place(a) == place(value)
        )
        return next(same, None)

    def _slot_of(self, array: Any) -> tuple[str | None, Any, tuple[int, ...]]:
        return self._argument_that_is(array), arrays.empty(array, (0,)), tuple(array.shape)

    def _reset(self) -> None:
        """Freed memory must not hand one run's results to the next."""
        self._work.finish()
        self._returned = []
        fresh = [(like, shape) for name, like, shape in self._slots or () if name is None]
        for array in [arrays.empty(*pair) for pair in fresh * SPOILED_COPIES]:
            arrays.assign(array, math.nan if "float" in arrays.dtype_name(array) else 101)

    def _give_results(self, pointer: Any, count: Any) -> int:
        slots = self._slots or []
        shapes = [tuple(array.shape) for array in self._returned]
        if shapes != [shape for _, _, shape in slots]:
            wanted = [shape for _, _, shape in slots]
            return library.fail(library.ERR_DATA, f"it returned the shapes {shapes}, not {wanted}")
        self._returned = [arrays.as_array(array, array) for array in self._returned]
        names = [f"result[{i}]" if len(slots) > 1 else "result" for i in range(len(slots))]
        pairs = zip(names, self._returned, slots, strict=True)
        regions = [arrays.region_of(name, array) for name, array, slot in pairs if not slot[0]]
        pointer[0] = self._c_results = _c_arrays(regions, self._checks)
        count[0] = len(regions)
        return 0

    def _written(self) -> list[str]:
        pairs = zip(self._regions, self._c_arrays, strict=True)
        written = {name for region, array in pairs if array.written for name in region.names}
        return [name for name in self._arrays if name in written]

    def _run_reference(self) -> None:
        assert self._checks.reference is not None
        written = self._written()
        unwritten = [array for name, array in self._arrays.items() if name not in written]
        inputs = unwritten if written and unwritten else list(self._named.values())
        values = call_reference(self._checks.reference, self._named, inputs)
        if not self._slots:
            self._store([v for v in values if self._argument_that_is(v) not in written], written)
        elif values or not all(name for name, _, _ in self._slots):
            self._return(values, self._slots)
        else:
            self._returned = [self._arrays[name] for name, _, _ in self._slots if name]

    def _return(self, values: list[Any], slots: list[tuple[str | None, Any, Any]]) -> None:
        if len(values) != len(slots):
            raise ValueError(f"the reference returns {len(values)} arrays, not {len(slots)}")
        self._returned = [
            arrays.as_array(v, slot[1]) for v, slot in zip(values, slots, strict=True)
        ]
        for array, (name, _, shape) in zip(self._returned, slots, strict=True):
            if tuple(array.shape) != shape:
                raise ValueError(
                    f"the reference returns the shape {tuple(array.shape)}, not {shape}"
                )
            if name:
                arrays.assign(self._arrays[name], array)

    def _store(self, values: list[Any], written: list[str]) -> None:
        """Each value is that of the next output of its size. The first candidate may have missed
        one, so the other arrays follow, from the last."""
        names = written + [name for name in reversed(self._arrays) if name not in written]
        copies = []
        for value in values:
            size = math.prod(getattr(value, "shape", ()))
            name = next((n for n in names if math.prod(self._arrays[n].shape) == size), None)
            if name is None:
                raise ValueError(
                    f"the reference returns {size} elements, but no output has as many"
                )
            names.remove(name)
            array = self._arrays[name]
            copies.append((array, arrays.as_array(value, array).reshape(array.shape)))
        for array, value in copies:
            arrays.assign(array, value)
