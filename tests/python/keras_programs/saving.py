"""Saving and loading, with a layer and a function of its own."""

import keras
import numpy as np
from keras import layers, ops

rng = np.random.default_rng(0)
x = rng.normal(size=(20, 4))
y = rng.normal(size=(20, 2))


@keras.saving.register_keras_serializable(package="Guide")
class Wrapped(layers.Layer):
    def __init__(self, inner, factor=2.0, **kwargs):
        super().__init__(**kwargs)
        self.inner, self.factor = inner, factor

    def build(self, input_shape):
        if not self.inner.built:
            self.inner.build(input_shape)

    def call(self, inputs):
        return self.inner(inputs) * self.factor

    def get_config(self):
        inner = keras.saving.serialize_keras_object(self.inner)
        return {**super().get_config(), "inner": inner, "factor": self.factor}

    @classmethod
    def from_config(cls, config):
        return cls(keras.saving.deserialize_keras_object(config.pop("inner")), **config)


def cube(x):
    return x**3


inputs = keras.Input(shape=(4,))
z = Wrapped(layers.Dense(5, activation=cube), factor=0.5)(inputs)
first = keras.Model(inputs, layers.Dense(2)(ops.tanh(z) + 1))
first.compile(optimizer="adam", loss="mean_squared_error", metrics=["mae"])
first.fit(x, y)
first.save("model.keras")

model = keras.models.load_model("model.keras", custom_objects={"cube": cube})
np.testing.assert_allclose(model.predict(x), first.predict(x), atol=1e-6)
np.testing.assert_allclose(model.evaluate(x, y), first.evaluate(x, y), rtol=1e-6)

with keras.saving.custom_object_scope({"cube": cube}):
    twin = keras.Model.from_config(model.get_config())
twin.set_weights(model.get_weights())
np.testing.assert_allclose(twin.predict(x), first.predict(x), atol=1e-6)
