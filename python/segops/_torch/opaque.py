"""Keeps torch.compile from reading the Python that sizes a loaded op's outputs.

A module of its own, as marking a function imports the compiler, which takes seconds.
"""

import torch

from .loaded import trace

trace_whole = torch.compiler.allow_in_graph(trace)
