"""Finding the images that show the same thing as a query. `Run.retrieve` does it in one call."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from . import _arrays, _native
from ._arrays import Array
from ._checked import checked
from .data import ImageSet
from .models import Model

__all__ = [
    "Descriptors",
    "Extractor",
    "LocalFeatures",
    "Rankings",
    "Verification",
    "describe",
    "mean_average_precision",
    "rerank",
    "search",
    "verify",
]


class Descriptors(NamedTuple):
    """A vector of length 1 for each image, with its id and any label."""

    vectors: Array
    ids: list[str]
    labels: list[str]


class Rankings(NamedTuple):
    """For each query, positions in the index and their scores, the best first."""

    positions: Array
    scores: Array


class LocalFeatures(NamedTuple):
    """A row for each place in an image, the strongest first. A position is x and y, in pixels."""

    positions: Array
    strides: Array
    scores: Array
    descriptors: Array


class Verification(NamedTuple):
    """A 2x3 matrix from the first image to the second, and the matches that fit it: `[n, 2, 2]`."""

    affine: Array
    inliers: Array


def _floats(values: Any) -> Any:
    return _arrays.to_native(np.asarray(values, "float32"))


def _table(rankings: Rankings) -> tuple[Any, Any]:
    return _arrays.to_native(np.asarray(rankings[0], "int64")), _floats(rankings[1])


@checked
def describe(model: Model, images: ImageSet, *, batch_size: int = 32) -> Descriptors:
    """DELF's global descriptor, an output named "descriptor", or the last Dense layer's input."""
    return Descriptors(*_native.describe(model._library_model(), images._handle, batch_size))


@checked
def search(index: Any, queries: Any, count: int = 100) -> Rankings:
    """For each row of `queries`, the rows of `index` with the largest dot products. It is exact."""
    return Rankings(*_native.search(_floats(index), _floats(queries), count))


def mean_average_precision(
    rankings: Rankings, index_labels: Sequence[Any], query_labels: Sequence[Any]
) -> float | None:
    """mAP@100, where an image is relevant if it has the query's label. None if none is."""
    return _native.mean_average_precision(
        _table(rankings), [*map(str, index_labels)], [*map(str, query_labels)]
    )


@checked
class Extractor:
    """Takes up to `count` local features from an image: DELF's, or those of any backbone."""

    def __init__(
        self, model: Model, *, scales: Sequence[float] = (0.707, 1, 1.414, 2), count: int = 500
    ) -> None:
        self._model = model
        self._handle = _native.Extractor(model._library_model(), scales, count)

    def __call__(self, image: Any) -> LocalFeatures:
        """Of pixels, or of a file's bytes."""
        return LocalFeatures(*self._handle.extract(_arrays.to_native(image)))


def verify(first: LocalFeatures, second: LocalFeatures) -> Verification:
    """Matches two images' features, and finds by RANSAC the affine map that most matches fit."""
    affine, inliers = _native.verify(*(tuple(map(_floats, each)) for each in (first, second)))
    return Verification(np.reshape(affine, (2, 3)), inliers)


@checked
def rerank(
    rankings: Rankings,
    extractor: Extractor,
    index: ImageSet,
    queries: ImageSet,
    *,
    count: int = 100,
) -> Rankings:
    """Raises the scores of each query's first results by their inliers, and sorts them again."""
    return Rankings(
        *_native.rerank(_table(rankings), extractor._handle, index._handle, queries._handle, count)
    )
