"""Times reading, decoding, resizing, flipping and batching in Lockstep, tf.data and PyTorch."""

import argparse
import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from peers.measure import ROOT, in_turn, run
from peers.tables import fail_if_missed, print_header, print_row, ratio

SIZE, BATCH = "192", "32"
COPIES = 37
"""Of the hundred photos: as many images as the whole flower set has."""
BARS = {"tf.data, antialiased": 1.5, "DataLoader": 1}
"""Lockstep's resize is antialiased too."""


def link_copies(shard: Path, folder: Path, copies: int) -> str:
    folder.mkdir()
    for number in range(copies):
        (folder / f"{number:04}.tfrec").hardlink_to(shard)
    return str(folder)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--only", choices=["peers", "scale"])
    options = parser.parse_args()
    if "LOCKSTEP_TEST_DATA" not in os.environ:
        parser.error("LOCKSTEP_TEST_DATA must name the folder of test data")
    photos = str(Path(os.environ["LOCKSTEP_TEST_DATA"], "flowers/photos"))
    build = ["cmake", "--build", str(ROOT / "build"), "--target", "input_pipeline"]
    subprocess.run(build, stdout=sys.stderr, check=True)

    with tempfile.TemporaryDirectory() as scratch:
        packed = Path(scratch, "packed")
        run([str(ROOT / "build/bin/lockstep"), "data", "pack", photos, f"--out={packed}", "--json"])
        (shard,) = packed.iterdir()
        records = link_copies(shard, Path(scratch, "once"), COPIES)
        program = str(ROOT / "build/bin/input_pipeline")
        commands = {"Lockstep": [program, records, SIZE, BATCH]}
        if options.only != "peers":
            tenfold = link_copies(shard, Path(scratch, "tenfold"), 10 * COPIES)
            commands["Lockstep, ten times the records"] = [program, tenfold, SIZE, BATCH]
        if options.only != "scale":
            python = subprocess.check_output([ROOT / "scripts/peer", "tensorflow"], text=True)
            peer = str(ROOT / "bench/peers/input_pipeline.py")
            commands["tf.data"] = [python.strip(), peer, "tensorflow", records, SIZE, BATCH]
            commands["tf.data, antialiased"] = [*commands["tf.data"], "--antialias"]
            loader = [sys.executable, peer, "pytorch", photos, SIZE, BATCH, f"--copies={COPIES}"]
            commands["DataLoader"] = loader
        sides = in_turn({name: partial(run, c) for name, c in commands.items()}, options.rounds)

    print_header("pipeline", "images/s", "Lockstep's speed", "CPU ms an image", "peak MB")
    for name, side in sides.items():
        rate, cpu, peak = side["images_per_s"], side["cpu_ms"], side["peak_rss_mb"]
        speed = ratio(name, sides["Lockstep"]["images_per_s"] / rate, BARS.get(name, 0))
        print_row(name, f"{rate:,.0f}", speed, f"{cpu:.2f}", f"{peak:,.1f}")
    fail_if_missed()


if __name__ == "__main__":
    main()
