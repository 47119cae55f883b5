#!/bin/sh
# pretune.sh SEGTUNE CACHE FOLDER: tunes the shipped spaces into CACHE, going on where an earlier
# run stopped, and writes each GPU's winners to FOLDER/GPU.jsonl.
set -eu
segtune=$1 cache=$2 folder=$3
export LC_ALL=C SEGOPS_SHIPPED=

for space in histogram segment concat accuracy scores softmax group gather; do
    "$segtune" --space "$space" --cache "$cache"
done
"$segtune" prune --cache "$cache"
"$segtune" export "$cache" >"$cache.jsonl"

mkdir -p "$folder"
grep -o '"gpu":"[^"]*","cc":[0-9]*,"sms":[0-9]*,' "$cache.jsonl" | sort -u | while read -r gpu; do
    file=$(grep -slF "$gpu" "$folder"/*.jsonl | head -n 1)
    if [ -z "$file" ]; then
        # "NVIDIA A100-SXM4-80GB" with 108 SMs becomes a100-sxm4-80gb-108sm.
        name=$(printf '%s\n' "$gpu" | sed -E 's/"gpu":"(NVIDIA )?(.*)","cc.*:([0-9]+),/\2-\3sm/' |
            tr '[:upper:]' '[:lower:]' | tr -cs 'a-z0-9\n' -)
        file=$folder/$name.jsonl
    fi
    grep -F "$gpu" "$cache.jsonl" >"$file"
    echo "Wrote $file"
done
