"""Gives Lockstep's StableHLO to the XLA inside JAX, which is another version than the plugin's.

usage: compare_stablehlo.py LOCKSTEP FOLDER
FOLDER holds `run`, trained at 64 pixels; its export, `model.mlir`; and in `steps` the text of a
training step for 8 devices.
"""

import csv
import struct
import subprocess
import sys
from pathlib import Path

import jax
import jax.extend
import numpy as np

SIZE, DEVICES = 64, 8


def compile_text(path, replicas):
    client = jax.extend.backend.get_backend()
    options = jax.extend.backend.get_compile_options(replicas, 1)
    return client.compile_and_load(path.read_text(), jax.devices()[:replicas], options)


def lockstep_probabilities(tool, folder, pixels):
    header = struct.pack(">5i", 0x0804, *pixels.shape)
    images = folder / "x-images-idx4-ubyte"
    images.write_bytes(header + pixels.tobytes())
    table = folder / "predictions.csv"
    command = [tool, "predict", folder / "run", images, "--probabilities", "--out", table]
    subprocess.run(command, check=True)
    with table.open() as file:
        return np.array([row[2:] for row in list(csv.reader(file))[1:]], dtype=np.float32)


def main():
    jax.config.update("jax_num_cpu_devices", DEVICES)
    tool, folder = sys.argv[1], Path(sys.argv[2])
    pixels = np.random.default_rng(0).integers(256, size=(1, SIZE, SIZE, 3), dtype=np.uint8)
    (logits,) = compile_text(folder / "model.mlir", 1).execute([jax.device_put(pixels)])
    gap = np.abs(jax.nn.softmax(logits) - lockstep_probabilities(tool, folder, pixels)).max()
    print(f"JAX {jax.__version__} runs the exported model; probabilities differ by {gap:.1e}")

    (step,) = (folder / "steps").iterdir()
    devices = len(compile_text(step, DEVICES).local_devices())
    print(f"It compiles the training step for {devices} devices")
    return 0 if gap <= 1e-5 and devices == DEVICES else 1


if __name__ == "__main__":
    sys.exit(main())
