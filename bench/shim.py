"""The functions of shim.cu."""

import ctypes
from pathlib import Path

from torch import Tensor


class Shim:
    def __init__(self, path: Path) -> None:
        self._library = ctypes.CDLL(str(path.resolve()))
        self._library.busy_us.restype = ctypes.c_double
        self._library.move_bytes.restype = self._library.trace.restype = None
        self.call("shim_init")

    def call(self, name: str, *args: Tensor | int) -> None:
        words = [ctypes.c_int64(a if isinstance(a, int) else a.data_ptr()) for a in args]
        if code := getattr(self._library, name)(*words):
            raise RuntimeError(f"{name} gave the error {code}")

    def busy_us(self) -> float:
        """Waits for the GPU, and returns how long it was busy since the last call."""
        return self._library.busy_us()
