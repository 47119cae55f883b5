#!/bin/sh
# usage: follow.sh PAGE BUILD HOME
#
# Runs the commands of a page like docs/tutorial.md, and prints each with its output. Stops at the
# first that fails. On the test double, sizes are smaller.
set -e
page=$1 build=$2 runtime=$PWD/tests/install/data/cuda_runtime.c
export HOME="$3" SEGOPS_DOUBLE_CACHE="${SEGOPS_DOUBLE_CACHE:-$build/double/cache}"
unset XDG_CACHE_HOME
mkdir -p "$HOME"

# Other tests are using the build, so it must not be made again.
make() { command make -s -o all BUILD="$build" BINARIES=none "$@" >/dev/null; }
smaller=''
if [ -n "${SEGOPS_DRIVER:-}" ]; then
    nvcc() { command nvcc "$@" -cudart shared "$runtime" -Xlinker "$SEGOPS_DRIVER"; }
    smaller='s/10000000/4000/; s/2\*\*16, 2\*\*20, 2\*\*24/2**8, 2**10, 2**12/'
fi

# shellcheck disable=SC2016 # the backticks are Markdown
sed -n -e '/^```sh$/,/^```$/{/^```/!p;}' -e 's/^\$ //p' "$page" | while read -r command; do
    printf '$ %s\n' "$command"
    eval "$(printf '%s' "$command" | sed "$smaller")" </dev/null 2>&1
    case $command in
    'cp filled.yaml'*)
        cp saxpy.yaml as-written.yaml
        sed -i "$smaller" saxpy.yaml
        ;;
    esac
done
