"""segment_reduce with lengths."""

import contextlib

import numpy as np
import pytest
from libraries import assert_same, needs_gpu

import segops

X = [1.0, 2, 4, 8]


@pytest.mark.parametrize(
    ("lengths", "expected"), [([2, 0, 2], [3, 9, 12]), ([0, 3], [9, 7]), ([], [])]
)
@pytest.mark.parametrize("dtype", [np.int32, np.int64])
def test_results(lib, lengths, expected, dtype):
    got = segops.segment_reduce(lib.array(X), lengths=lib.array(lengths, dtype), fill=9)
    assert_same(lib.numpy(got), np.array(expected, float))


@pytest.mark.parametrize("lengths", [[-1, 3], [3, -1, 2], [4, -1], [9, -1], [2**63 - 1] * 2 + [4]])
def test_a_negative_length_or_total_leaves_no_result(lib, lengths):
    got = segops.segment_reduce(lib.array(X), lengths=lib.array(lengths))
    assert np.isnan(lib.numpy(got)).all()
    with pytest.raises(segops.DataError, match="a length was negative"):
        segops.check()


def test_lengths_past_the_rows_are_flagged_and_do_not_wrap(lib):
    got = segops.segment_reduce(lib.array(X), lengths=lib.array([1, 2**31 - 1, 1], np.int32))
    assert lib.numpy(got).tolist() == [1, 14, 0]
    with pytest.raises(segops.DataError, match="out of range"):
        segops.check()


def test_bad_arguments(lib):
    x, lengths = lib.array(X), lib.array([1, 3])
    for error, text, named in [
        (ValueError, "only one of", {"lengths": lengths, "offsets": lengths}),
        (ValueError, "there are 2 lengths", {"lengths": lengths, "num_segments": 3}),
        (ValueError, "lengths must be 1-D", {"lengths": lengths.reshape((1, 2))}),
        (TypeError, "lengths is .*float64", {"lengths": x}),
        (TypeError, "lengths is of <class 'list'>", {"lengths": [1, 3]}),
    ]:
        with pytest.raises(error, match=text):
            segops.segment_reduce(x, **named)


def test_explain(lib):
    x = lib.array(X)
    expected = segops.explain(segops.segment_reduce, x, offsets=lib.array([0, 1, 4]))
    assert segops.explain(segops.segment_reduce, x, lengths=lib.array([1, 3])) == expected


def test_compiled_with_a_gradient(torch, tensor):
    def means(x, lengths):
        return segops.segment_reduce(x, "mean", lengths=lengths)

    x = tensor(X).requires_grad_()
    got = torch.compile(means, fullgraph=True, backend="aot_eager")(x, tensor([1, 2]))
    assert got.tolist() == [1, 3]
    assert torch.autograd.grad(got.sum(), x)[0].tolist() == [1, 0.5, 0.5, 0]


@contextlib.contextmanager
def capture(module):
    """Gives a function that replays what the block has queued."""
    if module.__name__ == "torch":
        with module.cuda.graph(graph := module.cuda.CUDAGraph()):
            yield graph.replay
        return
    with module.cuda.Stream(non_blocking=True) as stream:
        stream.begin_capture()
        yield lambda: graph.launch()
        graph = stream.end_capture()


@needs_gpu
@pytest.mark.parametrize("segments", [2, 5000])
def test_a_graph_replays_with_new_lengths(lib, segments):
    x, lengths = lib.array(np.ones(2 * segments)), lib.array([1] * segments)
    segops.segment_reduce(x, lengths=lengths)
    with capture(lib.module) as replay:
        got = segops.segment_reduce(x, lengths=lengths)
    lengths[1:] = 2
    replay()
    assert lib.numpy(got).tolist() == [1] + [2] * (segments - 1)
