#!/bin/sh
#SBATCH --job-name=segtune-merge
#SBATCH --output=segtune-merge-%j.log
#SBATCH --time=5
# Joins the files of $1 shards into the cache $2. It needs no GPU, and fails if a shard is missing.
exec segtune merge "$2".*-of-"$1".shard --cache "$2"
