"""segops.tune()"""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from libraries import assert_same, needs_gpu
from tunables import OP, SIZE, affine, expected, finish, launches, segtune, start_python

import segops
from segops._tune import library
from segops._tune.fingerprint import fingerprint

pytestmark = pytest.mark.usefixtures("own_cache")
TIMES = {"us": [300, 100, 200]}
FLAWED = {
    "params": TIMES | {"flaw": ["none", "wrong", "short", "damages", "raises"]},
    "constraints": ["flaw == 'none' or us == 100"],
}
PROGRAM = "fast = segops.tune(affine, (x, y), params={'us': [300, 100, 200]})\n"
PRINT = "print(fast.explain(x, y)['params']['us'], len(set(launches)))"


@pytest.fixture
def x(tensor):
    return tensor(range(SIZE), "float32")


@pytest.fixture
def y(tensor):
    return tensor([7] * SIZE, "float32")


def test_the_fastest_is_called_and_the_arguments_are_left_alone(lib):
    x, y = lib.array(range(SIZE), "float32"), lib.array([7] * SIZE, "float32")
    fast = segops.tune(affine, (x, y), params=TIMES)
    assert (lib.numpy(y) == 7).all()
    launches.clear()
    fast(x, y)
    assert launches == [(100, "none")]
    assert_same(lib.numpy(y), expected(lib.numpy(x)))
    assert fast.explain(x, y)["params"] == {"us": 100}


@pytest.mark.parametrize("reference", [None, expected, lambda x, y: y.copy_(2 * x + 1)])
@pytest.mark.parametrize("is_right_already", [False, True])
def test_no_flawed_candidate_wins(x, y, own_cache, reference, is_right_already):
    if is_right_already:
        y.copy_(expected(x))
    before = x.clone(), y.clone()
    with pytest.warns(segops.TuningWarning, match="3 of the candidates gave a wrong result"):
        fast = segops.tune(affine, (x, y), reference=reference, **FLAWED)
    assert fast.explain(x, y)["params"] == {"us": 100, "flaw": "none"}
    assert x.equal(before[0]) and y.equal(before[1])
    log = Path(f"{own_cache}.trials").read_text()
    for reason in "y[0] is 2, not 1", "y[49] is", "changed the input x", "too many registers":
        assert reason in log


@pytest.mark.parametrize("reference", [None, expected])
def test_returned_arrays_are_checked(x, reference):
    with pytest.warns(segops.TuningWarning, match=r"result\[0\] is 2, not 1"):
        fast = segops.tune(
            affine, (x,), params={"us": [100], "flaw": ["none", "wrong"]}, reference=reference
        )
    assert fast(x).equal(expected(x))


def test_a_reference_overrules_a_wrong_first_configuration(x, y):
    params = {"flaw": ["wrong", "none"], "us": [100]}
    with pytest.warns(segops.TuningWarning):
        fast = segops.tune(affine, (x, y), params=params, reference=expected)
    assert fast.explain(x, y)["params"]["flaw"] == "none"


def test_a_first_configuration_that_the_others_outvote_is_not_trusted(x, y):
    def first_is_wrong(x, y, us):
        affine(x, y, us=us, flaw="wrong" if us == 10 else "none")

    with pytest.raises(segops.TuningError, match="agree with each other against the default"):
        segops.tune(first_is_wrong, (x, y), params={"us": [10, 20, 30, 40]})


def test_the_first_configuration_that_runs_is_the_reference(x, y):
    fast = segops.tune(affine, (x, y), params={"us": [100], "flaw": ["raises", "none"]})
    assert fast.explain(x, y)["params"]["flaw"] == "none"


def test_a_failure_of_all_has_its_cause(x, y):
    with pytest.raises(segops.TuningError, match="too many registers") as raised:
        segops.tune(affine, (x, y), params={"us": [1, 2], "flaw": ["raises"]})
    assert isinstance(raised.value.__cause__, RuntimeError)


