"""Tuned CUDA kernels for PyTorch and CuPy: histograms, segment reductions, concat and accuracy.

Each call runs on the current stream of its arrays' library, and returns that library's arrays.
"""

from ._calls import accuracy, bincount, cat, check, histc, segment_reduce
from ._custom import Op, load
from ._explain import explain
from ._native import VERSION, DataError, Error

__version__ = VERSION
__all__ = [
    "DataError",
    "Error",
    "Op",
    "accuracy",
    "bincount",
    "cat",
    "check",
    "explain",
    "histc",
    "load",
    "segment_reduce",
]
