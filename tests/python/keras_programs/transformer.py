"""A transformer block over tokens, with a causal mask."""

import keras
import numpy as np
from keras import layers, ops

rng = np.random.default_rng(0)
x = rng.integers(0, 20, (33, 6))
y = np.roll(x, -1, axis=1)


class Positions(layers.Layer):
    def __init__(self, length, words, width):
        super().__init__()
        self.words = layers.Embedding(input_dim=words, output_dim=width)
        self.places = layers.Embedding(input_dim=length, output_dim=width)

    def call(self, tokens):
        return self.words(tokens) + self.places(
            ops.arange(start=0, stop=ops.shape(tokens)[-1], step=1)
        )


class Block(layers.Layer):
    def __init__(self, width, heads):
        super().__init__()
        self.attention = layers.MultiHeadAttention(num_heads=heads, key_dim=3, dropout=0.1)
        self.mlp = keras.Sequential([layers.Dense(12, activation="relu"), layers.Dense(width)])
        self.norms = [layers.LayerNormalization(epsilon=1e-6) for _ in range(2)]

    def call(self, inputs, training=False):
        attended = self.attention(inputs, inputs, use_causal_mask=True, training=training)
        z = self.norms[0](inputs + attended)
        return self.norms[1](z + self.mlp(z))


inputs = keras.Input(shape=(6,), dtype="int32")
z = Block(8, 2)(Positions(6, 20, 8)(inputs))
z = layers.MultiHeadAttention(2, 4, value_dim=5, dropout=0.1)(z, z[:, :3])
model = keras.Model(inputs=inputs, outputs=layers.Dense(20, activation="softmax")(z))
model.compile(optimizer="adam", loss="sparse_categorical_crossentropy", metrics=["accuracy"])
model.fit(x, y, batch_size=16, epochs=2)
