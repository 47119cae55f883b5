#!/bin/sh
#SBATCH --job-name=segtune
#SBATCH --output=segtune-%A-%a.log
#SBATCH --time=30
# One shard. It writes CACHE.I-of-N.shard, and goes on from there if it is run again.
exec segtune --shard auto "$@"
