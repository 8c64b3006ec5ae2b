"""Starts the two sides of a training benchmark, each in a process of its own."""

import json
import os
import statistics
import subprocess
import sys
from collections.abc import Callable, Mapping
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
LOCKSTEP = [str(ROOT / "build/bin/lockstep"), "bench", "--json"]
PYTORCH = [sys.executable, str(ROOT / "bench/peers/pytorch_step.py")]
PYTHON = str(ROOT / ".cache/venv/bin/python")

Figures = dict[str, float]


def build_package() -> None:
    """From now on, `PYTHON` can import Lockstep."""
    subprocess.run([ROOT / "scripts/setup", "--python"], check=True)
    subprocess.run([ROOT / "scripts/build", "lockstep_python"], check=True)
    os.environ["PYTHONPATH"] = str(ROOT / "build/python")
    # As installing does, and has done for the peers.
    sources = (ROOT / "build/python/lockstep").iterdir()
    subprocess.run([PYTHON, "-m", "compileall", "-q", *sources], check=True)


def workload(model: str, size: int, batch: int, steps: int) -> list[str]:
    return [f"--model={model}", f"--size={size}", f"--batch={batch}", f"--steps={steps}"]


def run(command: list[str]) -> Figures:
    figures: Figures = json.loads(subprocess.check_output(command))
    return figures


def in_turn(sides: Mapping[str, Callable[[], Figures]], rounds: int) -> dict[str, Figures]:
    """The median of each figure. Sides alternate, since a machine's speed drifts."""
    runs = [{name: side() for name, side in sides.items()} for _ in range(rounds)]
    return {
        name: {key: statistics.median(each[name][key] for each in runs) for key in runs[0][name]}
        for name in sides
    }
