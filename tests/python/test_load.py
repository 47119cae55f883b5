"""A user's own ops."""

import os
import subprocess
from pathlib import Path

import numpy as np
import pytest
from libraries import assert_same

import segops

OPS = Path(__file__).with_name("data") / "ops.yaml"
SAXPY = Path(__file__).parents[2] / "examples/saxpy.yaml"
f32 = np.float32


def test_loading_needs_no_gpu():
    assert repr(segops.load(SAXPY)) == "<segops.Op saxpy(a, x, y) with axes (n)>"
    with pytest.raises(ValueError, match="shift, firsts: choose"):
        segops.load(OPS)
    with pytest.raises(segops.Error, match=r"missing\.yaml"):
        segops.load("missing.yaml")


def test_an_inout_array_is_changed_and_returned(lib):
    y = lib.array([1, 1], f32)
    assert segops.load(SAXPY)(2, lib.array([1, 9, 2], f32)[::2], y) is y
    assert_same(lib.numpy(y), f32([3, 5]))


def test_autograd_learns_of_a_write(tensor):
    y = tensor([1, 1], f32)
    version = y._version
    segops.load(SAXPY)(2, y.clone(), y)
    assert y._version > version


def test_a_missing_derivative_is_not_taken_for_zero(torch, tensor):
    saxpy, shift = segops.load(SAXPY), segops.load(OPS, "shift")
    w = tensor([1, 2], f32).requires_grad_()
    for result in (shift(w, 1, sign="plus"), saxpy(2, w.detach(), w * 1)):
        with pytest.raises(NotImplementedError, match="has no derivative"):
            (result + w).sum().backward()
    with torch.no_grad():
        assert not shift(w, 1, sign="plus").requires_grad
    assert saxpy(2, tensor([1, 1], f32), w).is_leaf
    assert w.tolist() == [3, 4]


def test_outputs_are_allocated_and_axes_found(lib):
    shift = segops.load(OPS, "shift")
    assert_same(lib.numpy(shift(lib.array([1, 2]), 2**60, sign="minus")), [1 - 2**60, 2 - 2**60])
    y = lib.array([0], f32)
    assert shift(by=0.5, x=lib.array([1], f32), y=y, sign="plus") is y
    assert_same(lib.numpy(y), f32([1.5]))


def test_a_list(lib):
    xs = [lib.array(x) for x in ([4, 0], [5, 0], [6, 0, 0, 0])]
    assert_same(lib.numpy(segops.load(OPS, "firsts")(xs, total=4)), [4, 5, 6])


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ("x, 1", TypeError, "pass sign="),
        ("x, 1, sign='times'", ValueError, "sign must be one of"),
        ("x, sign='plus'", TypeError, "needs the argument by"),
        ("x, 0.5, sign='plus'", ValueError, "by is a scalar of type i64"),
        ("x, 1, sign='plus', n=5", ValueError, "x must have 5 elements, but has 4"),
        ("x, 1, sign='plus', dtype='f32'", TypeError, "x must be float32, not int64"),
        ("x, 1, sign='plus', z=1", TypeError, "z is no argument"),
        ("x, 1, x, sign='plus'", ValueError, "overlaps"),
        ("x[:2], 1, x[::2], sign='plus'", ValueError, "y is written, so it must be contiguous"),
        ("x, 1, x, x", TypeError, "too many"),
        ("x, x=x", TypeError, "two values for x"),
    ],
)
def test_misuse(lib, arguments, error, message):
    with pytest.raises(error, match=message):
        eval(f"shift({arguments})", {"shift": segops.load(OPS, "shift"), "x": lib.array(range(4))})


def test_it_is_served_what_segtune_found(cupy, tmp_path, monkeypatch):
    monkeypatch.setenv("SEGOPS_CACHE", str(tmp_path / "cache.lmdb"))
    assert segops.explain(segops.load(SAXPY), n=1000)["match"] == "default"
    segtune = Path(segops.__file__).with_name("segtune")
    tune = [segtune, "--space", SAXPY, "--only", "n <= 2**16", "--budget", "2"]
    subprocess.run(tune, check=True, env=os.environ | {"SEGOPS_DOUBLE": ""})
    x = cupy.asarray(np.zeros(1000, f32))
    assert segops.explain(segops.load(SAXPY), 2, x, x)["match"] == "bucket"
