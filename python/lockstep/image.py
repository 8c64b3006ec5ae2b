"""Images, as `uint8` arrays of `[height, width, channels]`, and stages to decode and augment them.

A stage changes one feature of an example that is a dict. Those that move pixels take a `mask`: a
feature that moves with the image.
"""

import os
from typing import Any

from . import _arrays, _config, _native, random
from ._arrays import Array, pair
from ._checked import checked
from ._function import require_step
from ._tensor import Tensor, Value, traced
from .data import Stage

__all__ = [
    "CutMix",
    "MixUp",
    "convert",
    "decode",
    "random_affine",
    "random_color",
    "random_crop",
    "random_cutout",
    "random_flip",
    "random_resized_crop",
    "read",
    "write",
]

Size = int | tuple[int, int] | None


def _format(size: Size, channels: int, fit: str, alpha: str) -> _native.Format:
    return _native.Format(pair(size or 0, "size"), channels, fit, alpha)


@checked
def decode(
    feature: str = "image",
    size: Size = None,
    *,
    channels: int = 3,
    fit: str = "crop",
    alpha: str = "drop",
) -> Stage:
    """Decodes a JPEG, PNG, WebP, BMP, GIF, TIFF or Netpbm file, or takes pixels, and resizes them.

    Args:
        channels: 3 for RGB, 1 for grey, and 0 for whichever the image is.
        fit: "crop", "pad" or "stretch", for an image of other proportions.
        alpha: "drop", or "white" or "black" to lay the image on.
    """
    return Stage(_native.decode(feature, _format(size, channels, fit, alpha)))


@checked
def convert(
    image: Any, size: Size = None, *, channels: int = 3, fit: str = "crop", alpha: str = "drop"
) -> Array:
    """As `decode`, for one image: a file's bytes, or pixels."""
    return _native.convert_image(_arrays.to_native(image), _format(size, channels, fit, alpha))  # type: ignore[no-any-return]


@checked
def read(
    path: str | os.PathLike[str],
    size: Size = None,
    *,
    channels: int = 3,
    fit: str = "crop",
    alpha: str = "drop",
) -> Array:
    """As `decode`, for one file."""
    return _native.read_image(os.fspath(path), _format(size, channels, fit, alpha))  # type: ignore[no-any-return]


def write(path: str | os.PathLike[str], image: Array) -> None:
    """Writes a PNG or a JPEG file, as the name's ending says."""
    _native.write_image(os.fspath(path), _arrays.to_native(image))


@checked
def random_flip(
    feature: str = "image", *, horizontal: bool = True, vertical: bool = False, mask: str = ""
) -> Stage:
    """Mirrors half of the images, on each axis that is asked for."""
    return Stage(_native.random_flip(feature, horizontal, vertical, mask))


@checked
def random_crop(
    feature: str = "image", size: Size = None, *, padding: int = 0, mask: str = ""
) -> Stage:
    """Cuts a window from a random place, once black pixels have been added on each side."""
    return Stage(_native.random_crop(feature, pair(size or 0, "size"), padding, mask))


@checked
def random_resized_crop(
    feature: str = "image",
    size: Size = None,
    *,
    channels: int = 3,
    min_area: float = 0.08,
    max_stretch: float = 4 / 3,
    mask: str = "",
) -> Stage:
    """In the place of `decode`: resizes a window of random area, proportions and place."""
    return Stage(
        _native.random_resized_crop(
            feature, pair(size, "size"), channels, min_area, max_stretch, mask
        )
    )


@checked
def random_affine(
    feature: str = "image",
    *,
    rotation: float = 0,
    shear: float = 0,
    shift: float = 0,
    zoom: float = 0,
    fill: str = "reflect",
    mask: str = "",
) -> Stage:
    """Rotates and shears by up to so many degrees, and shifts and zooms by up to these shares.

    `fill` is "reflect", "nearest" or "black".
    """
    return Stage(_native.random_affine(feature, rotation, shear, shift, zoom, fill, mask))


@checked
def random_color(
    feature: str = "image",
    *,
    brightness: float = 0,
    contrast: float = 0,
    saturation: float = 0,
    hue: float = 0,
) -> Stage:
    """Scales each by 1 - limit to 1 + limit, and turns hues by up to a share of a turn."""
    return Stage(_native.random_color(feature, brightness, contrast, saturation, hue))


@checked
def random_cutout(
    feature: str = "image", *, size: float = 0.5, probability: float = 1, level: int = 128
) -> Stage:
    """Paints a rectangle, whose sides are a share of the image's, with one grey level."""
    return Stage(_native.random_cutout(feature, size, probability, level))


class MixUp(_config.Configurable):
    """For `compile(mix=...)`: blends each row with another, by a weight from Beta(alpha, alpha)."""

    def __init__(self, alpha: float = 0.2) -> None:
        self._handle = _native.Mixer(False, alpha)

    def __call__(self, images: Value, seed: random.Seed = None) -> tuple[Value, Value]:
        """In a step: the batch, mixed with `images[::-1]`, and the share that is its own."""
        require_step("mixing")
        mixed, weight = self._handle.apply(traced(images), random._key(seed))
        return Tensor(mixed), Tensor(weight)


class CutMix(MixUp):
    """The same by pasting in a rectangle of the other row."""

    def __init__(self, alpha: float = 1.0) -> None:
        self._handle = _native.Mixer(True, alpha)
