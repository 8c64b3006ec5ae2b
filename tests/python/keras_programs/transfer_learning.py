"""A frozen base under a new head, and then fine-tuning."""

import keras
import numpy as np
from keras import layers

rng = np.random.default_rng(0)
x = rng.integers(0, 256, (30, 14, 14, 3)).astype("float32")
y = rng.integers(0, 2, 30)

base = keras.Sequential(
    [
        keras.Input((None, None, 3)),
        layers.Rescaling(scale=1 / 127.5, offset=-1),
        layers.Conv2D(6, 3, dilation_rate=2),
        layers.BatchNormalization(momentum=0.5),
        layers.Activation("relu"),
        layers.Conv2D(4, (1, 3), groups=2),
    ]
)
base.trainable = False
before = base.get_weights()

inputs = keras.Input(shape=(14, 14, 3))
z = base(layers.RandomFlip("horizontal")(inputs), training=False)
z = layers.Dropout(0.2)(layers.GlobalAveragePooling2D()(z))
model = keras.Model(inputs, layers.Dense(1)(z))
assert (len(model.trainable_weights), len(model.non_trainable_weights)) == (2, 8)

loss = keras.losses.BinaryCrossentropy(from_logits=True)
model.compile(keras.optimizers.Adam(), loss, metrics=[keras.metrics.BinaryAccuracy(threshold=0.0)])
model.fit(x, y, epochs=2)
assert all(np.array_equal(a, b) for a, b in zip(before, base.get_weights(), strict=True))

base.trainable = True
for layer in base.layers[:3]:
    layer.trainable = False
model.compile(
    keras.optimizers.Adam(1e-2), loss, metrics=[keras.metrics.BinaryAccuracy(threshold=0.0)]
)
model.fit(x, y)
changed = [not np.array_equal(a, b) for a, b in zip(before, base.get_weights(), strict=True)]
assert changed == [False] * 6 + [True] * 2
