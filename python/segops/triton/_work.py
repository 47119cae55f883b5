"""One call of a Triton kernel, as the tuner runs it."""

import contextlib
from collections.abc import Sequence
from typing import Any

from .._binding import Json
from .._tune.choices import Row
from .._tune.trials import Work
from ._compilers import Compilers
from ._configs import Legal


class KernelCall(Work):
    compiles_ahead = True

    def __init__(
        self, autotuner: Any, legal: Legal, grid: Any, args: Sequence[Any], keywords: Json
    ) -> None:
        self._autotuner, self._legal, self._grid = autotuner, legal, grid
        self._args, self._keywords = args, keywords
        self._named = dict(zip(autotuner.arg_names, args, strict=False)) | keywords
        self._compilers = Compilers(self._compile)
        self._unfinished: tuple[Json, Exception | None] | None = None

    def _run(self, config: Any, warmup: bool) -> None:
        settings = self._keywords | self._autotuner.settings(config)
        self._autotuner.wrapped.run(*self._args, grid=self._grid, warmup=warmup, **settings)

    def _compile(self, row: Row) -> None:
        config = self._legal.config(row)
        if config.pre_hook:  # it may set a descriptor's block, which is part of its type
            with contextlib.suppress(RuntimeError):  # or use the GPU, which this process cannot
                config.pre_hook(self._named | config.all_kwargs())
        self._run(config, warmup=True)

    def prepare(self, row: Row) -> bool:
        return self._compilers.is_pending(row)

    def launch(self, row: Row) -> None:
        self._compilers.wait(row)
        self.finish()
        config = self._legal.config(row)
        named = self._named | config.all_kwargs()
        if config.pre_hook:
            config.pre_hook(named)
        if self._autotuner.user_defined_pre_hook:
            self._autotuner.pre_hook(named)
        self._unfinished = named, None
        try:
            self._run(config, warmup=False)
        except Exception as exception:
            self._unfinished = named, exception
            raise

    def finish(self) -> None:
        """The post_hook may undo the launch, so it waits for the check."""
        unfinished, self._unfinished = self._unfinished, None
        if unfinished and self._autotuner.user_defined_post_hook:
            self._autotuner.post_hook(unfinished[0], exception=unfinished[1])

    def close(self) -> None:
        self._compilers.close()
