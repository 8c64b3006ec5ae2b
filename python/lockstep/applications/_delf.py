"""DELF."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

from .. import _native, _seeds, ops, summary
from .._function import gradients, require_step
from .._tensor import Tensor, Value, traced
from ..losses import ArcFace, SparseCategoricalCrossentropy
from ..models import Model
from ..models._feeding import split_features, unpack
from ..models._graph import Graph


class DelfFeatures(dict[str, Value]):
    """All that DELF computes of a batch.

    "conv4" and "conv5" are the backbone's maps, "global_descriptor" and "logits" are of each image,
    and "attention", "local_descriptors" and "reconstruction" are of each place of conv4.
    "attention_logits" are from the features that the attention has pooled.
    """

    _handle: _native.DelfOutputs


def _classes_in(labels: Value) -> Value:
    is_one_hot = len(labels.shape) > 1 and labels.shape[-1] > 1
    return ops.argmax(labels, -1) if is_one_hot else ops.reshape(labels, (-1,))


class Delf(Model):
    """Global and local features for image retrieval, trained together from labels alone.

    As a model it is a classifier, and `fit` trains it on all three of its losses.

    Args:
        backbone: "resnet50" or "resnet18".
        pool: "gem", "avg" or "max".
        whitening: The width of a Dense layer after the pooling, or 0.
        autoencoder: The width of the local descriptors, or 0 for conv4's own.
        head: "cosine" or "dense".
    """

    def __init__(
        self,
        input_shape: Sequence[int],
        classes: int,
        *,
        backbone: str = "resnet50",
        weights: str | os.PathLike[str] | None = "imagenet",
        pool: str = "gem",
        whitening: int = 512,
        autoencoder: int = 128,
        head: str = "cosine",
        seed: int | None = None,
    ) -> None:
        seed = _seeds.next_seed("model") if seed is None else seed
        super().__init__(seed=seed)
        image = _native.Symbol("image", input_shape, "uint8")
        source = "none" if weights is None else os.fspath(weights)
        handle = _native.delf(
            image, classes, backbone, source, pool, whitening, autoencoder, head, seed
        )
        self._take_graph(Graph.of(handle), handle)

    def features(self, images: Value, training: bool = False) -> DelfFeatures:
        """Inside a step, on pixels of any size."""
        require_step("features")
        handle = _native.DelfOutputs(self._library_model(), traced(images), training)
        found = DelfFeatures({name: Tensor(x) for name, x in handle.tensors().items()})
        found._handle = handle
        return found

    def losses_of(
        self,
        features: DelfFeatures,
        labels: Value,
        *,
        attention_weight: float = 1.0,
        reconstruction_weight: float = 10.0,
    ) -> dict[str, Value]:
        """The "global", "attention" and "reconstruction" loss of each row, and their "total"."""
        found = features._handle.losses(
            self._library_model(), traced(labels), attention_weight, reconstruction_weight
        )
        return {name: Tensor(x) for name, x in found.items()}

    def compile(self, optimizer: Any = "rmsprop", *, metrics: Any = ("accuracy",)) -> None:  # type: ignore[override]
        """It has its own losses. `metrics` are of the global classifier."""
        is_cosine = self._own_graph().nodes[0].layer.get_config()["head"] == "cosine"
        super().compile(
            optimizer,
            ArcFace() if is_cosine else SparseCategoricalCrossentropy(True),
            metrics=metrics,
        )

    def train_step(self, data: Any) -> Mapping[str, Any]:
        """One step on all three losses."""
        x, y, _ = split_features(data, None) if isinstance(data, Mapping) else unpack(data)
        labels = y["label"] if isinstance(y, Mapping) else y
        features = self.features(x, training=True)
        losses = self.losses_of(features, labels)
        total, attention = losses["total"], features["attention"]
        ops.check(
            ops.isfinite(total), "the sum of DELF's losses is {}. Lower the learning rate.", total
        )
        self.optimizer.apply(gradients(total, weights := self.trainable_weights), weights)
        summary.image("attention", attention / ops.max(attention, (1, 2), keepdims=True))
        guesses = ops.argmax(features["attention_logits"], -1)
        scores = self._count(ops.mean(losses["global"]), x, labels, features["logits"], None)
        return {
            **scores,
            "attention_loss": losses["attention"],
            "attention_accuracy": ops.cast(guesses == _classes_in(labels), "float32"),
            "reconstruction_loss": losses["reconstruction"],
        }
