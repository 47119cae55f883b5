"""accuracy_of_scores."""

import numpy as np
import pytest
from libraries import EMULATED, SEEDS, assert_same

import segops

SCORES = [[0.1, 0.7, 0.2], [0.5, 0.5, 0.0], [np.nan, 9, 1], [3, 2, 1]]


def by_sorting(scores, labels, k, ignored):
    """NumPy sorts NaN last, so a stable sort of the reversed row ends with the best classes."""
    best = scores.shape[1] - 1 - np.argsort(scores[:, ::-1], kind="stable")[:, -k:]
    counted = labels != ignored
    return int(((best == labels[:, None]).any(1) & counted).sum()), int(counted.sum())


@pytest.mark.parametrize("seed", SEEDS)
def test_against_sorting(lib, seed):
    rng = np.random.default_rng(seed)
    classes, dtype = int(2 ** rng.uniform(1, 12)), [np.float32, np.float16, np.float64][seed % 3]
    scores = rng.integers(-9, 9, (50000 // classes, classes)).astype(dtype)
    scores[rng.random(scores.shape) < 0.05] = np.nan
    labels = rng.integers(classes, size=len(scores), dtype=[np.int64, np.int32][seed % 2])
    k = classes // 3 + 1
    on_device = lib.array(scores, skew=seed % 5), lib.array(labels)
    got = segops.accuracy_of_scores(*on_device, k, ignore_index=1, counts=True)
    correct, total = by_sorting(scores, labels, k, 1)
    expected = np.float32(correct / total), np.int64(correct), np.int64(total)
    for value, wanted in zip(got, expected, strict=True):
        assert_same(lib.numpy(value), wanted)


def test_small_cases(lib):
    scores, labels = lib.array(SCORES, np.float32), lib.array([1, 1, 1, 2])
    for k, expected in (1, 0.25), (2, 0.75), (3, 1), (2**40, 1):
        assert lib.numpy(segops.accuracy_of_scores(scores, labels, k)) == expected
    assert lib.numpy(segops.accuracy_of_scores(scores, labels.reshape((4, 1)))) == 0.25
    assert lib.numpy(segops.accuracy_of_scores(scores[:, 1:], lib.array([0] * 4))) == 1
    assert lib.numpy(segops.accuracy_of_scores(scores[:0], labels[:0])) == 0
    assert segops.explain(segops.accuracy_of_scores, scores, labels)["op"] == "accuracy_of_scores"


def test_a_label_that_is_no_class_is_wrong_unless_ignored(lib):
    scores, labels = lib.array(SCORES, np.float32), lib.array([1, 0, -100, -100])
    assert lib.numpy(segops.accuracy_of_scores(scores, labels, ignore_index=-100, check=True)) == 1
    assert lib.numpy(segops.accuracy_of_scores(scores, labels)) == 0.5
    with pytest.raises(segops.DataError, match=r"in segops\.accuracy_of_scores at .*out of range"):
        segops.check()
    with pytest.raises(segops.DataError, match="out of range"):
        segops.accuracy_of_scores(scores, labels, check=True)


def test_bad_arguments(lib):
    scores, labels = lib.array(SCORES), lib.array([0] * 4)
    for error, text, args, named in [
        (ValueError, "scores must be 2-D", (scores[0], labels), {}),
        (ValueError, r"\[N\] or \[N, 1\]", (scores, labels.reshape((2, 2))), {}),
        (ValueError, "4 rows of scores, but 2 labels", (scores, labels[:2]), {}),
        (TypeError, "scores is .*int64", (labels.reshape((4, 1)), labels), {}),
        (TypeError, "labels is .*float64", (scores, lib.array([0.0] * 4)), {}),
        (ValueError, "k must be at least 1", (scores, labels, 0), {}),
        (TypeError, "k must be an integer", (scores, labels, 1.5), {}),
        (TypeError, "ignore_index must be an integer", (scores, labels), {"ignore_index": "x"}),
    ]:
        with pytest.raises(error, match=text):
            segops.accuracy_of_scores(*args, **named)


def test_compiled_on_a_models_output(torch, tensor, random):
    def measure(x, labels):
        return segops.accuracy_of_scores(x * 2, labels, 2, ignore_index=0, counts=True)

    options = {"backend": "aot_eager"} if EMULATED else {}
    compiled = torch.compile(measure, fullgraph=True, dynamic=True, **options)
    for rows in 9, 14:
        x, labels = random(rows, 5), tensor(np.arange(rows) % 5)
        expected = by_sorting(x.numpy(force=True), labels.numpy(force=True), 2, 0)
        for ratio, correct, total in compiled(x, labels), measure(x, labels):
            assert (correct.item(), total.item()) == expected
            assert not ratio.requires_grad


def test_opcheck_and_vmap(torch, tensor, random):
    xs, labels = random(3, 6, 4).detach(), tensor([0, 1, 2, 3, 0, 1])
    torch.library.opcheck(torch.ops.segops.accuracy_of_scores, (xs[0], labels, 2, 3))
    got = torch.vmap(lambda x: segops.accuracy_of_scores(x, labels, 2, counts=True)[1])(xs)
    on_host = labels.numpy(force=True)
    assert got.tolist() == [by_sorting(x, on_host, 2, -1)[0] for x in xs.numpy(force=True)]
