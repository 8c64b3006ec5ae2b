"""Times a training step in exact mode beside the ordinary one."""

import argparse
from functools import partial

from peers.measure import LOCKSTEP, in_turn, run, workload
from peers.tables import fail_if_missed, print_header, print_row, ratio

WORKLOADS = [
    ("resnet50", 224, 16),
    ("efficientnet_b0", 128, 32),
    ("vit_small_patch16_224", 224, 16),
]
LEAST_RATE, MOST_MEMORY = 0.8, 1.3


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--precision", choices=["f32", "bf16"], default="f32")
    parser.add_argument("--threads", type=int, help="by default one for each core")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--steps", type=int, default=3, help="steps to time in each round")
    options = parser.parse_args()

    print_header(f"in {options.precision}", "ordinary", "exact", "rate", "memory")
    for model, size, batch in WORKLOADS:
        words = LOCKSTEP + workload(model, size, batch, options.steps)
        words.append(f"--precision={options.precision}")
        words += [f"--threads={options.threads}"] if options.threads else []
        sides = {"ordinary": partial(run, words), "exact": partial(run, [*words, "--exact"])}
        usual, exact = in_turn(sides, options.rounds).values()
        print_row(
            f"{model}, {size} px, batch {batch}",
            *(f"{side['step_ms']:,.0f} ms" for side in (usual, exact)),
            ratio(f"{model}'s rate", usual["step_ms"] / exact["step_ms"], LEAST_RATE),
            ratio(f"{model}'s memory", exact["peak_rss_mb"] / usual["peak_rss_mb"], 0, MOST_MEMORY),
        )
    fail_if_missed()


if __name__ == "__main__":
    main()
