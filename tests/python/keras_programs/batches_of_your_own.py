"""A PyDataset, and a `compute_loss` that adds a term."""

import keras
import numpy as np
from keras import layers, ops

rng = np.random.default_rng(0)
x = rng.normal(size=(37, 4)).astype("float32")
y = (x[:, :2] > 0).astype("float32")


class Batches(keras.utils.PyDataset):
    def __init__(self, size, **kwargs):
        super().__init__(**kwargs)
        self.size = size

    def __len__(self):
        return -(-len(x) // self.size)

    def __getitem__(self, index):
        rows = slice(index * self.size, (index + 1) * self.size)
        return x[rows], y[rows]


class Cautious(keras.Model):
    def __init__(self):
        super().__init__()
        self.dense = layers.Dense(2, activation="sigmoid")

    def call(self, inputs):
        return self.dense(inputs)

    def compute_loss(self, x=None, y=None, y_pred=None, sample_weight=None, training=True):
        return super().compute_loss(x, y, y_pred, sample_weight) + 0.1 * ops.mean(
            ops.square(y_pred - 0.5)
        )


model = Cautious()
model.compile(
    "adam",
    keras.losses.BinaryFocalCrossentropy(),
    metrics=["binary_accuracy", keras.metrics.Recall(name="recall")],
)
history = model.fit(Batches(10), epochs=2, validation_data=Batches(16))
assert len(history.history["val_recall"]) == 2
assert model.predict(Batches(10)).shape == (37, 2)
