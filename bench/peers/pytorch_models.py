"""The benchmarks' networks in PyTorch. tests/peers/timed_model.cpp has Lockstep's."""

from typing import Any

import torch
from torch import nn

IMAGE_CLASSES = 104
TABLE_CLASSES = 3


class NormAndActivation(nn.Module):
    """GroupNorm and then Mish, as someone would write them from the papers."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.scale = nn.Parameter(torch.ones(channels, 1, 1))
        self.offset = nn.Parameter(torch.zeros(channels, 1, 1))

    def forward(self, x: Any) -> Any:
        grouped = x.unflatten(1, (8, -1))
        centred = grouped - grouped.mean((2, 3, 4), keepdim=True)
        spread = (centred * centred).mean((2, 3, 4), keepdim=True)
        y = (centred / torch.sqrt(spread + 1e-5)).flatten(1, 2) * self.scale + self.offset
        return y * torch.tanh(torch.log1p(torch.exp(y)))


def user_written() -> Any:
    layers, inputs = [], 3
    for width in (32, 64, 128, 256):
        for stride in (2, 1):
            layers += [nn.Conv2d(inputs, width, 3, stride, 1, bias=False), NormAndActivation(width)]
            inputs = width
    head = [nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(inputs, IMAGE_CLASSES)]
    return nn.Sequential(*layers, *head)


def make_model(name: str, size: int = 224) -> Any:
    if name == "mlp":
        return nn.Sequential(nn.Linear(4, 32), nn.ReLU(), nn.Linear(32, TABLE_CLASSES))
    if name == "user-written":
        return user_written()
    import timm

    fixed = {"img_size": size} if name.startswith("vit") else {}
    return timm.create_model(
        "legacy_xception" if name == "xception" else name, num_classes=IMAGE_CLASSES, **fixed
    )
