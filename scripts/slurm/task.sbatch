#!/usr/bin/env bash
#SBATCH --requeue
#SBATCH --open-mode=append
#
# Runs fv as a Slurm job. In an array numbered from 0, each task does its own
# shard, and {shard} in an argument becomes the shard's number:
#
#   sbatch --array=0-7 task.sbatch detect --model m.safetensors --list photos.txt --out 'found-{shard}.jsonl'
#
# To run some tasks again, set FV_SHARDS to the first array's size.
set -euo pipefail
arguments=("$@")
if [ -n "${SLURM_ARRAY_TASK_ID:-}" ]; then
  arguments=("${arguments[@]//'{shard}'/$SLURM_ARRAY_TASK_ID}" --shard "$SLURM_ARRAY_TASK_ID/${FV_SHARDS:-$SLURM_ARRAY_TASK_COUNT}")
fi
exec "${FV:-fv}" "${arguments[@]}"
