"""A model whose whole loss comes from `add_loss`."""

import keras
import numpy as np
from keras import layers, ops

rng = np.random.default_rng(0)
x = rng.random((48, 12), dtype="float32")
y = None


class Sampling(layers.Layer):
    def __init__(self, **kwargs):
        super().__init__(**kwargs)
        self.seed_generator = keras.random.SeedGenerator(1337)

    def call(self, inputs, training=False):
        mean, log_variance = inputs
        if not training:
            return mean
        noise = keras.random.normal(
            shape=(ops.shape(mean)[0], ops.shape(mean)[1]), seed=self.seed_generator
        )
        return mean + ops.exp(0.5 * log_variance) * noise


class Autoencoder(keras.Model):
    def __init__(self, width, latent):
        super().__init__()
        self.hidden = layers.Dense(8, activation="relu")
        self.mean = layers.Dense(latent)
        self.log_variance = layers.Dense(latent)
        self.sampling = Sampling()
        self.decoder = keras.Sequential([layers.Dense(8, "relu"), layers.Dense(width, "sigmoid")])

    def call(self, inputs):
        hidden = self.hidden(inputs)
        mean, log_variance = self.mean(hidden), self.log_variance(hidden)
        reconstructed = self.decoder(self.sampling((mean, log_variance)))
        self.add_loss(-0.5 * ops.mean(log_variance - ops.square(mean) - ops.exp(log_variance) + 1))
        self.add_loss(ops.mean(keras.losses.binary_crossentropy(inputs, reconstructed)))
        return reconstructed


model = Autoencoder(12, 3)
model.compile(optimizer=keras.optimizers.Adam(learning_rate=1e-2))
losses = model.fit(x, epochs=6, batch_size=16).history["loss"]
assert losses[-1] < losses[0]
