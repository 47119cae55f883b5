#!/bin/sh
# usage: run.sh BUILD PYTHON [PYTEST_ARGUMENT...]
#
# Tests BUILD/python/segops on the GPU, or without one on the test double.
set -eu
build=$(cd "$1" && pwd) python=$2
shift 2
has() { "$python" -c "import $1" 2>/dev/null; }
skip() { printf 'SKIPPED [1] %s: needs %s\n1 skipped in 0.00s\n' "$0" "$1" && exit 0; }

[ -e "$build/python/segops/_native.abi3.so" ] || skip "Python 3.10 and its headers"
if ! has "numpy, pytest"; then
    "$python" -m venv "$build/pytest-env" || skip pytest
    python=$build/pytest-env/bin/python
    has "numpy, pytest" || "$python" -m pip install -q numpy pytest || skip pytest
fi

export PYTHONPATH="$build/python${PYTHONPATH:+:$PYTHONPATH}"
if nvidia-smi -L >/dev/null 2>&1; then
    ! has xdist || set -- -n auto --maxprocesses 12 --maxschedchunk 1 "$@"
elif [ -e "$build/double/libcuda.so.1" ]; then
    BUILD=$build SEGOPS_DOUBLE=eager,host_memory exec tests/double/with "$python" -m pytest "$@"
fi
exec "$python" -m pytest "$@"
