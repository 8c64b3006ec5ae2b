"""Holds a training step in bf16 against PyTorch in f64, beside PyTorch's own autocast.

Over a few batches of real photos, the error of Lockstep's gradients, and that of its logits in
inference, may be 1.5 times that of autocast. The networks are those of compare_backbones.py.

With its published weights a ViT's gradient is chaotic in bf16: in PyTorch too, a change of 1e-4 in
the position embeddings can make one batch's error ten times as large. So there the bound holds for
the geometric mean over many batches, and over the usual few with weights that timm initialises.
"""

import argparse
import sys
import tempfile
from pathlib import Path
from statistics import geometric_mean

import torch
from compare_backbones import (
    make_model,
    read_batches,
    relative_error,
    rounds_like_pytorch,
    run_lockstep,
    run_torch,
)
from safetensors.torch import save_file

MODELS = [
    "resnet18",
    "resnet50",
    "xception",
    "efficientnet_b0",
    "vit_small_patch16_224",
    "convnext_tiny",
]
FACTOR = 1.5
# The logarithm of one batch's ratio has a deviation of about 0.8, and so of these 52, 0.11.
CHAOTIC_SIZES, CHAOTIC_BATCHES = (68, 84, 100, 116), 13


def steps_of(program, name, model, batches):
    """The results of Lockstep, of autocast and of f64."""
    with tempfile.TemporaryDirectory() as folder:
        weights = Path(folder) / f"{name}.safetensors"
        save_file(model.state_dict(), weights)
        ours = [run_lockstep(program, name, weights, *each, "bf16") for each in batches]
    theirs = [run_torch(model, torch.float32, *batch, autocast=True) for batch in batches]
    exact = [run_torch(model, torch.float64, *batch) for batch in batches]
    return ours, theirs, exact


def holds_on_average(program, name, model, photos):
    errors = []
    for size in CHAOTIC_SIZES:
        for batch in read_batches(photos, size, CHAOTIC_BATCHES):
            *both, exact = steps_of(program, name, model, [batch])
            errors.append([relative_error(each, exact, "gradient/") for each in both])
    ours, theirs = map(geometric_mean, zip(*errors, strict=True))
    print(f"  gradients, mean of {len(errors)} batches: Lockstep {ours:.1e}, PyTorch {theirs:.1e}")
    return ours <= FACTOR * theirs


def compare(program, name, photos):
    print(name)
    batches = read_batches(photos)
    model = make_model(name, batches)
    steps = steps_of(program, name, model, batches)
    good = rounds_like_pytorch(*steps, {"logits": "logits"}, FACTOR)
    if name.startswith("vit"):
        good &= holds_on_average(program, name, model, photos)
        print(f"{name}, as timm initialises it")
        steps = steps_of(program, name, make_model(name, batches, published=()), batches)
    return rounds_like_pytorch(*steps, {"gradients": "gradient/"}, FACTOR) and good


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path, help="backbone_step")
    parser.add_argument("photos", type=Path)
    parser.add_argument("models", nargs="*", default=MODELS)
    arguments = parser.parse_args()
    verdicts = [compare(arguments.program, name, arguments.photos) for name in arguments.models]
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
