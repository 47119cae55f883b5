"""The decorated kernel. It is one of Triton's autotuners, so PyTorch and other wrappers take it."""

import bisect
import contextlib
import copy
import itertools
import os
import time
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from functools import cache, partial
from typing import Any

import triton
from triton.compiler import make_backend
from triton.compiler.errors import CompileTimeAssertionFailure
from triton.runtime import autotuner, driver
from triton.runtime.errors import OutOfResources, PTXASError

from .._binding import Json
from .._tune import arrays, library
from .._tune.fingerprint import digest, fingerprint
from .._tune.nesting import choose_for_key, outside_dynamo
from .._tune.task import Task
from .._tune.trials import Checks
from ._configs import Configs, Legal
from ._launcher import key_source, make_launcher
from ._work import KernelCall

Bucketing = Callable[[Any], Hashable] | Sequence[int]


def _bucket(rule: Bucketing, value: Any) -> Any:
    if callable(rule):
        return rule(value)
    edges = sorted(rule)
    return edges[bisect.bisect_left(edges, value)] if value <= edges[-1] else edges[-1] + 1


@cache
def _compiler_version(target: Any) -> str:
    return f"{triton.__version__} {make_backend(target).hash()}"


@cache
def _has_several_models() -> bool:
    import torch

    return len(set(map(torch.cuda.get_device_name, range(torch.cuda.device_count())))) > 1


def _layers(fn: Any) -> Iterator[Any]:
    """From the outermost wrapper to the kernel."""
    while hasattr(fn, "fn"):
        yield fn
        fn = fn.fn


def _with_options_as_arguments(config: Any, names: list[str]) -> Any:
    """Where a kernel takes `num_stages` or the like, PyTorch's tracing needs it in `kwargs`."""
    lacking = {
        n: v for n, v in config.all_kwargs().items() if n in names and n not in config.kwargs
    }
    if lacking:
        config = copy.copy(config)
        config.kwargs = config.kwargs | lacking
    return config


def _is_fatal(error: library.TuningError, checks: Checks) -> bool:
    """Otherwise the first configuration works, and nothing speaks against it."""
    is_disputed = any(item["kind"] == "wrong result" for item in error.rejected)
    if error.code == library.ERR_RESOURCES:
        return checks.reference is not None or not is_disputed
    if error.code == library.ERR_DATA:
        return is_disputed
    return error.code not in (library.ERR_IO, library.ERR_MEMORY)


