"""Times the full iris grid of 40 trials in C++, in Python and in Keras, each as a whole process."""

import argparse
import csv
import statistics
import subprocess
import tempfile
import time
from functools import partial
from pathlib import Path

from peers.measure import PYTHON, ROOT, Figures, build_package, in_turn
from peers.tables import fail_if_missed, print_header, print_row, ratio

BAR = 100


def scan(program: list[str], more: list[str]) -> Figures:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, "scan")
        command = [*program, str(ROOT / "examples/iris.csv"), str(folder), *more]
        start = time.perf_counter()
        outcome = subprocess.run(command, capture_output=True, text=True, check=False)
        seconds = time.perf_counter() - start
        if outcome.returncode != 0:
            raise SystemExit(outcome.stderr)
        with (folder / "trials.csv").open(newline="") as file:
            losses = [float(row["val_loss"]) for row in csv.DictReader(file)]
    return {"seconds": seconds, "trials": len(losses), "loss": statistics.median(losses)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()

    build_package()
    build = ["cmake", "--build", str(ROOT / "build"), "--target", "example_iris_scan"]
    subprocess.run(build, stdout=subprocess.DEVNULL, check=True)
    python = subprocess.check_output([ROOT / "scripts/peer", "tensorflow"], text=True).strip()
    sides = {
        "C++": partial(scan, [str(ROOT / "build/examples/iris_scan")], ["cpu", "1"]),
        "Python": partial(
            scan,
            [PYTHON, str(ROOT / "examples/python/iris_scan.py")],
            ["--strategy=cpu", "--fraction=1"],
        ),
        "Keras": partial(scan, [python, str(ROOT / "bench/peers/keras_scan.py")], []),
    }
    results = in_turn(sides, options.rounds)

    print_header("side", "trials", "median val_loss", "seconds", "speed beside Keras")
    for name, side in results.items():
        speed = ratio(
            name, results["Keras"]["seconds"] / side["seconds"], 0 if name == "Keras" else BAR
        )
        print_row(name, int(side["trials"]), f"{side['loss']:.3f}", f"{side['seconds']:.2f}", speed)
    fail_if_missed()


if __name__ == "__main__":
    main()
