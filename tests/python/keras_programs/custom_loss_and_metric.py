"""Losses and metrics as functions and as classes, with sample weights."""

import keras
import numpy as np
from keras import layers, ops

rng = np.random.default_rng(0)
x = rng.normal(size=(45, 5)).astype("float32")
y = keras.utils.to_categorical(rng.integers(0, 3, 45))


class Confident(keras.losses.Loss):
    def __init__(self, factor=0.1, name="confident"):
        super().__init__(name=name)
        self.factor = factor

    def call(self, y_true, y_pred):
        error = ops.mean(ops.square(y_true - y_pred), axis=-1)
        return error - self.factor * ops.mean(ops.square(0.5 - y_pred), axis=-1)


class Hits(keras.metrics.Metric):
    def __init__(self, name="hits", **kwargs):
        super().__init__(name=name, **kwargs)
        self.hits = self.add_variable(shape=(), name="hits", initializer="zeros")

    def update_state(self, y_true, y_pred, sample_weight=None):
        values = ops.cast(ops.argmax(y_true, axis=1) == ops.argmax(y_pred, axis=1), "float32")
        if sample_weight is not None:
            values = ops.multiply(values, ops.cast(sample_weight, "float32"))
        self.hits.assign_add(ops.sum(values))

    def result(self):
        return self.hits.value

    def reset_state(self):
        self.hits.assign(0.0)


def shortfall(y_true, y_pred):
    return ops.sum(y_true * (1 - y_pred), axis=-1)


def whole_batch(y_true, y_pred):
    return ops.mean(ops.abs(y_true - y_pred))


metric = Hits()
metric.update_state(y, y)
assert float(metric.result()) == 45

model = keras.Sequential([keras.Input((5,)), layers.Dense(8, "selu"), layers.Dense(3, "softmax")])
model.compile("sgd", whole_batch)
model.fit(x, y)
model.compile("rmsprop", Confident(), metrics=[Hits(), shortfall], weighted_metrics=["accuracy"])
model.fit(x, y, sample_weight=rng.random(45), epochs=2)
