"""Times the exact search for the 100 nearest of 100,000 vectors of 512, in Lockstep and NumPy."""

import argparse
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from peers.measure import ROOT, in_turn, run
from peers.tables import fail_if_missed, print_header, print_row, ratio
from safetensors.numpy import load_file, save_file

ROWS, WIDTH = 100_000, 512


def write_vectors(file: Path, queries: int) -> None:
    vectors = np.random.default_rng(0).standard_normal((ROWS + queries, WIDTH), dtype=np.float32)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    save_file({"index": vectors[:ROWS], "queries": vectors[ROWS:]}, file)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--queries", type=int, default=1000)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    build = ["cmake", "--build", str(ROOT / "build"), "--target", "time_search"]
    subprocess.run(build, stdout=sys.stderr, check=True)

    peer = [sys.executable, str(ROOT / "bench/peers/numpy_search.py")]
    programs = {
        "Lockstep": [str(ROOT / "build/bin/time_search")],
        "NumPy": peer,
        "NumPy, 250 queries at a time": [*peer, "--block=250"],
    }
    with tempfile.TemporaryDirectory() as scratch:
        vectors = Path(scratch, "vectors")
        write_vectors(vectors, options.queries)
        commands = {name: [*p, str(vectors), f"{scratch}/{name}"] for name, p in programs.items()}
        sides = in_turn({name: partial(run, c) for name, c in commands.items()}, options.rounds)
        found = {name: load_file(Path(scratch, name))["positions"] for name in programs}

    print_header("search", "seconds", "Lockstep's speed", "peak MB", "results that are Lockstep's")
    for name, side in sides.items():
        seconds, peak = side["seconds"], side["peak_rss_mb"]
        speed = ratio(name, seconds / sides["Lockstep"]["seconds"], 1)
        same = (found[name] == found["Lockstep"]).mean()
        print_row(name, f"{seconds:.2f}", speed, f"{peak:,.0f}", f"{same:.2%}")
    fail_if_missed()


if __name__ == "__main__":
    main()
