"""Helpers that Keras programs use."""

import os
import random
from collections.abc import Sequence
from typing import Any

import numpy as np

from . import _seeds, data, image
from ._arrays import Array
from ._checked import checked
from ._errors import choice, error, refuse
from .data import PyDataset
from .models._feeding import unpack
from .saving import custom_object_scope, register_keras_serializable

__all__ = [
    "PyDataset",
    "clear_session",
    "custom_object_scope",
    "image_dataset_from_directory",
    "register_keras_serializable",
    "set_random_seed",
    "to_categorical",
    "unpack_x_y_sample_weight",
]


@checked
def set_random_seed(seed: int) -> None:
    """Seeds the models and layers that are made from now on, and Python's and NumPy's generators.

    A program repeats its numbers without this too.
    """
    _seeds.reset(seed)
    random.seed(seed)
    np.random.seed(seed)


def clear_session() -> None:
    """Does nothing: a model holds no state outside itself."""


def to_categorical(x: Any, num_classes: int | None = None) -> Array:
    """One-hot rows, for class numbers."""
    labels = np.asarray(x, "int64")
    labels = labels[..., 0] if labels.ndim > 1 and labels.shape[-1] == 1 else labels
    count = num_classes or labels.max() + 1
    if labels.min() < 0 or labels.max() >= count:
        raise error(f"labels must be from 0 to {count - 1}.", kind="out_of_range")
    return np.asarray(labels[..., None] == np.arange(count), "float32")


def unpack_x_y_sample_weight(data: Any) -> tuple[Any, Any, Any]:
    """The three parts of a batch, with None for those that it lacks."""
    return unpack(data)


@checked
def image_dataset_from_directory(
    directory: str | os.PathLike[str],
    *,
    labels: str | None = "inferred",
    label_mode: str | None = "int",
    class_names: Sequence[str] | None = None,
    color_mode: str = "rgb",
    batch_size: int | None = 32,
    image_size: tuple[int, int] = (256, 256),
    shuffle: bool = True,
    seed: int | None = None,
    validation_split: float | None = None,
    subset: str | None = None,
    crop_to_aspect_ratio: bool = False,
    pad_to_aspect_ratio: bool = False,
    **kwargs: Any,
) -> Any:
    """Batches of float pixels from 0 to 255 and their labels, from a folder of class folders.

    The dataset has `class_names`. A model that is fitted on it keeps them, unless a `map` comes
    between, and keeps how the images were resized. With `subset="both"` it is a pair: for training
    and validation.
    """
    refuse(
        "image_dataset_from_directory",
        kwargs if labels in ("inferred", None) else {"labels": labels},
    )
    is_labelled = labels is not None and label_mode is not None
    found = data.images(directory, labelled=is_labelled, classes=class_names or ())
    # Keras puts "10" before "2".
    if not class_names and found.classes != sorted(found.classes):
        found = data.images(directory, classes=sorted(found.classes))
    if is_labelled and label_mode == "binary" and len(found.classes) != 2:
        raise error(f'label_mode="binary" needs two classes, but there are {len(found.classes)}.')
    encode = choice(
        "label_mode",
        label_mode,
        {
            **dict.fromkeys(("int", None), lambda y: y),
            "categorical": lambda y: np.eye(len(found.classes), dtype="float32")[y],
            "binary": lambda y: y[..., None].astype("float32"),
        },
    )
    fit = "crop" if crop_to_aspect_ratio else "pad" if pad_to_aspect_ratio else "stretch"
    channels = choice("color_mode", color_mode, {"rgb": 3, "grayscale": 1})

    def as_pair(batch: dict[str, Any]) -> Any:
        pixels = batch["image"].astype("float32")
        return (pixels, encode(batch["label"])) if is_labelled else pixels

    def prepared(part: data.Dataset, shuffles: bool) -> data.Dataset:
        part = part.map(image.decode("image", image_size, channels=channels, fit=fit))
        part = part.shuffle(seed=seed) if shuffles else part
        part = (part.batch(batch_size) if batch_size else part).map(as_pair)
        vars(part)["class_names"] = found.classes
        part._image_fit, part._classes = fit, found.classes if is_labelled else []
        return part

    if (validation_split is None) != (subset is None):
        raise error("validation_split and subset go together.")
    if validation_split is None:
        return prepared(found.dataset, shuffle)
    train, validation = data.split(
        found.dataset, validation_split, stratify="label" * is_labelled, seed=seed or 0
    )
    both = prepared(train, shuffle), prepared(validation, False)
    return choice("subset", subset, {"training": both[0], "validation": both[1], "both": both})
