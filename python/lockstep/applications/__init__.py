"""Pretrained networks, with timm's architectures and weights.

Each takes grey or RGB pixels from 0 to 255, of any size, and scales them itself. So every
`preprocess_input` returns its argument.
"""

from types import SimpleNamespace
from typing import Any

from ._backbones import Backbone, backbone_names, named
from ._delf import Delf

ResNet50 = named("ResNet50", "resnet50", 224)
ResNet101 = named("ResNet101", "resnet101", 224)
Xception = named("Xception", "xception", 299)
EfficientNetB0 = named("EfficientNetB0", "efficientnet_b0", 224)
EfficientNetB1 = named("EfficientNetB1", "efficientnet_b1", 240)
EfficientNetB2 = named("EfficientNetB2", "efficientnet_b2", 260)
EfficientNetB3 = named("EfficientNetB3", "efficientnet_b3", 300)
EfficientNetB4 = named("EfficientNetB4", "efficientnet_b4", 380)
EfficientNetB5 = named("EfficientNetB5", "efficientnet_b5", 456)
EfficientNetB6 = named("EfficientNetB6", "efficientnet_b6", 528)
EfficientNetB7 = named("EfficientNetB7", "efficientnet_b7", 600)
EfficientNetV2S = named("EfficientNetV2S", "tf_efficientnetv2_s", 384)
ConvNeXtTiny = named("ConvNeXtTiny", "convnext_tiny", 224)
DenseNet121 = named("DenseNet121", "densenet121", 224)
DenseNet169 = named("DenseNet169", "densenet169", 224)
DenseNet201 = named("DenseNet201", "densenet201", 224)
MobileNetV3Small = named("MobileNetV3Small", "mobilenetv3_small_100", 224)
MobileNetV3Large = named("MobileNetV3Large", "mobilenetv3_large_100", 224)
ResNet18 = named("ResNet18", "resnet18", 224)
ResNet34 = named("ResNet34", "resnet34", 224)


def _as_it_is(x: Any) -> Any:
    return x


# Keras has each family in a module of its own.
_FAMILY = SimpleNamespace(preprocess_input=_as_it_is)
convnext = densenet = efficientnet = efficientnet_v2 = _FAMILY
mobilenet_v3 = resnet = resnet50 = xception = _FAMILY

__all__ = [
    "Backbone",
    "ConvNeXtTiny",
    "Delf",
    "DenseNet121",
    "DenseNet169",
    "DenseNet201",
    "EfficientNetB0",
    "EfficientNetB1",
    "EfficientNetB2",
    "EfficientNetB3",
    "EfficientNetB4",
    "EfficientNetB5",
    "EfficientNetB6",
    "EfficientNetB7",
    "EfficientNetV2S",
    "MobileNetV3Large",
    "MobileNetV3Small",
    "ResNet18",
    "ResNet34",
    "ResNet50",
    "ResNet101",
    "Xception",
    "backbone_names",
    "convnext",
    "densenet",
    "efficientnet",
    "efficientnet_v2",
    "mobilenet_v3",
    "resnet",
    "resnet50",
    "xception",
]
vars(_FAMILY).update({name: globals()[name] for name in __all__ if name[0].isupper()})
