"""Holds a training step in bf16 against PyTorch in f64, beside PyTorch's own autocast.

Over a few batches of real photos, the error of Lockstep's gradients, and that of its logits in
inference, may be 1.5 times that of autocast. The networks are those of compare_backbones.py.

With its published weights a ViT's gradient is chaotic in bf16: in PyTorch too, a change of 1e-4 in
the position embeddings can make one batch's error ten times as large. So that error is only shown,
and the gradient is held to the bound with weights that timm initialises.
"""

import argparse
import sys
import tempfile
from pathlib import Path

import torch
from compare_backbones import make_model, read_batches, rounds_like_pytorch, run_lockstep, run_torch
from safetensors.torch import save_file

MODELS = [
    "resnet18",
    "resnet50",
    "xception",
    "efficientnet_b0",
    "vit_small_patch16_224",
    "convnext_tiny",
]


def steps_of(program, name, model, batches):
    """The results of Lockstep, of autocast and of f64."""
    with tempfile.TemporaryDirectory() as folder:
        weights = Path(folder) / f"{name}.safetensors"
        save_file(model.state_dict(), weights)
        ours = [run_lockstep(program, name, weights, *each, "bf16") for each in batches]
    theirs = [run_torch(model, torch.float32, *batch, autocast=True) for batch in batches]
    exact = [run_torch(model, torch.float64, *batch) for batch in batches]
    return ours, theirs, exact


def compare(program, name, batches):
    print(name)
    steps = steps_of(program, name, make_model(name, batches), batches)
    logits = rounds_like_pytorch(*steps, {"logits": "logits"}, factor=1.5)
    gradients = rounds_like_pytorch(*steps, {"gradients": "gradient/"}, factor=1.5)
    if name.startswith("vit"):
        print(f"{name}, as timm initialises it")
        steps = steps_of(program, name, make_model(name, batches, published=()), batches)
        gradients = rounds_like_pytorch(*steps, {"gradients": "gradient/"}, factor=1.5)
    return logits and gradients


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path, help="backbone_step")
    parser.add_argument("photos", type=Path)
    parser.add_argument("models", nargs="*", default=MODELS)
    arguments = parser.parse_args()
    batches = read_batches(arguments.photos)
    verdicts = [compare(arguments.program, name, batches) for name in arguments.models]
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
