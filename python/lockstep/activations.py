"""Activations, by the names that layers take."""

from collections.abc import Callable
from typing import Any

from . import _config, ops
from ._errors import wrong_type
from ._tensor import Value
from .ops import (
    elu,
    hard_sigmoid,
    leaky_relu,
    log_sigmoid,
    log_softmax,
    relu6,
    selu,
    sigmoid,
    silu,
    softmax,
    softplus,
    swish,
    tanh,
)

__all__ = [
    "elu",
    "exponential",
    "gelu",
    "get",
    "hard_sigmoid",
    "hard_silu",
    "hard_swish",
    "leaky_relu",
    "linear",
    "log_sigmoid",
    "log_softmax",
    "mish",
    "relu",
    "relu6",
    "selu",
    "sigmoid",
    "silu",
    "softmax",
    "softplus",
    "softsign",
    "swish",
    "tanh",
]


def linear(x: Value) -> Value:
    """x itself."""
    return x


def relu(
    x: Value, negative_slope: float = 0.0, max_value: float | None = None, threshold: float = 0.0
) -> Value:
    """x above `threshold` and up to `max_value`, and a slope below."""
    if negative_slope or threshold:
        x = ops.where(ops.greater(x, threshold), x, negative_slope * ops.subtract(x, threshold))
    else:
        x = ops.relu(x)
    return x if max_value is None else ops.minimum(x, max_value)


def gelu(x: Value, approximate: bool = False) -> Value:
    """x times the normal distribution function of x."""
    return ops.gelu(x, approximate)


def exponential(x: Value) -> Value:
    """exp(x)."""
    return ops.exp(x)


def hard_silu(x: Value) -> Value:
    """x * hard_sigmoid(x)."""
    return hard_sigmoid(x) * x


def mish(x: Value) -> Value:
    """x * tanh(softplus(x))."""
    return tanh(softplus(x)) * x


def softsign(x: Value) -> Value:
    """x / (1 + |x|)."""
    return ops.divide(x, 1 + ops.abs(x))


hard_swish = hard_silu
_BY_NAME: dict[str, Callable[..., Value]] = {n: globals()[n] for n in __all__ if n != "get"}
for _each in _BY_NAME.values():
    _config.remember(_each)


def get(identifier: Any) -> Callable[..., Value]:
    """An activation, from itself or its name. None is `linear`."""
    if identifier is None or isinstance(identifier, str):
        return _config.find("activation", identifier or "linear", _BY_NAME)  # type: ignore[no-any-return]
    made = _config.deserialize(identifier)
    if not callable(made):
        raise wrong_type(f"{identifier!r} is no activation.", 'Give a function, or a name: "relu".')
    return made  # type: ignore[no-any-return]


def _native_name(activation: Callable[..., Value]) -> str | None:
    """For one that the built-in layers have themselves."""
    names = (
        "linear",
        "relu",
        "elu",
        "selu",
        "gelu",
        "silu",
        "sigmoid",
        "tanh",
        "softplus",
        "softmax",
    )
    return next((name for name in names if _BY_NAME[name] is activation), None)
