"""Importing this imports PyTorch, and defines torch.ops.segops."""

from . import _torch  # noqa: F401
