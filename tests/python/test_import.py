"""Importing, each time in a new process."""

import importlib.util
import re
import subprocess
import sys
from pathlib import Path

import pytest
from libraries import library, needs_gpu

ROOT = Path(__file__).parents[2]
SAXPY = str(ROOT / "examples/saxpy.yaml")
needs_torch = pytest.mark.skipif(not importlib.util.find_spec("torch"), reason="needs PyTorch")


def run(code):
    subprocess.run([sys.executable, "-c", code], check=True)


def test_import_loads_no_framework_and_no_driver():
    run("""
import sys
finders = list(sys.meta_path)
import segops
assert sys.meta_path == finders
assert not {"torch", "cupy", "numpy"} & set(sys.modules)
assert "libcuda" not in open("/proc/self/maps").read()
segops.check()
""")


@needs_torch
@pytest.mark.parametrize("modules", ["segops.torch, torch", "torch, segops"])
def test_importing_registers_the_ops(modules):
    run(f"""
import {modules}
assert torch.ops.segops.histc(torch.empty(3, device="meta"), 5).shape == (5,)
try:
    segops.histc(torch.zeros(3))
except TypeError as error:
    assert ".cuda()" in str(error)
else:
    raise AssertionError("a CPU tensor was accepted")
""")


@needs_torch
@pytest.mark.parametrize(
    "call", ["segops.histc(x, 5)", "saxpy(2, x, y)", "segops.segment_reduce(x, lengths=y.long())"]
)
def test_a_first_call_registers_them_even_while_it_is_compiled(call):
    run(f"""
import segops, torch
saxpy = segops.load({SAXPY!r})
x, y = torch.empty(5, device="meta"), torch.empty(5, device="meta")
compiled = torch.compile(lambda x, y: {call}, fullgraph=True, backend="eager")
assert compiled(x, y).shape == (5,)
with torch.compiler.set_stance("fail_on_recompile"):
    compiled(x, y)
joined = torch.ops.segops.cat([x.requires_grad_(), y])
assert torch.autograd.grad(joined.sum(), x)[0].shape == (5,)
""")


def test_the_package_names_nothing_private_of_pytorch():
    for path in (ROOT / "python/segops").rglob("*.py"):
        assert not re.findall(r"\btorch(?:\.\w+)*\._[A-Za-z]\w*|_ZN", path.read_text()), path


@pytest.mark.parametrize("modules", ["segops, torch", "torch, segops"])
def test_an_old_pytorch_stops_only_its_own_calls(tmp_path, modules):
    (tmp_path / "torch.py").write_text("__version__ = '1.13'\nclass Tensor: pass")
    run(f"""
import sys
sys.path.insert(0, {str(tmp_path)!r})
import {modules}
try:
    segops.histc(torch.Tensor())
except segops.Error as error:
    assert "cannot use PyTorch 1.13" in str(error)
else:
    raise AssertionError("the call went through")
""")


@needs_gpu
def test_the_first_call_may_be_captured():
    library("torch")
    run("""
import segops, torch
x = torch.tensor([1, 5], device="cuda")
with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
    counts = segops.bincount(x, length=6)
graph.replay()
segops.check()
assert counts.tolist() == [0, 1, 0, 0, 0, 1]
""")
