"""Writes Keras's numbers for tests/nn/keras_test.cpp, from synthetic inputs.

A case is a layer and an optimizer. Its input gets a trained shift, so that a layer with no weights
has something to learn. The objective is the squared distance from a fixed pattern. The file holds
the first output and gradients, and the weights before and after 20 steps.
"""

import argparse
import json
import os
import struct
from pathlib import Path

os.environ["KERAS_BACKEND"] = "jax"

import jax
import keras
import numpy as np
from keras import layers, losses, metrics, ops, optimizers
from keras.optimizers import schedules

ROWS, STEPS, RATE = 5, 20, 0.01
RANDOM = np.random.default_rng(0)


def uniform(*shape, reach=1.0):
    return RANDOM.uniform(-reach, reach, shape).astype("float32")


def integers(limit, *shape):
    return RANDOM.integers(limit, size=shape, dtype="int32")


DATA = {
    "images": uniform(ROWS, 5, 6, 4),
    "rows": uniform(ROWS, 6, reach=3),
    "others": uniform(ROWS, 6),
    "tokens": integers(7, ROWS, 3),
    "labels": integers(6, ROWS),
    "mixtures": RANDOM.dirichlet(np.ones(6), ROWS).astype("float32"),
    "bits": integers(2, ROWS, 6),
    "weights": uniform(ROWS) + 1,
    "many_labels": integers(6, 60),
    "many_bits": integers(2, 60, 6),
    "many_weights": uniform(60) + 1,
}
DATA["rows"][0, 0] = 0  # where the branches of many activations meet
DATA["many_logits"] = uniform(60, 6, reach=2) + DATA["many_bits"] - 0.5
DATA["many_logits"] += np.eye(6)[DATA["many_labels"]]
DATA["many_logits"] = DATA["many_logits"].astype("float32")


class GeM(layers.Layer):
    """Keras has none. This is the formula as published."""

    def build(self, _):
        self.p = self.add_weight((), keras.initializers.Constant(3), name="p")

    def call(self, x):
        return ops.power(ops.mean(ops.power(ops.maximum(x, 1e-6), self.p), (1, 2)), 1 / self.p)


def merging(layer):
    return layers.Lambda(lambda x: layer([x, ops.array(DATA["others"]), x]))


def scoring(kind, target, before="linear", **options):
    loss = kind(reduction=None, **options)
    return layers.Lambda(lambda x: loss(DATA[target], keras.activations.get(before)(x)))


def image_layers():
    wide = {"padding": "same", "strides": 2}
    return {
        "conv": layers.Conv2D(3, (3, 2), activation="tanh"),
        "conv_strided": layers.Conv2D(3, 3, use_bias=False, **wide),
        "conv_dilated": layers.Conv2D(2, 2, dilation_rate=2, padding="same"),
        "conv_grouped": layers.Conv2D(6, 3, groups=2),
        "depthwise": layers.DepthwiseConv2D(3, depth_multiplier=2, **wide),
        "depthwise_dilated": layers.DepthwiseConv2D(2, dilation_rate=2, activation="elu"),
        "separable": layers.SeparableConv2D(3, 3, depth_multiplier=2, activation="swish", **wide),
        "transposed": layers.Conv2DTranspose(3, (3, 2), 2, activation="tanh"),
        "transposed_same": layers.Conv2DTranspose(2, 3, (2, 3), "same"),
        "transposed_sparse": layers.Conv2DTranspose(2, 1, 2),
        "transposed_longer": layers.Conv2DTranspose(2, 3, 2, output_padding=1),
        "group_norm": layers.GroupNormalization(2),
        "up_nearest": layers.UpSampling2D((2, 3)),
        "up_bilinear": layers.UpSampling2D(2, interpolation="bilinear"),
        "up_bicubic": layers.UpSampling2D((1, 2), interpolation="bicubic"),
        "batch_norm": layers.BatchNormalization(),
        "max_pool": layers.MaxPooling2D(3, **wide),
        "average_pool": layers.AveragePooling2D(3, **wide),
        "global_average_pool": layers.GlobalAveragePooling2D(),
        "global_max_pool": layers.GlobalMaxPooling2D(),
        "gem": GeM(),
        "flatten": layers.Flatten(),
    }


