"""Compares Lockstep's pretrained backbones with timm's, on real photos.

Logits must be within 1e-3. A deep ReLU network's f32 gradient is far from exact in any library, so
a training step is held against PyTorch in f64: over a few batches, Lockstep's error may be three
times that of PyTorch's own f32.
"""

import argparse
import copy
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import timm
import torch
import torch.nn.functional as F
from PIL import Image, ImageOps
from safetensors.torch import load_file, save_file

BATCHES, ROWS, SIZE = 3, 8, 160
LEAVES = {
    "kernel": "weight",
    "gamma": "weight",
    "beta": "bias",
    "bias": "bias",
    "moving_mean": "running_mean",
    "moving_variance": "running_var",
}


def read_batches(folder):
    paths = sorted(folder.glob("*/*.jpg"))
    chosen = np.random.default_rng(0).permutation(len(paths))[: BATCHES * ROWS]
    photos = [ImageOps.fit(Image.open(paths[i]).convert("RGB"), (SIZE, SIZE)) for i in chosen]
    images = torch.from_numpy(np.stack(photos))
    labels = torch.randint(1000, (len(images),), generator=torch.Generator().manual_seed(0))
    return list(zip(images.split(ROWS), labels.split(ROWS), strict=True))


def run_lockstep(program, name, images, labels):
    with tempfile.TemporaryDirectory() as folder:
        given, made = Path(folder) / "given", Path(folder) / "made"
        save_file({"image": images.clone(), "label": labels.int()}, given)
        subprocess.run([program, name, given, made], check=True)
        stored = load_file(made)
    results = {"logits": stored.pop("logits"), "loss": stored.pop("loss")}
    for path, value in stored.items():
        kind, *layers, leaf = path.split("/")
        if value.ndim >= 2:
            value = value.movedim((-1, -2), (0, 1))
        results[f"{kind}/{'.'.join([*layers, LEAVES[leaf]])}"] = value
    return results


def run_torch(pretrained, dtype, images, labels):
    model = copy.deepcopy(pretrained).to(dtype)
    mean, std = (torch.tensor(model.pretrained_cfg[key], dtype=dtype) for key in ("mean", "std"))
    x = ((images.to(dtype) / 255 - mean) / std).permute(0, 3, 1, 2)
    with torch.no_grad():
        results = {"logits": model.eval()(x)}
    loss = F.cross_entropy(model.train()(x), labels)
    loss.backward()
    results["loss"] = loss.detach()
    results |= {f"gradient/{name}": weight.grad for name, weight in model.named_parameters()}
    results |= {f"weight/{name}": b for name, b in model.named_buffers() if "running" in name}
    return results


def relative_error(runs, exact_runs, prefix):
    def joined(results):
        names = [name for name in exact_runs[0] if name.startswith(prefix)]
        return torch.cat([run[name].double().flatten() for run in results for name in names])

    return float((joined(runs) - joined(exact_runs)).norm() / joined(exact_runs).norm())


def compare(program, name, batches):
    model = timm.create_model(f"{name}.a1_in1k", pretrained=True)
    ours = [run_lockstep(program, name, *batch) for batch in batches]
    single = [run_torch(model, torch.float32, *batch) for batch in batches]
    exact = [run_torch(model, torch.float64, *batch) for batch in batches]
    assert ours[0].keys() == exact[0].keys()

    gap = max(
        float((a["logits"] - b["logits"]).abs().max()) for a, b in zip(ours, single, strict=True)
    )
    print(f"{name}: logits differ from timm's by at most {gap:.1e}")
    good = gap <= 1e-3
    for what, prefix in ("loss", "loss"), ("gradients", "gradient/"), ("statistics", "weight/"):
        error, peer_error = (relative_error(runs, exact, prefix) for runs in (ours, single))
        print(f"  {what:<11} error against f64: Lockstep {error:.1e}, PyTorch {peer_error:.1e}")
        good = good and error <= 3 * peer_error
    return good


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path)
    parser.add_argument("photos", type=Path)
    parser.add_argument("models", nargs="*", default=["resnet18", "resnet50"])
    arguments = parser.parse_args()
    batches = read_batches(arguments.photos)
    verdicts = [compare(arguments.program, name, batches) for name in arguments.models]
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
