"""PyTorch Geometric's own models give the same losses and gradients once converted."""

import copy
import gc
import pickle
import weakref
from functools import partial

import numpy as np
import pytest
from libraries import EMULATED

import segops

NODES, EDGES = 40, 300

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore:.*torch-scatter")


@pytest.fixture
def pyg():
    return pytest.importorskip("torch_geometric")


@pytest.fixture
def convert(pyg, scatter_on_kernels):
    from segops.pyg import convert

    return convert


@pytest.fixture
def graph(tensor):
    """Unsorted edges, with skewed degrees and nodes that none leads to."""
    rng = np.random.default_rng(0)
    edges = [rng.integers(NODES, size=EDGES), rng.zipf(1.5, EDGES) % (NODES - 3)]
    return tensor(rng.normal(size=(NODES, 5))), tensor(edges)


def step(torch, model, x, edges):
    loss = model(x, edges).sin().mean()
    return loss, torch.autograd.grad(loss, list(model.parameters()))


def kernel_calls(torch, function, name="segops.segment_reduce"):
    """Under a mode, calls go through the dispatcher."""
    names = []

    class Recorder(torch.overrides.TorchFunctionMode):
        def __torch_function__(self, func, types, args=(), kwargs=None):
            names.append(str(func))
            return func(*args, **kwargs or {})

    with Recorder():
        function()
    return names.count(name)


@pytest.mark.parametrize(
    ("name", "options"),
    [("GCN", {}), ("GraphSAGE", {}), ("GraphSAGE", {"aggr": "max"}), ("GAT", {"heads": 2})],
)
@pytest.mark.parametrize("edges_are", ["unsorted", "sorted by PyG"])
def test_models(torch, pyg, convert, graph, name, options, edges_are):
    x, edges = graph
    if edges_are != "unsorted":
        edges = pyg.EdgeIndex(edges, sparse_size=(NODES, NODES)).sort_by("col")[0].fill_cache_()
    plain = getattr(pyg.nn, name)(5, 4, 2, act="tanh", **options).to(x)
    ours = convert(copy.deepcopy(plain))
    torch.testing.assert_close(step(torch, ours, x, edges), step(torch, plain, x, edges))
    call = "segops.segment_gather" if edges_are == "unsorted" else "segops.segment_reduce"
    assert kernel_calls(torch, lambda: ours(x, edges), call) >= 2
    assert kernel_calls(torch, lambda: plain(x, edges), call) == 0


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("GCNConv", {"add_self_loops": False, "bias": False}),
        ("GCNConv", {"flow": "target_to_source", "improved": True}),
        ("GCNConv", {"normalize": False, "aggr": "mean"}),
        ("GCNConv", {"cached": True}),
        ("SAGEConv", {"project": True, "normalize": True, "flow": "target_to_source"}),
        ("SAGEConv", {"aggr": "sum", "bias": False, "flow": "target_to_source"}),
        ("SAGEConv", {"root_weight": False, "aggr": "sum"}),
        ("GATConv", {"heads": 3, "concat": False, "residual": True}),
        ("GATConv", {"add_self_loops": False, "bias": False}),
    ],
)
def test_fused_layers(torch, pyg, convert, graph, random, name, options):
    x, edges = graph[0].requires_grad_(), graph[1]
    plain = getattr(pyg.nn, name)(5, 4, **options).to(x)
    ours = pickle.loads(pickle.dumps(convert(copy.deepcopy(plain))))
    ours.message = None  # which a fused layer does not call

    def results(layer, *others):
        out = layer(x, edges, *others)
        return out, torch.autograd.grad(out.sin().sum(), [x, *others, *layer.parameters()])

    torch.testing.assert_close(results(ours), results(plain))
    with torch.inference_mode():
        torch.testing.assert_close(ours(x, edges.clone()), plain(x, edges))
    if name == "GCNConv" and not plain.cached:
        weights = random(EDGES).detach().abs().requires_grad_()
        torch.testing.assert_close(results(ours, weights), results(plain, weights))


def test_bipartite_graphs_no_edges_and_hooks(torch, pyg, convert, graph, random):
    (x, edges), seen = graph, []
    plain = pyg.nn.SAGEConv(5, 4).to(x)
    ours = convert(copy.deepcopy(plain))
    for args in ((x, random(NODES - 3, 5)), edges), (x, edges[:, :0]):
        torch.testing.assert_close(step(torch, ours, *args), step(torch, plain, *args))
    ours.register_message_forward_hook(lambda layer, inputs, out: seen.append(len(out)))
    torch.testing.assert_close(ours(x, edges), plain(x, edges))
    assert seen == [EDGES]


@pytest.mark.parametrize("name", ["GCN", "GraphSAGE", "GAT"])
def test_edges_are_grouped_once_for_each_call(torch, pyg, convert, graph, name):
    x, edges = graph[0], graph[1].clone()
    plain = getattr(pyg.nn, name)(5, 4, 3).to(x)
    ours = convert(copy.deepcopy(plain))
    count = partial(kernel_calls, torch, lambda: ours(x, edges), "segops.group")
    assert [count(), count()] == [3 if name == "GAT" else 2] * 2
    edges.data[1, :99] = 5  # which PyTorch does not count as a change
    torch.testing.assert_close(step(torch, ours, x, edges), step(torch, plain, x, edges))


