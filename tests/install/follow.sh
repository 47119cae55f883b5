#!/bin/sh
# usage: follow.sh PAGE BUILD HOME
#
# Runs the commands of a page like docs/tutorial.md on the test double, with smaller sizes, and
# prints each with its output. Stops at the first that fails.
set -e
page=$1 build=$2 runtime=$PWD/tests/install/data/cuda_runtime.c
export HOME="$3" SEGOPS_DOUBLE_CACHE="${SEGOPS_DOUBLE_CACHE:-$build/double/cache}"
unset XDG_CACHE_HOME
mkdir -p "$HOME"

# Other tests are using the build, so it must not be made again.
make() { command make -s -o all BUILD="$build" "$@" >/dev/null; }
nvcc() { command nvcc "$@" -cudart shared "$runtime" -Xlinker "$SEGOPS_DRIVER"; }

# shellcheck disable=SC2016 # the backticks are Markdown
sed -n -e '/^```sh$/,/^```$/{/^```/!p;}' -e 's/^\$ //p' "$page" | while read -r command; do
    printf '$ %s\n' "$command"
    eval "$(printf '%s' "$command" | sed 's/10000000/4000/')" </dev/null 2>&1
    case $command in
    'cp filled.yaml'*)
        cp saxpy.yaml as-written.yaml
        sed -i 's/2\*\*16, 2\*\*20, 2\*\*24/2**8, 2**10, 2**12/' saxpy.yaml
        ;;
    esac
done
