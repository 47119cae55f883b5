"""segops.triton.autotune. On the test double, Triton compiles and a Python function runs."""

import os
import time
from pathlib import Path

import pytest
from libraries import EMULATED, library, needs_gpu
from tunables import OP, SIZE, expected, finish, start_python

import segops
from segops._tune.fingerprint import fingerprint

torch = library("torch").module
triton = pytest.importorskip("triton")
tl = triton.language
pytest.importorskip("segops.triton")
pytestmark = pytest.mark.usefixtures("own_cache")


@triton.jit(do_not_specialize=["n"])
def affine(x, y, n, US: tl.constexpr, ADDS: tl.constexpr = False, BLOCK: tl.constexpr = 64):
    """US is its time. With 1 it is wrong, and with 2 it does not compile."""
    tl.static_assert(US != 2, "two is too few")
    start = tl.extra.cuda.globaltimer()
    while tl.extra.cuda.globaltimer() - start < 1000 * US:
        pass
    i = tl.arange(0, BLOCK)
    value = 2 * tl.load(x + i, i < n) + (2 if US == 1 else 1)
    if ADDS:
        value += tl.load(y + i, i < n)
    tl.store(y + i, value, i < n)


def emulate(x, y, n, US, ADDS, **rest):
    y[:n] = OP(x[:n].float(), US, US == 1) + (y[:n] if ADDS else 0)


def install_driver():
    if EMULATED:
        from stand_ins import triton_driver

        triton_driver.install(emulate)


@pytest.fixture(autouse=True, scope="module")
def driver():
    install_driver()


@pytest.fixture
def x(tensor):
    return tensor(range(SIZE), "float32").clone()


@pytest.fixture
def y(tensor):
    return tensor([7] * SIZE, "float32")


def configs(*times, **more):
    return [triton.Config({"US": us}, **more) for us in times]


def tuned(fn=affine, times=(300, 100, 200), **options):
    return segops.triton.autotune(configs(*times), **{"key": ["n"]} | options)(fn)


def trial_log():
    path = Path(os.environ["SEGOPS_CACHE"] + ".trials")
    return path.read_text() if path.exists() else ""


def test_the_fastest_right_configuration_wins(x, y):
    kernel = tuned(times=(300, 1, 2, 100))
    with pytest.warns(segops.TuningWarning, match="US=1.*wrong|wrong.*US=1"):
        kernel[(1,)](x, y, SIZE)
    assert kernel.best_config is kernel.configs[3] and y.equal(expected(x))
    assert kernel.cache == {(SIZE, "torch.float32", "torch.float32"): kernel.configs[3]}
    assert '"compile error"' in trial_log() and "two is too few" in trial_log()


def test_each_key_and_type_is_tuned_once_and_stored(x, y):
    kernel = tuned()
    kernel[(1,)](x, y, SIZE)
    log = trial_log()
    kernel[lambda meta: (1,)](x, n=SIZE, y=y)
    kernel.run(x, y, SIZE, grid=(1,), warmup=False)
    again = tuned()
    again[(1,)](x, y, SIZE)
    assert trial_log() == log and again.best_config.kwargs == {"US": 100}
    for args in (x, y, 20), (x, y.double(), 20):
        kernel[(1,)](*args)
        assert trial_log() != log
        log = trial_log()


def test_another_process_tunes_nothing():
    # Both are new: torch.compile may have changed the ptxas that this one's children get.
    code = """from test_triton import *
install_driver()
kernel, x = tuned(reference=expected), library("torch").array(range(SIZE), "float32")
kernel[(1,)](x, x.clone(), SIZE)
print(kernel.best_config.kwargs)"""
    logs = []
    for _ in range(2):
        assert finish(start_python(code, arrays=False)) == "{'US': 100}"
        logs.append(trial_log())
    assert logs[0] and logs[1] == logs[0]


def test_the_fingerprint_reaches_a_kernel_and_its_helpers(monkeypatch):
    before = fingerprint(staged[(1,)]), fingerprint(tuned(staged))
    monkeypatch.setitem(globals(), "affine", triton.jit(affine.fn))
    assert not {fingerprint(staged[(1,)]), fingerprint(tuned(staged))} & set(before)


def test_a_tensor_in_the_key_counts_by_its_shape(x, y):
    kernel = tuned(key=["x"])
    for each in x, x.clone(), x[:9]:
        kernel[(1,)](each, y, 9, debug=False)
    assert len(kernel.cache) == 2


