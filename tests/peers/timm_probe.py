"""A few lines of timm: DINOv2-S at 168 px, frozen, one pass, and a linear head.

It prints the validation accuracy, as `lockstep train` does.
"""

import argparse
from pathlib import Path

import timm
import torch
import torch.nn.functional as F
from pytorch_recipe import read_set


def features_of(backbone, path, options):
    pixels, labels = read_set(path, options)
    mean, std = (torch.tensor(backbone.pretrained_cfg[key]) for key in ("mean", "std"))
    with torch.no_grad(), torch.autocast("cpu", enabled=options.precision == "bf16"):
        parts = [backbone(((x / 255 - mean) / std).permute(0, 3, 1, 2)) for x in pixels.split(32)]
    return torch.cat(parts).float(), labels[:, 0]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("train", type=Path)
    parser.add_argument("--val", type=Path, required=True)
    parser.add_argument("--precision", choices=["f32", "bf16"], default="f32")
    parser.set_defaults(size=168, image="image", label=["class"])
    options = parser.parse_args()
    backbone = timm.create_model(
        "vit_small_patch14_dinov2.lvd142m", pretrained=True, num_classes=0, img_size=options.size
    ).eval()
    features, labels = features_of(backbone, options.train, options)
    head = torch.nn.Linear(features.shape[1], int(labels.max()) + 1)
    solver = torch.optim.LBFGS(head.parameters(), max_iter=100, line_search_fn="strong_wolfe")

    def objective():
        solver.zero_grad()
        loss = F.cross_entropy(head(features), labels) + 0.05 * head.weight.square().sum()
        loss.backward()
        return loss

    solver.step(objective)
    features, labels = features_of(backbone, options.val, options)
    print(f"val_accuracy {(head(features).argmax(1) == labels).float().mean():.4f}")


if __name__ == "__main__":
    main()
