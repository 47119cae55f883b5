import contextlib

import numpy as np
import pytest
from libraries import library

import segops


@pytest.fixture(params=["torch", "cupy"])
def lib(request):
    return library(request.param)


@pytest.fixture
def torch():
    return library("torch").module


@pytest.fixture
def tensor():
    """Puts values on PyTorch's device."""
    return library("torch").array


@pytest.fixture
def random(tensor):
    rng = np.random.default_rng(0)
    return lambda *shape: tensor(rng.normal(size=shape)).requires_grad_()


@pytest.fixture
def cupy():
    return library("cupy").module


@pytest.fixture
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("SEGOPS_CACHE", str(tmp_path / "cache.lmdb"))
    return tmp_path / "cache.lmdb"


@pytest.fixture(autouse=True)
def no_flags_left_over():
    yield
    with contextlib.suppress(segops.DataError):
        segops.check()
        return
    pytest.fail("the test left a flag set")


@pytest.fixture
def scatter_on_kernels(torch, monkeypatch):
    """segops.scatter, which on the double takes CPU tensors for CUDA ones."""
    monkeypatch.setattr("segops.scatter._segments.KERNEL_DEVICE", library("torch").device)
    return segops.scatter
