"""A small convolutional classifier, built layer by layer."""

import keras
import numpy as np
from keras import layers

rng = np.random.default_rng(0)
x = rng.integers(0, 256, (70, 12, 12)).astype("float64") / 255
y = keras.utils.to_categorical(rng.integers(0, 4, 70), 4)

model = keras.Sequential(name="convnet")
model.add(keras.Input(shape=(12, 12, 1)))
model.add(layers.Conv2D(6, kernel_size=(3, 3), activation="relu"))
model.add(layers.MaxPooling2D(pool_size=(2, 2)))
model.add(layers.Dense(99))
model.pop()
model.add(layers.SeparableConv2D(8, 3, padding="same", depth_multiplier=2, use_bias=False))
model.add(layers.BatchNormalization())
model.add(layers.LeakyReLU(0.1))
model.add(layers.Flatten())
model.add(layers.Dropout(0.5))
model.add(layers.Dense(4, activation="softmax", name="classes"))
model.summary()
assert len(model.layers) == 8 and model.output_shape == (None, 4)

model.compile(loss="categorical_crossentropy", optimizer="adam", metrics=["accuracy"])
history = model.fit(x, y, batch_size=16, epochs=2, validation_split=0.2)
assert sorted(history.history) == ["accuracy", "loss", "val_accuracy", "val_loss"]
assert model.get_layer("classes").kernel.shape == (200, 4)
