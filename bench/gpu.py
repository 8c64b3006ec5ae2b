"""Tries a machine's GPU: the suites, real photos, and a step's speed beside PyTorch and JAX.

It runs from the archive that `scripts/acceptance gpu` makes, and needs no network. What does not
fit in its minutes is reported as not reached; `--parts` then runs that alone.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from peers.tables import fail_if_missed, missed, print_header, print_row, ratio

HERE = Path(__file__).resolve().parent
TOOLS = HERE.parent / "bin"
MODELS = ["resnet50", "efficientnet_b0", "vit_small_patch16_224"]
PARTS = ["suites", "photos", "bf16", "f32"]
LEAST_BESIDE_JAX = 0.95


class Trial:
    def __init__(self, options: argparse.Namespace) -> None:
        self.options = options
        self.deadline = time.monotonic() + 60 * options.minutes
        self.on_gpu = options.strategy.startswith("gpu")

    def run(self, what: str, command: list[str], more: Mapping[str, str] = {}) -> str | None:
        """What it printed, or None if it failed or ran out of time, which is remembered."""
        try:
            outcome = subprocess.run(
                command,
                env={**os.environ, **more},
                capture_output=True,
                text=True,
                timeout=max(self.deadline - time.monotonic(), 0),
                check=False,
            )
        except subprocess.TimeoutExpired:
            missed.append(f"{what}: not reached")
            return None
        if outcome.returncode == 0:
            return outcome.stdout
        print(f"{what}:\n{outcome.stdout[-3000:]}{outcome.stderr[-3000:]}", file=sys.stderr)
        missed.append(f"{what}: failed")
        return None

    def suite(self, name: str) -> None:
        """Most of its time is compiling, so it is cut among processes."""
        shards = min(len(os.sched_getaffinity(0)), 8)

        def passed_in(shard: int) -> int:
            environment = {
                "LOCKSTEP_TEST_STRATEGIES": self.options.strategy,
                "GTEST_TOTAL_SHARDS": str(shards),
                "GTEST_SHARD_INDEX": str(shard),
            }
            printed = self.run(name, [str(TOOLS / name), "--gtest_brief=1"], environment)
            return int(printed.rpartition("[  PASSED  ]")[2].split()[0]) if printed else 0

        with ThreadPoolExecutor(shards) as pool:
            print(f"{name}: {sum(pool.map(passed_in, range(shards)))} passed", flush=True)

    def photos(self) -> None:
        with tempfile.TemporaryDirectory() as run:
            recipe = ["--model=small-cnn", "--size=32", "--epochs=30", "--precision=auto"]
            place = [f"--out={run}", f"--strategy={self.options.strategy}"]
            tool, photos = str(TOOLS / "lockstep"), str(HERE / "photos")
            if self.run("photos", [tool, "train", photos, *recipe, *place]) is None:
                return
            printed = self.run(
                "photos", [tool, "evaluate", run, photos, "--strategy=cpu", "--json"]
            )
        accuracy = json.loads(printed)["accuracy"] if printed else 0
        print(f"photos: accuracy {accuracy:.2f} on those trained on, scored by the CPU", flush=True)
        if accuracy < 0.6:
            missed.append("photos: chance is 0.2, and the bar is 0.6")

    def steps(self, model: str, precision: str) -> None:
        options = self.options
        device = f"--device={'cuda' if self.on_gpu else 'cpu'}"
        tool = [str(TOOLS / "lockstep"), "bench", "--json", f"--strategy={options.strategy}"]
        sides = {
            "Lockstep": tool,
            "PyTorch": [options.pytorch, str(HERE / "peers/pytorch_step.py"), device],
            "JAX": [options.jax, str(HERE / "peers/jax_step.py"), device],
        }
        work = [f"--{name}={vars(options)[name]}" for name in ("size", "batch", "steps")]
        work += [f"--model={model}", f"--precision={precision}"]
        packages = {"PYTHONPATH": str(HERE / "packages")}
        times = {}
        for name, command in sides.items():
            if printed := self.run(f"{model} in {precision}, {name}", [*command, *work], packages):
                times[name] = json.loads(printed)["step_ms"]

        cells = {name: f"{milliseconds:.1f} ms" for name, milliseconds in times.items()}
        for peer in times.keys() - {"Lockstep"} if "Lockstep" in times else ():
            bar = LEAST_BESIDE_JAX if self.on_gpu and (peer, precision) == ("JAX", "bf16") else 0
            cells[peer] += ", " + ratio(
                f"{model} beside {peer}", times[peer] / times["Lockstep"], bar
            )
        print_row(model, precision, *(cells.get(name, "") for name in sides))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--strategy", default="gpu:1", help="or xla-cpu, for a rehearsal")
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--minutes", type=float, default=9.5)
    parser.add_argument("--size", type=int, default=224)
    parser.add_argument("--batch", type=int, default=64)
    parser.add_argument("--steps", type=int, default=50)
    parser.add_argument("--pytorch", default=sys.executable, help="a Python with it, and timm")
    parser.add_argument("--jax", default=sys.executable, help="a Python with it, and Keras")
    options = parser.parse_args()

    trial = Trial(options)
    if "suites" in options.parts:
        trial.suite("conformance_tests")
        trial.suite("replicas_tests")
    if "photos" in options.parts:
        trial.photos()
    print_header(
        f"{options.size} px, batch {options.batch}", "precision", "Lockstep", "PyTorch", "JAX"
    )
    for precision in (part for part in options.parts if part in ("bf16", "f32")):
        for model in MODELS:
            trial.steps(model, precision)
    fail_if_missed()


if __name__ == "__main__":
    main()