def test_ranges_constraints_and_buckets(x, y):
    kernel = segops.triton.autotune(
        params={"US": range(100, 400, 100), "num_warps": [4]},
        constraints=["US > 100 or n > 20"],
        key=["n"],
        buckets={"n": [64]},
    )(affine)
    kernel[(1,)](x, y, SIZE)
    log = trial_log()
    kernel[(1,)](x, y, 30)
    assert kernel.best_config.kwargs == {"US": 100} and trial_log() == log
    kernel[(1,)](x, y, 10)
    assert kernel.best_config.kwargs == {"US": 200}


@pytest.mark.parametrize(
    ("options", "before"), [({}, 7), ({"restore_value": ["y"]}, 7), ({"reset_to_zero": ["y"]}, 0)]
)
def test_the_caller_sees_one_call(x, y, options, before):
    kernel = tuned(**options)
    kernel[(1,)](x, y, SIZE, ADDS=True)
    assert y.equal(expected(x) + before)
    kernel[(1,)](x, y, SIZE, ADDS=True)
    assert y.equal(2 * expected(x) + before)


def test_hooks(x, y):
    calls, saved = [], []

    def pre_hook(args, reset_only=False):
        calls.append("reset" if reset_only else "pre")
        saved.append(args["y"].clone())

    def post_hook(args, exception):
        calls.append("post")
        args["y"].copy_(saved[-1])

    listed = configs(300, 1, 100, pre_hook=lambda args: args["y"].fill_(1))
    kernel = segops.triton.autotune(listed, ["n"], pre_hook=pre_hook, post_hook=post_hook)(affine)
    with pytest.warns(segops.TuningWarning, match="wrong result"):
        kernel[(1,)](x, y, SIZE, ADDS=True)
    assert calls == ["pre", "post"] * (len(calls) // 2) + ["reset"] and len(calls) > 6
    kernel[(1,)](x, y, SIZE, ADDS=True)
    assert kernel.best_config is listed[2] and y.equal(expected(x) + 1)


def test_pruning(x, y):
    def prune(configs, named, **keywords):
        assert named["x"] is x and keywords["n"] == SIZE
        return [config for config in configs if config.kwargs["US"] != 100]

    kernel = tuned(prune_configs_by={"early_config_prune": prune})
    kernel[(1,)](x, y, n=SIZE)
    assert kernel.best_config.kwargs == {"US": 200} and '"US":"100"' not in trial_log()
    model = {"perf_model": lambda US, **rest: -US, "top_k": 1}
    kernel = tuned(prune_configs_by=model)
    kernel[(1,)](x, y, SIZE)
    assert kernel.best_config.kwargs == {"US": 300}


def test_heuristics_on_either_side(x, y):
    heuristics = triton.heuristics({"ADDS": lambda args: args["n"] == SIZE})
    for kernel in tuned(heuristics(affine)), heuristics(tuned()):
        kernel[(1,)](x, y.fill_(7), SIZE)
        assert y.equal(expected(x) + 7)


def test_a_reference(x, y):
    kernel = tuned(times=(1, 300, 100), reference=lambda x: 2 * x + 1)
    with pytest.warns(segops.TuningWarning, match="wrong result"):
        kernel[(1,)](x, y, SIZE)
    assert kernel.best_config.kwargs == {"US": 100}
    with pytest.raises(segops.TuningError, match="against the default"):
        tuned(times=(1, 300, 100, 200))[(1,)](x, y, SIZE)


def test_a_call_that_cannot_be_checked_runs_untuned(x, y):
    kernel = tuned()
    with pytest.warns(segops.TuningWarning, match="does nothing would pass"):
        kernel[(1,)](x, y, 0)
    assert kernel.best_config is kernel.configs[0]


def test_tuning_can_be_forbidden(x, y, monkeypatch):
    monkeypatch.setenv("SEGOPS_TUNE", "0")
    kernel = tuned(times=(2, 300, 100))
    with pytest.warns(segops.TuningWarning, match="SEGOPS_TUNE"):
        kernel[(1,)](x, y, SIZE)
    assert kernel.best_config.kwargs == {"US": 300} and not trial_log()


def test_candidates_compile_in_other_processes_and_a_crash_there_costs_one_trial(x, y):
    own = os.getpid()

    def crash(args):
        if args["US"] == 100 and os.getpid() != own:
            os._exit(1)
        return False

    kernel = tuned(triton.heuristics({"ADDS": crash})(affine))
    kernel[(1,)](x, y, SIZE)
    assert kernel.best_config.kwargs == {"US": 200} and "the compiler crashed" in trial_log()


def test_a_slow_compile_holds_no_other_up(x, y, monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda process: {0, 1})
    own, order = os.getpid(), []

    def dawdle(args):
        if os.getpid() == own:
            order.append(args["US"])
        while args["US"] == 100 and os.getpid() != own and '"US":"200"' not in trial_log():
            time.sleep(0.05)
        return False

    tuned(triton.heuristics({"ADDS": dawdle})(affine))[(1,)](x, y, SIZE)
    assert order.index(200) < order.index(100)


def test_mistakes_are_named(x, y):
    with pytest.raises(ValueError, match="US is tuned"):
        tuned()[(1,)](x, y, SIZE, US=5)
    with pytest.raises(TypeError, match=r"affine\(\) missing.*'n'"):
        tuned()[(1,)](x, y)
    with pytest.raises(triton.CompilationError, match="two is too few"):
        segops.triton.autotune(configs(2) + configs(2, num_warps=8), ["n"])(affine)[(1,)](
            x, y, SIZE
        )
    with pytest.raises(ValueError, match="z is no argument"):
        tuned(reset_to_zero=["z"])


@pytest.fixture(params=["aot_eager", pytest.param("inductor", marks=needs_gpu)])
def compiled(request, monkeypatch):
    if EMULATED:
        monkeypatch.setattr("torch.utils._triton.has_triton", lambda: True)

    def compile_anew(function, dynamic=False):
        torch.compiler.reset()
        return torch.compile(function, backend=request.param, fullgraph=True, dynamic=dynamic)

    return compile_anew


def caller(kernel, wrap=lambda kernel: kernel, **keywords):
    def function(x: torch.Tensor) -> torch.Tensor:
        y, n = torch.zeros_like(x), x.shape[0]
        wrap(kernel)[lambda meta: (triton.cdiv(n, 100 * meta["US"]),)](
            x + 1, y, n, BLOCK=64, **keywords
        )
        return y

    return function


@pytest.mark.parametrize("dynamic", [False, True])
@pytest.mark.parametrize("has_heuristics", [False, True])
def test_torch_compile_gets_the_stored_winner(x, compiled, dynamic, has_heuristics):
    def make():
        fn = triton.heuristics({"ADDS": lambda args: args["US"] > 50})(affine)
        kernel = segops.triton.autotune(params={"US": [300, 1, 100]}, key=["n"])(
            fn if has_heuristics else affine
        )
        return kernel, caller(kernel, **({} if has_heuristics else {"ADDS": False}))

    kernel, function = make()
    with pytest.warns(segops.TuningWarning, match="outside torch.compile"):
        assert compiled(function, dynamic)(x).equal(expected(x + 1))
    assert kernel.best_config.kwargs == {"US": 300}
    with pytest.warns(segops.TuningWarning, match="wrong result"):
        function(x)
    kernel, function = make()
    fast = compiled(function, dynamic)
    assert fast(x).equal(expected(x + 1)) and kernel.best_config.kwargs == {"US": 100}
    if dynamic:
        with torch.compiler.set_stance("fail_on_recompile"):
            assert fast(x[:20].clone()).equal(expected(x[:20] + 1))


@triton.jit
def staged(
    x, y, n, US: tl.constexpr, ADDS: tl.constexpr, BLOCK: tl.constexpr, num_stages: tl.constexpr
):
    affine(x, y, n, US, ADDS, BLOCK)


def test_two_kernels_of_which_one_takes_an_option(x, compiled):
    function = caller(tuned(staged, times=(300, 100)), ADDS=False)
    other = caller(tuned(times=(200, 300)), ADDS=False)
    wanted = other(function(x))
    assert wanted.equal(expected(expected(x + 1) + 1))
    assert compiled(lambda x: other(function(x)))(x).equal(wanted)


def test_a_triton_op(x, compiled):
    kernel = tuned(times=(300, 100))
    function = caller(kernel, torch.library.wrap_triton, ADDS=False)
    op = torch.library.triton_op("segops_tests::affine", function, mutates_args=())
    op(x)
    del kernel.best_config
    assert compiled(lambda x: op(x))(x).equal(expected(x + 1))
    assert kernel.best_config.kwargs == {"US": 100}


@needs_gpu
def test_cuda_graphs(x, y):
    kernel, graph = tuned(), torch.cuda.CUDAGraph()
    kernel[(1,)](x, y, SIZE)
    with torch.cuda.graph(graph):
        with pytest.warns(segops.TuningWarning, match="being captured"):
            kernel[(1,)](x, y, 20)
        kernel[(1,)](x, y, SIZE)
    x += 1
    graph.replay()
    assert y.equal(expected(x))
    kernel[(1,)](x, y, 20)
    assert kernel.best_config.kwargs == {"US": 100}
