"""The little of CuPy that segops uses, over the test double's memory, which NumPy can reach.

Allocations end at a page that faults, and the double must run with the setting `eager`.
"""

import ctypes
import os
import threading
import weakref
from types import SimpleNamespace

import numpy as np

driver = ctypes.CDLL(os.environ["SEGOPS_DRIVER"])
promote_types = np.promote_types
_current = threading.local()
_capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


def _result_of(function, *args):
    result = ctypes.c_void_p()
    assert getattr(driver, function)(ctypes.byref(result), *args) == 0, function
    return result


assert driver.cuInit(0) == 0


class Device:
    def __init__(self, id):
        self.id = id

    def __eq__(self, other):
        return self.id == other.id

    def __enter__(self):
        self._previous = _result_of("cuCtxGetCurrent"), getattr(_current, "device", 0)
        driver.cuCtxSetCurrent(_result_of("cuDevicePrimaryCtxRetain", self.id))
        _current.device = self.id

    def __exit__(self, *error):
        context, _current.device = self._previous
        driver.cuCtxSetCurrent(context)


def _current_device():
    return Device(getattr(_current, "device", 0))


class Stream:
    def __init__(self, non_blocking=False):
        with _current_device():
            self.ptr = _result_of("cuStreamCreate", int(non_blocking)).value

    def __enter__(self):
        _current.stream = self
        return self

    def __exit__(self, *error):
        del _current.stream


_DEFAULT_STREAM = SimpleNamespace(ptr=0, is_capturing=lambda: False)
cuda = SimpleNamespace(
    Device=Device,
    Stream=Stream,
    get_current_stream=lambda device: getattr(_current, "stream", _DEFAULT_STREAM),
)


class ndarray:
    managed = False  # then it names device 0 in DLPack, as older releases of CuPy do

    def __init__(self, values, device):
        self._values, self._device = values, device
        self.shape, self.dtype, self.itemsize = values.shape, values.dtype, values.itemsize
        self.strides, self.data = values.strides, SimpleNamespace(ptr=values.ctypes.data)

    @property
    def device(self):
        return Device(self._device)

    def __getitem__(self, index):
        index = index if isinstance(index, tuple) else (index,)
        return ndarray(self._values[(*index, ...)], self._device)

    def reshape(self, shape):
        return ndarray(self._values.reshape(shape), self._device)

    def astype(self, dtype, order, copy):
        return asarray(self._values.astype(dtype))

    def get(self):
        return self._values.copy()

    def __dlpack_device__(self):
        return 2, self._device

    def __dlpack__(self, stream):
        assert stream == -1
        capsule = self._values.__dlpack__()
        device = (ctypes.c_int32 * 2).from_address(_capsule_pointer(capsule, b"dltensor") + 8)
        device[:] = (13, 0) if self.managed else (2, self._device)
        return capsule


def _free(address, device):
    with Device(device):
        driver.cuMemFree_v2(address)


def empty(shape, dtype):
    size, device = int(np.prod(shape)) * np.dtype(dtype).itemsize, _current_device()
    if not size:
        return ndarray(np.empty(shape, dtype), device.id)
    address = ctypes.c_void_p()
    with device:
        if driver.cuMemAlloc_v2(ctypes.byref(address), ctypes.c_size_t(size)):
            raise MemoryError(f"the stand-in has no {size} bytes")
    memory = (ctypes.c_char * size).from_address(address.value)
    weakref.finalize(memory, _free, address, device.id)
    return ndarray(np.frombuffer(memory, dtype).reshape(shape), device.id)


def asarray(values):
    array = empty(values.shape, values.dtype)
    array._values[...] = values
    return array


def zeros(size, dtype):
    return asarray(np.zeros(size, dtype))


def cumsum(x, dtype, out):
    np.cumsum(x._values, dtype=dtype, out=out._values)
