"""Layers and a model as subclasses, with state, a loss of their own and a config."""

import keras
import numpy as np
from keras import ops

rng = np.random.default_rng(0)
x = rng.normal(size=(50, 7))
y = rng.integers(0, 3, 50)


class Linear(keras.layers.Layer):
    def __init__(self, units=32, **kwargs):
        super().__init__(**kwargs)
        self.units = units

    def build(self, input_shape):
        self.calls = self.add_weight(shape=(), initializer="zeros", trainable=False)
        self.w = self.add_weight(
            shape=(input_shape[-1], self.units), initializer="random_normal", trainable=True
        )
        self.b = self.add_weight(shape=(self.units,), initializer="zeros", trainable=True)

    def call(self, inputs, training=None):
        if training:
            self.calls.assign_add(1.0)
        return ops.matmul(inputs, self.w) + self.b

    def get_config(self):
        return {**super().get_config(), "units": self.units}


class Block(keras.Layer):
    def __init__(self, widths):
        super().__init__()
        self.linears = [Linear(width) for width in widths]

    def call(self, inputs, gain=1.0, training=None):
        for linear in self.linears:
            inputs = keras.activations.relu(linear(inputs, training=training)) * gain
        self.add_loss(1e-2 * ops.mean(inputs))
        return inputs


class Classifier(keras.Model):
    def __init__(self):
        super().__init__()
        self.head = keras.layers.Dense(3, activation="softmax")
        self.block = Block([9, 5])

    def call(self, inputs, training=None):
        return self.head(self.block(inputs, gain=2.0, training=training))


layer = Linear.from_config(Linear(4).get_config())
assert layer(ops.ones((2, 2))).shape == (2, 4)
assert (len(layer.trainable_weights), len(layer.non_trainable_weights)) == (2, 1)

model = Classifier()
model(x[:2])
assert len(model.losses) == 1
model.compile("adam", "sparse_categorical_crossentropy", metrics=["accuracy"])
model.fit(x, y, epochs=2, batch_size=20)
assert float(np.array(model.block.linears[0].calls)) == 6
