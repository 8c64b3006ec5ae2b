#!/usr/bin/env bash
# Trains one recipe in Lockstep and in PyTorch. Fails if a validation accuracy of Lockstep's is below
# FLOOR, or more than MARGIN below PyTorch's.
#   same_recipe.sh RUN FLOOR MARGIN DATA [OPTION...]
set -euo pipefail

ours=$(build/bin/lockstep train "${@:4}" --out "$1")
theirs=$("$(scripts/peer pytorch)" tests/peers/pytorch_recipe.py "${@:4}")
failed=0
while read -r name peer; do
  own=$(awk -v name="$name" '$1 == name { print $2 }' <<<"$ours")
  echo "$name: Lockstep $own, PyTorch $peer"
  awk "BEGIN { exit !($own >= $2 && $own >= $peer - $3) }" || failed=1
done <<<"$theirs"
exit $failed
