"""Compiling ahead of the first call."""

import json
import os
import re
import subprocess
from pathlib import Path

from ._custom import Op
from ._native import Error
from ._segtune import PROGRAM

_BAD_INPUT = 2


def _library_path() -> str:
    """A binary is kept for one NVRTC, and PyTorch or CuPy may have loaded their own."""
    maps = os.fsdecode(Path("/proc/self/maps").read_bytes())
    folders = dict.fromkeys(re.findall(r" (/.*)/libnvrtc\.so[.\d]*$", maps, re.MULTILINE))
    return os.pathsep.join(filter(None, [*folders, os.environ.get("LD_LIBRARY_PATH")]))


def precompile(*spaces: str | os.PathLike[str] | Op, only: str | None = None) -> int:
    """Compiles, on all cores, what any call could need on this machine's GPUs.

    A space is a file, the space of a loaded op, or the name of a shipped one, such as
    "histogram"; with none, it is all shipped spaces. `only` is a condition on buckets, such as
    "dtype == f32". Returns how many binaries had to be compiled, which shipped ones need not.
    """
    names = [space._path if isinstance(space, Op) else os.fspath(space) for space in spaces]
    options = [f"--only={only}"] if only else []
    ran = subprocess.run(
        [PROGRAM, "compile", "--json", *options, "--", *names],
        env=os.environ | {"LD_LIBRARY_PATH": _library_path()},
        capture_output=True,
        check=False,
    )
    if ran.returncode:
        kind = ValueError if ran.returncode == _BAD_INPUT else Error
        raise kind(ran.stderr.decode(errors="replace").strip())
    return int(json.loads(ran.stdout)["compiled"])
