"""Estimates how a training step would scale to more threads than this machine has.

tests/jobs/rehearsal.cpp has the method. Where the cores are at hand, `threads` measures it.
"""

import argparse
import subprocess
import sys

from peers.measure import ROOT, Figures, run, workload
from peers.tables import fail_if_missed, print_header, print_row, ratio

WORKLOADS = [("resnet50", 224), ("efficientnet_b0", 128), ("vit_small_patch16_224", 224)]
LEAST_BALANCE = {16: 0.8, 64: 0.6}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--batch", type=int, default=32)
    parser.add_argument("--steps", type=int, default=2, help="steps to time, after the first")
    parser.add_argument("--threads", type=int, nargs="+", default=list(LEAST_BALANCE))
    options = parser.parse_args()
    build = ["cmake", "--build", str(ROOT / "build"), "--target", "rehearsal"]
    subprocess.run(build, stdout=sys.stderr, check=True)

    def rehearse(model: str, size: int, threads: int) -> Figures:
        words = workload(model, size, options.batch, options.steps)
        return run([str(ROOT / "build/bin/rehearsal"), *words, f"--threads={threads}"])

    print_header("estimated", "threads", "busiest thread", "balance", "against one thread")
    for model, size in WORKLOADS:
        alone = rehearse(model, size, 1)["work_ms"]
        for threads in options.threads:
            own = rehearse(model, size, threads)
            held = threads * own["busiest_ms"]
            name = f"{model}, {size} px"
            balance = ratio(
                f"{name}, {threads} threads", own["work_ms"] / held, LEAST_BALANCE.get(threads, 0)
            )
            print_row(name, threads, f"{own['busiest_ms']:.0f} ms", balance, f"{alone / held:.2f}x")
    fail_if_missed()


if __name__ == "__main__":
    main()
