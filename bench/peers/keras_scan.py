"""The peer's side of bench/scan.py: the grid of examples/iris_scan.cpp, in Keras on TensorFlow."""

import argparse
import csv
import itertools
import os
from pathlib import Path

os.environ["TF_CPP_MIN_LOG_LEVEL"] = "2"
os.environ["KERAS_BACKEND"] = "tensorflow"

import keras
import numpy as np
import tensorflow as tf

GRID = itertools.product(["relu", "elu"], ["Nadam", "Adam"], range(20, 50, 6), [10, 20])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", type=Path)
    parser.add_argument("folder", type=Path)
    options = parser.parse_args()

    cells = np.loadtxt(options.table, dtype=str, delimiter=",", skiprows=1)
    x = cells[:, :4].astype("float32")
    y = keras.utils.to_categorical(np.unique(cells[:, 4], return_inverse=True)[1])
    aside = np.arange(len(x)) % 10 < 3

    options.folder.mkdir()
    with (options.folder / "trials.csv").open("w", newline="") as file:
        table = csv.writer(file)
        table.writerow(["activation", "optimizer", "batch_size", "epochs", "val_loss"])
        for activation, optimizer, batch, epochs in GRID:
            model = keras.Sequential(
                [
                    keras.Input([4]),
                    keras.layers.Dense(32, activation),
                    keras.layers.Dense(3, "softmax"),
                ]
            )
            model.compile(optimizer, keras.losses.LogCosh(), metrics=["accuracy"])
            rows = tf.data.Dataset.from_tensor_slices((x[~aside], y[~aside]))
            history = model.fit(
                rows.cache().shuffle(len(x)).repeat().batch(batch, drop_remainder=True),
                epochs=epochs,
                steps_per_epoch=4,
                validation_data=(x[aside], y[aside]),
                verbose=0,
            ).history
            table.writerow([activation, optimizer, batch, epochs, history["val_loss"][-1]])


if __name__ == "__main__":
    main()
