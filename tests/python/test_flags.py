"""Bad values that no call was asked to check: who hears of them, and when."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from libraries import assert_same, library, needs_gpu

import segops

f32 = np.float32
PRELUDE = """import sys; sys.path.insert(0, {tests!r})
import segops; from libraries import library; array = library({name!r}).array
"""


def here():
    """The line ahead of the caller's."""
    return f"{__file__}:{sys._getframe(1).f_lineno - 1},"


@pytest.fixture
def errors_of(tmp_path):
    """Runs a script, whose first line is line 3, and returns its standard error."""

    def run(script, name="cupy"):
        library(name)
        path = tmp_path / "train.py"
        path.write_text(PRELUDE.format(tests=str(Path(__file__).parent), name=name) + script)
        done = subprocess.run([sys.executable, path], capture_output=True, text=True, check=True)
        return done.stderr.replace(f"{tmp_path}{os.sep}", "")

    return run


def test_check_names_each_call_at_fault(lib):
    x, ids = lib.array([1, 2, 4], f32), lib.array([1, -1, 0])
    segops.bincount(ids, length=2)
    counted = here()
    segops.bincount(lib.array([1]), length=2)
    sums = segops.segment_reduce(x, ids=ids, num_segments=2)
    summed = here()
    assert_same(lib.numpy(sums), f32([4, 1]))
    with pytest.raises(segops.DataError) as caught:
        segops.check()
    first, second = str(caught.value).splitlines()
    assert f"segops.bincount at {counted}" in first
    assert f"segops.segment_reduce at {summed}" in second


def test_decreasing_offsets_raise_once_at_the_next_call(lib):
    x = lib.array([1, 2, 4], f32)
    sums = segops.segment_reduce(x, offsets=lib.array([0, 2, 1, 3]))
    place = here()
    assert np.isnan(lib.numpy(sums)).all()
    with pytest.raises(segops.DataError, match="not sorted") as caught:
        segops.cat([x, x])
    assert place in str(caught.value)
    assert_same(lib.numpy(segops.cat([x])), f32([1, 2, 4]))


def test_clamped_offsets_do_not_stop_the_next_call(lib):
    x, offsets = lib.array([1, 2, 4, 8], f32), lib.array([0, 2, 9])
    for _ in range(2):
        assert_same(lib.numpy(segops.segment_reduce(x, offsets=offsets)), f32([3, 12]))
    with pytest.raises(segops.DataError, match="out of range"):
        segops.check()


def test_the_gradient_by_decreasing_offsets(torch, tensor):
    args = tensor([1.0, 2, 3]), "mean", tensor([0, 2, 1, 3]), None, 3, None, None
    assert torch.ops.segops.segment_reduce_backward(*args).isnan().all()
    with pytest.raises(segops.DataError, match=r"gradient of segops\.segment_reduce.*not sorted"):
        segops.histc(args[0])


def test_compiled_code_names_the_users_file(torch, tensor):
    count = torch.compile(lambda x: segops.bincount(x, length=2), backend="aot_eager")
    count(tensor([5]))
    with pytest.raises(segops.DataError, match=r"bincount at .*test_flags\.py"):
        segops.check()


def test_more_places_than_words(errors_of):
    errors = errors_of("""x = array([5])
for _ in range(2100):
    exec("segops.bincount(x[:0], length=2)")
segops.bincount(x, length=2)
""")
    assert "in segops.bincount, a value" in errors


def test_dropped_values_are_reported_once_at_exit(errors_of):
    errors = errors_of(
        """x = array([1.0, 2.0]).requires_grad_()
for _ in range(3):
    segops.segment_reduce(x, ids=array([7, 0]), num_segments=2).sum().backward()
""",
        "torch",
    )
    assert errors.count("out of range") == 1
    assert "segops.segment_reduce at train.py:5," in errors


def test_what_was_asked_about_is_not_reported_again(errors_of):
    assert not errors_of("""import contextlib
segops.segment_reduce(array([1.0, 2.0]), ids=array([1, 0]), num_segments=2)
segops.bincount(array([5]), length=2)
with contextlib.suppress(segops.DataError):
    segops.check()
with contextlib.suppress(segops.DataError):
    segops.bincount(array([5]), length=2, check=True)
""")


def test_decreasing_offsets_raise_at_exit(errors_of):
    errors = errors_of("segops.segment_reduce(array([1.0, 2.0]), offsets=array([2, 0]))\n")
    assert "DataError: in segops.segment_reduce at train.py:3, offsets were not sorted" in errors


def test_only_the_process_that_dropped_a_value_reports_it(errors_of):
    errors = errors_of("""import os, warnings
warnings.simplefilter("ignore", DeprecationWarning)
segops.bincount(array([5]), length=2)
if os.fork():
    os.wait()
""")
    assert errors.count("out of range") == 1


@pytest.mark.parametrize("method", ["spawn", "forkserver"])
def test_a_child_of_multiprocessing_reports_too(errors_of, method):
    errors = errors_of(f"""import multiprocessing
def work():
    segops.bincount(array([5]), length=2)
if __name__ == "__main__":
    context = multiprocessing.get_context({method!r})
    context.set_forkserver_preload([])
    child = context.Process(target=work)
    child.start()
    child.join()
""")
    assert errors.count("bincount at train.py:5,") == 1


@needs_gpu
def test_no_call_waits_to_learn_the_order(torch, tensor):
    x, ids, offsets = tensor(np.ones((50000, 4))), tensor(np.arange(50000) % 7), tensor([0, 9])

    def calls():
        segops.segment_reduce(x, offsets=offsets)
        return segops.segment_reduce(x, "mean", ids=ids, num_segments=7)

    calls()
    torch.cuda._sleep(2_000_000_000)
    means = calls()
    assert not torch.cuda.current_stream().query()
    assert means.eq(1).all()


@needs_gpu
def test_a_replay_with_decreasing_offsets(torch, tensor):
    x, offsets = tensor([1.0, 2, 4]), tensor([0, 1, 3])
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        sums = segops.segment_reduce(x, offsets=offsets)
    for _ in range(2):
        offsets[0] = 2
        graph.replay()
        assert sums.isnan().all()
        with pytest.raises(segops.DataError, match="not sorted"):
            segops.histc(x)
        offsets[0] = 0
        graph.replay()
        assert sums.tolist() == [1, 6]
