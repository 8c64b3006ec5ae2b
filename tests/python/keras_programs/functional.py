"""A residual network with a shared layer, ops on symbols, and a model of its inner features."""

import keras
import numpy as np
from keras import layers, ops

rng = np.random.default_rng(0)
x = rng.integers(0, 256, (40, 10, 10, 3), dtype="uint8")
y = rng.integers(0, 5, 40)

inputs = keras.Input(shape=(10, 10, 3), name="img")
stem = layers.Conv2D(8, 3, padding="same", activation="swish", name="stem")(inputs / 255.0 - 0.5)
shared = layers.Conv2D(8, 3, padding="same")
deep = shared(layers.ReLU(6.0)(shared(layers.GroupNormalization(2)(stem))))
wide = layers.DepthwiseConv2D(3, padding="same")(stem)
z = layers.add([deep, layers.Conv2D(8, 1)(wide), stem])
z = layers.concatenate([layers.GlobalAveragePooling2D()(z), ops.max(z[:, ::2, 1:-1], axis=(1, 2))])
outputs = layers.Dense(5)(layers.LayerNormalization()(z))
model = keras.Model(inputs, outputs, name="toy_resnet")

model.compile(
    optimizer=keras.optimizers.RMSprop(1e-3),
    loss=keras.losses.SparseCategoricalCrossentropy(from_logits=True),
    metrics=[
        keras.metrics.SparseCategoricalAccuracy(),
        keras.metrics.SparseTopKCategoricalAccuracy(2),
    ],
)
model.fit(
    x,
    y,
    batch_size=16,
    validation_data=(x[:9], y[:9]),
    class_weight={0: 2.0, 1: 1.0, 2: 1.0, 3: 1.0, 4: 0.5},
)
extractor = keras.Model(model.input, model.get_layer("stem").output)
assert extractor.predict(x[:3]).shape == (3, 10, 10, 8)
