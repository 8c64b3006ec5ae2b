"""The recipe of `lockstep train` in PyTorch, with the same options. It prints each val_accuracy.

That is Adam with a warm-up over a tenth of the steps and a cosine decay, on the sum of the heads'
cross-entropies. First weights, order and flips come from PyTorch's own random numbers.
"""

import argparse
import io
import math
import struct
import sys
from pathlib import Path

import numpy as np
import timm
import torch
import torch.nn.functional as F
from PIL import Image, ImageOps


def varint(data, at):
    value = shift = 0
    while data[at] > 127:
        value, shift, at = value | (data[at] & 127) << shift, shift + 7, at + 1
    return value | data[at] << shift, at + 1


def fields(message):
    """The numbers and bytes of a protobuf message's fields, which must all be length-delimited."""
    at = 0
    while at < len(message):
        size, start = varint(message, at + 1)
        yield message[at] >> 3, message[start : start + size]
        at = start + size


def read_records(path):
    for file in sorted(path.iterdir()) if path.is_dir() else [path]:
        stream = io.BytesIO(file.read_bytes())
        while header := stream.read(12):
            ((_, features),) = fields(stream.read(struct.unpack("<QI", header)[0] + 4)[:-4])
            example = {}
            for _, entry in fields(features):
                (_, name), (_, feature) = fields(entry)
                ((kind, values),) = fields(feature)
                ((_, value),) = fields(values)
                example[name.decode()] = value if kind == 1 else varint(value, 0)[0]
            yield example


def read_set(path, options):
    examples = list(read_records(path))
    pictures = [Image.open(io.BytesIO(each[options.image])).convert("RGB") for each in examples]
    size = (options.size, options.size)
    pixels = np.stack([ImageOps.fit(each, size, Image.BILINEAR) for each in pictures])
    labels = [[each[name] for name in options.label] for each in examples]
    return torch.from_numpy(pixels), torch.tensor(labels)


class Classifier(torch.nn.Module):
    def __init__(self, options, classes):
        super().__init__()
        extra = {"drop_path_rate": 0.2} if "efficientnet" in options.model else {}
        self.backbone = timm.create_model(
            options.model, pretrained=options.weights != "none", num_classes=0, **extra
        )
        self.p = torch.nn.Parameter(torch.tensor(3.0)) if options.pool == "gem" else None
        width = self.backbone.num_features
        self.heads = torch.nn.ModuleList(torch.nn.Linear(width, count) for count in classes)
        for head in self.heads:
            torch.nn.init.xavier_uniform_(head.weight)
            torch.nn.init.zeros_(head.bias)

    def forward(self, pixels):
        mean, std = (torch.tensor(self.backbone.pretrained_cfg[key]) for key in ("mean", "std"))
        x = self.backbone.forward_features(((pixels / 255 - mean) / std).permute(0, 3, 1, 2))
        if self.p is None:
            pooled = self.backbone.forward_head(x, pre_logits=True)
        else:
            pooled = x.clamp(min=1e-6).pow(self.p).mean((2, 3)).pow(1 / self.p)
        return [head(pooled) for head in self.heads]


def train(model, pixels, labels, options):
    steps = options.epochs * math.ceil(len(pixels) / options.batch)
    warm = steps // 10

    def factor(step):
        done = max(step - warm, 0) / (steps - warm)
        return min((step + 1) / max(warm, 1), 1) * (1 + math.cos(math.pi * done)) / 2

    optimizer = torch.optim.Adam(model.parameters(), options.lr, eps=1e-7, fused=True)
    schedule = torch.optim.lr_scheduler.LambdaLR(optimizer, factor)
    for epoch in range(options.epochs):
        total = 0
        for rows in torch.randperm(len(pixels)).split(options.batch):
            x = pixels[rows]
            if options.augment == "flip":
                x = torch.where(torch.rand(len(x), 1, 1, 1) < 0.5, x.flip(2), x)
            loss = sum(map(F.cross_entropy, model(x), labels[rows].T))
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            schedule.step()
            total += loss.item() * len(rows)
        print(f"epoch {epoch + 1} loss {total / len(pixels):.4f}", file=sys.stderr)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("train", type=Path)
    parser.add_argument("--val", type=Path, required=True)
    parser.add_argument("--label", action="append", required=True)
    parser.add_argument("--image", required=True)
    parser.add_argument("--model", required=True)
    parser.add_argument("--weights", choices=["none"])
    parser.add_argument("--pool", choices=["gem"])
    parser.add_argument("--augment", choices=["none", "flip"], required=True)
    for name, kind in ("--size", int), ("--epochs", int), ("--batch", int), ("--lr", float):
        parser.add_argument(name, type=kind, required=True)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()

    torch.manual_seed(options.seed)
    pixels, labels = read_set(options.train, options)
    model = Classifier(options, (labels.amax(0) + 1).tolist()).to(memory_format=torch.channels_last)
    train(model, pixels, labels, options)

    pixels, labels = read_set(options.val, options)
    with torch.no_grad():
        batches = [model.eval()(x) for x in pixels.split(options.batch)]
    for name, logits, actual in zip(
        options.label, zip(*batches, strict=True), labels.T, strict=True
    ):
        accuracy = (torch.cat(logits).argmax(1) == actual).double().mean()
        print(f"val_{f'{name}_' if len(options.label) > 1 else ''}accuracy {accuracy:.4f}")


if __name__ == "__main__":
    main()
