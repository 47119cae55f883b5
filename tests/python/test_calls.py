"""What the Python layer adds to the C calls: forms, conversions and flags."""

import gc
import sys

import numpy as np
import pytest
from libraries import assert_same

import segops

f32 = np.float32


def test_bincount_finds_its_length(lib):
    assert_same(lib.numpy(segops.bincount(lib.array([0, 3, 3]))), [1, 0, 0, 2])
    assert_same(lib.numpy(segops.bincount(lib.array([], np.int64), minlength=2)), [0, 0])
    for bad in (-1, 2**63 - 1):
        with pytest.raises(segops.DataError):
            segops.bincount(lib.array([0, bad]))


def test_empty_weights_decide_the_type(lib):
    got = segops.bincount(lib.array([], np.int64), lib.array([], f32), length=3)
    assert_same(lib.numpy(got), np.zeros(3, f32))


def test_a_flag_is_reported_once(lib):
    assert_same(lib.numpy(segops.bincount(lib.array([-1, 0, 2, 3]), length=3)), [1, 0, 1])
    with pytest.raises(segops.DataError, match="out of range"):
        segops.check()
    segops.check()


def test_check_raises_only_for_its_own_call(lib):
    segops.bincount(lib.array([7]), length=3)
    segops.bincount(lib.array([1]), length=3, check=True)
    with pytest.raises(segops.DataError):
        segops.check()
    with pytest.raises(segops.DataError, match="out of range"):
        segops.bincount(lib.array([7]), length=3, check=True)


def test_every_call_takes_check(lib):
    x, ids = lib.array([1, 2], f32), lib.array([0, 1])
    assert_same(lib.numpy(segops.histc(x, 2, 0, 4, check=True)), [1, 1])
    assert_same(lib.numpy(segops.cat([x, x], check=True)), f32([1, 2, 1, 2]))
    assert_same(lib.numpy(segops.accuracy(ids.reshape((2, 1)), ids, check=True)), f32(1))


def test_ids_without_a_count(lib):
    x = lib.array([1, 2, 4], f32)
    assert_same(lib.numpy(segops.segment_reduce(x, ids=lib.array([2, 2, 0]))), f32([4, 0, 3]))
    with pytest.raises(segops.DataError, match="out of range"):
        segops.segment_reduce(x, ids=lib.array([1, -9, 0]))


def test_fill(lib):
    x, ids = lib.array([-3, -1, -2], f32), lib.array([1, 1, 3])
    got = segops.segment_reduce(x, "sum", ids=ids, num_segments=5, fill=-np.inf)
    assert_same(lib.numpy(got), f32([-np.inf, -4, -np.inf, -2, -np.inf]))
    assert_same(lib.numpy(segops.segment_reduce(x, "sum", ids=ids)), f32([0, -4, 0, -2]))


def test_fill_is_rounded_once(lib):
    def filled(dtype, fill):
        out = segops.segment_reduce(lib.array([], dtype), offsets=lib.array([0, 0]), fill=fill)
        return lib.numpy(out)[0]

    assert filled(np.float16, 1 + 2**-11 + 2**-40) == 1 + 2**-10
    assert filled(f32, 1e300) == np.inf


def test_integers_do_not_pass_through_doubles(lib):
    big = 2**62
    x = lib.array([big, big + 1, big + 2, big + 3, big + 5])
    assert_same(lib.numpy(segops.histc(x, 2, big + 1, big + 3)), [1, 2])
    assert_same(lib.numpy(segops.histc(x, 2, float(big), np.int64(big + 4))), [2, 2])
    got = segops.segment_reduce(x, offsets=lib.array([0, 0, 1]), fill=big + 1)
    assert_same(lib.numpy(got), [big + 1, big])


def test_histc_takes_any_rank(lib):
    assert_same(lib.numpy(segops.histc(lib.array([[1, 2], [3, 9]], f32), 2, 0, 10)), [3, 1])
    assert_same(lib.numpy(segops.histc(lib.array(7, f32), 2, 0, 10)), [0, 1])


def test_strided_inputs(lib):
    grid = np.arange(24).reshape(6, 4)
    ints, reals = lib.array(grid), lib.array(grid, f32)
    got = segops.bincount(ints[:, 1], reals[:, 2], length=24)
    assert_same(lib.numpy(got), f32(np.bincount(grid[:, 1], grid[:, 2], 24)))
    assert_same(lib.numpy(segops.histc(reals[::2], 2, 0, 24)), [8, 4])
    got = segops.segment_reduce(reals[:, 0], offsets=lib.array([0, 9, 2, 9, 6])[::2])
    assert_same(lib.numpy(got), f32([4, 56]))
    got = segops.cat([reals[:, ::2], reals[:, 1:]], 1)
    assert_same(lib.numpy(got), f32(np.hstack([grid[:, ::2], grid[:, 1:]])))
    assert_same(lib.numpy(segops.accuracy(ints[:, 1:2], ints[:, 1])), f32(1))


def test_cat_skips_the_shape_0(lib):
    xs = [np.zeros(0), np.zeros((2, 0)), [[1], [2]], np.zeros(0), [[3, 4], [5, 6]]]
    got = segops.cat(tuple(lib.array(x, f32) for x in xs), -1)
    assert_same(lib.numpy(got), f32([[1, 3, 4], [2, 5, 6]]))
    assert_same(lib.numpy(segops.cat([lib.array([], f32)] * 2, 1)), f32([]))


def test_cat_promotes(lib):
    xs = [lib.array([], np.int8), lib.array([[1]], np.uint8), lib.array([[-2]], np.int32)]
    assert_same(lib.numpy(segops.cat(xs, -1)), np.int32([[1, -2]]))


def test_cat_of_5000(lib):
    whole = lib.array(np.arange(5000), f32)
    assert_same(lib.numpy(segops.cat([whole[i : i + 1] for i in range(5000)])), lib.numpy(whole))


def test_calls_keep_no_references(lib):
    x, ids = lib.array([1, 2], f32), lib.array([0, 1])
    before = sys.getrefcount(x), sys.getrefcount(ids)
    results = [segops.cat([x, x]), segops.bincount(ids, x), segops.segment_reduce(x, ids=ids)]
    with pytest.raises(ValueError):
        segops.cat([x, x.reshape((1, 2))])
    gc.collect()
    assert (sys.getrefcount(x), sys.getrefcount(ids)) == before
    results.append(lib.upload(np.zeros(1)))
    assert len({sys.getrefcount(result) for result in results}) == 1


def test_explain_follows_the_call(lib):
    x = lib.array([0, 6])
    by_call = segops.explain(segops.bincount, x)
    assert by_call["shape"]["bins"] == 7 and by_call["params"] and by_call["summary"]
    assert segops.explain("bincount", x, length=7) == by_call
    assert segops.explain("bincount", dtype="i64", n=2, bins=7) == by_call
    assert segops.explain(segops.histc, x, 5)["op"] == "histc"
    assert segops.explain(segops.segment_reduce, x, ids=x)["op"] == "segment_reduce"
    assert segops.explain(segops.cat, [x, x])["op"] == "concat"
    assert segops.explain(segops.accuracy, x.reshape((2, 1)), x, counts=True)["op"] == "accuracy"