class Autotuner(autotuner.Autotuner):
    """`best_config` is the configuration of the last call, and `cache` has that of each key.

    PyTorch cannot trace heuristics and pruning together, so `fn` is the bare kernel, and `wrapped`
    has its heuristics.
    """

    configs: list[Any]

    def __init__(
        self,
        fn: Any,
        space: Configs,
        checks: Checks,
        budget: int,
        buckets: Mapping[str, Bucketing],
        **theirs: Any,
    ) -> None:
        self.wrapped = fn
        super().__init__(list(_layers(fn))[-1], fn.arg_names, **theirs)
        self.configs = [_with_options_as_arguments(each, self.arg_names) for each in self.configs]
        self._space, self._checks, self._budget, self._buckets = space, checks, budget, buckets
        spared = () if isinstance(checks.unchecked, bool) else checks.unchecked
        for name in [*spared, *self.reset_to_zero, *self.restore_value]:
            if name not in self.arg_names:
                raise ValueError(f"{name} is no argument of {self.base_fn.__name__}")
        if set(buckets) - set(self.keys):
            raise ValueError(f"buckets has {min(set(buckets) - set(self.keys))}, but key does not")
        del self.early_config_prune  # see __getattr__
        self._winners: dict[Hashable, tuple[Any, Json]] = {}
        self._positional: int | None = None  # in the first call
        self._launch: Callable[..., Any] = self._launch_first

    def __getattr__(self, name: str) -> Any:
        """Only PyTorch's tracing reads `early_config_prune`, and only it pays for the import."""
        if name != "early_config_prune":
            raise AttributeError(f"{type(self).__name__} has no attribute {name!r}")
        from ._tracing import make_pruning

        heuristics = [
            item for each in _layers(self.wrapped) for item in getattr(each, "values", {}).items()
        ]
        fixed = (*self._deciding_arguments(), *self._constants())
        pruning = make_pruning(self, fixed, tuple(heuristics))
        self.early_config_prune = pruning
        return pruning

    def prune_configs(self, keywords: Json) -> list[Any]:
        return self._space.prune(self.configs, self.nargs, keywords)

    def __getitem__(self, grid: Any) -> Callable[..., Any]:
        return partial(self._launch, grid)

    def run(self, *args: Any, grid: Any, warmup: bool = False, **keywords: Any) -> Any:
        if warmup:
            settings = self.settings(self.configs[0])
            return self.wrapped.run(*args, grid=grid, warmup=True, **keywords, **settings)
        return self._launch(grid, *args, **keywords)

    @property
    def _has_choices(self) -> bool:
        return len(self.configs) > 1 or self._space.ranges is not None

    def settings(self, config: Any) -> Json:
        """Each keyword makes a launch slower, so one that says nothing is left out."""
        settings = config.all_kwargs()
        if settings.get("num_ctas") == 1 and "num_ctas" not in self.arg_names:
            del settings["num_ctas"]
        return settings

    def _deciding_arguments(self) -> set[str]:
        """Those on which it may depend whether a configuration is legal."""
        pruned_by = self.keys if self._space.pruning else ()
        return {*self._space.choices(self.configs).arguments, *pruned_by}

    def _free_params(self) -> Json:
        filled = set(self._space.choices(self.configs).names)
        for layer in _layers(self.wrapped):
            filled.update(getattr(layer, "values", ()))
            filled.update(n for c in getattr(layer, "configs", ()) for n in c.all_kwargs())
        return {n: p for n, p in self.fn.signature.parameters.items() if n not in filled}

    def _write_launcher(self, sample: Json, loose: bool) -> None:
        params = self._free_params()
        key = key_source(params, {*self.keys, *self._deciding_arguments()}, sample, loose)
        key += [f"segops_rest.get({n!r})" for n in self.keys if n not in params and n in sample]
        key += ["segops_driver.active.get_current_device()"] * _has_several_models()
        positional = len(list(itertools.takewhile(params.__contains__, self.arg_names)))
        self._winners = {}
        scope = {"autotuner": self, "fn": self.wrapped, "driver": driver, "winners": self._winners}
        scope["slowly"] = self._launch_slowly
        self._launch = make_launcher(self.base_fn.__name__, params, positional, key, scope)

    def _launch_first(self, grid: Any, /, *args: Any, **keywords: Any) -> Any:
        if self._positional is None:
            outside_dynamo(self._write_launcher)(self._name(args, keywords), False)
            self._positional = len(args)
        return self._launch(grid, *args, **keywords)

    def _launch_slowly(self, key: Hashable, grid: Any, args: Sequence[Any], keywords: Json) -> Any:
        if key is None:  # an argument has stopped being a tensor
            outside_dynamo(self._write_launcher)(self._name(args, keywords), True)
            return self._launch(grid, *args, **keywords)
        config, settings = self._winners.get(key) or choose_for_key(
            self._begin_key, key, grid, args, keywords
        )
        self.best_config = config
        if config.pre_hook:
            config.pre_hook(self._name(args, keywords) | config.all_kwargs())
        return self.wrapped.run(*args, grid=grid, warmup=False, **keywords, **settings)

    def _name(self, args: Sequence[Any], keywords: Json) -> Json:
        return dict(zip(self.arg_names, args, strict=False)) | keywords

    def _begin_key(
        self, key: Hashable, grid: Any, args: Sequence[Any], keywords: Json
    ) -> tuple[Any, Json]:
        """As in Triton, `reset_to_zero` acts on the first call with each key."""
        if not self._has_choices:
            config, is_final = self.configs[0], True
        else:
            # Pruning tells arguments from keywords, but the launcher has made all it can the first.
            moved = list(self._name(args, {}).items())[self._positional :]
            config, is_final = self._choose(grid, args[: self._positional], dict(moved) | keywords)
            if is_final:
                self.pre_hook(self._name(args, keywords) | config.all_kwargs(), reset_only=True)
        if is_final:
            self._winners[key] = config, self.settings(config)
        return config, self.settings(config)

    def _task(self, args: Sequence[Any], keywords: Json) -> tuple[Task, Legal]:
        given = self._name(args, keywords)
        defaults = {
            n: p.default for n, p in self._free_params().items() if p.default is not p.empty
        }
        given = defaults | given
        named = {name: given[name] for name in self.arg_names if name in given}
        legal = self._space.legal(self.configs, args, keywords, named)
        conflicts = (
            keywords.keys() & legal.config(legal.rows[0]).kwargs.keys() if legal.rows else ()
        )
        if conflicts:
            raise ValueError(f"{', '.join(conflicts)} is tuned, so the call cannot set it")
        key = {name: named[name] for name in self.keys if name in named}
        key |= {name: _bucket(rule, key[name]) for name, rule in self._buckets.items()}
        key |= {f"{n}.dtype": str(v.dtype) for n, v in named.items() if hasattr(v, "dtype")}
        others = [named.get(name) for name in self._constants() if name not in self.keys]
        key["constants"] = fingerprint(*others)
        task = Task(
            self.base_fn.__name__,
            self._code(),
            legal.choices,
            legal.rows,
            key,
            named,
            self._checks,
            self._budget,
        )
        return task, legal

    def _constants(self) -> list[str]:
        return [param.name for param in getattr(self.fn, "params", ()) if param.is_constexpr]

    def look_up(self, args: Sequence[Any], keywords: Json) -> Any:
        """Sets `best_config` for a call that cannot be tuned."""
        self.best_config = self.configs[0]
        if not self._has_choices:
            return self.best_config
        task, legal = self._task(args, keywords)
        found = task.explain()
        if found["match"] != "shape":
            task.warn_untuned("it is being compiled; call it once outside torch.compile first")
        self.best_config = legal.config(
            found["row"] if found["match"] == "shape" else legal.rows[0]
        )
        return self.best_config

    def _code(self) -> str:
        choices, checks = self._space.choices(self.configs), self._checks
        hooks = self.user_defined_pre_hook and self.pre_hook
        is_compiled = isinstance(self.fn, triton.JITFunction)
        return digest(
            fingerprint(
                self.fn,
                self.wrapped,
                *choices.values,
                *choices.constraints,
                hooks,
                checks.reference,
            ),
            is_compiled and _compiler_version(driver.active.get_current_target()),
            (choices.names, choices.labels, choices.listed, checks.tolerance, checks.unchecked),
        )

    def _choose(self, grid: Any, args: Sequence[Any], keywords: Json) -> tuple[Any, bool]:
        """The configuration for a new key, and whether it holds for later calls."""
        task, legal = self._task(args, keywords)
        if not task.arrays or not isinstance(self.fn, triton.JITFunction):
            return legal.config(legal.rows[0]), True  # Triton's interpreter runs it

        def make_work() -> KernelCall:
            for name in () if self.user_defined_pre_hook else self.reset_to_zero:
                arrays.assign(task.named[name], 0)
            return KernelCall(self, legal, grid, args, keywords)

        started = time.monotonic()
        try:
            row, is_final = task.choose(make_work)
        except library.TuningError as error:
            if _is_fatal(error, self._checks):
                raise (error.__cause__ or error) from None
            task.warn_untuned(error)
            row, is_final = None, True
        self.bench_time = time.monotonic() - started
        config = legal.config(row) if row else self._first_that_fits(legal, grid, args, keywords)
        if is_final:
            self._note(task, config)
        return config, is_final

    def _note(self, task: Task, config: Any) -> None:
        values = [task.named[name] for name in self.keys if name in task.named]
        values = [value.shape if arrays.is_array(value) else value for value in values]
        dtypes = [str(value.dtype) for value in task.named.values() if hasattr(value, "dtype")]
        self.cache[(*values, *dtypes)] = config
        if os.environ.get("TRITON_PRINT_AUTOTUNING") == "1":
            print(f"{task.title} took {self.bench_time:.2f} s; best config selected: {config}")

    def _first_that_fits(self, legal: Legal, grid: Any, args: Sequence[Any], keywords: Json) -> Any:
        for config in map(legal.config, legal.rows):
            with contextlib.suppress(OutOfResources, CompileTimeAssertionFailure, PTXASError):
                if config.pre_hook:
                    config.pre_hook(self._name(args, keywords) | config.all_kwargs())
                settings = keywords | self.settings(config)
                self.wrapped.run(*args, grid=grid, warmup=True, **settings)[1, 1, 1]  # loads it
                return config
        return legal.config(legal.rows[0])
