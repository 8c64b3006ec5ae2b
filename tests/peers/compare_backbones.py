"""Compares Lockstep's backbones with timm's, on real photos, and has timm load an exported run.

Logits must be within 1e-3, at the network's own size and at a small one. A deep ReLU network's f32
gradient is far from exact in any library, so a training step is held against PyTorch in f64: over a
few batches, Lockstep's error may be three times that of PyTorch's own f32.

The networks in PUBLISHED have their published weights. The others get weights that timm initialises
and saves, with scales and shifts drawn at random and BatchNorm's statistics taken from photos.
"""

import argparse
import copy
import csv
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import timm
import torch
import torch.nn.functional as F
from PIL import Image, ImageOps
from safetensors.torch import load_file, save_file

# Halved again and again, this size is both even and odd, which tells the padding styles apart. It
# is no multiple of a ViT's patch.
BATCHES, ROWS, SIZE = 3, 8, 100
TIMM_NAMES = {
    "resnet18": "resnet18.a1_in1k",
    "resnet50": "resnet50.a1_in1k",
    "xception": "legacy_xception.tf_in1k",
    "efficientnet_b0": "efficientnet_b0.ra_in1k",
    "tf_efficientnet_b0": "tf_efficientnet_b0.ns_jft_in1k",
    "efficientnet_b3": "efficientnet_b3.ra2_in1k",
    "resnet34": "resnet34.a1_in1k",
    "densenet121": "densenet121.ra_in1k",
    "mobilenetv3_small_100": "mobilenetv3_small_100.lamb_in1k",
    "mobilenetv3_large_100": "mobilenetv3_large_100.ra_in1k",
    "tf_efficientnetv2_b0": "tf_efficientnetv2_b0.in1k",
    "tf_efficientnetv2_s": "tf_efficientnetv2_s.in21k_ft_in1k",
    "convnext_atto": "convnext_atto.d2_in1k",
    "convnext_tiny": "convnext_tiny.fb_in22k_ft_in1k",
    "vit_small_patch16_224": "vit_small_patch16_224.augreg_in21k_ft_in1k",
    "vit_small_patch14_dinov2": "vit_small_patch14_dinov2.lvd142m",
}
PUBLISHED = {
    "resnet18",
    "resnet34",
    "resnet50",
    "densenet121",
    "mobilenetv3_large_100",
    "tf_efficientnetv2_s",
    "convnext_tiny",
    "vit_small_patch16_224",
    "vit_small_patch14_dinov2",
}
LEAVES = {
    "kernel": "weight",
    "gamma": "weight",
    "beta": "bias",
    "bias": "bias",
    "layer_scale": "gamma",
    "moving_mean": "running_mean",
    "moving_variance": "running_var",
}


def read_batches(folder, size=SIZE, count=BATCHES):
    paths = sorted(folder.glob("*/*.jpg"))
    chosen = np.random.default_rng(0).permutation(len(paths))[: count * ROWS]
    photos = [ImageOps.fit(Image.open(paths[i]).convert("RGB"), (size, size)) for i in chosen]
    images = torch.from_numpy(np.stack(photos))
    labels = torch.randint(1000, (len(images),), generator=torch.Generator().manual_seed(0))
    return list(zip(images.split(ROWS), labels.split(ROWS), strict=True))


def scaled(model, images, dtype=torch.float32):
    mean, std = (torch.tensor(model.pretrained_cfg[key], dtype=dtype) for key in ("mean", "std"))
    return ((images.to(dtype) / 255 - mean) / std).permute(0, 3, 1, 2)


def create_model(name, **options):
    """A ViT resamples its position embeddings to each image, and leaves out a part of a patch."""
    if not name.startswith("vit"):
        return timm.create_model(TIMM_NAMES.get(name, name), **options)
    model = timm.create_model(TIMM_NAMES.get(name, name), dynamic_img_size=True, **options)
    model.patch_embed.img_size = None
    return model


def make_model(name, batches, published=PUBLISHED):
    torch.manual_seed(0)
    model = create_model(name, pretrained=name in published, num_classes=1000)
    if name in published:
        return model
    norms = [each for each in model.modules() if isinstance(each, torch.nn.BatchNorm2d)]
    with torch.no_grad():
        for path, weight in model.named_parameters():
            # These start near 0, which would hide the blocks that they scale.
            if path.endswith(".gamma"):
                weight.uniform_(0.5, 1.5)
        for norm in norms:
            norm.weight.uniform_(0.5, 1.5)
            norm.bias.uniform_(-0.5, 0.5)
            norm.momentum = 1.0
        model.train()(scaled(model, torch.cat([images for images, _ in batches])))
    for norm in norms:
        norm.momentum = 0.1
    return model


def run_lockstep(program, name, weights, images, labels, precision="f32"):
    with tempfile.TemporaryDirectory() as folder:
        given, made = Path(folder) / "given", Path(folder) / "made"
        save_file({"image": images.clone(), "label": labels.int()}, given)
        subprocess.run([program, name, weights, given, made, precision], check=True)
        stored = load_file(made)
    results = {"logits": stored.pop("logits"), "loss": stored.pop("loss")}
    for path, value in stored.items():
        kind, *layers, leaf = path.split("/")
        if leaf == "kernel":
            value = value.movedim((-1, -2), (0, 1))
        results[f"{kind}/{'.'.join([*layers, LEAVES.get(leaf, leaf)])}"] = value
    return results


