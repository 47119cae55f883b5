"""Bad arguments raise, and say what is wrong."""

import numpy as np
import pytest
from libraries import needs_gpu

import segops

# i: 3 int64, f: 3 float32, m: 3 x 2 int64, c: 3 complex64, s: a 0-D float32
MISUSES = [
    ("bincount(f)", TypeError, "x is .*float32: convert it to uint8"),
    ("bincount(m)", ValueError, "x must be 1-D"),
    ("bincount(i, c)", TypeError, "weights is .*complex64"),
    ("bincount(i, f[:2])", ValueError, "weights must have 3 elements, but has 2"),
    ("bincount(i, [1, 2, 3])", TypeError, "weights is of <class 'list'>"),
    ("bincount(i, minlength=-1)", ValueError, "minlength must be at least 0"),
    ("bincount(i, length=2.0)", TypeError, "length must be an integer"),
    ("bincount(i, length=2**64)", ValueError, "does not fit"),
    ("bincount(i, minlength=3, length=2)", ValueError, "length is only 2"),
    ("histc(c)", TypeError, "x is .*complex64"),
    ("histc(f, 0)", ValueError, "bins must be at least 1"),
    ("histc(f, 2, 1, 0)", ValueError, "above the upper bound"),
    ("histc(f, 2, 0, float('inf'))", ValueError, "not finite"),
    ("histc(f, 2, 0, 1e300)", ValueError, "not finite in f32"),
    ("histc(f, 2, 1, 1 + 1e-9)", ValueError, "round to one f32 value"),
    ("histc(i, 2, 0, 2**63)", ValueError, "max is .*does not fit"),
    ("histc(f, 2, 'a')", TypeError, "min must be a real number"),
    ("histc(i, 2, 0, 2.5)", ValueError, "max is 2.5.*whole number"),
    ("histc(i, 2, 0, float('nan'))", ValueError, "max is nan"),
    ("segment_reduce(f)", ValueError, "either offsets or ids"),
    ("segment_reduce(f, offsets=i, ids=i)", ValueError, "not both"),
    ("segment_reduce(f, 'prod', ids=i)", ValueError, "'sum', 'mean', 'min' or 'max'"),
    ("segment_reduce(i, 'mean', ids=i)", TypeError, "float type for a mean"),
    ("segment_reduce(s, ids=i)", ValueError, "0-D"),
    ("segment_reduce(f, ids=f)", TypeError, "ids is .*int32 or int64"),
    ("segment_reduce(f, ids=i[:2])", ValueError, "3 rows, but there are 2 ids"),
    ("segment_reduce(f, offsets=m)", ValueError, "offsets must be 1-D"),
    ("segment_reduce(f, offsets=i[:0])", ValueError, "offsets is empty"),
    ("segment_reduce(f, offsets=i, num_segments=3)", ValueError, "one more offset"),
    ("segment_reduce(i, offsets=i, fill=0.5)", ValueError, "fill is 0.5"),
    ("segment_reduce(f, offsets=i, fill='a')", TypeError, "fill must be a real number"),
    ("segment_reduce(f, offsets=[0, 3])", TypeError, "offsets is of <class 'list'>"),
    ("cat([])", ValueError, "at least one"),
    ("cat(f)", TypeError, "list or tuple"),
    ("cat([f, None])", TypeError, "NoneType"),
    ("cat([f, f], 1)", IndexError, "dim 1 is out of range"),
    ("cat([f, f], -2)", IndexError, "dim -2 is out of range"),
    ("cat([s, s])", ValueError, "0-D"),
    ("cat([i, m])", ValueError, r"xs\[1\] is 2-D"),
    ("cat([m, m[:2]], 1)", ValueError, r"xs\[1\] has size 2 in dimension 0"),
    ("accuracy(i, i)", ValueError, "top_indices must be 2-D"),
    ("accuracy(m, f)", TypeError, "labels is .*float32"),
    ("accuracy(m, m)", ValueError, r"\[N\] or \[N, 1\]"),
    ("accuracy(m, i[:2])", ValueError, "3 rows of indices, but 2 labels"),
    ("explain('no_such_op')", segops.Error, "no_such_op"),
    ("explain('bincount', dtype='i64', n=1)", TypeError, "pass bins="),
    ("explain(len, i)", TypeError, "op must be"),
]


@pytest.mark.parametrize(("call", "error", "message"), MISUSES, ids=[m[0] for m in MISUSES])
def test_misuse(lib, call, error, message):
    arrays = {
        "i": lib.array([0, 1, 2]),
        "f": lib.array([0, 1, 2], np.float32),
        "m": lib.array(np.zeros((3, 2), np.int64)),
        "c": lib.array([0, 1, 2], np.complex64),
        "s": lib.array(1, np.float32),
    }
    with pytest.raises(error, match=message):
        eval(f"segops.{call}", {"segops": segops}, arrays)


@pytest.mark.parametrize("value", [np.arange(3), [1, 2], None])
def test_other_arrays_get_advice(value):
    for call in (segops.bincount, segops.histc, segops.segment_reduce, lambda x: segops.cat([x])):
        with pytest.raises(TypeError, match=r"cupy\.asarray"):
            call(value)


def test_libraries_do_not_mix(tensor, cupy):
    other = cupy.asarray(np.arange(3))
    with pytest.raises(TypeError, match=r"must be a torch\.Tensor"):
        segops.cat([tensor([1]), other])
    with pytest.raises(TypeError, match=r"must be a cupy\.ndarray"):
        segops.bincount(other, tensor([1, 2, 3]))


@needs_gpu
def test_a_cpu_tensor_among_cuda_ones(torch, tensor):
    with pytest.raises(TypeError, match=r"offsets is not on a CUDA device.*\.cuda\(\)"):
        segops.segment_reduce(tensor([1.0]), offsets=torch.tensor([0, 1]))


def test_tensors_without_plain_memory(torch, tensor):
    with pytest.raises(TypeError, match="x cannot be read through DLPack"):
        segops.histc(tensor([1.0]).to_sparse())
    assert segops.histc(torch.empty(1, device="meta"), 5).is_meta


def test_the_allocator_reports_its_own_failure(lib):
    with pytest.raises((MemoryError, RuntimeError), match=r"(?i)allocate|allocating|no \d+ bytes"):
        segops.bincount(lib.array([1]), length=2**40)
