#!/usr/bin/env bash
# Runs one quantcheck command as a Slurm job array, then merges its shards into OUT/merged.
#
#   slurm-array.sh SHARDS OUT COMMAND...
#   SBATCH_GPUS=1 SBATCH_TIMELIMIT=30 slurm-array.sh 8 results quantcheck run --level full --backend cuda
#
# It waits, and exits as `merge` does. Run it again after a time limit or a lost node: every shard goes on from
# its last result. OUT and the program must be on a file system that the nodes share.
set -euo pipefail

# Slurm starts this file again for each task. A task sees only its own GPU, as device 0.
if [[ ${1:-} == --task ]]; then
    # Status 1 is a failed case, which merge reports.
    "${@:4}" --shard "$SLURM_ARRAY_TASK_ID/$2" --resume --out "$3/shard-$SLURM_ARRAY_TASK_ID" || (($? == 1))
    exit
fi

if (($# < 4)) || [[ ! $1 =~ ^[1-9][0-9]*$ ]]; then
    echo "usage: $0 SHARDS OUT quantcheck run|bench|accuracy [OPTIONS]" >&2
    exit 2
fi
shards=$1 out=$2
shift 2
mkdir -p -- "$out"

if ! sbatch --wait --job-name=quantcheck --array="1-$shards" --requeue --open-mode=append \
    --output="${out//%/%%}/log-%a.txt" "$0" --task "$shards" "$out" "$@"; then
    echo "$0: not every shard finished; see $out/log-*.txt" >&2
    exit 2
fi
exec "$1" merge "$out"/shard-* --out "$out/merged"
