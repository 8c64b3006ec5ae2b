"""The library's layers that pool, reshape, rescale and merge."""

from typing import Any

from .. import ops
from ._built_in import BuiltIn
from ._linear import Size


class Activation(BuiltIn):
    """An activation, as a layer of its own."""

    _kind = "activation"

    def __init__(self, activation: Any, **kwargs: Any) -> None:
        super().__init__(locals())


class MaxPooling2D(BuiltIn):
    """The largest value in each window. `strides` is by default the window."""

    _kind = "max_pool2d"

    def __init__(
        self,
        pool_size: Size = (2, 2),
        strides: Size | None = None,
        padding: str = "valid",
        **kwargs: Any,
    ) -> None:
        super().__init__(locals())


class AveragePooling2D(BuiltIn):
    """The mean of each window, without its padding."""

    _kind = "average_pool2d"

    def __init__(
        self,
        pool_size: Size = (2, 2),
        strides: Size | None = None,
        padding: str = "valid",
        **kwargs: Any,
    ) -> None:
        super().__init__(locals())


class GlobalAveragePooling2D(BuiltIn):
    """The mean of each channel of each image."""

    _kind = "global_average_pool2d"

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(locals())


class GlobalMaxPooling2D(BuiltIn):
    """The largest value of each channel of each image."""

    _kind = "global_max_pool2d"

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(locals())


class GeM(BuiltIn):
    """The generalised mean of each channel, mean(x ** p) ** (1 / p), with `p` as a weight."""

    _kind = "gem"

    def __init__(self, p: float = 3.0, epsilon: float = 1e-6, **kwargs: Any) -> None:
        super().__init__(locals())
        del self.p


class UpSampling2D(BuiltIn):
    """Makes images `size` times as large, by "nearest", "bilinear" or "bicubic"."""

    _kind = "up_sampling2d"

    def __init__(
        self, size: Size = (2, 2), *, interpolation: str = "nearest", **kwargs: Any
    ) -> None:
        super().__init__(locals())


class Flatten(BuiltIn):
    """Makes each example one row."""

    _kind = "flatten"

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(locals())


class Reshape(BuiltIn):
    """Gives each example another shape. One size may be -1."""

    _kind = "reshape"

    def __init__(self, target_shape: tuple[int, ...], **kwargs: Any) -> None:
        super().__init__(locals())


class Rescaling(BuiltIn):
    """x * scale + offset."""

    _kind = "rescaling"

    def __init__(self, scale: float, offset: float = 0.0, **kwargs: Any) -> None:
        super().__init__(locals())


def of_one_rank(inputs: Any) -> Any:
    """Keras's merging layers add the missing axes after the batch's, and not before it."""
    if not isinstance(inputs, list | tuple):
        return inputs
    ranks = [len(getattr(x, "shape", ())) for x in inputs]
    widened = []
    for x, rank in zip(inputs, ranks, strict=True):
        for _ in range(max(ranks) - rank if rank else 0):
            x = ops.expand_dims(x, 1)
        widened.append(x)
    return widened


class _Merging(BuiltIn):
    def _named(self, inputs: Any, *args: Any, **kwargs: Any) -> dict[str, Any]:
        return super()._named(of_one_rank(inputs), *args, **kwargs)


class Add(_Merging):
    """The sum of a list of inputs."""

    _kind = "add"

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(locals())


class Multiply(_Merging):
    """The product of a list of inputs."""

    _kind = "multiply"

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(locals())


class Concatenate(BuiltIn):
    """Joins a list of inputs along one axis."""

    _kind = "concatenate"

    def __init__(self, axis: int = -1, **kwargs: Any) -> None:
        super().__init__(locals())


def add(inputs: Any, **kwargs: Any) -> Any:
    """Calls a new `Add`."""
    return Add(**kwargs)(inputs)


def multiply(inputs: Any, **kwargs: Any) -> Any:
    """Calls a new `Multiply`."""
    return Multiply(**kwargs)(inputs)


def concatenate(inputs: Any, axis: int = -1, **kwargs: Any) -> Any:
    """Calls a new `Concatenate`."""
    return Concatenate(axis, **kwargs)(inputs)
