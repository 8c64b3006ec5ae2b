"""Times our ONNX export of a network beside PyTorch's of timm's, both in ONNX Runtime."""

import argparse
import subprocess
import tempfile
from functools import partial

from peers.measure import PYTHON, ROOT, build_package, in_turn, run, workload
from peers.tables import fail_if_missed, print_header, print_row, ratio

BARS = {"resnet50": 0.9}
EXPORT = """
import sys, lockstep
from lockstep import layers
name, size, file = sys.argv[1], int(sys.argv[2]), sys.argv[3]
backbone = lockstep.applications.Backbone(name, weights=None, include_top=False, pooling="auto")
image = lockstep.Input((size, size, 3), dtype="uint8", name="image")
lockstep.Model(image, layers.Dense(104)(backbone(image))).export(file, "onnx")
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    usual = ["resnet50", "efficientnet_b0", "convnext_tiny", "vit_small_patch16_224"]
    parser.add_argument("--models", nargs="+", default=usual)
    parser.add_argument("--size", type=int, default=224)
    parser.add_argument("--batch", type=int, default=8)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()

    build_package()
    python = subprocess.check_output([ROOT / "scripts/peer", "runtimes"], text=True).strip()
    print_header(f"{options.size} px, batch {options.batch}", "ours", "timm's", "rate")
    for model in options.models:
        step = [python, str(ROOT / "bench/peers/runtime_step.py"), "onnxruntime"]
        step += workload(model, options.size, options.batch, 7)
        with tempfile.NamedTemporaryFile(suffix=".onnx") as file:
            subprocess.run([PYTHON, "-c", EXPORT, model, str(options.size), file.name], check=True)
            sides = {
                "ours": partial(run, [*step, f"--ours={file.name}"]),
                "timm": partial(run, step),
            }
            ours, timms = (side["step_ms"] for side in in_turn(sides, options.rounds).values())
        rate = ratio(model, timms / ours, BARS.get(model, 0))
        print_row(model, f"{ours:.0f} ms", f"{timms:.0f} ms", rate)
    fail_if_missed()


if __name__ == "__main__":
    main()
