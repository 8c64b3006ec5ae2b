"""Times a training step on more and more threads beside PyTorch, and two runs at once."""

import argparse
import os
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from peers.measure import LOCKSTEP, PYTORCH, Figures, in_turn, run, workload
from peers.tables import fail_if_missed, print_header, print_row, ratio

SHARING = [("small-cnn", 28, 64, 200), ("efficientnet_b0", 128, 32, 12)]
MOST_SLOWDOWN = 2.3


def two_at_once(command: list[str]) -> Figures:
    with ThreadPoolExecutor(2) as pool:
        return {"step_ms": max(figures["step_ms"] for figures in pool.map(run, [command] * 2))}


def time_scaling(options: argparse.Namespace) -> None:
    cores = len(os.sched_getaffinity(0))
    counts = sorted({cores, *(2**power for power in range(cores.bit_length()))})
    words = workload(options.model, options.size, options.batch, options.steps)
    words.append(f"--precision={options.precision}")
    programs = {"Lockstep": LOCKSTEP, "PyTorch": PYTORCH}
    sides = {
        f"{name} {count}": partial(run, [*program, *words, f"--threads={count}"])
        for count in counts
        for name, program in programs.items()
    }
    times = {name: side["step_ms"] for name, side in in_turn(sides, options.rounds).items()}
    print_header("threads", "Lockstep", "its efficiency", "PyTorch", "its efficiency", "speed")
    for count in counts:
        cells = []
        for name in programs:
            step = times[f"{name} {count}"]
            cells += [f"{step:,.0f} ms", f"{times[f'{name} 1'] / count / step:.2f}"]
        speed = times[f"PyTorch {count}"] / times[f"Lockstep {count}"]
        print_row(count, *cells, ratio(f"{count} threads", speed, 1))


def time_sharing(options: argparse.Namespace) -> None:
    print_header("a step, on all cores", "alone", "beside a second run", "slowdown")
    for each in SHARING:
        command = LOCKSTEP + workload(*each)
        sides = {"alone": partial(run, command), "shared": partial(two_at_once, command)}
        alone, shared = (side["step_ms"] for side in in_turn(sides, options.rounds).values())
        slowdown = ratio(f"two runs of {each[0]}", shared / alone, most=MOST_SLOWDOWN)
        print_row(each[0], f"{alone:,.1f} ms", f"{shared:,.1f} ms", slowdown)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="resnet50")
    parser.add_argument("--size", type=int, default=160)
    parser.add_argument("--batch", type=int, default=32)
    parser.add_argument("--precision", choices=["f32", "bf16"], default="f32")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--steps", type=int, default=3, help="steps to time in each round")
    options = parser.parse_args()
    time_scaling(options)
    time_sharing(options)
    fail_if_missed()


if __name__ == "__main__":
    main()
