"""PyTorch and CuPy behind one interface, on the GPU or on the test double."""

import ctypes
import os
import sys
from functools import cache
from pathlib import Path

import numpy as np
import pytest

EMULATED = "double" in Path(os.environ.get("SEGOPS_DRIVER", "")).parts
# The double takes seconds to build each kernel.
SEEDS = range(3 if EMULATED else 24)
needs_gpu = pytest.mark.skipif(EMULATED, reason="needs a GPU")
needs_double = pytest.mark.skipif(not EMULATED, reason="needs the test double")


def _has_gpu():
    try:
        return ctypes.CDLL("libcuda.so.1").cuInit(0) == 0
    except OSError:
        return False


class Library:
    def array(self, values, dtype=None, skew=0):
        """A copy on the device, `skew` elements past the start of its allocation."""
        values = np.asarray(values, dtype)
        padded = np.concatenate([np.zeros(skew, values.dtype), values.ravel()])
        return self.upload(padded)[skew:].reshape(values.shape)


class CuPy(Library):
    def __init__(self):
        if EMULATED:
            sys.path.insert(0, str(Path(__file__).with_name("stand_ins")))
        self.module = pytest.importorskip("cupy")
        self.upload = self.module.asarray

    def numpy(self, array):
        assert isinstance(array, self.module.ndarray)
        return array.get()


class PyTorch(Library):
    def __init__(self):
        self.module = pytest.importorskip("torch")
        self.device = "cpu" if EMULATED else "cuda"
        if EMULATED:
            self._let_cpu_tensors_stand_in()

    def _let_cpu_tensors_stand_in(self):
        from segops._torch.framework import TORCH

        def empty(like, shape, dtype, original=TORCH.empty):
            if dtype != self.module.uint8:
                return original(like, shape, dtype)
            scratch = original(like, (shape[0] + 256,), dtype)
            return scratch[-scratch.data_ptr() % 256 :][: shape[0]]

        TORCH.empty, TORCH.device_type, TORCH.stream = empty, 1, lambda device: 0

    def upload(self, values):
        return self.module.tensor(values, device=self.device)

    def numpy(self, array):
        assert array.device.type == self.device
        return array.detach().cpu().numpy()


@cache
def library(name):
    if not EMULATED and not _has_gpu():
        pytest.skip("needs a GPU or the test double")
    return {"cupy": CuPy, "torch": PyTorch}[name]()


def assert_same(got, expected):
    np.testing.assert_array_equal(got, expected, strict=True)