def row_layers():
    activations = "linear relu elu selu gelu swish sigmoid tanh softplus softmax"
    logits = {"from_logits": True}
    smooth = {"label_smoothing": 0.1}
    focal, binary_focal = losses.CategoricalFocalCrossentropy, losses.BinaryFocalCrossentropy
    return {name: layers.Activation(name) for name in activations.split()} | {
        "dense": layers.Dense(3, kernel_regularizer=keras.regularizers.L1L2(0.05, 0.1)),
        "group_norm_of_rows": layers.GroupNormalization(2),
        "layer_norm": layers.LayerNormalization(),
        "reshape": layers.Reshape((-1, 2)),
        "rescaling": layers.Rescaling(0.5, -1),
        "lambda": layers.Lambda(ops.sin),
        "add": merging(layers.Add()),
        "multiply": merging(layers.Multiply()),
        "concatenate": merging(layers.Concatenate()),
        "sparse": scoring(losses.SparseCategoricalCrossentropy, "labels", **logits),
        "sparse_softmax": scoring(losses.SparseCategoricalCrossentropy, "labels", "softmax"),
        "categorical": scoring(losses.CategoricalCrossentropy, "mixtures", **logits, **smooth),
        "binary": scoring(losses.BinaryCrossentropy, "bits", **logits, **smooth),
        "binary_sigmoid": scoring(losses.BinaryCrossentropy, "bits", "sigmoid"),
        "focal": scoring(focal, "mixtures", **logits),
        "focal_tuned": scoring(focal, "mixtures", alpha=0.5, gamma=0.5, **logits, **smooth),
        "binary_focal": scoring(binary_focal, "bits", **logits),
        "binary_focal_tuned": scoring(
            binary_focal, "bits", apply_class_balancing=True, gamma=1.5, **logits, **smooth
        ),
        "mse": scoring(losses.MeanSquaredError, "others"),
        "mae": scoring(losses.MeanAbsoluteError, "others"),
        "huber": scoring(losses.Huber, "others", delta=1.5),
        "log_cosh": scoring(losses.LogCosh, "others"),
    }


def joined(first, at, second):
    """Keras has no one-cycle and no ramp before a decay, but it has their parts."""
    return lambda step: ops.where(step < at, first(step), second(step - at))


def all_schedules():
    # Keras's warm-up reaches its target one step later than it counts.
    ramp = schedules.CosineDecay(1 / 4, 100, alpha=1.0, warmup_target=1.0, warmup_steps=3)
    fall = schedules.ExponentialDecay(0.9, 3, 0.5)
    rise = schedules.CosineDecay(1.0, 6, alpha=0.04)
    return {
        "warmup": ramp,
        "step_decay": schedules.PiecewiseConstantDecay([4, 11], [1.0, 0.3, 0.09]),
        "cosine": schedules.CosineDecay(1.0, 15, alpha=0.1),
        "cosine_warm": joined(ramp, 4, schedules.CosineDecay(1.0, 14)),
        "exponential": schedules.ExponentialDecay(1.0, 7, 0.5),
        "staircase": schedules.ExponentialDecay(1.0, 7, 0.5, staircase=True),
        "ramp_then_decay": joined(ramp, 6, lambda step: 0.1 + fall(step)),
        "one_cycle": joined(lambda step: rise(6 - step), 6, schedules.CosineDecay(1.0, 14)),
    }


class Scaled(schedules.LearningRateSchedule):
    def __init__(self, factor):
        self.factor = factor

    def __call__(self, step):
        return 0.05 * self.factor(step)


