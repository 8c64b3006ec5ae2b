"""Trains beside PyTorch or JAX, which is imported before or after Lockstep.

beside.py pytorch|jax before|after
"""

import importlib
import sys
import tempfile

import numpy as np

name = {"pytorch": "torch", "jax": "jax"}[sys.argv[1]]
for each in [name, "lockstep"][:: 1 if sys.argv[2] == "before" else -1]:
    importlib.import_module(each)
lockstep, peer = sys.modules["lockstep"], sys.modules[name]

rng = np.random.default_rng(0)
labels = np.arange(32) % 2
images = (rng.random((32, 16, 16, 3)) / 2 + labels[:, None, None, None] / 2).astype("float32")
kernel = rng.normal(size=(3, 3, 3, 8)).astype("float32")

for _ in range(3):
    if name == "torch":
        first = peer.from_numpy(images).permute(0, 3, 1, 2)
        theirs = peer.conv2d(first, peer.from_numpy(kernel).permute(3, 2, 0, 1)).permute(0, 2, 3, 1)
    else:
        layout = "NHWC", "HWIO", "NHWC"
        theirs = peer.lax.conv_general_dilated(
            images, kernel, (1, 1), "VALID", dimension_numbers=layout
        )
    np.testing.assert_allclose(lockstep.ops.conv(images, kernel), theirs, atol=1e-4)

if name == "torch":
    data = peer.utils.data.TensorDataset(first, peer.from_numpy(labels))
    # Its workers are forked from a process in which both have threads.
    assert len(list(peer.utils.data.DataLoader(data, 8, num_workers=2))) == 4
else:
    data = peer.numpy.asarray(images), labels
with tempfile.TemporaryDirectory() as folder:
    run = lockstep.train(
        data, out=folder, model="small-cnn", size=16, epochs=8, batch=8, verbose=False
    )
    assert run.evaluate(data)["accuracy"] == 1
print(f"{name} {peer.__version__}, imported {sys.argv[2]}: passed")
