"""Ops on images."""

from typing import Any

from .. import _native
from .._arrays import pair
from .._errors import refuse
from .._function import op
from .._tensor import Tensor, Value, floats, traced
from ._layout import expand_dims, ndim

__all__ = ["resize"]


@op
def resize(
    images: Value,
    size: Any,
    interpolation: str = "bilinear",
    antialias: bool = False,
    **kwargs: Any,
) -> Value:
    """Brings an image, or a batch, to another size by "nearest", "bilinear" or "bicubic"."""
    refuse("ops.image.resize", kwargs)
    if ndim(images) == 3:
        return resize(expand_dims(images, 0), size, interpolation, antialias)[0]
    pixels = traced(images) if interpolation == "nearest" else floats(images)
    return Tensor(_native.resize(pixels, pair(size, "size"), interpolation, antialias))
