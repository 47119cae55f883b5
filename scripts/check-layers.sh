#!/bin/sh
# Fails if a file includes a folder that is listed before its own. docs/architecture.md has their jobs.
set -eu
layers='tuner/cli tuner/header tuner/bake tuner/report tuner/init tuner/capture tuner/inject
    tuner/run tuner/eval tuner/engine tuner/measure tuner/store tuner/problem tuner/replay tuner/search tuner/process
    runtime/ops runtime/serve runtime/launch runtime/plan runtime/compile runtime/space runtime/expr
    runtime/cuda cache base'

grep -n '^#include "' tuner/*/*.* runtime/*/*.* cache/*.* base/*.* | awk -v layers="$(echo "$layers" | xargs)" '
    function folder(path) { sub(/\/[^\/]*$/, "", path); return path }
    function fail(cause) { print place[1] ":" place[2] ": " cause; failed = 1 }
    BEGIN { for (i = split(layers, names, " "); i > 0; i--) depth[names[i]] = i }
    {
        split($0, place, ":")
        split($0, quoted, "\"")
        own = folder(place[1])
        other = folder(quoted[2])
        if (!(own in depth))
            fail(own " is not in the list of layers")
        else if (other in depth && depth[other] < depth[own])
            fail(own " includes " other ", which is above it")
    }
    END { exit failed }'
