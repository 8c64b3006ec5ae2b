"""Tickets with three inputs, and two outputs that have losses of their own."""

import keras
import numpy as np
from keras import layers

rng = np.random.default_rng(0)
x = {
    "title": rng.integers(0, 50, (60, 5)),
    "body": rng.integers(0, 50, (60, 11)),
    "tags": rng.integers(0, 2, (60, 4)).astype("float32"),
}
y = {
    "priority": rng.integers(0, 2, (60, 1)),
    "department": keras.utils.to_categorical(rng.integers(0, 3, 60)),
}

title = keras.Input(shape=(None,), name="title", dtype="int32")
body = keras.Input(shape=(None,), name="body", dtype="int32")
tags = keras.Input(shape=(4,), name="tags")
words = layers.Embedding(50, 6)
features = layers.concatenate(
    [
        layers.GlobalAveragePooling1D()(words(title)),
        layers.GlobalMaxPooling1D()(layers.Dense(7)(words(body))),
        tags,
    ]
)
priority = layers.Dense(1, activation="sigmoid", name="priority")(features)
department = layers.Dense(3, name="department")(features)
model = keras.Model(
    {"title": title, "body": body, "tags": tags}, {"priority": priority, "department": department}
)

model.compile(
    optimizer="nadam",
    loss={
        "priority": keras.losses.BinaryCrossentropy(),
        "department": keras.losses.CategoricalCrossentropy(from_logits=True, label_smoothing=0.1),
    },
    loss_weights={"priority": 1.0, "department": 0.2},
    metrics={
        "priority": [
            keras.metrics.AUC(name="auc"),
            keras.metrics.Precision(name="precision"),
            keras.metrics.BinaryAccuracy(),
        ],
        "department": ["accuracy"],
    },
)
model.fit(x, y, epochs=2, batch_size=32)