def all_optimizers():
    tuned = {"learning_rate": 0.02, "beta_1": 0.8, "beta_2": 0.9, "epsilon": 0.01}
    spared = optimizers.AdamW(weight_decay=0.5, **tuned)
    spared.exclude_from_weight_decay(var_names=["bias"])
    by_name = {name: optimizers.get(name) for name in ("sgd", "rmsprop", "adam", "adamw", "nadam")}
    scheduled = {name: optimizers.SGD(Scaled(each)) for name, each in all_schedules().items()}
    others = {
        "momentum": optimizers.SGD(momentum=0.9),
        "nesterov": optimizers.SGD(momentum=0.9, nesterov=True),
        "rmsprop_tuned": optimizers.RMSprop(0.01, 0.8, 0.5, 0.01, centered=True),
        "adam_tuned": optimizers.Adam(**tuned),
        "adamw_tuned": spared,
        "nadam_tuned": optimizers.Nadam(**tuned),
        "clip_value": optimizers.SGD(0.05, clipvalue=0.1),
        "clip_norm": optimizers.SGD(0.05, clipnorm=0.3),
        "clip_global_norm": optimizers.SGD(0.05, global_clipnorm=0.3),
        "accumulate": optimizers.Adam(0.02, gradient_accumulation_steps=4),
        "moving_average": optimizers.SGD(0.05, use_ema=True, ema_momentum=0.8),
    }
    return by_name | scheduled | others


def randomize(variables):
    for variable in variables:
        variable.assign(variable + uniform(*variable.shape, reach=0.3))


def run_case(layer, x, optimizer):
    layer(x)
    randomize(layer.weights)
    is_float = x.dtype == "float32"
    shift = keras.Variable(np.zeros(x.shape[1:], "float32"), name="shift")
    trained = [*layer.trainable_weights, *([shift] if is_float else [])]
    mode = {"training": True} if layer.non_trainable_variables else {}

    def objective(values, statistics):
        own = values[: len(layer.trainable_weights)]
        output, statistics, penalties = layer.stateless_call(
            own, statistics, x + values[-1] if is_float else x, return_losses=True, **mode
        )
        pattern = np.cos(np.arange(output.size)).astype("float32").reshape(output.shape)
        distance = ops.sum(ops.square(output - pattern)) / (2 * ROWS)
        return distance + sum(penalties), (output, statistics)

    differentiate = jax.jit(jax.grad(objective, has_aux=True))
    results = {f"start/{v.name}": v.numpy() for v in layer.weights}
    for step in range(STEPS):
        slopes, (output, statistics) = differentiate(
            [v.value for v in trained], [v.value for v in layer.non_trainable_variables]
        )
        if step == 0:
            results["output"] = output
            results |= {f"gradient/{v.name}": g for v, g in zip(trained, slopes, strict=True)}
        optimizer.apply(list(slopes), trained)
        for variable, value in zip(layer.non_trainable_variables, statistics, strict=True):
            variable.assign(value)
    optimizer.finalize_variable_values(trained)
    return results | {f"end/{v.name}": v.numpy() for v in [*layer.weights, *trained]}


