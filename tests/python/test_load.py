"""A user's own ops."""

import copy
import os
import pickle
import subprocess
import sys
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
    with pytest.raises(ValueError, match="shift, firsts, pairs: choose"):
        segops.load(OPS)
    with pytest.raises(segops.Error, match=r"missing\.yaml"):
        segops.load("missing.yaml")


def test_an_inout_array_is_changed_and_returned(lib):
    y = lib.array([1, 1], f32)
    assert segops.load(SAXPY)(2, lib.array([1, 9, 2], f32)[::2], y) is y
    assert_same(lib.numpy(y), f32([3, 5]))


def test_optional_scratch_may_be_refused(lib):
    granted = segops.load(Path(__file__).parents[1] / "runtime/data/optional_scratch.yaml")
    count = lib.array([-1], np.int32)
    for wanted, expected in [(1000, 1000), (2**50, 0)]:
        granted(count, needed=64, wanted=wanted)
        assert lib.numpy(count)[0] == expected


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
    saxpy(2, tensor([1], f32), w[1:])
    assert w.tolist() == [3, 6] and w.is_leaf


def test_outputs_are_allocated_and_axes_found(lib):
    shift = segops.load(OPS, "shift")
    assert_same(lib.numpy(shift(lib.array([1, 2]), 2**60, sign="minus")), [1 - 2**60, 2 - 2**60])
    y = lib.array([0], f32)
    assert shift(by=0.5, x=lib.array([1], f32), y=y, sign="plus") is y
    assert_same(lib.numpy(y), f32([1.5]))


@pytest.mark.parametrize("shape", [(3,), (3, 4), (3, 2, 2), (1, 4), (3, 0)])
def test_outputs_have_the_shape_of_the_space(lib, shape):
    x = np.arange(np.prod(shape), dtype=f32).reshape(shape)
    sums, last, calls = segops.load(OPS, "pairs")(lib.array(x))
    assert_same(lib.numpy(sums), x[:-1] + x[1:])
    assert_same(lib.numpy(last), np.int64(len(x) - 1))
    assert calls is None


def test_flat_arrays_need_their_axes_named(lib):
    sums = segops.load(OPS, "pairs")(lib.array(range(6), f32), rows=3, width=2)[0]
    assert_same(lib.numpy(sums), f32([[2, 4], [6, 8]]))


def test_a_transposed_shape_is_refused(lib):
    x, sums = lib.array(np.zeros((3, 4), f32)), lib.array(np.zeros((4, 2), f32))
    with pytest.raises(ValueError, match=r"sums must have the shape \(2, 4\), but has \(4, 2\)"):
        segops.load(OPS, "pairs")(x, sums=sums)


def test_an_op_pickles(lib, tmp_path, monkeypatch):
    monkeypatch.chdir(OPS.parent)
    shift = segops.load("ops.yaml", "shift", deterministic=True)
    monkeypatch.chdir(tmp_path)
    stored = pickle.dumps(shift)
    assert_same(lib.numpy(pickle.loads(stored)(lib.array([1]), 2, sign="plus")), [3])
    assert pickle.dumps(pickle.loads(stored)) == stored
    assert copy.deepcopy(shift) is shift
    assert pickle.loads(pickle.dumps(segops.bincount)) is segops.bincount
    show = "import pickle, sys; print(pickle.load(sys.stdin.buffer))"
    shown = subprocess.run([sys.executable, "-c", show], input=stored, capture_output=True)
    assert shown.stdout.decode().strip() == repr(shift)


def test_a_list(lib):
    xs = [lib.array(x) for x in ([4, 0], [5, 0], [6, 0, 0, 0])]
    assert_same(lib.numpy(segops.load(OPS, "firsts")(xs, total=4)), [4, 5, 6])


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ("x, 1", TypeError, "pass sign="),
        ("x, 1, sign='times'", ValueError, "sign must be 'plus' or 'minus'"),
        ("x, sign='plus'", TypeError, "needs the argument by"),
        ("x, 0.5, sign='plus'", ValueError, "by is 0.5, but must be a whole number"),
        ("x, 2**63, sign='plus'", ValueError, "does not fit in int64"),
        ("x, 1, sign='plus', n=5", ValueError, "x must have 5 elements, but has 4"),
        ("x, 1, sign='plus', dtype='f32'", TypeError, "x is .*int64: convert it to float32"),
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
    first, second = segops.load(SAXPY), segops.load(SAXPY)
    assert first.explain(n=1000)["match"] == second.explain(n=1000)["match"] == "default"
    segtune = Path(segops.__file__).with_name("segtune")
    tune = [segtune, "--space", SAXPY, "--only", "n <= 2**16", "--budget", "2"]
    subprocess.run(tune, check=True, env=os.environ | {"SEGOPS_DOUBLE": ""})
    x = cupy.asarray(np.zeros(1000, f32))
    assert segops.explain(segops.load(SAXPY), 2, x, x)["match"] == "bucket"
    first.reload()
    assert [op.explain(n=1000)["match"] for op in (first, second)] == ["bucket", "default"]
    segops.reload()
    assert second.explain(n=1000)["match"] == "bucket"


def test_the_shipped_ops_pick_up_new_winners(cupy, tmp_path):
    cache = str(tmp_path / "cache.lmdb")
    segtune = str(Path(segops.__file__).with_name("segtune"))
    only = "op == 'bincount_largest' and dtype == u8 and n <= 2**14"
    tune = [segtune, "--space", "histogram", "--only", only, "--budget", "2"]
    script = f"""import os, segops, subprocess
def cache():
    return (segops.explain("bincount_largest", dtype="u8", n=99)["record"] or {{}}).get("cache")
cache()
subprocess.run({tune!r}, check=True, env=os.environ | {{"SEGOPS_DOUBLE": ""}})
assert cache() != {cache!r}
segops.reload()
assert cache() == {cache!r}
"""
    subprocess.run(
        [sys.executable, "-c", script], check=True, env=os.environ | {"SEGOPS_CACHE": cache}
    )


def test_after_precompile_a_call_compiles_nothing(lib, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    op = segops.kernel(
        f"// {tmp_path}\ntemplate <class T> __global__ void twice(T *y) {{ y[threadIdx.x] *= 2; }}",
        op="twice",
        shape={"dtype": ["f32", "i32", "i64"]},
        args={"y": {"inout": "dtype", "count": 2}},
        launch=[{"kernel": "twice<{dtype}>", "args": ["y"], "block": 2, "grid": 1}],
    )
    assert segops.precompile(op, only="dtype != i64") == 2
    assert segops.precompile(op) == 1
    binaries = set((tmp_path / "segops/binaries").iterdir())
    for dtype in f32, np.int32, np.int64:
        assert_same(lib.numpy(op(lib.array([1, 2], dtype))), np.array([2, 4], dtype))
    assert set((tmp_path / "segops/binaries").iterdir()) == binaries
    with pytest.raises(ValueError, match="colour"):
        segops.precompile(op, only="colour == 1")
