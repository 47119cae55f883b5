"""A user's own ops under torch.compile and torch.export."""

import gc
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from libraries import needs_gpu

import segops

OPS = Path(__file__).with_name("data") / "ops.yaml"
SAXPY = Path(__file__).parents[2] / "examples/saxpy.yaml"
f32 = np.float32


@pytest.fixture(params=["aot_eager", pytest.param("inductor", marks=needs_gpu)])
def compiled(request, torch):
    torch.compiler.reset()
    return lambda function, **options: torch.compile(
        function, fullgraph=True, backend=request.param, **options
    )


def test_one_graph_serves_every_size(torch, tensor, compiled):
    pairs, saxpy = segops.load(OPS, "pairs"), segops.load(SAXPY)

    def step(x, calls):
        sums, last, _ = pairs(x * 2, calls)
        return saxpy(0.5, x[1:], sums) + last, sums.shape

    fast, calls = compiled(step, dynamic=True), tensor([0], np.int32)
    for rows, stance in ((5, "default"), (9, "fail_on_recompile")):
        x = tensor(np.arange(rows * 6).reshape(rows, 2, 3), f32)
        with torch.compiler.set_stance(stance):
            got, shape = fast(x, calls)
        assert shape == (rows - 1, 2, 3)
        torch.testing.assert_close(got, 2 * x[:-1] + 2.5 * x[1:] + rows - 1)
    assert calls.item() == 2


def test_lists_symbols_and_given_outputs(torch, tensor, compiled):
    firsts, shift = segops.load(OPS, "firsts"), segops.load(OPS, "shift")

    def step(xs, y, by):
        return shift(firsts(xs, total=len(xs)), by, sign="minus", y=y[1:])

    fast, xs, y = compiled(step), [tensor([4, 0]), tensor([5, 0])], tensor([7, 7, 7])
    for by in (1, 2, 2**60):
        assert fast(xs, y, by).tolist() == [4 - by, 5 - by]
        assert y.tolist() == [7, 4 - by, 5 - by]


def test_a_float_that_changes_needs_no_new_graph(torch, tensor, compiled):
    saxpy, x = segops.load(SAXPY), tensor([1, 2], f32)
    fast = compiled(lambda a: saxpy(a, x, x * 0))
    assert [fast(a).tolist() for a in (1.5, 2.5)] == [[1.5, 3], [2.5, 5]]
    with torch.compiler.set_stance("fail_on_recompile"):
        assert fast(3.5).tolist() == [3.5, 7]


@needs_gpu
def test_cuda_graphs_follow_a_scalar(torch, tensor):
    pairs, saxpy = segops.load(OPS, "pairs"), segops.load(SAXPY)
    fast = torch.compile(
        lambda a, x: saxpy(a, x[1:], pairs(x)[0]), fullgraph=True, mode="reduce-overhead"
    )
    for i, a in enumerate([2.0] * 4 + [3.0, 4.0, 5.0, 6.0]):
        assert fast(a, tensor([1, i], f32)).item() == 1 + i + a * i


def test_only_the_backward_pass_raises(tensor, compiled):
    shift, w = segops.load(OPS, "shift"), tensor([1, 2], f32).requires_grad_()
    result = compiled(lambda w: shift(w, 1, sign="plus") + w)(w)
    assert result.tolist() == [3, 5]
    with pytest.raises(NotImplementedError, match="shift has no derivative"):
        result.sum().backward()


def test_a_parameter_may_be_updated(torch, tensor, compiled):
    saxpy, w = segops.load(SAXPY), torch.nn.Parameter(tensor([1, 2], f32))
    with torch.no_grad():
        compiled(lambda grad: saxpy(-1.0, grad, w))(tensor([1, 1], f32))
    assert w.tolist() == [0, 1] and w.is_leaf


def test_two_loads_of_one_path_keep_their_kernels(tensor, compiled, tmp_path):
    shutil.copy(SAXPY, tmp_path)
    source, ops = SAXPY.with_suffix(".cu").read_text(), []
    for text in (source, source.replace("a * x[", "-a * x[")):
        (tmp_path / "saxpy.cu").write_text(text)
        ops.append(segops.load(tmp_path / "saxpy.yaml"))
    fast = compiled(lambda op, x: op(2, x, x * 0))
    assert [fast(op, tensor([1], f32)).item() for op in ops] == [2, -2]


def test_an_exported_program_loads_its_op_again(torch, tensor, tmp_path):
    class Model(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.pairs = segops.load(OPS, "pairs")

        def forward(self, x):
            return self.pairs(x)[0]

    x = tensor([[1], [2], [4]], f32)
    torch.export.save(torch.export.export(Model(), (x,)), tmp_path / "model.pt2")
    gc.collect()
    assert torch.export.load(tmp_path / "model.pt2").module()(x).tolist() == [[3], [6]]


SIZES = [
    "n + 2 * m - 1",
    "-n + 99",
    "n // m + n % m + m**2 + int(n / m) + int(float(n) * 1.5)",
    "(n << 1) + (n >> 1)",
    "(n == m) + (n != m) + 2 * (n < m) + 4 * (n <= m) + 8 * (n > m) + 16 * (n >= m) + (not n)",
    "(n and m) + (n - 7 or m) + (n if m > 3 else 1)",
    "min(n, m) + max(n, m, 5) + abs(n - m)",
    "ceil_div(n, m) + round_up(n, m)",
    "log2(n) + (n & m) + round(sqrt(n)) + [1, 5][n % 2]",
    "sizeof(dtype) + 16 * is_float(dtype) + 64 * (dtype == u8)",
    "twice + derived",
    "gpu.sms + n",
]


@pytest.mark.parametrize("size", SIZES)
def test_tracing_and_running_agree_on_a_size(torch, tensor, tmp_path, size):
    space = {
        "op": "zeros",
        "source": str(OPS.with_suffix(".cu")),
        "shape": {"dtype": ["u8", "i16", "f32"], "n": 4, "m": 4, "derived": {"from": "n * m"}},
        "let": {"twice": "2 * derived"},
        "args": {
            "x": {"in": "dtype", "shape": ["n", "m"]},
            "y": {"out": "i32 if n > m else f64", "shape": [size, 2]},
            "z": {"out": "f32", "count": "n", "when": "n > 4"},
        },
        "launch": [{"zero": "y"}, {"zero": "z", "when": "n > 4"}],
    }
    (tmp_path / "zeros.yaml").write_text("# Flow style.\n" + json.dumps(space))
    zeros = segops.load(tmp_path / "zeros.yaml")
    torch.compiler.reset()
    by_symbols = torch.compile(
        lambda x: zeros(x), fullgraph=True, dynamic=True, backend="aot_eager"
    )
    for shape, dtype in (((7, 3), np.uint8), ((4, 4), np.int16), ((2, 12), f32)):
        x = tensor(np.zeros(shape, dtype))
        ran, *traced = (
            [y if y is None else (y.shape, y.dtype) for y in outputs]
            for outputs in (zeros(x), zeros(x.to("meta")), by_symbols(x))
        )
        assert traced == [ran, ran]
