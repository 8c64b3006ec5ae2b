"""Times a training step in Lockstep and in PyTorch, and prints a table of ratios."""

import argparse
from functools import partial

from peers.measure import LOCKSTEP, PYTORCH, in_turn, run, workload

WORKLOADS = [("resnet18", 224, 32), ("resnet50", 224, 16)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--steps", type=int, default=3, help="steps to time in each round")
    parser.add_argument("--only", metavar="MODEL")
    options = parser.parse_args()

    print("| workload | Lockstep | PyTorch | speed | memory |\n|---|---|---|---|---|")
    for model, size, batch in WORKLOADS:
        if options.only not in (None, model):
            continue
        words = workload(model, size, batch, options.steps)
        sides = {"ours": partial(run, LOCKSTEP + words), "peer": partial(run, PYTORCH + words)}
        ours, peer = in_turn(sides, options.rounds).values()
        cells = [
            f"{model}, {size} px, batch {batch}",
            *(f"{side['step_ms']:,.0f} ms, {side['peak_rss_mb']:,.0f} MB" for side in (ours, peer)),
            f"{peer['step_ms'] / ours['step_ms']:.2f}x",
            f"{ours['peak_rss_mb'] / peer['peak_rss_mb']:.2f}x",
        ]
        print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
