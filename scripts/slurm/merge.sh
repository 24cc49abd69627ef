#!/usr/bin/env bash
# Joins the JSON Lines of "fv detect" shards in order, or names the shards that are missing.
#
#   merge.sh SHARDS 'found-{shard}.jsonl' > found.jsonl
#
# A shard's file appears only once it is whole.
set -euo pipefail
shards=${1:?usage: merge.sh SHARDS PATTERN} pattern=${2:?usage: merge.sh SHARDS PATTERN}
files=() missing=()
for ((shard = 0; shard < shards; shard++)); do
  files+=("${pattern//'{shard}'/$shard}")
  [ -f "${files[shard]}" ] || missing+=("$shard/$shards")
done
if ((${#missing[@]})); then
  echo "merge.sh: missing shards ${missing[*]}" >&2
  exit 1
fi
cat -- "${files[@]}"