def run_torch(pretrained, dtype, images, labels, autocast=False):
    model = copy.deepcopy(pretrained).to(dtype)
    x = scaled(model, images, dtype)
    precision = partial(torch.autocast, "cpu", torch.bfloat16, enabled=autocast)
    with torch.no_grad(), precision():
        results = {"logits": model.eval()(x)}
    with precision():
        loss = F.cross_entropy(model.train()(x), labels, reduction="none")
    loss.mean().backward()
    results["loss"] = loss.detach()
    results |= {f"gradient/{name}": weight.grad for name, weight in model.named_parameters()}
    results |= {f"weight/{name}": b for name, b in model.named_buffers() if "running" in name}
    return results


def relative_error(runs, exact_runs, prefix):
    def joined(results):
        names = [name for name in exact_runs[0] if name.startswith(prefix)]
        return torch.cat([run[name].double().flatten() for run in results for name in names])

    return float((joined(runs) - joined(exact_runs)).norm() / joined(exact_runs).norm())


def rounds_like_pytorch(ours, single, exact, parts, factor=3):
    """Whether each part's error against f64 is at most `factor` times that of PyTorch's."""
    good = True
    for what, prefix in parts.items():
        error, peer_error = (relative_error(runs, exact, prefix) for runs in (ours, single))
        print(f"  {what:<11} error against f64: Lockstep {error:.1e}, PyTorch {peer_error:.1e}")
        good = good and error <= factor * peer_error
    return good


def export_gap(tool, name, weights, images):
    """Trains a run for a step, and holds its probabilities against those of timm on its export."""
    folder = weights.parent
    data, run, exported, table = (folder / part for part in ("data", "run", "export", "table"))
    for number, image in enumerate(images):
        (data / "abc"[number % 3]).mkdir(parents=True, exist_ok=True)
        Image.fromarray(image.numpy()).save(data / "abc"[number % 3] / f"{number}.png")
    for command in (
        [
            "train",
            data,
            "--model",
            name,
            "--weights",
            weights,
            f"--size={SIZE}",
            "--epochs=1",
            "--lr=1e-5",
            "--out",
            run,
        ],
        ["export", run, "--format", "timm", "--out", exported],
        ["predict", run, data, "--probabilities", "--out", table],
    ):
        subprocess.run([tool, *command], check=True, capture_output=True)
    model = create_model(name, num_classes=3)
    model.load_state_dict(load_file(exported))
    with torch.no_grad():
        theirs = model.eval()(scaled(model, images)).softmax(1)
    return max(
        abs(float(row[label]) - float(theirs[int(Path(row["id"]).stem), column]))
        for row in csv.DictReader(table.read_text().splitlines())
        for column, label in enumerate("abc")
    )


def own_size_gap(program, name, weights, model, photos):
    """How far the logits of two photos are from timm's, at the size that it was trained on."""
    images, labels = read_batches(photos, model.pretrained_cfg["input_size"][1])[0]
    ours = run_lockstep(program, name, weights, images[:2], labels[:2])["logits"]
    with torch.no_grad():
        return float((ours - model.eval()(scaled(model, images[:2]))).abs().max())


def compare(programs, name, photos):
    batches = read_batches(photos)
    model = make_model(name, batches)
    with tempfile.TemporaryDirectory() as folder:
        weights = Path(folder) / f"{name}.safetensors"
        save_file(model.state_dict(), weights)
        ours = [run_lockstep(programs / "backbone_step", name, weights, *each) for each in batches]
        own_gap = own_size_gap(programs / "backbone_step", name, weights, model, photos)
        exported = export_gap(programs / "lockstep", name, weights, batches[0][0])
    single = [run_torch(model, torch.float32, *batch) for batch in batches]
    exact = [run_torch(model, torch.float64, *batch) for batch in batches]
    assert ours[0].keys() == exact[0].keys()

    gap = max(
        float((a["logits"] - b["logits"]).abs().max()) for a, b in zip(ours, single, strict=True)
    )
    reach = max(float(each["logits"].abs().max()) for each in single)
    print(f"{name}: logits of up to {reach:.1f} differ from timm's by at most {gap:.1e}")
    print(f"  at its own size, they differ by at most {own_gap:.1e}")
    print(f"  timm's probabilities on an exported run differ by at most {exported:.1e}")
    good = gap <= 1e-3 and own_gap <= 1e-3 and exported <= 1e-3
    parts = {"loss": "loss", "gradients": "gradient/"}
    if any(key.startswith("weight/") for key in exact[0]):
        parts["statistics"] = "weight/"
    return rounds_like_pytorch(ours, single, exact, parts) and good


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("programs", type=Path, help="the folder of lockstep and backbone_step")
    parser.add_argument("photos", type=Path)
    parser.add_argument("models", nargs="*", default=list(TIMM_NAMES))
    arguments = parser.parse_args()
    verdicts = [compare(arguments.programs, name, arguments.photos) for name in arguments.models]
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