def test_a_call_keeps_nothing_even_if_it_fails(torch, pyg, convert, graph):
    x, edges = graph[0], graph[1].clone()
    ours = convert(pyg.nn.GCN(5, 4, 2).to(x))
    kept = weakref.ref(edges)
    with pytest.raises(RuntimeError):
        ours(x[:, :3], edges)
    del edges
    gc.collect()
    assert kept() is None


@pytest.mark.parametrize("bad", [(0, NODES), (NODES, NODES), (NODES, 0), (-1, 0), (2**32, 0)])
@pytest.mark.parametrize("name", ["GCNConv", "SAGEConv", "GATConv"])
@pytest.mark.parametrize("nodes", [NODES, 0])
def test_a_bad_edge_is_flagged(torch, pyg, convert, graph, tensor, bad, name, nodes):
    layer = convert(getattr(pyg.nn, name)(5, 4).to(graph[0]))
    for mode in torch.enable_grad, torch.no_grad:
        with mode():
            assert layer(graph[0][:nodes], tensor([[end] for end in bad])).isfinite().all()
        with pytest.raises(segops.DataError, match="out of range"):
            segops.check()


def test_a_mean_of_16_bits_counts_exactly(torch, pyg, convert, tensor):
    """In bfloat16, 257 would be 256."""
    x = tensor(np.ones((257, 1))).bfloat16().requires_grad_()
    edges = tensor([range(257), [0] * 257])
    layer = convert(pyg.nn.SAGEConv(1, 1, bias=False).to(x))
    torch.nn.init.ones_(layer.lin_l.weight)
    torch.nn.init.zeros_(layer.lin_r.weight)
    out = layer(x, edges)
    assert out[:2].tolist() == [[1], [0]]
    assert (torch.autograd.grad(out.sum(), x)[0] == 1 / 257).all()


CHANGES = {
    "none": lambda lin: None,
    "frozen": lambda lin: lin.requires_grad_(False),
    "pre-hook": lambda lin: lin.register_forward_pre_hook(lambda _, x: 2 * x[0]),
    "hook": lambda lin: lin.register_forward_hook(lambda _, x, out: 2 * out),
    "backward pre-hook": lambda lin: lin.register_full_backward_pre_hook(lambda _, g: (2 * g[0],)),
    "backward hook": lambda lin: lin.register_full_backward_hook(lambda _, g, out: (2 * g[0],)),
    "forward": lambda lin: setattr(lin, "forward", lambda x: x.sin() @ lin.weight.t()),
}


@pytest.mark.parametrize("change", CHANGES)
@pytest.mark.parametrize("part", ["lin_l", "lin_r"])
def test_sage_is_one_node_unless_its_parts_are_changed(torch, pyg, convert, graph, change, part):
    x, edges = graph[0].requires_grad_(), graph[1]
    plain = pyg.nn.SAGEConv(5, 4).to(x)
    results = []
    for layer in copy.deepcopy(plain), convert(plain):
        CHANGES[change](getattr(layer, part))
        out = layer(x, edges)
        leaves = [x, *(p for p in layer.parameters() if p.requires_grad and change != "forward")]
        results.append((out, torch.autograd.grad(out.sin().sum(), leaves)))
    torch.testing.assert_close(*results)
    is_one_node = all(hasattr(node, "variable") for node, _ in out.grad_fn.next_functions if node)
    assert is_one_node == (change in ("none", "frozen"))


def test_lazy_sage_and_autocast(torch, pyg, convert, graph):
    x, edges = graph[0].float().requires_grad_(), graph[1]
    ours, plain = convert(pyg.nn.SAGEConv(-1, 4).to(x)), pyg.nn.SAGEConv(5, 4).to(x)
    first = ours(x, edges)
    plain.load_state_dict(ours.state_dict())
    torch.testing.assert_close(first, plain(x, edges))
    outside = ours(x, edges)
    with torch.autocast(x.device.type, torch.bfloat16):
        torch.testing.assert_close(ours(x, edges), plain(x, edges), rtol=0.05, atol=0.05)
        grads = [torch.autograd.grad(out.sum(), x) for out in (outside, plain(x, edges))]
    torch.testing.assert_close(*grads, rtol=0.05, atol=0.05)


@pytest.mark.parametrize("name", ["GCNConv", "SAGEConv"])
def test_backward_refuses_edges_that_have_changed(pyg, convert, graph, name):
    x, edges = graph[0].requires_grad_(), graph[1].clone()
    options = {"add_self_loops": False} if name == "GCNConv" else {}
    out = convert(getattr(pyg.nn, name)(5, 4, **options).to(x))(x, edges)
    edges[1, :99] = 5
    with pytest.raises(RuntimeError, match="inplace"):
        out.sum().backward()


