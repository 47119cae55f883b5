"""Random types, sizes, alignments and ranges, against NumPy."""

import numpy as np
import pytest
from libraries import EMULATED, SEEDS, assert_same

import segops

INTEGERS = [np.uint8, np.int8, np.int16, np.int32, np.int64]
FLOATS = [np.float16, np.float32, np.float64]
INDICES = [np.int32, np.int64]
MOST = 3000 if EMULATED else 1_000_000
SHAPES_PER_SEED = 1 if EMULATED else 3


@pytest.fixture(params=SEEDS)
def rng(request):
    return np.random.default_rng(request.param)


def pick(rng, choices):
    return choices[rng.integers(len(choices))]


def size(rng, most=MOST):
    """As often tiny as large, and sometimes 0."""
    return int((most + 1) ** rng.uniform(-0.05, 1))


def skewed(lib, rng, values):
    return lib.array(values, skew=rng.integers(4))


def values_below(rng, n, limit):
    values = (rng.random(n) ** pick(rng, [1, 8]) * limit).astype(np.int64)
    return np.sort(values) if rng.random() < 0.3 else values


def test_bincount(lib, rng):
    dtype, weight_type = pick(rng, INTEGERS), pick(rng, [None, None, *FLOATS, np.int32, np.bool_])
    for _ in range(SHAPES_PER_SEED):
        n, limit, minlength = size(rng), min(size(rng) + 1, np.iinfo(dtype).max), size(rng, 300)
        x = values_below(rng, n, limit).astype(dtype)
        weights = None if weight_type is None else rng.uniform(0, 4, n).astype(weight_type)
        on_device = skewed(lib, rng, x), None if weights is None else skewed(lib, rng, weights)
        expected = np.bincount(x, weights, minlength)
        if weights is not None:
            expected = expected.astype(np.float32 if weight_type == np.float32 else np.float64)
        for options in ({"minlength": minlength}, {"length": len(expected), "check": True}):
            got = lib.numpy(segops.bincount(*on_device, **options))
            assert (got.dtype, got.shape) == (expected.dtype, expected.shape)
            np.testing.assert_allclose(got, expected, rtol=0 if weights is None else 1e-5)


def expected_histc(x, bins, lo, hi):
    real = np.float64 if x.dtype == np.float64 else np.float32
    kind = real if x.dtype.kind == "f" else np.int64
    x, lo, hi = x.astype(kind), kind(lo), kind(hi)
    x = x[np.isfinite(x)]
    if lo == hi and len(x):
        lo, hi = x.min(), x.max()
    if lo == hi:
        lo, hi = lo - kind(1), hi + kind(1)
    scaled = (x[(x >= lo) & (x <= hi)] - lo) * kind(bins)
    index = (scaled / (hi - lo) if kind == real else scaled // (hi - lo)).astype(np.int64)
    return np.bincount(np.minimum(index, bins - 1), minlength=bins)


def test_histc(lib, rng):
    dtype = pick(rng, FLOATS + INTEGERS)
    for _ in range(SHAPES_PER_SEED):
        x = rng.normal(60, 20, size(rng)).clip(0, 127).astype(dtype)
        bins, lo, hi = size(rng, MOST // 10) + 1, *sorted(rng.uniform(-20, 150, 2))
        if dtype in FLOATS:
            x[rng.random(len(x)) < 0.01] = pick(rng, [np.nan, np.inf, -np.inf])
        else:
            lo, hi = int(lo), int(hi)
        bounds = pick(rng, [(lo, hi), (lo, hi), (0, 0)])
        got = lib.numpy(segops.histc(skewed(lib, rng, x), bins, *bounds))
        assert_same(got, expected_histc(x, bins, *bounds))


def expected_segments(x, how, offsets, fill):
    x = x.astype(np.float64) if x.dtype.kind == "f" else x
    counts = np.diff(offsets)
    out = np.full((len(counts), *x.shape[1:]), fill, x.dtype)
    if counts.any():
        combine = {"min": np.minimum, "max": np.maximum}.get(how, np.add)
        reduced = combine.reduceat(x, offsets[:-1][counts > 0], dtype=x.dtype)
        out[counts > 0] = (reduced.T / counts[counts > 0]).T if how == "mean" else reduced
    return out


def test_segment_reduce(lib, rng):
    dtype, index_type = pick(rng, FLOATS + INDICES), pick(rng, INDICES)
    how = pick(rng, ["sum", "min", "max"] + ["mean"] * (dtype in FLOATS))
    by_ids, row = rng.random() < 0.5, pick(rng, [(), (size(rng, 600),), (3, size(rng, 20))])
    most = MOST // max(1, int(np.prod(row)))
    for _ in range(SHAPES_PER_SEED):
        rows, segments, fill = size(rng, most), size(rng, most) + 1, int(rng.integers(-3, 3))
        x = (rng.random((rows, *row)) * (0.01 if dtype in FLOATS else 2**31 - 1)).astype(dtype)
        ids = np.sort(values_below(rng, rows, segments))
        offsets = np.searchsorted(ids, np.arange(segments + 1))
        order = rng.permutation(rows) if by_ids and rng.random() < 0.5 else np.arange(rows)
        name, indices = ("ids", ids[order]) if by_ids else ("offsets", offsets)
        options = {name: skewed(lib, rng, indices.astype(index_type)), "num_segments": segments}
        got = lib.numpy(
            segops.segment_reduce(skewed(lib, rng, x[order]), how, fill=fill, **options)
        )
        expected = expected_segments(x, how, offsets, fill).astype(dtype)
        if dtype in FLOATS and how in ("sum", "mean"):
            assert (got.dtype, got.shape) == (expected.dtype, expected.shape)
            tolerance = {np.float16: 2e-3, np.float32: 1e-5, np.float64: 1e-12}[dtype]
            np.testing.assert_allclose(got, expected, tolerance, np.finfo(dtype).smallest_subnormal)
        else:
            assert_same(got, expected)


def test_cat(lib, rng):
    dtype = pick(rng, [np.bool_, np.uint8, np.float16, np.int32, np.complex64, np.complex128])
    for _ in range(SHAPES_PER_SEED):
        rank = int(rng.integers(1, 5))
        dim, count, equal = int(rng.integers(-rank, rank)), size(rng, 300) + 1, rng.random() < 0.3
        side = int((10 * MOST / count) ** (1 / rank))
        shape, xs = [size(rng, side) for _ in range(rank)], []
        for _ in range(count):
            shape[dim] = shape[dim] if equal else size(rng, side)
            xs.append(rng.integers(2 if dtype == np.bool_ else 256, size=shape).astype(dtype))
        got = segops.cat([skewed(lib, rng, x) for x in xs], dim)
        assert_same(lib.numpy(got), np.concatenate(xs, dim))


def test_accuracy(lib, rng):
    index_type, label_type = pick(rng, INDICES), pick(rng, INDICES)
    for _ in range(SHAPES_PER_SEED):
        k = size(rng, 100) + 1
        rows = size(rng, MOST // k)
        top = rng.integers(-2, 2 * k, (rows, k), index_type)
        labels = rng.integers(-2, 2 * k, pick(rng, [rows, (rows, 1)]), label_type)
        got = segops.accuracy(skewed(lib, rng, top), skewed(lib, rng, labels), counts=True)
        correct = (top == labels.reshape(rows, 1)).any(1).sum()
        expected = np.float32(correct / max(rows, 1)), np.int64(correct), np.int64(rows)
        for array, value in zip(got, expected, strict=True):
            assert_same(lib.numpy(array), value)
