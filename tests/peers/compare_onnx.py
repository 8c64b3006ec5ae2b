"""Runs exported backbones in ONNX Runtime, on real photos, and holds them against our own outputs.

One whose weights cannot be fetched gets random ones, and its row says so.
"""

import sys
import tempfile
from pathlib import Path

import lockstep
import numpy as np
import onnxruntime

import onnx

FAMILIES = [
    "resnet50",
    "xception",
    "efficientnet_b0",
    "tf_efficientnetv2_s",
    "densenet121",
    "mobilenetv3_large_100",
    "convnext_tiny",
    "vit_small_patch16_224",
    "vit_small_patch14_dinov2",
]
TOLERANCE = 1e-3


def backbone(name, images):
    options = {"input_shape": images.shape[1:], "pooling": "auto", "include_top": False}
    try:
        return lockstep.applications.Backbone(name, **options), "published"
    except OSError:
        model = lockstep.applications.Backbone(name, weights=None, **options)
    # Random weights give features of any size, until BatchNorm has seen some images.
    step = lockstep.function(lambda x: model(x, training=True))
    for _ in range(30):
        step(images[:4])
    return model, "random"


def main():
    files = sorted(Path(sys.argv[1]).glob("*/*.jpg"))[::15]
    images = np.stack([lockstep.image.read(file, size=(224, 224)) for file in files])
    images = images.astype("float32")
    worst = 0
    for name in sys.argv[2:] or FAMILIES:
        model, weights = backbone(name, images)
        with tempfile.NamedTemporaryFile(suffix=".onnx") as file:
            model.export(file.name, "onnx")
            onnx.checker.check_model(file.name, full_check=True)
            session = onnxruntime.InferenceSession(file.name)
        ours = model.predict(images, verbose=0)
        errors = [
            abs(session.run(None, {session.get_inputs()[0].name: images[:n]})[0] - ours[:n]).max()
            for n in (1, len(images))
        ]
        print(f"{name}, {weights} weights: {max(errors):.1e} off, in values up to {ours.max():.2g}")
        worst = np.max([worst, *errors])
    sys.exit(0 if worst <= TOLERANCE else f"The tolerance is {TOLERANCE}.")


if __name__ == "__main__":
    main()
