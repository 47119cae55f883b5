"""A space's expressions, as segops_describe() gives them, on sizes that may be symbolic."""

import operator
from collections.abc import Callable
from typing import Any

import torch

from .._types import TYPES, is_float


class NotSymbolic(Exception):
    """Only the library can evaluate the formula, and only for fixed sizes."""


def _truth(compare: Callable[..., Any]) -> Callable[..., int]:
    return lambda *operands: 1 if compare(*operands) else 0


_OPERATIONS: dict[str, Callable[..., Any]] = {
    "not": _truth(lambda a: a == 0),
    "+": operator.add,
    "-": lambda a, b=None: -a if b is None else a - b,
    "*": operator.mul,
    "/": operator.truediv,
    "//": operator.floordiv,
    "%": operator.mod,
    "**": operator.pow,
    "<<": operator.lshift,
    ">>": operator.rshift,
    "==": _truth(operator.eq),
    "!=": _truth(operator.ne),
    "<": _truth(operator.lt),
    "<=": _truth(operator.le),
    ">": _truth(operator.gt),
    ">=": _truth(operator.ge),
    "min": torch.sym_min,
    "max": torch.sym_max,
    "abs": abs,
    "int": torch.sym_int,
    "float": torch.sym_float,
    "ceil_div": lambda a, b: -(-a // b),
    "round_up": lambda a, b: -(-a // b) * b,
    "sizeof": lambda name: TYPES[name].size,
    "is_float": _truth(is_float),
}


def evaluate(formula: Any, value_of: Callable[[str], Any]) -> Any:
    if not isinstance(formula, list):
        return formula
    operation, first, *rest = formula
    if operation == "name":
        return value_of(first)
    value = evaluate(first, value_of)
    if operation == "if":
        return evaluate(rest[0] if value else rest[1], value_of)
    if operation in ("and", "or"):
        return value if bool(value) == (operation == "or") else evaluate(rest[0], value_of)
    if operation not in _OPERATIONS:
        raise NotSymbolic
    return _OPERATIONS[operation](value, *(evaluate(operand, value_of) for operand in rest))
