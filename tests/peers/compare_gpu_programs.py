"""Holds Lockstep's bf16 step for an H100 against that of Keras on JAX, compiled by the same plugin.

Usage: compare_gpu_programs.py BIN PHOTOS
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from hlo_cost import cost_of

JAX_STEP = Path(__file__).parents[2] / "bench/peers/jax_step.py"
BARS = {"GFLOP": 1.05, "MB of memory": 1.15, "MB accessed": 1.15}
# cuDNN's calls for the gradients of filters and of inputs. ResNet-50 has 53 convolutions. The first
# needs no input gradient, and for the 33 of one pixel and no stride that is a forward convolution.
GRADIENTS = {"resnet50": (53, 19), "vit_small_patch16_224": (0, 0)}
FORWARD = {"resnet50": 53 + 33, "vit_small_patch16_224": 1}


def compiled(command, megabytes_in):
    with tempfile.TemporaryDirectory() as dump:
        flags = {"XLA_FLAGS": f"--xla_dump_to={dump}"}
        printed = subprocess.check_output(command, env=os.environ | flags)
        cost = cost_of(next(Path(dump).glob("*gpu_after_optimizations.txt")).read_text())
    figures = cost.flops / 1e9, megabytes_in(printed), cost.bytes / 2**20
    return dict(zip(BARS, figures, strict=True)), cost.calls


def main():
    tools, photos = Path(sys.argv[1]), sys.argv[2]
    faults = []
    for model, gradients in GRADIENTS.items():
        work = [f"--model={model}", "--size=224", "--batch=64", "--precision=bf16"]
        check = ["check", photos, "--weights=none", "--optimizer=adam", "--target=gpu:h100"]
        ours, calls = compiled(
            [tools / "lockstep", *check, *work, "--json"],
            lambda printed: json.loads(printed)["memory_per_device_mb"],
        )
        with tempfile.NamedTemporaryFile() as program:
            subprocess.run([sys.executable, JAX_STEP, *work, "--lower", program.name], check=True)
            theirs, _ = compiled(
                [tools / "gpu_compiler", "h100", program.name], lambda printed: int(printed) / 2**20
            )
        for name, bar in BARS.items():
            ratio = ours[name] / theirs[name]
            print(f"{model}: {ours[name]:,.0f} {name}, and JAX {theirs[name]:,.0f}: {ratio:.2f}")
            if ratio > bar:
                faults.append(f"{model}: {name}, where the bar is {bar}")
        backward = calls["__cudnn$convBackwardFilter"], calls["__cudnn$convBackwardInput"]
        forward = sum(count for name, count in calls.items() if name.endswith("Forward"))
        if (backward, forward) != (gradients, FORWARD[model]):
            faults.append(f"{model}: cuDNN's calls are {dict(calls)}")
    if faults:
        raise SystemExit("\n".join(faults))


if __name__ == "__main__":
    main()
