#!/bin/sh
# Tunes a space on a Slurm cluster: an array of shards, then a job that merges them into CACHE.
#
#   submit.sh SHARDS CACHE SEGTUNE_OPTION...      as in: submit.sh 8 ops.lmdb --space histogram
#
# The folder must be shared by the nodes. TUNE_JOB holds sbatch's options for each shard, and
# MERGE_JOB those for the merge. Run it again after a failure: finished buckets are not tuned twice.
set -eu
if [ $# -lt 3 ] || ! [ "$1" -gt 0 ] 2>/dev/null; then
    echo "usage: $0 SHARDS CACHE SEGTUNE_OPTION..." >&2
    exit 2
fi
shards=$1 cache=$2
shift 2
here=$(dirname "$0")

# shellcheck disable=SC2086 # the options are meant to be split
array=$(sbatch --parsable --array="0-$((shards - 1))" ${TUNE_JOB---gpus=1 --cpus-per-task=8} \
    "$here/tune.sbatch" --cache "$cache" "$@")
array=${array%%;*} # without the cluster's name
# With afterany, the merge keeps what there is and names the shards that failed.
# shellcheck disable=SC2086
merge=$(sbatch --parsable --dependency="afterany:$array" ${MERGE_JOB-} \
    "$here/merge.sbatch" "$shards" "$cache")
echo "Shards: job $array. Merge: job ${merge%%;*}, which writes $cache."
