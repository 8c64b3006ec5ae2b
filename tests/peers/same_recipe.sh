#!/usr/bin/env bash
# Trains one recipe in Lockstep and in PyTorch, with each seed below SEEDS. Fails if a mean validation
# accuracy of Lockstep's is below FLOOR, or more than MARGIN below PyTorch's. The last run stays in RUN.
#   same_recipe.sh RUN SEEDS FLOOR MARGIN DATA [OPTION...]
set -euo pipefail

run=$1 seeds=$2 floor=$3 margin=$4
shift 4
python=$(scripts/peer pytorch)
scores=$(mktemp)
trap 'rm -f "$scores"' EXIT

keep() { awk -v side="$1" '$1 ~ /^val_.*accuracy$/ { print side, $1, $2 }' | tee -a "$scores"; }

for ((seed = 0; seed < seeds; seed++)); do
  echo "seed $seed"
  build/bin/lockstep train "$@" --seed "$seed" --out "$run" --overwrite | keep Lockstep
  "$python" tests/peers/pytorch_recipe.py "$@" --seed "$seed" | keep PyTorch
done

awk -v seeds="$seeds" -v floor="$floor" -v margin="$margin" '
  { mean[$1, $2] += $3 / seeds }
  $1 == "PyTorch" && !seen[$2]++ { names[++count] = $2 }
  END {
    for (i = 1; i <= count; i++) {
      own = mean["Lockstep", names[i]]
      peer = mean["PyTorch", names[i]]
      printf "mean %s: Lockstep %.4f, PyTorch %.4f\n", names[i], own, peer
      if (own < floor || own < peer - margin) failed = 1
    }
    exit failed || count == 0
  }' "$scores"
