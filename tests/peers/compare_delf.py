"""Compares DELF with the same equations in PyTorch, on real photos and timm's pretrained ResNets.

Given the same two feature maps, every output, loss and gradient of the heads must be within 1e-4 of
PyTorch's in f64. The whole is held to the rule of compare_backbones.py: Lockstep's error against
f64 may be three times that of PyTorch's own f32.
"""

import argparse
import copy
import math
import subprocess
import sys
import tempfile
from pathlib import Path

import timm
import torch
import torch.nn.functional as F
from compare_backbones import LEAVES, read_batches, rounds_like_pytorch, scaled
from safetensors.torch import load_file, save_file

CLASSES, SCALE, MARGIN = 50, 32, 0.1


def arcface(cosines, labels):
    angles = torch.acos(cosines)
    widens = F.one_hot(labels, CLASSES).bool() & (angles <= math.pi - MARGIN)
    logits = SCALE * torch.cos(torch.where(widens, angles + MARGIN, angles))
    return F.cross_entropy(logits, labels, reduction="none")


def heads(w, conv4, conv5, labels):
    """Maps are NHWC, and weights have Lockstep's names and layout."""

    def linear(name, x):
        kernel = w[f"{name}/kernel"]
        return x @ kernel.reshape(kernel.shape[-2:]) + w.get(f"{name}/bias", 0)

    p = w.get("pool/p")
    pooled = (conv5.clamp(min=1e-6) ** p).mean((1, 2)) ** (1 / p) if p else conv5.mean((1, 2))
    descriptor = linear("whitening", pooled) if "whitening/kernel" in w else pooled
    if "head/bias" in w:
        logits = linear("head", descriptor)
        global_loss = F.cross_entropy(logits, labels, reduction="none")
    else:
        cosines = F.normalize(descriptor) @ F.normalize(w["head/kernel"], dim=0)
        logits, global_loss = SCALE * cosines, arcface(cosines, labels)

    features = code = restored = conv4.detach()
    hidden = linear("attention/conv1", features).movedim(3, 1)
    gamma, beta = w["attention/bn1/gamma"], w["attention/bn1/beta"]
    hidden = F.batch_norm(hidden, None, None, gamma, beta, training=True).movedim(1, 3)
    attention = F.softplus(linear("attention/conv2", hidden.relu()))
    results = {}
    if "encoder/kernel" in w:
        code = linear("encoder", features)
        results["output/reconstruction"] = restored = linear("decoder", code).relu()
    attended = (F.normalize(restored, dim=3) * attention).mean((1, 2))
    attention_logits = linear("attention_head", attended)
    attention_loss = F.cross_entropy(attention_logits, labels, reduction="none")
    reconstruction_loss = (restored - features).square().mean((1, 2, 3))
    return results | {
        "output/global_descriptor": F.normalize(descriptor),
        "output/logits": logits,
        "output/attention": attention,
        "output/local_descriptors": F.normalize(code, dim=3),
        "output/attention_logits": attention_logits,
        "loss/global": global_loss,
        "loss/attention": attention_loss,
        "loss/reconstruction": reconstruction_loss,
        "loss/total": (global_loss + attention_loss + 10 * reconstruction_loss).mean(),
    }


def step_of_heads(ours, conv4, conv5, labels):
    weights = {
        name.removeprefix("weight/"): value.to(conv4.dtype, copy=True).requires_grad_()
        for name, value in ours.items()
        if name.startswith("weight/") and "/backbone/" not in name and "/moving_" not in name
    }
    conv5.retain_grad()
    results = heads(weights, conv4, conv5, labels)
    results["loss/total"].backward()
    results |= {f"gradient/{name}": weight.grad for name, weight in weights.items()}
    return {name: value.detach() for name, value in results.items()} | {
        "gradient/conv5": conv5.grad
    }


def step_of_whole(ours, pretrained, dtype, images, labels):
    net = copy.deepcopy(pretrained).to(dtype).train()
    x = net.maxpool(net.act1(net.bn1(net.conv1(scaled(net, images, dtype)))))
    conv4 = net.layer3(net.layer2(net.layer1(x)))
    results = step_of_heads(ours, conv4.movedim(1, 3), net.layer4(conv4).movedim(1, 3), labels)
    del results["gradient/conv5"]
    for name in ours:
        if name.startswith("gradient/backbone/"):
            _, _, *layers, leaf = name.split("/")
            theirs = net.get_parameter(".".join([*layers, LEAVES[leaf]])).grad
            results[name] = theirs.movedim((0, 1), (-1, -2)) if theirs.ndim == 4 else theirs
    return results


def run_lockstep(program, variant, backbone, images, labels):
    with tempfile.TemporaryDirectory() as folder:
        given, made = Path(folder) / "given", Path(folder) / "made"
        save_file({"image": images.clone(), "label": labels.int()}, given)
        subprocess.run([program, variant, backbone, given, made], check=True)
        return {name: value.clone() for name, value in load_file(made).items()}


def worst_of_heads(ours, labels):
    """The largest error in any one result, relative to that result's largest element."""
    maps = (ours[name].double().requires_grad_() for name in ("conv4", "conv5"))
    return max(
        (float((ours[name] - exact).abs().max() / exact.abs().max().clamp(min=1e-30)), name)
        for name, exact in step_of_heads(ours, *maps, labels).items()
    )


def compare(program, variant, backbone, batches):
    ours = [run_lockstep(program, variant, backbone, *batch) for batch in batches]
    gap, name = max(worst_of_heads(run, batch[1]) for run, batch in zip(ours, batches, strict=True))
    print(f"{variant} DELF on {backbone}: the heads differ by at most {gap:.1e}, in {name}")
    is_untouched = all(
        torch.equal(value, run[name.removeprefix("global_")])
        for run in ours
        for name, value in run.items()
        if name.startswith("global_gradient/")
    )
    print(f"  the backbone's gradient has the bits of the global loss's alone: {is_untouched}")
    good = gap <= 1e-4 and is_untouched

    net = timm.create_model(f"{backbone}.a1_in1k", pretrained=True, num_classes=0)
    single, exact = (
        [step_of_whole(ours[0], net, dtype, *batch) for batch in batches]
        for dtype in (torch.float32, torch.float64)
    )
    parts = {"outputs": "output/", "losses": "loss/", "gradients": "gradient/"}
    return rounds_like_pytorch(ours, single, exact, parts) and good


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path, help="delf_step")
    parser.add_argument("photos", type=Path)
    arguments = parser.parse_args()
    batches = [(images, labels % CLASSES) for images, labels in read_batches(arguments.photos)]
    verdicts = [
        compare(arguments.program, variant, backbone, batches)
        for variant, backbone in (("full", "resnet50"), ("plain", "resnet18"))
    ]
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
