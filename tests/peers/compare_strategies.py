"""Holds runs of examples/landmarks.cpp against the first: compare_strategies.py START RUN RUN...

START has taken no steps, and each RUN ten. Weights must agree as those of a ReLU network do, and
each run must have logged every summary at every step. The global classifier moves by far the most,
so the backbone and the local branch must also agree by themselves.
"""

import sys
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file

LIMIT, STEPS = 2e-2, 10
PARTS = {"all": "", "backbone": "backbone/", "local": ("attention", "encoder/", "decoder/")}
TAGS = ["loss/global", "loss/attention", "loss/reconstruction"]
TAGS += ["attention/scores", "attention/images/0", "attention/images/2"]


def weights_of(run, prefix):
    stored = load_file(run / "weights.safetensors")
    names = sorted(name for name in stored if name.startswith(prefix) and "moving_" not in name)
    return np.concatenate([stored[name].ravel() for name in names]).astype(np.float64)


def drift(start, first, other, prefix):
    before, a, b = (weights_of(run, prefix) for run in (start, first, other))
    return np.linalg.norm(a - b) / np.linalg.norm(a - before)


def main():
    start, *runs = (Path(each) for each in sys.argv[1:])
    good = True
    for run in runs:
        (log,) = (run / "logs").iterdir()
        is_logged = all(log.read_bytes().count(tag.encode()) == STEPS for tag in TAGS)
        drifts = {part: drift(start, runs[0], run, prefix) for part, prefix in PARTS.items()}
        listed = ", ".join(f"{part} {value:.1e}" for part, value in drifts.items())
        print(f"{run.name}: drift of {listed}; every summary logged: {is_logged}")
        good = good and is_logged and all(value <= LIMIT for value in drifts.values())
    return 0 if good else 1


if __name__ == "__main__":
    sys.exit(main())
