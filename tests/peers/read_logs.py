"""Reads a run's logs as TensorBoard's own server does: read_logs.py RUN

The run has three epochs of ten steps, on colour images of 64 pixels.
"""

import csv
import sys
from pathlib import Path

import numpy as np
import tensorflow as tf
from tensorboard.backend.event_processing.plugin_event_accumulator import EventAccumulator

run = Path(sys.argv[1])
events = EventAccumulator(str(run / "logs"))
events.Reload()


def read(plugin, tag):
    assert tag in events.PluginTagToContent(plugin), f"the {plugin} tab lacks {tag}"
    return {event.step: tf.make_ndarray(event.tensor_proto) for event in events.Tensors(tag)}


with (run / "history.csv").open() as file:
    history = list(csv.DictReader(file))
for tag, column in ("epoch/loss", "loss"), ("step/learning_rate", "learning_rate"):
    logged = read("scalars", tag)
    assert list(logged) == [10, 20, 30], logged
    np.testing.assert_allclose(list(logged.values()), [float(r[column]) for r in history], 1e-5)

# Each row of a histogram is a bucket's two edges and its count.
assert read("histograms", "weights/head/kernel")[30][:, 2].sum() == 128 * 5
for width, height, png in read("images", "inputs/image/0").values():
    assert (width, height, tf.io.decode_png(png).shape) == (b"64", b"64", (64, 64, 3))
print("TensorBoard shows the scalars, histograms and images")
