"""Calls, structs and the small types, from Python."""

from pathlib import Path

import numpy as np
from libraries import assert_same

import segops

ROOT = Path(__file__).parents[2]
DATA = ROOT / "tests/gpu/data"
f32 = np.float32


def test_a_call_runs(cupy):
    x, y = cupy.asarray(np.arange(64, dtype=f32)), cupy.asarray(np.zeros(16, f32))
    segops.load(DATA / "launchers.yaml", "copy")(0, x, y, n=64)
    assert_same(y.get(), np.arange(32, 48, dtype=f32))


def test_an_output_is_sized_by_the_configuration(lib):
    sums = lib.numpy(
        segops.load(ROOT / "examples/struct/dot.yaml")(lib.array([[1, 2], [3, 4]], f32))
    )
    assert len(sums) > 1
    assert sums.sum() == 11


def test_bool_and_fp8_keep_their_types(torch, tensor):
    x = tensor([1, 2], f32).to(torch.float8_e4m3fn)
    small_types = segops.load(DATA / "outputs.yaml", "small_types")
    y, is_valid = small_types(x, tensor([1, 0]).bool(), tensor(np.zeros(8), f32))
    assert y.dtype == x.dtype
    assert y.float().tolist() == [-1, 2]
    assert is_valid.dtype == torch.bool
    assert is_valid.tolist() == [True, False]
