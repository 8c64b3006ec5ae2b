"""Datasets, whose stream depends on the seed and the epoch alone: never on threads or processes."""

from ._dataset import AUTOTUNE, Dataset, PyDataset, Stage
from ._sources import ImageSet, TableSet, decode_raw, folds, images, split, table, tfrecords

__all__ = [
    "AUTOTUNE",
    "Dataset",
    "ImageSet",
    "PyDataset",
    "Stage",
    "TableSet",
    "decode_raw",
    "folds",
    "images",
    "split",
    "table",
    "tfrecords",
]
