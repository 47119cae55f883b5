#!/bin/sh
# usage: check-defaults.sh SEGTUNE SPACE GPU
# Fails unless every default of the space compiles for the GPU, and one fits in every bucket.
set -u
listing=$("$1" --space "$2" --dry-run --gpu "$3" --budget 1)
status=$?
# A default that does not fit is no fault, since the next one serves.
faults=$(echo "$listing" | grep -E '^  (compile error|timeout|fault)  |: 0 fit,' | head -n 10)
if [ "$status" != 0 ] || [ -n "$faults" ]; then
    printf 'FAILED  %s on %s\n%s\n' "$2" "$3" "$faults"
    exit 1
fi
echo "ok      $2 on $3: $(echo "$listing" | grep -c '^  fits ') defaults of all buckets compile and fit"
