"""Times a training step of PyTorch Geometric's models on unsorted edges, with and without segops.

Needs a GPU: python3 -m bench.graph_models --models GCN GAT --ways compiled segops
"""

import argparse
import copy
import sys
import time
from collections.abc import Iterator
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch_geometric.nn import GAT, GCN, GraphSAGE

import segops
from segops.pyg import convert

from .cases import data

MODELS = {"GCN": (GCN, {}), "GraphSAGE": (GraphSAGE, {}), "GAT": (GAT, {"heads": 8})}
WAYS = ("eager", "compiled", "segops", "both")
# Nodes, edges, and how their ends are drawn.
GRAPHS = {
    "even": (169_343, 2_500_000, data.uniform),
    "skewed": (169_343, 2_500_000, data.mild_zipf),
    "small": (2708, 10_556, data.uniform),  # Cora's size
}
WIDTH, CLASSES, LAYERS, WARM_STEPS = 128, 40, 3, 3


class Graph(NamedTuple):
    features: Tensor
    edges: Tensor
    labels: Tensor


def random_graph(nodes: int, edges: int, draw: data.Distribution) -> Graph:
    features = torch.randn(nodes, WIDTH)
    ends = torch.stack([draw(edges, nodes), draw(edges, nodes)])
    return Graph(features, ends, features[:, :CLASSES].argmax(1))


def prepare(plain: nn.Module, way: str) -> nn.Module:
    model = copy.deepcopy(plain)
    if way in ("segops", "both"):
        model = convert(model)
    if way in ("compiled", "both"):
        model.compile()
    return model


def train(model: nn.Module, graph: Graph) -> Iterator[tuple[float, float]]:
    """Gives the loss and the seconds of each step."""
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
    while True:
        start = time.perf_counter()
        optimizer.zero_grad()
        loss = nn.functional.cross_entropy(model(graph.features, graph.edges), graph.labels)
        loss.backward()
        optimizer.step()
        yield loss.item(), time.perf_counter() - start  # item() waits for the GPU


def compare(name: str, graph: Graph, options: argparse.Namespace) -> tuple[list[float], float]:
    """The median seconds of each way, and how far its losses are from the first's, at most."""
    kind, settings = MODELS[name]
    plain = kind(WIDTH, WIDTH, LAYERS, CLASSES, **settings).to(graph.features.device)
    torch.compiler.reset()
    runs = [train(prepare(plain, way), graph) for way in options.ways]
    # The ways take turns, as the host's speed drifts.
    steps = [[next(run) for run in runs] for _ in range(WARM_STEPS + options.steps)]
    losses, seconds = torch.tensor(steps).unbind(2)
    difference = (losses / losses[:, :1] - 1).abs().max().item()
    return seconds[WARM_STEPS:].quantile(0.5, 0).tolist(), difference


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for option, choices in ("--models", MODELS), ("--graphs", GRAPHS), ("--ways", WAYS):
        parser.add_argument(option, nargs="+", choices=list(choices), default=list(choices))
    parser.add_argument("--steps", type=int, default=30)
    options = parser.parse_args()
    if options.steps < 1:
        parser.error("--steps must be at least 1")
    torch.manual_seed(0)
    print(f"Milliseconds for a step on {torch.cuda.get_device_name()}")
    print(" " * 18 + "".join(f"{way:>10}" for way in options.ways) + "  losses differ by")
    are_equal = True
    for graph_name in options.graphs:
        with torch.device("cuda"):
            graph = random_graph(*GRAPHS[graph_name])
        for name in options.models:
            seconds, difference = compare(name, graph, options)
            times = "".join(f"{own * 1e3:10.2f}" for own in seconds)
            print(f"{name:11}{graph_name:7}{times}  {difference:.1e}", flush=True)
            are_equal &= difference < 1e-3  # the ways add in different orders
    segops.check()
    if not are_equal:
        sys.exit("the losses are not equal")


if __name__ == "__main__":
    main()
