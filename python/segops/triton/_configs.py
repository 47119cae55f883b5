"""Between triton.Config and the tuner's rows."""

import itertools
from collections.abc import Mapping, Sequence
from typing import Any

import triton

from .._binding import Json
from .._tune.choices import Choices, Constraint, Row

_OPTIONS = ("num_warps", "num_stages", "num_ctas", "maxnreg", "ir_override")


def _settings(config: Any) -> Json:
    return config.all_kwargs() | ({"pre_hook": config.pre_hook} if config.pre_hook else {})


def _config(settings: Json) -> Any:
    own = {name: settings[name] for name in (*_OPTIONS, "pre_hook") if name in settings}
    return triton.Config({name: v for name, v in settings.items() if name not in own}, **own)


class Legal:
    """The configurations for one call."""

    def __init__(self, choices: Choices, rows: list[Row], configs: Sequence[Any] = ()) -> None:
        self.choices, self.rows = choices, rows
        self._listed = dict(zip(reversed(choices.listed or ()), reversed(configs), strict=True))

    def config(self, row: Row) -> Any:
        return self._listed.get(row) or _config(self.choices.config(row))


class Configs:
    """Ranges or an autotuner's own list, with constraints and pruning."""

    def __init__(
        self,
        params: Mapping[str, Any] | None,
        constraints: Sequence[Constraint],
        pruning: Mapping[str, Any] | None,
        fn: Any,
    ) -> None:
        self._constraints, self._fn, self._names = constraints, fn, fn.arg_names
        self.pruning = pruning
        self.ranges = Choices(params, constraints, self._names) if params is not None else None

    def first(self) -> list[Any]:
        assert self.ranges
        rows = [] if self.ranges.arguments else self.ranges.legal_rows({})
        return [_config(self.ranges.config(rows[0] if rows else ()))]

    def choices(self, configs: Sequence[Any]) -> Choices:
        settings = list(map(_settings, configs))
        return self.ranges or Choices.of_list(settings, self._constraints, self._names)

    def prune(self, configs: list[Any], named: Json, keywords: Json) -> list[Any]:
        """By Triton's own rules."""
        pruner = triton.autotune(configs[:], [], prune_configs_by=self.pruning)(self._fn)
        pruner.nargs = named
        return list(pruner.prune_configs(keywords))

    def legal(self, configs: list[Any], args: Sequence[Any], keywords: Json, named: Json) -> Legal:
        choices = self.choices(configs)
        legal = Legal(choices, choices.legal_rows(named), () if self.ranges else configs)
        if not self.pruning or not legal.rows:
            return legal
        free = [range(len(values)) for values in choices.values[choices.width :]]
        rows = [row + rest for row in legal.rows for rest in itertools.product(*free)]
        offered = list(map(legal.config, rows))
        kept = self.prune(offered, dict(zip(self._names, args, strict=False)), keywords)
        # Pruning may also make new configurations.
        known = set(map(id, offered))
        listed = offered + [config for config in kept if id(config) not in known]
        choices = Choices.of_list(list(map(_settings, listed)), self._constraints, self._names)
        order = {row: i for i, row in reversed(list(enumerate(choices.listed or ())))}
        rows = sorted({choices.row_of(_settings(c)) for c in kept}, key=order.__getitem__)
        return Legal(choices, rows, listed)
