"""Runs programs of keras_programs under Keras or Lockstep, and then measures each one's model.

    run_keras_program.py FILE.json    under Keras, writes what test_keras_programs.py expects

A program leaves a compiled `model`, and data for it as `x` and `y`.
"""

import contextlib
import json
import runpy
import sys
import tempfile
from pathlib import Path

import numpy as np

PROGRAMS = sorted((Path(__file__).parent / "keras_programs").glob("*.py"))


def first_values(outputs):
    if isinstance(outputs, dict):
        return {name: first_values(each) for name, each in outputs.items()}
    return {
        "shape": list(outputs.shape),
        "values": [round(float(v), 7) for v in outputs.ravel()[-24:]],
    }


def measure(program):
    """From weights that depend on their shapes and their order alone."""
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        names = runpy.run_path(str(program))
    model, x, y = names["model"], names["x"], names["y"]
    rng = np.random.default_rng(1)
    weights = [rng.normal(0, 0.3, weight.shape) for weight in model.get_weights()]
    # Variances must be positive.
    model.set_weights(
        [
            0.5 + abs(w) if w.ndim == 1 and not v.trainable else w
            for w, v in zip(weights, model.weights, strict=True)
        ]
    )
    # Keras's Normalization computes with a copy of its weights, until it is told.
    for layer in model.layers:
        getattr(layer, "finalize_state", lambda: None)()
    return {
        "weights": [list(weight.shape) for weight in weights],
        "predictions": first_values(model.predict(x, verbose=0)),
        "scores": model.evaluate(x, y, batch_size=16, verbose=0, return_dict=True),
        "listed": model.evaluate(x, y, batch_size=16, verbose=0),
    }


if __name__ == "__main__":
    results = [f'"{program.stem}": {json.dumps(measure(program))}' for program in PROGRAMS]
    Path(sys.argv[1]).write_text("{\n" + ",\n".join(results) + "\n}\n")
