"""Tuned CUDA kernels for PyTorch and CuPy: histograms, segment ops, concat and accuracy.

Each call runs on the current stream of its arrays' library, and returns that library's arrays.
"""

import contextlib
import importlib
import sys

from ._custom import Op, kernel, load, reload
from ._explain import explain
from ._flags import check
from ._native import VERSION, DataError, Error
from ._ops.accuracy import accuracy
from ._ops.concat import cat
from ._ops.group import Groups, group
from ._ops.histogram import bincount, histc
from ._ops.reduce import segment_reduce
from ._ops.scores import accuracy_of_scores
from ._ops.softmax import segment_softmax
from ._precompile import precompile
from ._tune.function import Tuned, tune
from ._tune.library import TuningError
from ._tune.session import TuningWarning

__version__ = VERSION
__all__ = [
    "DataError",
    "Error",
    "Groups",
    "Op",
    "Tuned",
    "TuningError",
    "TuningWarning",
    "accuracy",
    "accuracy_of_scores",
    "bincount",
    "cat",
    "check",
    "explain",
    "group",
    "histc",
    "kernel",
    "load",
    "precompile",
    "reload",
    "segment_reduce",
    "segment_softmax",
    "tune",
]

if sys.modules.get("torch"):
    with contextlib.suppress(Error):  # too old a PyTorch must not stop a program that uses CuPy
        importlib.import_module("segops.torch")