@pytest.mark.parametrize("name", ["GCN", "GraphSAGE", "GAT"])
def test_higher_and_batched_gradients(torch, pyg, convert, graph, random, name):
    xs, edges = random(2, NODES, 5), graph[1]

    def gradients(model):
        def loss(x):
            return model(x, edges).sin().sum()

        (first,) = torch.autograd.grad(loss(xs[0]), xs, create_graph=True)
        return (
            torch.autograd.grad(first.square().sum(), [xs, *model.parameters()]),
            torch.vmap(torch.func.grad(loss))(xs),
            torch.autograd.functional.jacobian(
                lambda x: model(x, edges).sum(0), xs[0], vectorize=True
            ),
        )

    plain = getattr(pyg.nn, name)(5, 4, 2, act="tanh").to(xs)
    torch.testing.assert_close(gradients(convert(copy.deepcopy(plain))), gradients(plain))


@pytest.mark.parametrize("name", ["GCN", "GraphSAGE", "GAT"])
def test_compiles_to_one_graph(torch, pyg, convert, graph, name):
    x, edges = graph[0], graph[1].clone()
    plain = getattr(pyg.nn, name)(5, 4, 2).to(x)
    backend = "aot_eager" if EMULATED else "inductor"
    torch.compiler.reset()
    ours = torch.compile(convert(copy.deepcopy(plain)), fullgraph=True, backend=backend)
    for _ in range(2):
        torch.testing.assert_close(step(torch, ours, x, edges), step(torch, plain, x, edges))
        edges[1, :99] = 5


@pytest.mark.parametrize("name", ["GATConv", "GATv2Conv", "TransformerConv"])
@pytest.mark.parametrize("edges_are", ["unsorted", "sorted by PyG"])
def test_attention(torch, pyg, convert, graph, name, edges_are):
    x, edges = graph
    if edges_are != "unsorted":
        edges = pyg.EdgeIndex(edges, sparse_size=(NODES, NODES)).sort_by("col")[0].fill_cache_()
    options = {} if name == "TransformerConv" else {"add_self_loops": False}
    plain = getattr(pyg.nn, name)(5, 4, heads=3, **options).to(x)
    converted = convert(copy.deepcopy(plain))
    for ours in converted, pickle.loads(pickle.dumps(converted)):
        torch.testing.assert_close(step(torch, ours, x, edges), step(torch, plain, x, edges))
        assert kernel_calls(torch, partial(ours, x, edges), "segops.segment_softmax") == 1
    assert kernel_calls(torch, lambda: plain(x, edges), "segops.segment_softmax") == 0


def test_compiled_attention_keeps_our_softmax(torch, pyg, convert, graph):
    targets = []

    def backend(module, inputs):
        targets.extend(str(node.target) for node in module.graph.nodes)
        return torch._dynamo.lookup_backend("aot_eager" if EMULATED else "inductor")(module, inputs)

    plain = pyg.nn.GAT(5, 4, 2, heads=2, add_self_loops=False).to(graph[0])
    ours = torch.compile(convert(copy.deepcopy(plain)), fullgraph=True, backend=backend)
    torch.testing.assert_close(step(torch, ours, *graph), step(torch, plain, *graph))
    assert targets.count("segops.segment_softmax") == 2


def test_softmax_takes_pygs_arguments(torch, pyg, convert, tensor, random, monkeypatch):
    from segops.pyg import softmax

    x, index, ptr = random(3, 4), tensor([0, 0, 2, 2]), tensor([0, 2, 2, 4])
    expected = pyg.utils.softmax(x, index, dim=-1)
    torch.testing.assert_close(softmax(x, index, dim=-1), expected)
    torch.testing.assert_close(softmax(x, ptr=ptr, dim=1), expected)
    monkeypatch.setattr("segops.scatter._segments.KERNEL_DEVICE", None)
    assert kernel_calls(torch, lambda: softmax(x, index, dim=1), "segops.segment_softmax") == 0


def test_pooling_by_index_and_by_ptr(torch, pyg, convert, tensor, random):
    plain, x = pyg.nn.MinAggregation(), random(2, 4, 3)
    ours, index = convert(plain), tensor([0, 0, 2, 2])
    assert ours is not plain
    torch.testing.assert_close(ours(x, index), plain(x, index))
    torch.testing.assert_close(ours(x, ptr=tensor([0, 2, 2, 4])), plain(x, index))
    torch.testing.assert_close(ours(x), plain(x))


def test_all_else_stays(torch, pyg, convert, graph):
    class Doubled(pyg.nn.SumAggregation):
        def forward(self, *args, **named):
            return 2 * super().forward(*args, **named)

    layer = pyg.nn.SAGEConv(5, 4, aggr=Doubled())
    assert isinstance(convert(layer).aggr_module, Doubled)
    plain = pyg.nn.GraphSAGE(5, 4, 2).to(graph[0])
    ours = pickle.loads(pickle.dumps(convert(copy.deepcopy(plain))))
    torch.testing.assert_close(ours.state_dict(), plain.state_dict())
    torch.testing.assert_close(ours(*graph), plain(*graph))
