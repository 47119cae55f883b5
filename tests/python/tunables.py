"""y = 2x + 1, in the time and with the flaw that the parameters name."""

import os
import subprocess
import sys
from pathlib import Path

import segops

SOURCE = Path(__file__).parents[1] / "tuner" / "data" / "function.cu"
SIZE = 50


def make_op():
    return segops.kernel(
        SOURCE,
        shape={"n": {"up_to": [64]}},
        args={
            "x": {"in": "f32", "shape": ["n"]},
            "us": {"scalar": "i32"},
            "error": {"scalar": "f32"},
            "y": {"out": "f32", "shape": ["n"]},
        },
        launch=[
            {"kernel": "affine", "args": ["n", "x", "y", "us", "error"], "block": 64, "grid": 1}
        ],
    )


OP = make_op()
launches = []


def affine(x, y=None, *, us, flaw="none"):
    """Each flaw would win."""
    launches.append((us, flaw))
    if flaw == "raises":
        raise RuntimeError("too many registers")
    if flaw == "exits":
        os._exit(9)
    if flaw == "short":
        OP(x[:-1], 1, 0, y[:-1])
        return None
    result = OP(x, us if flaw == "none" else 1, flaw == "wrong", y)
    if flaw == "damages":
        x[3] = 0
    return result if y is None else None


def expected(x):
    return 2 * x + 1


def start_python(code, arrays=True, **environment):
    """Runs the code with `x` and `y` on the device."""
    prelude = (
        "from libraries import library\nfrom tunables import *\nlib = library('cupy')\n"
        "x, y = lib.array(range(SIZE), 'float32'), lib.array([0] * SIZE, 'float32')\n"
    )
    return subprocess.Popen(
        [sys.executable, "-c", prelude * arrays + code],
        cwd=Path(__file__).parent,
        env=os.environ | environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


def finish(process, status=0):
    out, err = process.communicate(timeout=600)
    assert process.returncode == status, err
    return out.strip()


def segtune(*args):
    program = Path(segops.__file__).with_name("segtune")
    return subprocess.run([program, *args], check=True, capture_output=True, text=True).stdout
