"""Holds runs of examples/landmarks.cpp against the first: compare_strategies.py START RUN RUN...

START has taken no steps, and each RUN ten. Weights must agree as those of a ReLU network do, and
each run must have logged every summary at every step.
"""

import sys
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file

LIMIT, STEPS = 2e-2, 10
TAGS = ["loss/global", "loss/attention", "loss/reconstruction"]
TAGS += ["attention/scores", "attention/images/0", "attention/images/2"]


def weights_of(run):
    stored = load_file(run / "weights.safetensors")
    return np.concatenate(
        [stored[name].ravel() for name in sorted(stored) if "moving_" not in name]
    )


def main():
    start, *runs = (Path(each) for each in sys.argv[1:])
    first = weights_of(runs[0]).astype(np.float64)
    moved = np.linalg.norm(first - weights_of(start))
    good = True
    for run in runs:
        (log,) = (run / "logs").iterdir()
        is_logged = all(log.read_bytes().count(tag.encode()) == STEPS for tag in TAGS)
        drift = np.linalg.norm(first - weights_of(run)) / moved
        print(f"{run.name}: drift {drift:.1e}, all summaries logged: {is_logged}")
        good = good and is_logged and drift <= LIMIT
    return 0 if good else 1


if __name__ == "__main__":
    sys.exit(main())
