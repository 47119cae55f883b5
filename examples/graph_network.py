"""Trains a small graph network with and without segops, and compares results and times.

Each layer takes the mean and the maximum over a node's neighbours. The graph's degrees follow a
power law, as in citation and social graphs. Needs a GPU: python3 examples/graph_network.py
"""

import argparse
import copy
import statistics
import time
from collections.abc import Callable
from typing import Literal, NamedTuple

import torch
from torch import Tensor, nn

import segops

CLASSES, WIDTH, STEPS = 16, 64, 10


class Graph(NamedTuple):
    features: Tensor
    labels: Tensor
    sources: Tensor
    targets: Tensor  # sorted


Gather = Callable[[Tensor, Tensor, Tensor], Tensor]


def gather_with_pytorch(nodes: Tensor, messages: Tensor, targets: Tensor) -> Tensor:
    index = targets[:, None].expand_as(messages)

    def pool(how: str) -> Tensor:
        return torch.zeros_like(nodes).scatter_reduce(0, index, messages, how, include_self=False)

    return torch.cat([nodes, pool("mean"), pool("amax")], dim=1)


def gather_with_segops(nodes: Tensor, messages: Tensor, targets: Tensor) -> Tensor:
    def pool(how: Literal["mean", "max"]) -> Tensor:
        return segops.segment_reduce(messages, how, ids=targets, num_segments=len(nodes))

    return segops.cat([nodes, pool("mean"), pool("max")], dim=1)


class Network(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.ModuleList(nn.Linear(3 * WIDTH, WIDTH) for _ in range(2))
        self.head = nn.Linear(WIDTH, CLASSES)

    def forward(self, graph: Graph, gather: Gather) -> Tensor:
        nodes = graph.features
        for layer in self.layers:
            messages = nodes.index_select(0, graph.sources)
            nodes = layer(gather(nodes, messages, graph.targets)).tanh()
        return self.head(nodes)


def random_graph(nodes: int, edges: int) -> Graph:
    features = torch.randn(nodes, WIDTH)
    targets = (nodes ** torch.rand(edges)).long().sub(1).sort().values
    return Graph(features, features[:, :CLASSES].argmax(1), torch.randint(nodes, [edges]), targets)


def train(network: Network, graph: Graph, gather: Gather) -> tuple[Tensor, float]:
    """Returns the loss at each step, and the median seconds of a step."""
    optimizer = torch.optim.SGD(network.parameters(), lr=0.5)
    losses, seconds = [], []
    for _ in range(STEPS):
        start = time.perf_counter()
        optimizer.zero_grad()
        loss = nn.functional.cross_entropy(network(graph, gather), graph.labels)
        loss.backward()
        optimizer.step()
        losses.append(loss.item())  # waits for the GPU
        seconds.append(time.perf_counter() - start)
    return torch.tensor(losses), statistics.median(seconds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nodes", type=int, default=100_000)
    parser.add_argument("--edges", type=int, default=2_000_000)
    options = parser.parse_args()
    torch.manual_seed(0)
    with torch.device("cuda"):
        graph, plain = random_graph(options.nodes, options.edges), Network()
    tuned = copy.deepcopy(plain)

    plain_losses, plain_seconds = train(plain, graph, gather_with_pytorch)
    tuned_losses, tuned_seconds = train(tuned, graph, gather_with_segops)
    segops.check()

    # Equal but for rounding: the two add in different orders.
    torch.testing.assert_close(tuned_losses, plain_losses, rtol=1e-4, atol=0)
    torch.testing.assert_close(tuned.state_dict(), plain.state_dict(), rtol=0, atol=1e-4)
    print(f"After {STEPS} steps on {torch.cuda.get_device_name()} the weights are equal.")
    print(f"PyTorch  loss {plain_losses[-1]:.5f}  {plain_seconds * 1e3:6.2f} ms a step")
    print(f"segops   loss {tuned_losses[-1]:.5f}  {tuned_seconds * 1e3:6.2f} ms a step")


if __name__ == "__main__":
    main()
