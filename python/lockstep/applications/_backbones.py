"""A backbone, as a functional model."""

import os
from collections.abc import Callable, Sequence
from typing import Any

from .. import _host, _native
from .._errors import error, refuse
from .._symbolic import KerasTensor
from ..layers import Activation, Dense, Input, Layer, Normalization, Rescaling
from ..layers._built_in import LibraryLayer
from ..layers._calls import Call
from ..models import Model

_IMAGENET_CLASSES = 1000


def backbone_names() -> list[str]:
    """The architectures that `Backbone` takes, by timm's names."""
    return _native.backbone_names()


class Backbone(Model):
    """Any of `backbone_names`, such as "vit_small_patch14_dinov2".

    Args:
        architecture: It may be left out where `weights` has a config.json.
        include_top: End in a classifier, and not in the last feature map.
        weights: "imagenet" for its usual ones, None for random ones, a repository on
            huggingface.co, or the path of a safetensors file in timm's layout.
        input_shape: By default any size, in RGB.
        pooling: End in a row for each image: "avg", "max", "gem", "token" or "auto", timm's own.
        include_preprocessing: False for floats that have been normalised already.
        feature_maps: Give a dict of maps, from the finest to the last.
    """

    def __init__(
        self,
        architecture: str | None = None,
        include_top: bool = False,
        weights: str | os.PathLike[str] | None = "imagenet",
        input_tensor: KerasTensor | None = None,
        input_shape: Sequence[int | None] | None = None,
        pooling: str | None = None,
        classes: int = _IMAGENET_CLASSES,
        classifier_activation: Any = "softmax",
        *,
        include_preprocessing: bool = True,
        feature_maps: bool = False,
        name: str | None = None,
        **kwargs: Any,
    ) -> None:
        refuse("Backbone", kwargs)
        source = "none" if weights is None else os.fspath(weights)
        architecture = architecture or _native.backbone_name_for(source)
        has_new_top = include_top and classes != _IMAGENET_CLASSES
        if has_new_top and source == "imagenet":
            raise error(
                f"ImageNet's classifier has 1000 classes, not {classes}.", "Pass include_top=False."
            )
        pool = pooling or ("auto" if include_top else "none")
        options = include_top and not has_new_top, not include_preprocessing, pool, feature_maps
        body = LibraryLayer._around(_native.backbone(architecture, source, *options))
        x = Input(input_shape or (None, None, 3)) if input_tensor is None else input_tensor
        self._scales_pixels = include_preprocessing
        self._warn_if_scaled(x)
        y = Dense(classes, name="predictions")(body(x)) if has_new_top else body(x)
        if include_top and classifier_activation is not None:
            y = Activation(classifier_activation)(y)
        while x._node.inputs:
            x = next(iter(x._node.inputs.values()))
        super().__init__(x, y, name=name)

    def _warn_if_scaled(self, x: Any) -> None:
        is_scaled = isinstance(x, KerasTensor) and isinstance(
            x._node.layer, Rescaling | Normalization
        )
        if is_scaled and self._scales_pixels:
            _host.warn(
                "a backbone takes pixels from 0 to 255, and these have been scaled. Leave out that "
                "layer, or pass include_preprocessing=False."
            )

    def _on_symbols(self, call: Call, training: bool | None) -> Any:
        self._warn_if_scaled(call[0][0] if call[0] else None)
        return super()._on_symbols(call, training)

    @property
    def layers(self) -> list[Layer]:
        """Its input, and each of its convolutions and the like, named by its path."""
        return [
            leaf
            for layer in super().layers
            for leaf in (layer._leaves() if isinstance(layer, LibraryLayer) else [layer])
        ]


def named(name: str, architecture: str, side: int) -> Callable[..., Backbone]:
    def make(
        include_top: bool = True,
        weights: Any = "imagenet",
        input_tensor: Any = None,
        input_shape: Any = None,
        *args: Any,
        **kwargs: Any,
    ) -> Backbone:
        shape = input_shape or ((side, side, 3) if include_top else None)
        return Backbone(architecture, include_top, weights, input_tensor, shape, *args, **kwargs)

    make.__name__ = make.__qualname__ = name
    make.__doc__ = f'`Backbone("{architecture}")`, with Keras\'s defaults: `include_top` is on.'
    return make
