"""`lockstep bench`, written with the Python package as a Keras program would be."""

import argparse
import json
import time

import lockstep
import numpy as np

CLASSES = 104


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model")
    for name in ("--size", "--batch", "--steps"):
        parser.add_argument(name, type=int)
    options = parser.parse_args()

    shape, count = (options.size, options.size, 3), options.batch * (options.steps + 1)
    rng = np.random.default_rng(0)
    images, labels = rng.integers(0, 256, (count, *shape), "uint8"), rng.integers(0, CLASSES, count)
    backbone = lockstep.applications.Backbone(options.model, weights=None, pooling="avg")
    head = lockstep.layers.Dense(CLASSES, "softmax")
    model = lockstep.Sequential([lockstep.Input(shape, dtype="uint8"), backbone, head])
    model.compile("adam", "sparse_categorical_crossentropy", metrics=["accuracy", "macro_f1"])

    ends: list[float] = []
    watch = lockstep.callbacks.LambdaCallback(
        on_batch_end=lambda *_: ends.append(time.perf_counter())
    )
    model.fit(images, labels, options.batch, callbacks=[watch], verbose=0)
    print(json.dumps({"step_ms": 1000 * np.median(np.diff(ends))}))


if __name__ == "__main__":
    main()
