"""Datasets from files, and their parts."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from .. import _native
from .._checked import checked
from ._dataset import Dataset, Stage

Path = str | os.PathLike[str]


def _texts(given: Any) -> list[str]:
    return [given] if isinstance(given, str) else [str(each) for each in given]


@checked
def tfrecords(pattern: Path, *, skip_bad_records: bool = False) -> Dataset:
    """`tf.train.Example` records from a file, a glob or a folder, as dicts, checksums verified."""
    return Dataset(_native.tfrecords(os.fspath(pattern), skip_bad_records))


@checked
def decode_raw(feature: str, dtype: Any, shape: Sequence[int]) -> Stage:
    """A stage that gives a feature a dtype and a shape: one string is taken as its memory."""
    return Stage(_native.decode_raw(feature, np.dtype(dtype).name, shape))


class ImageSet:
    """What `images` has found.

    Attributes:
        dataset: Dicts of "image", for `image.decode`; "id"; and "label", a position in `classes`.
        classes: The labels as the data spells them.
        labels: The classes of each label, where there are several.
    """

    def __init__(self, handle: _native.ImageSet) -> None:
        self._handle = handle
        self.dataset = Dataset(handle.dataset)
        self.classes: list[str] = handle.classes
        self.labels: dict[str, list[str]] = handle.labels


@checked
def images(
    path: Path,
    *,
    image: str = "",
    label: str = "",
    id: str = "",
    labelled: bool = True,
    classes: Sequence[Any] = (),
    labels: Sequence[str] | Mapping[str, Sequence[str]] = (),
    keep: str | Sequence[str] = (),
    raw_shape: Sequence[int] = (),
    skip_bad_records: bool = False,
    images: Path = "",
    ignore: str | Sequence[str] = (),
) -> ImageSet:
    """Opens a folder of class folders or of images, TFRecords, a list of images, or IDX files.

    Args:
        image: With `label` and `id`, the features or columns that hold these, if that is unclear.
        classes: A training set's, so that this set gets the same numbers.
        labels: For several heads: their names, or a training set's `labels`.
        keep: Further features to hand on.
        raw_shape: Of records that hold bare pixels.
        images: The folder of a list's images.
    """
    heads = labels if isinstance(labels, Mapping) else dict.fromkeys(_texts(labels), ())
    by_head = {name: _texts(each) for name, each in heads.items()}
    roles = os.fspath(path), image, label, id, labelled, _texts(classes), by_head, _texts(keep)
    return ImageSet(
        _native.images(*roles, raw_shape, skip_bad_records, os.fspath(images), _texts(ignore))
    )


@dataclass
class TableSet:
    """What `table` has read."""

    #: Dicts of "features", "id" and "label".
    dataset: Dataset
    classes: list[str]
    #: What each element of "features" is.
    columns: list[str]


@checked
def table(
    path: Path,
    *,
    label: str = "",
    id: str = "",
    columns: str | Sequence[str] = (),
    labelled: bool = True,
    classes: Sequence[Any] = (),
    keep: str | Sequence[str] = (),
    skip_bad_records: bool = False,
    regression: bool = False,
    ignore: str | Sequence[str] = (),
    categories: bool = False,
    gaps: bool = False,
) -> TableSet:
    """Reads a CSV file of numbers. Give validation the training set's `columns` and `classes`.

    Args:
        regression: The label is a quantity.
        categories: Give each category of a column of text a feature of 0 and 1.
        gaps: Read an empty cell as NaN.
    """
    roles = os.fspath(path), label, id, _texts(columns), labelled, _texts(classes), _texts(keep)
    handle, found, names = _native.table(
        *roles, skip_bad_records, regression, _texts(ignore), categories, gaps
    )
    return TableSet(Dataset(handle), found, names)


@checked
def split(
    dataset: Dataset, fraction: float, *, stratify: str = "", group: str = "", seed: int = 0
) -> tuple[Dataset, Dataset]:
    """A training part, and `fraction` of the examples for validation. Split before `shuffle`.

    Args:
        stratify: A feature whose values get the same shares in both.
        group: A feature whose examples of one value stay together.
    """
    train, validation = _native.split(dataset._handle, fraction, stratify, group, seed)
    return dataset._then(train), dataset._then(validation)


@checked
def folds(
    dataset: Dataset, count: int, *, stratify: str = "", group: str = "", seed: int = 0
) -> list[tuple[Dataset, Dataset]]:
    """So many splits, in the validation part of exactly one of which each example is."""
    found = _native.folds(dataset._handle, count, stratify, group, seed)
    return [(dataset._then(train), dataset._then(validation)) for train, validation in found]
