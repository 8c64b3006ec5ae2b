"""Keras on JAX in the training benchmarks. It prints `step_ms`, as `lockstep bench --json` does.

The step has Adam and donates its state. Its batch is already on the device.
"""

import argparse
import json
import os
import time
from pathlib import Path
from typing import Any

os.environ["KERAS_BACKEND"] = "jax"

import jax
import keras
import numpy as np
from keras_models import CLASSES, make_model


def make_step(name: str, size: int) -> tuple[Any, Any]:
    """The step, and the state that it takes and gives."""
    model, optimizer = make_model(name, size), keras.optimizers.Adam()
    optimizer.build(model.trainable_variables)
    cross_entropy = keras.losses.SparseCategoricalCrossentropy(from_logits=True)

    def loss_of(weights: Any, statistics: Any, images: Any, labels: Any) -> Any:
        logits, statistics = model.stateless_call(weights, statistics, images, training=True)
        return cross_entropy(labels, logits), statistics

    def step(state: Any, images: Any, labels: Any) -> Any:
        weights, statistics, moments = state
        with_gradients = jax.value_and_grad(loss_of, has_aux=True)
        (loss, statistics), gradients = with_gradients(weights, statistics, images, labels)
        weights, moments = optimizer.stateless_apply(moments, gradients, weights)
        return (weights, statistics, moments), loss

    groups = model.trainable_variables, model.non_trainable_variables, optimizer.variables
    return jax.jit(step, donate_argnums=0), tuple([v.value for v in each] for each in groups)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", required=True)
    parser.add_argument("--size", type=int, required=True)
    parser.add_argument("--batch", type=int, required=True)
    parser.add_argument("--steps", type=int, default=5)
    parser.add_argument("--precision", choices=["f32", "tf32", "bf16"], default="f32")
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--lower", type=Path, help="write its StableHLO for a GPU, and run nothing")
    options = parser.parse_args()
    jax.config.update("jax_platforms", options.device)
    if options.precision == "bf16":
        keras.config.set_dtype_policy("mixed_bfloat16")
    if options.precision == "f32":
        jax.config.update("jax_default_matmul_precision", "highest")

    step, state = make_step(options.model, options.size)
    random = np.random.default_rng(0)
    shape = options.batch, options.size, options.size, 3
    images = jax.device_put(random.integers(256, size=shape, dtype=np.uint8))
    labels = jax.device_put(random.integers(CLASSES, size=options.batch, dtype=np.int32))
    if options.lower:
        lowered = step.trace(state, images, labels).lower(lowering_platforms=("cuda",))
        options.lower.write_text(lowered.as_text())
        return
    state, _ = jax.block_until_ready(step(state, images, labels))
    start = time.perf_counter()
    for _ in range(options.steps):
        state, _ = step(state, images, labels)
    jax.block_until_ready(state)
    print(json.dumps({"step_ms": 1000 * (time.perf_counter() - start) / options.steps}))


if __name__ == "__main__":
    main()
