"""Holds time and memory to the size of the work: columns, epochs, depth, classes and a large CSV.

The CSV file is also read by pandas, which `scripts/peer pandas` installs.
"""

import argparse
import os
import subprocess
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from peers.measure import ROOT, Figures, in_turn
from peers.tables import fail_if_missed, print_header, print_row, ratio

TOOL = str(ROOT / "build/bin/lockstep")
MOST_FOR_TENFOLD = 13
CLASSES = 81_313


def measure(*command: object) -> Figures:
    """The peak is of the process alone, since GNU time starts it afresh."""
    with tempfile.NamedTemporaryFile("r") as peak:
        start = time.perf_counter()
        words = ["/usr/bin/time", "--format=%M", f"--output={peak.name}", *map(str, command)]
        done = subprocess.run(words, capture_output=True, text=True, check=False)
        if done.returncode != 0:
            raise SystemExit(done.stderr)
        return {"seconds": time.perf_counter() - start, "mb": int(peak.read()) / 1024}


def train(data: object, *options: str) -> Figures:
    return measure(TOOL, "train", data, "--out=run", "--overwrite", *options)


def write_table(name: str, rows: int, columns: int) -> str:
    """Like a table of digits: four cells in five are 0, and the others up to 255."""
    random = np.random.default_rng(0)
    texts = np.array([str(number) for number in range(256)], dtype=object)
    with Path(name).open("w") as file:
        print("label", *(f"pixel{i}" for i in range(columns)), sep=",", file=file)
        for row in range(rows):
            cells = random.integers(0, 256, columns) * (random.random(columns) < 0.2)
            print(row % 10, ",".join(texts[cells]), sep=",", file=file)
    return name


def with_columns(count: int) -> Callable[[], Figures]:
    table = write_table(f"wide{count}.csv", 20, count)
    measure(TOOL, "train", table, f"--out=wide{count}", "--hidden=2", "--epochs=1")
    return partial(measure, TOOL, "predict", f"wide{count}", table, "--out=predicted.csv")


def with_epochs(count: int) -> Callable[[], Figures]:
    return partial(train, ROOT / "examples/iris.csv", f"--epochs={count}", "--hidden=4")


def with_depth(count: int) -> Callable[[], Figures]:
    hidden = ",".join(["4"] * count)
    return partial(train, ROOT / "examples/iris.csv", "--epochs=1", f"--hidden={hidden}")


def time_growth(rounds: int) -> None:
    print_header("command", "with", "seconds", "with ten times that", "ratio")
    for name, unit, count, prepare in (
        ("`predict`", "columns", 6400, with_columns),
        ("`train`", "epochs", 400, with_epochs),
        ("`train`", "dense layers", 40, with_depth),
    ):
        sides = in_turn({"small": prepare(count), "large": prepare(10 * count)}, rounds)
        small, large = (side["seconds"] for side in sides.values())
        growth = ratio(unit, large / small, 0, MOST_FOR_TENFOLD)
        print_row(name, f"{count:,} {unit}", f"{small:.2f}", f"{large:.2f}", growth)


def time_table(rounds: int) -> None:
    table = write_table("digits.csv", 60_000, 784)
    python = subprocess.check_output([ROOT / "scripts/peer", "pandas"], text=True).strip()
    sides = {
        "pandas": partial(measure, python, "-c", f"import pandas; pandas.read_csv('{table}')"),
        "`data inspect`": partial(measure, TOOL, "data", "inspect", table),
        "`train --epochs 1`": partial(train, table, "--epochs=1", "--hidden=16"),
    }
    figures = in_turn(sides, rounds)
    print_header("60,000 rows of 785 cells", "seconds", "MB", "of pandas's time", "of 400 MB")
    for name, own in figures.items():
        is_held = name == "`data inspect`"
        share = own["seconds"] / figures["pandas"]["seconds"]
        shares = (
            ratio(name, share, 0, 1 if is_held else np.inf),
            ratio(name, own["mb"] / 400, 0, 1 if is_held else np.inf),
        )
        print_row(name, f"{own['seconds']:.2f}", f"{own['mb']:.0f}", *shares)


def weigh_predictions() -> None:
    random = np.random.default_rng(0)
    for i in range(64):
        Path(f"{i}.pgm").write_bytes(b"P5 16 16 255 " + random.bytes(256))
    for name, rows in (("train.csv", CLASSES), ("test.csv", 10_000)):
        Path(name).write_text("file,label\n" + "".join(f"{i % 64}.pgm,{i}\n" for i in range(rows)))
    train("train.csv", "--model=mlp", "--epochs=1", "--batch=1024", "--hidden=16")
    own = measure(TOOL, "predict", "run", "test.csv", "--out=predicted.csv")
    print_header(f"{CLASSES:,} classes", "seconds", "MB", "of 200 MB")
    name = "`predict` on 10,000 images"
    print_row(name, f"{own['seconds']:.1f}", f"{own['mb']:.0f}", ratio(name, own["mb"] / 200, 0, 1))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    rounds = parser.parse_args().rounds
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        time_growth(rounds)
        time_table(rounds)
        weigh_predictions()
    fail_if_missed()


if __name__ == "__main__":
    main()
