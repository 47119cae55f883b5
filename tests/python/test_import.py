"""Importing, each time in a new process."""

import importlib.util
import subprocess
import sys

import pytest
from libraries import library, needs_gpu

needs_torch = pytest.mark.skipif(not importlib.util.find_spec("torch"), reason="needs PyTorch")


def run(code):
    subprocess.run([sys.executable, "-c", code], check=True)


def test_import_loads_no_framework_and_no_driver():
    run("""
import sys, segops
assert not {"torch", "cupy", "numpy"} & set(sys.modules)
assert "libcuda" not in open("/proc/self/maps").read()
segops.check()
""")


def test_an_action_follows_the_import_and_leaves_no_trace():
    run("""
import importlib.util, sys
from segops._imports import when_imported
seen, finders = [], list(sys.meta_path)
when_imported("colorsys", lambda: seen.append(sys.modules["colorsys"].ONE_THIRD))
assert importlib.util.find_spec("colorsys") and not seen
import colorsys
assert seen == [1 / 3] and sys.meta_path == finders
assert type(colorsys.__spec__.loader) is type(colorsys.__loader__) is type(importlib.__loader__)
""")


@needs_torch
@pytest.mark.parametrize("modules", ["segops, torch", "torch, segops"])
def test_ops_are_registered_in_either_order(modules):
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


def test_an_unusable_pytorch_still_imports(tmp_path):
    (tmp_path / "torch.py").write_text("class Tensor: pass")
    run(f"""
import sys, segops
sys.path.insert(0, {str(tmp_path)!r})
import torch
try:
    segops.histc(torch.Tensor())
except segops.Error as error:
    assert "cannot use this PyTorch" in str(error)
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
