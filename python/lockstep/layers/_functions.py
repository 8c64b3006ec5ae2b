"""Layers that are written in Python, and have no weights."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from .. import activations, ops, random
from .._errors import choice
from .._function import op
from .._tensor import OPS, Value
from ._layer import Layer
from ._shaping import Activation, of_one_rank


class Operation(Layer):
    """An op that was called on symbols."""

    def __init__(self, op: str) -> None:
        super().__init__()
        self._op = choice("op", op, OPS)
        self._core.stem = op
        self._core.handle.label(op, 0)

    def call(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        return self._op(*args, **kwargs)


@op
def beside(symbol: Value, constant: Value) -> Value:
    """A constant, as a symbol."""
    return ops.convert_to_tensor(constant)


class Lambda(Layer):
    """A function of a whole batch, as a layer. Its `output_shape` is found by tracing it.

    A saved model holds the function's name, and never its code.
    """

    def __init__(
        self,
        function: Callable[..., Any],
        output_shape: Any = None,
        *,
        arguments: dict[str, Any] | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.function, self.arguments = function, arguments or {}

    def call(self, inputs: Any) -> Any:
        return self.function(inputs, **self.arguments)


class Identity(Layer):
    """Its input."""

    def call(self, inputs: Any) -> Any:
        return inputs


class ReLU(Activation):
    """x above `threshold` and up to `max_value`, and a slope below."""

    def __init__(
        self,
        max_value: float | None = None,
        negative_slope: float = 0.0,
        threshold: float = 0.0,
        **kwargs: Any,
    ) -> None:
        limits: dict[str, Any] = {
            "max_value": max_value,
            "negative_slope": negative_slope,
            "threshold": threshold,
        }
        is_plain = max_value is None and not negative_slope and not threshold
        super().__init__(
            "relu" if is_plain else functools.partial(activations.relu, **limits), **kwargs
        )
        self._given = limits


class LeakyReLU(ReLU):
    """x above 0, and negative_slope * x below."""

    def __init__(self, negative_slope: float = 0.3, **kwargs: Any) -> None:
        super().__init__(negative_slope=negative_slope, **kwargs)
        self._given = {"negative_slope": negative_slope}


class Softmax(Activation):
    """exp(x) over its sum along one axis."""

    def __init__(self, axis: int = -1, **kwargs: Any) -> None:
        super().__init__("softmax" if axis == -1 else lambda x: ops.softmax(x, axis), **kwargs)
        self._given = {"axis": axis}


class Subtract(Layer):
    """The first of two inputs, less the second."""

    def call(self, inputs: Any) -> Value:
        first, second = of_one_rank(inputs)
        return first - second


class Average(Layer):
    """The mean of a list of inputs."""

    def call(self, inputs: Any) -> Value:
        return functools.reduce(ops.add, of_one_rank(inputs)) / len(inputs)


class Maximum(Layer):
    """The largest of a list of inputs, element by element."""

    def call(self, inputs: Any) -> Value:
        return functools.reduce(ops.maximum, of_one_rank(inputs))


def average(inputs: Any, **kwargs: Any) -> Any:
    """Calls a new `Average`."""
    return Average(**kwargs)(inputs)


class GlobalAveragePooling1D(Layer):
    """The mean over the tokens of `[batch, tokens, features]`."""

    def call(self, inputs: Value) -> Value:
        return ops.mean(inputs, 1)


class GlobalMaxPooling1D(Layer):
    """The largest value over the tokens of `[batch, tokens, features]`."""

    def call(self, inputs: Value) -> Value:
        return ops.max(inputs, 1)


class Permute(Layer):
    """Puts an example's axes, which count from 1, in another order."""

    def __init__(self, dims: tuple[int, ...], **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.dims = tuple(dims)

    def call(self, inputs: Value) -> Value:
        return ops.transpose(inputs, (0, *self.dims))


class ZeroPadding2D(Layer):
    """Adds zeros around images: so many, so many on each axis, or so many on each side."""

    def __init__(self, padding: Any = (1, 1), **kwargs: Any) -> None:
        super().__init__(**kwargs)
        by_axis = np.reshape(padding, (2, -1)) if np.ndim(padding) else padding
        self.padding = np.broadcast_to(by_axis, (2, 2)).tolist()

    def call(self, inputs: Value) -> Value:
        return ops.pad(inputs, [[0, 0], *self.padding, [0, 0]])


class Resizing(Layer):
    """Brings images to one size, as `ops.image.resize` does."""

    def __init__(
        self,
        height: int,
        width: int,
        interpolation: str = "bilinear",
        *,
        antialias: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.height, self.width = height, width
        self.interpolation, self.antialias = interpolation, antialias

    def call(self, inputs: Value) -> Value:
        return ops.image.resize(
            inputs, (self.height, self.width), self.interpolation, self.antialias
        )


class RandomFlip(Layer):
    """In training, mirrors half of the images. `lockstep.image` has more, for datasets."""

    _augments = True

    def __init__(self, mode: str = "horizontal_and_vertical", **kwargs: Any) -> None:
        super().__init__(**kwargs)
        modes = {"horizontal": (2,), "vertical": (1,), "horizontal_and_vertical": (1, 2)}
        self.mode, self._axes = mode, choice("mode", mode, modes)

    def call(self, inputs: Value, training: bool = False) -> Value:
        for axis in self._axes if training else ():
            flips = random.uniform((len(inputs), 1, 1, 1)) < 0.5
            inputs = ops.where(flips, ops.flip(inputs, axis), inputs)
        return inputs
