"""Models as layers of another, whose weights are shared."""

import keras
import numpy as np
from keras import layers

rng = np.random.default_rng(0)
x = y = rng.random((24, 8, 8, 1), dtype="float32")

image = keras.Input(shape=(8, 8, 1))
code = layers.Conv2D(4, 3, strides=2, padding="same", activation="elu")(image)
code = layers.Dense(8)(layers.Flatten()(layers.AveragePooling2D(2)(code)))
encoder = keras.Model(image, code, name="encoder")

decoder = keras.Sequential(
    [
        keras.Input(shape=(8,)),
        layers.Reshape((2, 2, 2)),
        layers.Conv2DTranspose(4, 3, strides=2, padding="same", activation="tanh"),
        layers.UpSampling2D(2, interpolation="bilinear"),
        layers.ZeroPadding2D(1),
        layers.Conv2D(1, 3, activation="sigmoid"),
    ],
    name="decoder",
)
inputs = keras.Input(shape=(8, 8, 1))
model = keras.Model(inputs, decoder(encoder(inputs)))
model.compile(
    optimizer=keras.optimizers.AdamW(1e-2, weight_decay=0.1),
    loss="binary_crossentropy",
    metrics=["mse"],
)
model.fit(x, x, epochs=2, batch_size=8)
np.testing.assert_allclose(decoder.predict(encoder.predict(x)), model.predict(x), atol=1e-5)
