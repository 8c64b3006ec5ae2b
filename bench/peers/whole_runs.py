"""Times a whole command that trains on the flowers, from its start to its exit."""

import os
import subprocess
import tempfile
import time
from pathlib import Path

from peers.measure import LOCKSTEP, Figures


def flowers(part: str) -> str:
    if "LOCKSTEP_TEST_DATA" not in os.environ:
        raise SystemExit("LOCKSTEP_TEST_DATA must name the folder of test data.")
    return str(Path(os.environ["LOCKSTEP_TEST_DATA"], "flowers/tfrecords-jpeg-192x192", part))


def timed(command: list[str]) -> Figures:
    """Its `seconds`, and the scores that it prints."""
    start = time.perf_counter()
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise RuntimeError(done.stderr)
    scores = {name: float(value) for name, value in map(str.split, done.stdout.splitlines())}
    return {"seconds": time.perf_counter() - start, **scores}


def train_fast(*options: str) -> Figures:
    """Also gives the `megabytes` of the run's weights."""
    with tempfile.TemporaryDirectory() as run:
        command = [LOCKSTEP[0], "train", flowers("train"), "--preset=fast", f"--out={run}"]
        figures = timed([*command, *options])
        return {**figures, "megabytes": Path(run, "weights.safetensors").stat().st_size / 1e6}