def score_metrics():
    logits, labels, bits = (DATA[f"many_{name}"] for name in ("logits", "labels", "bits"))
    one_hot = np.eye(6, dtype="float32")[labels]
    chances, shares = ops.sigmoid(logits), ops.softmax(logits)

    def score(metric, target, output):
        metric.update_state(target, output, DATA["many_weights"])
        return metric.result()

    def by_element(metric, target, output):
        metric.update_state(target, output, DATA["many_weights"][:, None])
        return metric.result()

    winners = np.eye(6, dtype="float32")[logits.argmax(-1)]
    recalls = [by_element(metrics.Recall(class_id=i), one_hot, winners) for i in range(6)]
    counts = keras.src.metrics.metrics_utils.confusion_matrix(
        labels, logits.argmax(-1), 6, DATA["many_weights"], dtype="float32"
    )
    return {
        "accuracy": score(metrics.SparseCategoricalAccuracy(), labels, logits),
        "top_2_accuracy": score(metrics.SparseTopKCategoricalAccuracy(2), labels, logits),
        "top_k_categorical_accuracy": score(metrics.TopKCategoricalAccuracy(), one_hot, logits),
        "macro_f1": score(metrics.F1Score("macro"), one_hot, shares),
        "macro_recall": np.mean(recalls),
        "class_precision": by_element(metrics.Precision(0.2, class_id=2), one_hot, shares),
        "class_auc": score(metrics.AUC(50), one_hot[:, 1], shares[:, 1]),
        "binary_accuracy": score(metrics.BinaryAccuracy(), bits, chances),
        "precision": by_element(metrics.Precision(), bits, chances),
        "recall": by_element(metrics.Recall(0.7), bits, chances),
        "auc": by_element(metrics.AUC(), bits, chances),
        "mae": score(metrics.MeanAbsoluteError(), bits, logits),
        "confusion_matrix": counts,
    }


def fit_two_heads():
    rows, others = keras.Input((6,)), keras.Input((6,))
    hidden = layers.Dense(4, "tanh", name="hidden")(layers.Concatenate()([rows, others]))
    heads = {name: layers.Dense(6, name=name)(hidden) for name in ("labels", "bits")}
    model = keras.Model([rows, others], heads)
    randomize(model.weights)
    results = {f"start/{v.path}": v.numpy() for v in model.weights}
    model.compile(
        optimizers.SGD(0.1),
        {
            "labels": losses.SparseCategoricalCrossentropy(from_logits=True),
            "bits": losses.BinaryCrossentropy(from_logits=True),
        },
        loss_weights={"labels": 0.5, "bits": 2.0},
        weighted_metrics={"labels": ["accuracy"]},
    )
    history = model.fit(
        [DATA["rows"], DATA["others"]],
        {name: DATA[name] for name in heads},
        sample_weight={"labels": DATA["weights"], "bits": np.ones(ROWS, "float32")},
        epochs=STEPS,
        verbose=0,
    ).history
    results |= {f"history/{name}": values for name, values in history.items()}
    return results | {f"end/{v.path}": v.numpy() for v in model.weights}


def write_safetensors(path, arrays):
    header, body = {"__metadata__": {"keras": keras.__version__}}, b""
    for name, given in arrays.items():
        is_integer = np.asarray(given).dtype.kind == "i"
        value = np.asarray(given, "<i4" if is_integer else "<f4")
        header[name] = {
            "dtype": "I32" if is_integer else "F32",
            "shape": value.shape,
            "data_offsets": (len(body), len(body) + value.nbytes),
        }
        body += value.tobytes()
    text = json.dumps(header, separators=(",", ":")).encode()
    text += b" " * (-len(text) % 8)
    path.write_bytes(struct.pack("<Q", len(text)) + text + body)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    arguments = parser.parse_args()
    keras.utils.set_random_seed(0)
    embeddings = {"embedding": layers.Embedding(7, 4)}
    groups = {"data": DATA, "metric": score_metrics(), "two_heads": fit_two_heads()}
    for feature, cases in (
        ("images", image_layers()),
        ("rows", row_layers()),
        ("tokens", embeddings),
    ):
        for name, layer in cases.items():
            groups[name] = run_case(layer, DATA[feature], optimizers.SGD(RATE))
    for name, optimizer in all_optimizers().items():
        groups[name] = run_case(layers.Dense(3, "tanh"), DATA["others"], optimizer)
    groups["schedule"] = {
        name: [each(ops.array(step)) for step in range(25)]
        for name, each in all_schedules().items()
    }
    write_safetensors(
        arguments.file,
        {f"{group}/{name}": v for group, values in groups.items() for name, v in values.items()},
    )


if __name__ == "__main__":
    main()
