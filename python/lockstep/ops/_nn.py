"""Activations, convolutions, pooling and attention."""

import math
from typing import Any

from .. import _native
from .._arrays import pair
from .._errors import choice, refuse
from .._function import op
from .._tensor import Tensor, Value, as_dtype, floats, traced
from ._elementwise import cast, clip, expm1, minimum, tanh, where
from ._layout import moveaxis, reshape, shape, swapaxes


@op
def relu(x: Value) -> Value:
    """max(x, 0)."""
    return Tensor(_native.unary("relu", floats(x)))


@op
def sigmoid(x: Value) -> Value:
    """1 / (1 + exp(-x))."""
    return Tensor(_native.unary("sigmoid", floats(x)))


@op
def silu(x: Value) -> Value:
    """x * sigmoid(x)."""
    return Tensor(_native.unary("silu", floats(x)))


@op
def selu(x: Value) -> Value:
    """The scaled `elu` that keeps a mean of 0 and a variance of 1."""
    return Tensor(_native.unary("selu", floats(x)))


@op
def softplus(x: Value) -> Value:
    """log(1 + exp(x)), without overflow."""
    return Tensor(_native.unary("softplus", floats(x)))


swish = silu


@op
def elu(x: Value, alpha: float = 1.0) -> Value:
    """x above 0, and alpha * (exp(x) - 1) below."""
    values = Tensor(floats(x))
    return where(values > 0, values, alpha * expm1(minimum(values, 0)))


@op
def gelu(x: Value, approximate: bool = True) -> Value:
    """x times the normal distribution function of x, or its approximation by tanh."""
    if not approximate:
        return Tensor(_native.unary("gelu", floats(x)))
    values = Tensor(floats(x))
    return 0.5 * values * (1 + tanh(math.sqrt(2 / math.pi) * (values + 0.044715 * values**3)))


@op
def leaky_relu(x: Value, negative_slope: float = 0.2) -> Value:
    """x above 0, and negative_slope * x below."""
    values = Tensor(floats(x))
    return where(values >= 0, values, negative_slope * values)


@op
def relu6(x: Value) -> Value:
    """Held between 0 and 6."""
    return minimum(relu(x), 6)


@op
def hard_sigmoid(x: Value) -> Value:
    """x / 6 + 0.5, held between 0 and 1."""
    return clip(Tensor(floats(x)) / 6 + 0.5, 0, 1)


@op
def log_sigmoid(x: Value) -> Value:
    """log(sigmoid(x)), without overflow."""
    return -softplus(-Tensor(floats(x)))


@op
def softmax(x: Value, axis: int | None = -1) -> Value:
    """exp(x) over its sum along one axis."""
    if axis is None:
        return reshape(softmax(reshape(x, -1)), x.shape)
    return Tensor(_native.along("softmax", floats(x), axis))


@op
def log_softmax(x: Value, axis: int | None = -1) -> Value:
    """log(softmax(x)), without overflow."""
    if axis is None:
        return reshape(log_softmax(reshape(x, -1)), x.shape)
    return Tensor(_native.along("log_softmax", floats(x), axis))


@op
def normalize(x: Value, axis: int = -1) -> Value:
    """Over its Euclidean length along one axis. A vector of zeros stays so."""
    return Tensor(_native.along("normalize", floats(x), axis))


@op
def one_hot(x: Value, num_classes: int, axis: int = -1, dtype: Any = None) -> Value:
    """With a new axis of classes. A label that is out of range gives zeros."""
    rows = Tensor(_native.one_hot(as_dtype(x, "int32"), num_classes))
    return cast(moveaxis(rows, -1, axis), dtype or "float32")


def is_same(padding: str) -> bool:
    return bool(choice("padding", str(padding).lower(), {"valid": False, "same": True}))


@op
def conv(
    inputs: Value,
    kernel: Value,
    strides: Any = 1,
    padding: str = "valid",
    *,
    dilation_rate: Any = 1,
    **kwargs: Any,
) -> Value:
    """Convolves images with a kernel of `[height, width, in / groups, out]`."""
    refuse("ops.conv", kwargs)
    groups = max(1, shape(inputs)[-1] // shape(kernel)[-2])
    steps = pair(strides, "strides"), is_same(padding), pair(dilation_rate, "dilation_rate")
    return Tensor(_native.conv2d(floats(inputs), floats(kernel), *steps, groups))


@op
def depthwise_conv(
    inputs: Value, kernel: Value, strides: Any = 1, padding: str = "valid", **kwargs: Any
) -> Value:
    """Convolves each channel by itself, with a kernel of `[height, width, in, multiplier]`."""
    return conv(inputs, reshape(kernel, (*shape(kernel)[:2], 1, -1)), strides, padding, **kwargs)


@op
def conv_transpose(
    inputs: Value,
    kernel: Value,
    strides: Any = 1,
    padding: str = "valid",
    *,
    dilation_rate: Any = 1,
    **kwargs: Any,
) -> Value:
    """The adjoint of `conv`, with a kernel of `[height, width, out, in]`."""
    refuse("ops.conv_transpose", kwargs)
    steps = pair(strides, "strides"), is_same(padding), pair(dilation_rate, "dilation_rate")
    return Tensor(_native.conv2d_transpose(floats(inputs), floats(kernel), *steps))


def _pool(is_max: bool, inputs: Value, size: Any, strides: Any, padding: str) -> Value:
    window, steps = pair(size, "pool_size"), pair(strides or size, "strides")
    return Tensor(_native.pool2d(is_max, floats(inputs), window, steps, is_same(padding)))


@op
def max_pool(inputs: Value, pool_size: Any, strides: Any = None, padding: str = "valid") -> Value:
    """The largest value in each window of images."""
    return _pool(True, inputs, pool_size, strides, padding)


@op
def average_pool(
    inputs: Value, pool_size: Any, strides: Any = None, padding: str = "valid"
) -> Value:
    """The mean of each window of images, without its padding."""
    return _pool(False, inputs, pool_size, strides, padding)


@op
def dot_product_attention(
    query: Value,
    key: Value,
    value: Value,
    bias: Value = None,
    mask: Value = None,
    scale: float | None = None,
    is_causal: bool = False,
) -> Value:
    """Attention of `[batch, tokens, heads, depth]`.

    `bias` is added to the scores, `[batch, heads, queries, keys]`, and `mask` is true where a query
    may attend to a key.
    """
    if mask is not None:
        bias = cast(mask, "bool") if bias is None else where(mask, bias, -math.inf)
    q, k, v = (floats(swapaxes(each, 1, 2)) for each in (query, key, value))
    attended = _native.attention(q, k, v, None if bias is None else traced(bias), is_causal, scale)
    return swapaxes(Tensor(attended), 1, 2)
