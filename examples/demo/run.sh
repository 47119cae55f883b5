#!/bin/sh
# usage: run.sh BUILD   Tunes three buckets of the histogram into a new cache, and serves from it.
set -eu
build=$1
cache=$build/demo/cache.lmdb
buckets="op == 'bincount' and dtype == i32 and n == 2**26 and 256 <= bins <= 2**14"
rm -rf "$build/demo"

show() {
    printf '\n$ %s\n' "$1"
    eval "$1"
}

if ! "$build/segtune" explain bincount n=1 bins=1 2>&1 >/dev/null | grep -q 'explaining for'; then
    show "$build/segtune --space spaces/histogram.yaml --only \"$buckets\" --cache $cache"
    show "SEGOPS_CACHE=$cache $build/examples/demo"
else
    echo "This machine has no GPU, so trials that were logged on an H100 go through the same search, store and lookup."
    show "$build/segtune --space spaces/histogram.yaml --replay examples/demo/h100.trials --cache $cache"
    show "$build/segtune explain bincount dtype=i32 n=16777216 bins=2000 --gpu h100 --cache $cache | grep ^bincount"
fi
