"""A table, normalised by `adapt`, and a Sequential that its first call builds."""

import keras
import numpy as np
from keras import layers, regularizers

rng = np.random.default_rng(0)
x = rng.normal(5, 3, (90, 6))
y = x @ rng.normal(size=6)

normalizer = layers.Normalization()
normalizer.adapt(x)
np.testing.assert_allclose(np.std(np.array(normalizer(x)), axis=0), 1, atol=1e-4)

model = keras.Sequential(
    [
        normalizer,
        layers.Dense(
            16,
            activation="gelu",
            kernel_regularizer=regularizers.L2(1e-2),
            kernel_initializer="he_normal",
        ),
        layers.Dense(
            8, activation="mish", bias_regularizer="l1", activity_regularizer=regularizers.L2(1e-3)
        ),
        layers.Dense(1),
    ]
)
schedule = keras.optimizers.schedules.ExponentialDecay(
    0.01, decay_steps=2, decay_rate=0.5, staircase=True
)
model.compile(
    keras.optimizers.SGD(schedule, momentum=0.9, clipnorm=1.0),
    keras.losses.Huber(),
    metrics=["mae", keras.metrics.RootMeanSquaredError()],
)
model.fit(x, y, epochs=2, verbose=0)
assert int(np.array(model.optimizer.iterations)) == 6
np.testing.assert_allclose(float(model.optimizer.learning_rate), 0.01 / 8, rtol=1e-5)
