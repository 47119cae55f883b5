"""Calls run on the right stream and device, from any thread, and in graphs."""

import ctypes
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from libraries import assert_same, needs_double, needs_gpu

import segops

DELAY_CYCLES = 20_000_000


def test_fresh_threads(lib):
    xs = [lib.array([i, i, 9]) for i in range(8)]
    with ThreadPoolExecutor(len(xs)) as pool:
        results = list(pool.map(lambda x: [segops.bincount(x) for _ in range(10)][-1], xs))
    for x, result in zip(xs, results, strict=True):
        assert_same(lib.numpy(result), np.bincount(lib.numpy(x)))


class Launch(ctypes.Structure):
    """DoubleLaunch, of tests/double/control.h."""

    _fields_ = (
        ("symbol", ctypes.c_char_p),
        ("geometry", ctypes.c_uint * 12),
        ("device", ctypes.c_int),
        ("context", ctypes.c_void_p),
        ("stream", ctypes.c_void_p),
        ("params", ctypes.c_uint64 * 17),
    )


def last_launch(cupy):
    functions = (ctypes.c_void_p * 3).in_dll(cupy.driver, "double_control")
    return ctypes.CFUNCTYPE(Launch)(functions[2])()


@needs_double
def test_the_launch_names_the_current_stream(cupy):
    with cupy.cuda.Stream() as stream:
        segops.bincount(cupy.asarray(np.arange(3)), length=3)
    assert last_launch(cupy).stream == stream.ptr


@needs_double
def test_a_device_that_is_not_current(cupy):
    with cupy.cuda.Device(1):
        x = cupy.asarray(np.arange(3))
    with cupy.cuda.Device(0):
        assert segops.bincount(x, length=2).device.id == 1
        assert last_launch(cupy).device == 1
        current = ctypes.c_int(-1)
        cupy.driver.cuCtxGetDevice(ctypes.byref(current))
        assert current.value == 0
        with pytest.raises(segops.DataError):
            segops.check()
        with pytest.raises(ValueError, match="on GPU 0, but the first array is on GPU 1"):
            segops.cat([x, cupy.asarray(np.arange(3))])
    with ThreadPoolExecutor(1) as fresh:
        assert fresh.submit(lambda: (segops.bincount(x), last_launch(cupy))).result()[1].device == 1


@needs_double
def test_a_managed_array_runs_on_its_own_device(cupy):
    with cupy.cuda.Device(1):
        x, plain = cupy.asarray(np.arange(3)), cupy.asarray(np.arange(2))
    x.managed = True
    assert segops.cat([x, plain]).get().tolist() == [0, 1, 2, 0, 1]
    assert last_launch(cupy).device == 1


@needs_gpu
def test_pytorch_stream_order(torch, tensor):
    x = tensor([0] * 1000)
    segops.bincount(x.fill_(0), length=2)
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(DELAY_CYCLES)
        assert segops.bincount(x.fill_(1), length=2).tolist() == [0, 1000]


@needs_gpu
def test_cupy_stream_order(torch, cupy):
    x = cupy.zeros(1000, np.int64)
    x.fill(0)
    segops.bincount(x, length=2)
    torch.cuda.synchronize()
    with cupy.cuda.Stream(non_blocking=True) as stream:
        with torch.cuda.stream(torch.cuda.ExternalStream(stream.ptr)):
            torch.cuda._sleep(DELAY_CYCLES)
        x.fill(1)
        assert segops.bincount(x, length=2).tolist() == [0, 1000]


@needs_gpu
def test_a_graph_replays_every_call(torch, tensor):
    x, ids = tensor(np.zeros((3000, 5), np.float32)), tensor([0] * 3000)

    def calls():
        return (
            segops.bincount(ids, length=9),
            segops.histc(x, 7),
            segops.segment_reduce(x, "mean", ids=ids, num_segments=9),
            segops.cat(x.split(1), 1),
            segops.accuracy(ids[:, None], ids.flip(0)),
        )

    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        captured = calls()
    for seed in range(4):
        torch.manual_seed(seed)
        x.normal_()
        ids.random_(9)
        if seed % 2:
            ids.copy_(ids.sort().values)
        graph.replay()
        torch.testing.assert_close(captured, calls(), rtol=0, atol=0)
    ids[-1] = 9
    graph.replay()
    with pytest.raises(segops.DataError):
        segops.check()


@needs_gpu
@pytest.mark.parametrize("options", [{}, {"length": 2, "check": True}])
def test_a_call_that_waits_is_refused_in_a_graph(torch, tensor, options):
    x = tensor([0, 1])
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        with pytest.raises(ValueError, match="captured stream"):
            segops.bincount(x, **options)
        counts = segops.bincount(x, length=2)
    graph.replay()
    assert counts.tolist() == [1, 1]
