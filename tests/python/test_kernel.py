"""segops.kernel() and op.tune()"""

import os
import pickle
from pathlib import Path

import pytest
from libraries import assert_same

import segops

pytestmark = pytest.mark.usefixtures("own_cache")

SOURCE = r"""
extern "C" __global__ void saxpy(int n, float a, const float *x, float *y, float *z) {
#ifdef SEGOPS_EMULATED
    __nanosleep(1000 * TUNE_US);
#else
    for (long long start = clock64(); clock64() - start < 1500 * TUNE_US;) {}
#endif
    static_assert(TUNE_US != 3, "not three");
    int i = threadIdx.x;
    if (TUNE_US == 1)
        y[1LL << 40] = 0;
    if (i < n) {
        y[i] += (TUNE_US == 2 && x[i] < -1000 ? 0 : a) * x[i];  // wrong only below -1000
        z[i] = -y[i];
    }
}
"""
KEYS = {
    "shape": {"n": {"up_to": [64]}},
    "args": {
        "a": {"scalar": "f32"},
        "x": {"in": "f32", "shape": ["n"]},
        "y": {"inout": "f32", "shape": ["n"]},
        "z": {"out": "f32", "shape": ["n"]},
    },
    "launch": [{"kernel": "saxpy", "args": ["n", "a", "x", "y", "z"], "block": 64, "grid": 1}],
}


def saxpy(a, x, y):
    return y + a * x, -(y + a * x)


@pytest.fixture
def args(tensor):
    return 2.5, tensor([-2000, *range(40)], "float32"), tensor([1] * 41, "float32")


@pytest.mark.parametrize("reference", [None, saxpy])
def test_it_is_tuned_on_the_callers_arrays(args, reference, own_cache):
    op = segops.kernel(SOURCE, params={"us": [300, 1, 2, 100]}, **KEYS)
    with pytest.warns(segops.TuningWarning, match=r"us=2, y\[0\] is 1, not -4999"):
        assert op.tune(*args, reference=reference) is op
    found = op.explain(*args)
    assert (found["match"], found["params"]) == ("shape", {"us": 100})
    if "PYTEST_XDIST_WORKER" not in os.environ:  # or other tests do share the GPU
        assert not found["record"].get("warning")
    wanted = saxpy(*args)
    assert all(got.equal(want) for got, want in zip(op(*args), wanted, strict=True))

    log = Path(f"{own_cache}.trials")
    before = log.read_text()
    assert '"fault"' in before
    again = pickle.loads(pickle.dumps(op)).tune(*args, reference=reference)
    assert again.explain(*args)["params"] == {"us": 100} and log.read_text() == before


@pytest.mark.parametrize("times", [[2, 100], [3, 2, 100]])
def test_a_python_reference_overrules_the_default(args, times):
    op = segops.kernel(SOURCE, params={"us": times}, **KEYS)
    with pytest.warns(segops.TuningWarning):
        op.tune(*args, reference=saxpy)
    assert op.explain(*args)["params"] == {"us": 100}
    with pytest.raises(ValueError, match="returns the shape"):
        op.tune(*args, reference=lambda a, x, y: (x[:3], y))


def test_a_loaded_op_and_cupy(lib, tmp_path):
    (tmp_path / "k.cu").write_text(SOURCE)
    op = segops.kernel(tmp_path / "k.cu", op="mine", params={"us": range(300, 0, -200)}, **KEYS)
    x, y = lib.array(range(9), "float32"), lib.array([1] * 9, "float32")
    loaded = segops.load(op._path).tune(2, x, y, budget=2)
    assert loaded.explain(2, x, y)["params"] == {"us": 100}
    assert_same(lib.numpy(loaded(2, x, y)[0]), 2 * lib.numpy(x) + 1)


def test_tuning_can_be_forbidden(args, monkeypatch):
    monkeypatch.setenv("SEGOPS_TUNE", "0")
    op = segops.kernel(SOURCE, params={"us": [300, 100]}, **KEYS)
    with pytest.warns(segops.TuningWarning, match="SEGOPS_TUNE"):
        assert op.tune(*args).explain(*args)["match"] == "default"


def test_bad_keys_are_named():
    with pytest.raises(segops.Error, match="parms"):
        segops.kernel(SOURCE, parms={"us": [1]}, **KEYS)
    with pytest.raises(TypeError, match=r"op\.tune"):
        segops.kernel(SOURCE, reference=saxpy, **KEYS)
