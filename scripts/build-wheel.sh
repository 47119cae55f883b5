#!/bin/sh
# usage: build-wheel.sh FOLDER TOOLCHAIN
#
# Builds an sdist, and from that a manylinux_2_28 wheel, in FOLDER. The first run installs a compiler
# for glibc 2.28 and the oldest Python that we support in TOOLCHAIN, with $CONDA.
set -eu
machine=$(uname -m)
case $machine in
x86_64) platform=linux-64 ;;
*) platform=linux-$machine ;;
esac
rm -rf "$1" && mkdir -p "$1" "$(dirname "$2")"
folder=$(cd "$1" && pwd) tools=$(cd "$(dirname "$2")" && pwd)/$(basename "$2")
log=$folder/log
quietly() { "$@" >>"$log" 2>&1 || { tail -n 30 "$log" >&2 && exit 1; }; }

if [ ! -e "$tools/bin/auditwheel" ]; then
    conda=${CONDA:-$(command -v micromamba || command -v mamba || command -v conda || true)}
    [ -n "$conda" ] || { echo "A wheel's compiler comes from micromamba, mamba or conda: install one." >&2 && exit 1; }
    quietly "$conda" create --yes --prefix "$tools" --override-channels --channel conda-forge \
        "sysroot_$platform=2.28" "gcc_$platform=12" python=3.10 pip
    quietly "$tools/bin/python" -m pip install build patchelf auditwheel
fi

prefix=$tools/bin/$machine-conda-linux-gnu
export PATH="$tools/bin:$PATH" CC="$prefix-gcc" AR="$prefix-ar" OBJCOPY="$prefix-objcopy"
unset CFLAGS CPPFLAGS LDFLAGS CPATH LIBRARY_PATH PYTHONPATH

# With the specs that conda gives it, the compiler writes its folder into each binary's search path.
"$CC" -dumpspecs >"$folder/specs"
CC="$CC -specs=$folder/specs" STATIC_DEPS=1 quietly python -m build --outdir "$folder/built" .
quietly auditwheel repair --only-plat --plat "manylinux_2_28_$machine" --wheel-dir "$folder" \
    "$folder"/built/*.whl
mv "$folder"/built/*.tar.gz "$folder"
rm -r "$folder/built" "$folder/specs"
ls "$folder"/*.whl
