"""PyTorch, through its public interfaces. `routes` and `loaded` are the ways in."""

import torch

from .._native import Error

if torch.__version__ < "2.4":
    raise Error(f"segops cannot use PyTorch {torch.__version__}: upgrade it to 2.4 or later")

# All of it at once, so that no op is ever defined without its derivative.
from . import loaded, routes  # noqa: F401
