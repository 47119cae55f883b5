"""The configurations of a Python function. The tuner knows each by the positions of its values."""

import ast
import inspect
import math
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from .._binding import Json

Row = tuple[int, ...]
Constraint = str | Callable[..., Any]

MOST_ROWS = 2**20
_UNSET = object()  # in a list of configurations, where one lacks a parameter that others have
_FUNCTIONS = {
    "ceil_div": lambda a, b: -(-a // b),
    "round_up": lambda a, b: -(-a // b) * b,
    "log2": lambda n: n.bit_length() - 1,
    "next_pow2": lambda n: 1 << max(n - 1, 0).bit_length(),
    "prev_pow2": lambda n: 1 << n.bit_length() - 1,
    "gcd": math.gcd,
    **{function.__name__: function for function in (min, max, abs, int, float, len, sum, all, any)},
}


def identifier(text: str) -> str:
    """What a space takes as a name."""
    word = re.sub(r"\W+", "_", text, flags=re.ASCII).strip("_")[:56]
    return word if word[:1].isalpha() else f"_{word}"


def describe(value: Any) -> str:
    """The same in every process."""
    if value is _UNSET:
        return "unset"
    return getattr(value, "__name__", None) or re.sub(r" at 0x\w+", "", str(value))


def _labels(values: Sequence[Any]) -> list[int] | list[str]:
    if all(isinstance(value, int) and abs(value) < 2**63 for value in values):
        return list(map(int, values))
    labels = [identifier(describe(value)) for value in values]
    return [f"{text}_{i}" if labels.count(text) > 1 else text for i, text in enumerate(labels)]


def _position(values: list[Any], value: Any) -> int:
    if value not in values:
        values.append(value)
    return values.index(value)


@dataclass
class _Rule:
    names: frozenset[str]
    holds: Callable[[Mapping[str, Any]], Any]


def _read_rule(rule: Constraint, params: Iterable[str], arguments: Iterable[str]) -> _Rule:
    known = {*params, *arguments}
    if isinstance(rule, str):
        nodes = [node for node in ast.walk(ast.parse(rule.strip())) if isinstance(node, ast.Name)]
        names = {node.id for node in nodes if node.id in known or node.id not in _FUNCTIONS}
        names -= {node.id for node in nodes if isinstance(node.ctx, ast.Store)}
        function = eval(f"lambda {', '.join(names)}: ({rule})", dict(_FUNCTIONS))
    else:
        function, listed = rule, inspect.signature(rule).parameters
        names = {name for name, item in listed.items() if item.default is item.empty}
        if any(item.kind is item.VAR_KEYWORD for item in listed.values()):
            return _Rule(frozenset(params) | names & known, lambda scope: function(**scope))
        if len(names) == 1 and not names & known:
            return _Rule(frozenset(params), function)
    if names - known:
        raise ValueError(
            f"the constraint {describe(rule)} names {min(names - known)}, which is no parameter "
            "and no argument"
        )
    return _Rule(frozenset(names), lambda scope: function(**{name: scope[name] for name in names}))


def _values_of(name: str, given: Any) -> list[Any]:
    if isinstance(given, str) or not isinstance(given, Iterable):
        raise TypeError(f"params[{name!r}] must be a list or a range of values, not {given!r}")
    values: list[Any] = []
    for value in sorted(given, key=describe) if isinstance(given, set) else given:
        _position(values, value.item() if type(value).__module__ == "numpy" else value)
    if not values:
        raise ValueError(f"params[{name!r}] has no values")
    return values


class Choices:
    """Parameters and their values. Those that a constraint names come first.

    Attributes:
        width: how many those are, or all for a list of configurations.
        arguments: those of the function that a constraint names.
    """

    def __init__(
        self, params: Mapping[str, Any], constraints: Sequence[Constraint], arguments: Iterable[str]
    ) -> None:
        if not isinstance(params, Mapping) or not params:
            raise TypeError("params must map each parameter's name to its values")
        given = [constraints] if isinstance(constraints, str) else list(constraints)
        self.constraints = tuple(given)
        self._of_gpu = [
            rule for rule in given if isinstance(rule, str) and re.search(r"\bgpu\.", rule)
        ]
        self._rules = [_read_rule(r, params, arguments) for r in given if r not in self._of_gpu]
        named = {name for rule in self._rules for name in rule.names}
        self.names = sorted(params, key=lambda name: name not in named)
        self.values = [_values_of(name, params[name]) for name in self.names]
        self.labels = list(map(_labels, self.values))
        self.width = max(len(named & set(params)), 1)
        self.arguments = sorted(named - set(params))
        self.listed: list[Row] | None = None

    @classmethod
    def of_list(
        cls, configs: Sequence[Json], constraints: Sequence[Constraint], arguments: Iterable[str]
    ) -> "Choices":
        names = dict.fromkeys(name for config in configs for name in config)
        params = {name: [config.get(name, _UNSET) for config in configs] for name in names}
        choices = cls(params, constraints, arguments)
        choices.width = len(names)
        choices.listed = list(map(choices.row_of, configs))
        return choices

    def row_of(self, config: Json) -> Row:
        pairs = zip(self.names, self.values, strict=True)
        return tuple(values.index(config.get(name, _UNSET)) for name, values in pairs)

    def config(self, row: Row) -> Json:
        """Past the row's end, parameters take their first values."""
        full = zip(self.names, self.values, row + (0,) * len(self.names), strict=False)
        return {name: values[at] for name, values, at in full if values[at] is not _UNSET}

    def legal_rows(self, arguments: Mapping[str, Any]) -> list[Row]:
        """The first `width` positions of the configurations that meet the constraints, in order."""
        if self.listed is not None:
            return [row for row in self.listed if self._meets(self._rules, arguments, row)]
        rows: list[Row] = [()]
        for index in range(self.width):
            later = set(self.names[index + 1 :])
            due = [r for r in self._rules if not r.names & later]
            rules = [r for r in due if index == 0 or self.names[index] in r.names]
            if len(rows) * len(self.values[index]) > MOST_ROWS:
                raise ValueError(
                    f"the parameters that the constraints name have over {MOST_ROWS} combinations"
                )
            longer = ((*row, at) for row in rows for at in range(len(self.values[index])))
            rows = [row for row in longer if self._meets(rules, arguments, row)]
        return rows

    def _meets(self, rules: Sequence[_Rule], arguments: Mapping[str, Any], row: Row) -> bool:
        scope = {**arguments, **self.config(row)} if rules else {}
        return all(rule.holds(scope) for rule in rules)

    @property
    def _spellings(self) -> list[str]:
        return [name + "_" * (name in ("when", "true", "false")) for name in self.names]

    def space_keys(self, first: Row) -> Json:
        quoted = [[f"'{v}'" if isinstance(v, str) else v for v in each] for each in self.labels]
        default = zip(self._spellings, quoted, first, strict=False)
        return {
            "params": dict(zip(self._spellings, quoted, strict=True)),
            "constraints": self._of_gpu,
            "defaults": [{name: labels[at] for name, labels, at in default}],
        }

    def row_of_labels(self, params: Json) -> Row:
        pairs: Iterable[tuple[str, Any]] = zip(self._spellings, self.labels, strict=True)
        return tuple(labels.index(params[name]) for name, labels in pairs)
