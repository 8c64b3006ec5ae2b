"""The benchmarks' networks in Keras, with timm's architectures. They take pixels as bytes."""

from typing import Any

import keras
from keras import layers

CLASSES = 104


def normalized_convolution(x: Any, width: int, size: int, stride: int = 1) -> Any:
    padded = layers.ZeroPadding2D(size // 2)(x) if stride > 1 else x
    padding = "valid" if stride > 1 else "same"
    convolved = layers.Conv2D(width, size, stride, padding, use_bias=False)(padded)
    return layers.BatchNormalization()(convolved)


def resnet50(images: Any) -> Any:
    """Keras's own strides in the 1x1 convolutions, and so does less work."""
    x = layers.ReLU()(normalized_convolution(images, 64, 7, 2))
    x = layers.MaxPooling2D(3, 2, "same")(x)
    for width, blocks in ((64, 3), (128, 4), (256, 6), (512, 3)):
        for block in range(blocks):
            stride = 2 if block == 0 and width > 64 else 1
            y = layers.ReLU()(normalized_convolution(x, width, 1))
            y = layers.ReLU()(normalized_convolution(y, width, 3, stride))
            y = normalized_convolution(y, 4 * width, 1)
            shortcut = normalized_convolution(x, 4 * width, 1, stride) if block == 0 else x
            x = layers.ReLU()(shortcut + y)
    return layers.GlobalAveragePooling2D()(x)


class FirstTokens(layers.Layer):
    def build(self, shape: tuple[int, int, int]) -> None:
        self.token = self.add_weight((1, 1, shape[2]))
        self.positions = self.add_weight((1, shape[1] + 1, shape[2]))

    def call(self, patches: Any) -> Any:
        token = keras.ops.tile(self.token, (keras.ops.shape(patches)[0], 1, 1))
        return keras.ops.concatenate([token, patches], axis=1) + self.positions


def vit_small(images: Any) -> Any:
    x = FirstTokens()(layers.Reshape((-1, 384))(layers.Conv2D(384, 16, 16)(images)))
    for _ in range(12):
        y = layers.LayerNormalization()(x)
        x = x + layers.MultiHeadAttention(6, 64)(y, y)
        x = x + layers.Dense(384)(layers.Dense(1536, "gelu")(layers.LayerNormalization()(x)))
    return layers.LayerNormalization()(x[:, 0])


def efficientnet_b0(images: Any) -> Any:
    return keras.applications.EfficientNetB0(
        include_top=False, weights=None, input_shape=images.shape[1:], pooling="avg"
    )(images)


BACKBONES = {
    "resnet50": resnet50,
    "vit_small_patch16_224": vit_small,
    "efficientnet_b0": efficientnet_b0,
}


def make_model(name: str, size: int) -> Any:
    pixels = keras.Input((size, size, 3), dtype="uint8")
    features = BACKBONES[name](layers.Rescaling(1 / 127.5, -1)(pixels))
    return keras.Model(pixels, layers.Dense(CLASSES, dtype="float32")(features))
