"""Times the Python package: `fit` beside the same in C++, and the import beside NumPy's."""

import argparse
import subprocess
import time
from functools import partial

from peers.measure import LOCKSTEP, PYTHON, ROOT, Figures, build_package, in_turn, run, workload
from peers.tables import fail_if_missed, print_header, print_row, ratio

MOST_SECONDS_FOR_THE_IMPORT = 0.3


def importing(module: str) -> Figures:
    start = time.perf_counter()
    subprocess.run([PYTHON, "-c", f"import {module}"], check=True)
    return {"seconds": time.perf_counter() - start}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=7)
    options = parser.parse_args()
    build_package()

    work = workload("resnet18", 128, 32, 10)
    steps = {"C++": LOCKSTEP, "Python": [PYTHON, str(ROOT / "bench/peers/python_step.py")]}
    found = in_turn(
        {name: partial(run, [*each, *work]) for name, each in steps.items()}, options.rounds
    )
    cpp, python = (found[name]["step_ms"] for name in steps)
    print_header("ResNet-18, 128 px, batch 32", "C++", "Python", "Python's speed")
    print_row(
        "a step of fit", f"{cpp:.0f} ms", f"{python:.0f} ms", ratio("fit", cpp / python, 0.97)
    )

    found = in_turn(
        {name: partial(importing, name) for name in ("numpy", "lockstep")}, 3 * options.rounds
    )
    numpy, ours = (each["seconds"] for each in found.values())
    share = ratio("the import", ours / numpy, most=1 + MOST_SECONDS_FOR_THE_IMPORT / numpy)
    print_header("a process", "NumPy", "Lockstep, with NumPy", "ratio")
    print_row("import", f"{numpy:.2f} s", f"{ours:.2f} s", share)
    fail_if_missed()


if __name__ == "__main__":
    main()
