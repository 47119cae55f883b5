"""Lets make build the binaries of the Python package. pyproject.toml has the rest."""

import os
import re
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

BUILD = Path("build/wheel")
PROGRAMS = ("_native.abi3.so", "libsegops.so.0", "libsegtune.so.0", "libsegcapture.so", "segtune")


def make(target: object, static: bool) -> int:
    settings = [f"BUILD={BUILD}", f"PYTHON={sys.executable}", f"STATIC_DEPS={int(static)}"]
    command = ["make", f"-j{len(os.sched_getaffinity(0))}", "CFLAGS=-O2", *settings, str(target)]
    # A make that runs pip must not pass on its own settings.
    environment = {k: v for k, v in os.environ.items() if k not in ("MAKEFLAGS", "MFLAGS")}
    return subprocess.run(command, env=environment, check=False).returncode


def links_statically() -> bool:
    """Whether LMDB and the other libraries go inside. They do if they can be fetched."""
    if setting := os.environ.get("STATIC_DEPS"):
        return setting == "1"
    if make(BUILD / "static-deps/ready", static=True) == 0:
        return True
    print("warning: this wheel will need the system's libraries, such as LMDB", file=sys.stderr)
    return False


def has_kernel_binaries(static: bool) -> bool:
    """Whether the shipped ops are compiled ahead. They are if they can be, which takes NVRTC."""
    setting = os.environ.get("BINARIES")
    if make("binaries", static) == 0:
        return setting != "none"
    if setting:
        raise SystemExit(f"the calls in {setting} could not be compiled")
    print("warning: this wheel will compile each kernel on first use", file=sys.stderr)
    return False


class BuildWithMake(build_ext):
    def run(self) -> None:
        static = links_statically()
        if make("python", static):
            raise SystemExit("make failed: docs/install.md lists what the build needs")
        built, package = BUILD / "python/segops", Path(self.get_ext_fullpath("segops._")).parent
        for folder in ("pretuned", "licenses"):
            shutil.rmtree(package / folder, ignore_errors=True)
        shutil.copytree(built / "pretuned", package / "pretuned")
        if has_kernel_binaries(static):
            shutil.copy(BUILD / "binaries/binaries.bin", package / "pretuned")
        if static:
            shutil.copytree(BUILD / "static-deps/licenses", package / "licenses")
        for name in PROGRAMS:
            (package / name).unlink(missing_ok=True)
            shutil.copy(built / name, package)


if sysconfig.get_config_var("Py_GIL_DISABLED"):
    raise SystemExit("segops does not run on free-threaded Python: use a build with the GIL")

setup(
    version=re.findall(r'SEGOPS_VERSION "(.*)"', Path("runtime/segops.h").read_text())[0],
    ext_modules=[Extension("segops._native", [], py_limited_api=True)],
    cmdclass={"build_ext": BuildWithMake},
    options={"bdist_wheel": {"py_limited_api": "cp310"}, "build": {"build_base": str(BUILD)}},
)