def test_in_place_and_strided_arrays(tensor, x, y):
    def add(table, x, y, us):
        affine(x, y, us=us)
        table += y

    whole = tensor(np.ones((SIZE, 3)), "float32")
    fast = segops.tune(add, (whole[:, 1], x, y), params=TIMES)
    fast(whole[:, 1], x, y)
    assert whole[:, 1].equal(expected(x) + 1) and (whole[:, ::2] == 1).all()


def test_rounding_is_allowed_for(tensor, x, y):
    terms = tensor(np.random.default_rng(0).normal(size=(64, 500)), "float32")

    def total(terms, x, y, us, pieces):
        affine(x, y, us=us // pieces)
        return sum(part.sum(1) for part in (terms - terms.mean(1, True) * 0.999).chunk(pieces, 1))

    fast = segops.tune(total, (terms, x, y), params={"us": [500], "pieces": [1, 5]})
    assert fast.explain(terms, x, y)["params"]["pieces"] == 5
    with pytest.warns(segops.TuningWarning, match="would pass with tolerance"):
        segops.tune(
            total, (terms, x, y), params={"us": [500], "pieces": [1, 5]}, tolerance={"rel": 1e-9}
        )


def test_integer_outputs_that_are_right_already(tensor, x):
    def double(numbers, doubled, count):
        OP(x, count, 0)
        doubled[:count] = 2 * numbers[:count]

    numbers = tensor(range(1, 301), "int64")
    with pytest.warns(segops.TuningWarning, match="wrong result"):
        fast = segops.tune(double, (numbers, 2 * numbers), params={"count": [300, 100]})
    assert fast.explain(numbers, 2 * numbers)["params"] == {"count": 300}


def test_a_check_that_cannot_fail_is_refused(x, y):
    def idle(x, y, us):
        OP(x, us, 0)

    with pytest.raises(segops.TuningError, match="does nothing would pass"):
        segops.tune(idle, (x, y), params=TIMES)
    with pytest.raises(segops.TuningError, match="zeros would pass for y"):
        segops.tune(lambda x, y, us: idle(x, y, us) or y.zero_(), (x, y), params=TIMES)
    assert (
        segops.tune(idle, (x, y), params=TIMES, unchecked=True).explain(x, y)["params"]["us"] == 100
    )


def test_unchecked_scratch_may_differ(x, y):
    def with_scratch(x, y, scratch, us):
        affine(x, y, us=us)
        scratch[:] = us

    args = x, y, y.clone()
    fast = segops.tune(with_scratch, args, params=TIMES, unchecked=["scratch"])
    assert fast.explain(*args)["params"] == {"us": 100} and (args[2] == 7).all()


def test_any_values_and_constraints(x, y):
    def slow(x, y):
        affine(x, y, us=300)

    def quick(x, y):
        affine(x, y, us=100)

    def choose(x, y, how, flag, scale):
        how(x, y)

    params = {"how": [slow, quick], "flag": [None, True], "scale": [0.5, 2.0]}
    constraints = [lambda flag, x: flag and len(x) == SIZE, "scale > 1"]
    fast = segops.tune(choose, (x, y), params=params, constraints=constraints)
    assert fast.explain(x, y)["params"] == {"how": quick, "flag": True, "scale": 2.0}


def test_each_key_has_its_winner_and_keys_may_be_bucketed(x, y):
    def sized(x, y, us):
        affine(x, y, us=us if len(x) > 32 else 400 - us)

    fast = segops.tune(sized, (x, y), params=TIMES)
    assert fast.explain(x[:20], y[:20])["match"] == "default"
    fast(x[:20], y[:20])
    assert fast.explain(x[:20], y[:20])["params"] == {"us": 300}
    assert fast.explain(x, y)["params"] == {"us": 100}

    fast = segops.tune(sized, (x, y), params=TIMES, key=lambda x, y: len(x) > 32)
    launches.clear()
    fast(x[:40], y[:40])
    assert launches == [(100, "none")]


def test_a_shared_winner_is_not_served_where_it_is_illegal(x, y):
    fast = segops.tune(
        affine, (x, y), params=TIMES, constraints=["us != 100 or len(x) > 45"], key=lambda x, y: 0
    )
    fast(x[:40], y[:40])
    assert launches[-1] == (200, "none")
    fast(x, y)
    assert launches[-1] == (100, "none")


def test_a_tuned_function_may_call_another(x, y):
    inner = segops.tune(affine, (x, y), params=TIMES)

    def outer(x, y, way):
        if way == "plain":
            affine(x, y, us=250)
        else:
            inner(x[:20], y[:20])
            inner(x[20:], y[20:])

    fast = segops.tune(outer, (x, y), params={"way": ["plain", "halves"]})
    assert fast.explain(x, y)["params"] == {"way": "halves"} and (y == 7).all()
    assert inner.explain(x[20:], y[20:])["params"] == {"us": 100}


def test_the_budget_bounds_the_trials(x, y):
    launches.clear()
    segops.tune(affine, (x, y), params={"us": range(100, 200)}, budget=5)
    assert len(set(launches)) == 5
    fast = segops.tune(affine, (x, y), params={"us": range(100, 200)}, budget=8)
    assert fast.explain(x, y)["record"]["trials"] == 8


def test_the_fingerprint_follows_the_code():
    def make(body, scale=2):
        scope = {"SCALE": scale, "log": []}
        exec(f"def helper(x): return {body}\ndef fn(x): log.append(1); return helper(x)", scope)
        scope["fn"](scale)
        return fingerprint(scope["fn"])

    assert make("x * SCALE") == make("x  *  SCALE  # a comment\n\n")
    assert len({make("x * SCALE"), make("x + SCALE"), make("x * SCALE", 3)}) == 3


def test_winners_outlive_the_process_and_ship(own_cache, tmp_path):
    assert finish(start_python(PROGRAM + PRINT)) == "100 3"
    assert finish(start_python(PROGRAM + PRINT)) == "100 0"
    (tmp_path / "text.jsonl").write_text(segtune("export", own_cache))
    segtune("import", tmp_path / "text.jsonl", "--cache", tmp_path / "shipped.lmdb")
    layers = f"{tmp_path}/empty.lmdb:{tmp_path}/shipped.lmdb"
    assert finish(start_python(PROGRAM + PRINT, SEGOPS_CACHE=layers)) == "100 0"
    segtune("report", "--cache", own_cache, "-o", tmp_path / "report.html")
    assert "affine" in (tmp_path / "report.html").read_text()


def test_of_several_ranks_one_tunes():
    ranks = [start_python(PROGRAM + PRINT) for _ in range(3)]
    assert sorted(map(finish, ranks)) == ["100 0", "100 0", "100 3"]


@pytest.mark.parametrize("flaws", [["none", "exits"], ["exits", "none"]])
def test_a_candidate_that_ends_the_process_is_skipped_next_time(flaws):
    params, rule = TIMES | {"flaw": flaws}, "flaw == 'none' or us == 300"
    program = f"fast = segops.tune(affine, (x, y), params={params}, constraints=[{rule!r}])\n"
    finish(start_python(program + PRINT), status=9)
    assert finish(start_python(program + PRINT)).startswith("100")


def test_ctrl_c_keeps_the_trials_and_the_arrays(x, y):
    armed = [True]

    def interrupted(x, y, us):
        if us == 140 and armed:
            os.kill(os.getpid(), signal.SIGINT)
            time.sleep(armed.pop() * 0.2)
        affine(x, y, us=us * 5)

    params = {"us": [200, 180, 160, 140, 120, 100]}
    with pytest.raises(KeyboardInterrupt):
        segops.tune(interrupted, (x, y), params=params)
    assert (y == 7).all() and signal.getsignal(signal.SIGINT) is signal.default_int_handler
    fast = segops.tune(interrupted, (x, y), params=params)
    assert fast.explain(x, y)["params"] == {"us": 100}
    log = Path(os.environ["SEGOPS_CACHE"] + ".trials").read_text().splitlines()
    assert sum('"us":"180"' in line and '"ok"' in line for line in log) == 1


def test_tuning_can_be_forbidden(x, y, monkeypatch):
    segops.tune(affine, (x, y), params=TIMES)
    monkeypatch.setenv("SEGOPS_TUNE", "0")
    launches.clear()
    fast = segops.tune(affine, (x, y), params=TIMES)
    fast(x, y)
    with pytest.warns(segops.TuningWarning, match="SEGOPS_TUNE is 0"):
        fast(x[:9], y[:9])
    assert launches == [(100, "none"), (300, "none")]


def test_progress_is_shown_only_when_wanted(x, y, monkeypatch, capsys):
    segops.tune(affine, (x, y), params=TIMES)
    assert capsys.readouterr().err == ""
    monkeypatch.setitem(sys.modules, "ipykernel", object())
    segops.tune(affine, (x[:9], y[:9]), params=TIMES)
    shown = capsys.readouterr().err
    assert "\raffine x_0=9 y_0=9 [" in shown and "us=100" in shown


@pytest.mark.parametrize(
    ("change", "error", "part"),
    [
        ({"params": {"us": []}}, ValueError, "no values"),
        ({"params": {"us": 100}}, TypeError, "list or a range"),
        ({"constraints": ["uss > 1"]}, ValueError, "names uss"),
        ({"constraints": ["us < 0"]}, ValueError, "no configuration"),
        ({"budget": 0}, ValueError, "budget"),
        ({"tolerance": {"rtol": 1}}, ValueError, "rtol"),
        ({"reference": lambda x: x[:3]}, ValueError, "3 elements"),
        ({"reference": lambda x: 1 / 0}, ZeroDivisionError, "division"),
        ({"args": (np.ones(3),)}, TypeError, "CUDA arrays"),
    ],
)
def test_bad_input_is_named(x, y, change, error, part):
    with pytest.raises(error, match=part):
        segops.tune(affine, **{"args": (x, y), "params": TIMES} | change)
    assert (y == 7).all()


def test_the_structs_match_the_header(tmp_path):
    checks = [
        f"_Static_assert(offsetof(segtune_{kind.__name__.lower()}, {name}) == "
        f'{getattr(kind, name).offset}, "{name}");'
        for kind in (
            library.Options,
            library.Callbacks,
            library.Array,
            library.Call,
            library.Progress,
        )
        for name, _ in kind._fields_
    ]
    (tmp_path / "layout.c").write_text("\n".join(['#include "segtune.h"', *checks]))
    root = Path(__file__).parents[2]
    includes = [f"-I{root}/tuner", f"-I{root}/runtime"]
    subprocess.run(["cc", "-fsyntax-only", *includes, tmp_path / "layout.c"], check=True)


@needs_gpu
def test_pytorchs_profiler_works_afterwards_and_before(torch, x, y):
    for size in 10, 20:
        fast = segops.tune(affine, (x[:size], y[:size]), params=TIMES)
        assert 95 < fast.explain(x[:size], y[:size])["record"]["time_us"] < 130
        with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
            fast(x[:size], y[:size])
            torch.cuda.synchronize()
        assert any("affine" in event.key for event in profile.key_averages())


def test_a_refresh_says_why_it_leaves_a_function_alone(x, y, own_cache):
    segops.tune(affine, (x, y), params=TIMES)
    program = Path(segops.__file__).with_name("segtune")
    ran = subprocess.run(
        [program, "--refresh", "--cache", own_cache], capture_output=True, text=True
    )
    assert "only the program that tuned it can run it" in ran.stderr
