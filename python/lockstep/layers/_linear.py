"""Layers that multiply by a kernel. An activation is a name, such as "relu", or a function."""

from typing import Any, ClassVar

from .. import initializers, ops
from .._errors import refuse
from .._function import op
from .._tensor import Value
from ._built_in import BuiltIn

Size = int | tuple[int, int]


class Dense(BuiltIn):
    """activation(x @ kernel + bias), on the last axis."""

    _kind = "dense"
    _penalty = "kernel_regularizer"

    def __init__(
        self,
        units: int,
        activation: Any = None,
        use_bias: bool = True,
        kernel_initializer: Any = "glorot_uniform",
        bias_initializer: Any = "zeros",
        kernel_regularizer: Any = None,
        bias_regularizer: Any = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(locals())


class Conv2D(BuiltIn):
    """A convolution of `[batch, height, width, channels]`. `padding` is "valid" or "same"."""

    _kind = "conv2d"
    _penalty = "kernel_regularizer"

    def __init__(
        self,
        filters: int,
        kernel_size: Size,
        strides: Size = (1, 1),
        padding: str = "valid",
        *,
        dilation_rate: Size = (1, 1),
        groups: int = 1,
        activation: Any = None,
        use_bias: bool = True,
        kernel_initializer: Any = "glorot_uniform",
        bias_initializer: Any = "zeros",
        kernel_regularizer: Any = None,
        bias_regularizer: Any = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(locals())


class Conv2DTranspose(BuiltIn):
    """The adjoint of `Conv2D`, which enlarges images by its strides."""

    _kind = "conv2d_transpose"
    _penalty = "kernel_regularizer"

    def __init__(
        self,
        filters: int,
        kernel_size: Size,
        strides: Size = (1, 1),
        padding: str = "valid",
        *,
        dilation_rate: Size = (1, 1),
        activation: Any = None,
        use_bias: bool = True,
        kernel_initializer: Any = "glorot_uniform",
        bias_initializer: Any = "zeros",
        kernel_regularizer: Any = None,
        bias_regularizer: Any = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(locals())


class DepthwiseConv2D(BuiltIn):
    """Convolves each channel by itself, with `depth_multiplier` filters."""

    _kind = "depthwise_conv2d"
    _penalty = "depthwise_regularizer"
    _weight_names: ClassVar = {"depthwise": "kernel"}

    def __init__(
        self,
        kernel_size: Size,
        strides: Size = (1, 1),
        padding: str = "valid",
        depth_multiplier: int = 1,
        *,
        dilation_rate: Size = (1, 1),
        activation: Any = None,
        use_bias: bool = True,
        depthwise_initializer: Any = "glorot_uniform",
        bias_initializer: Any = "zeros",
        depthwise_regularizer: Any = None,
        bias_regularizer: Any = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(locals())


class SeparableConv2D(BuiltIn):
    """A depthwise convolution, and then a 1x1 convolution to `filters` channels."""

    _kind = "separable_conv2d"
    _weight_names: ClassVar = {"depthwise": "depthwise_kernel", "pointwise": "pointwise_kernel"}

    def __init__(
        self,
        filters: int,
        kernel_size: Size,
        strides: Size = (1, 1),
        padding: str = "valid",
        *,
        dilation_rate: Size = (1, 1),
        depth_multiplier: int = 1,
        activation: Any = None,
        use_bias: bool = True,
        depthwise_initializer: Any = "glorot_uniform",
        pointwise_initializer: Any = "glorot_uniform",
        bias_initializer: Any = "zeros",
        depthwise_regularizer: Any = None,
        pointwise_regularizer: Any = None,
        bias_regularizer: Any = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(locals())


class Embedding(BuiltIn):
    """A trained vector for each number below `input_dim`. Any other number makes the step fail."""

    _kind = "embedding"
    _penalty = "embeddings_regularizer"

    def __init__(
        self,
        input_dim: int,
        output_dim: int,
        embeddings_initializer: Any = "uniform",
        embeddings_regularizer: Any = None,
        **kwargs: Any,
    ) -> None:
        if "weights" in kwargs:
            given = kwargs.pop("weights")
            embeddings_initializer = initializers.Constant(
                given[0] if isinstance(given, list) else given
            )
            del given
        super().__init__(locals())


class CosineClassifier(BuiltIn):
    """Logits: `scale` times the cosine between each row and each class's column of the kernel."""

    _kind = "cosine_classifier"

    def __init__(self, units: int, scale: float = 32.0, **kwargs: Any) -> None:
        super().__init__(locals())


@op
def causal_mask(query: Value, value: Value) -> Value:
    return ops.tril(ops.ones((query.shape[0], query.shape[1], value.shape[1]), "bool"))


class MultiHeadAttention(BuiltIn):
    """Projects queries, keys and values to several heads, attends in each, and projects them back.

    Call it as `layer(query, value, key=None, attention_mask=None, use_causal_mask=False)`, on
    `[batch, tokens, features]`. The mask is `[batch, queries, keys]`, and 0 for a key to ignore.
    """

    _kind = "multi_head_attention"
    _penalty = "kernel_regularizer"

    def __init__(
        self,
        num_heads: int,
        key_dim: int,
        value_dim: int | None = None,
        dropout: float = 0.0,
        use_bias: bool = True,
        output_shape: int | tuple[int, ...] | None = None,
        *,
        kernel_regularizer: Any = None,
        **kwargs: Any,
    ) -> None:
        output_shape = (output_shape,) if isinstance(output_shape, int) else output_shape
        super().__init__(locals())
        refuse("MultiHeadAttention", {"kernel_regularizer": self._regularizers.get("kernel")})

    def _named(  # type: ignore[override]
        self,
        query: Value,
        value: Value = None,
        key: Value = None,
        *,
        attention_mask: Value = None,
        use_causal_mask: bool = False,
        **kwargs: Any,
    ) -> dict[str, Any]:
        refuse("MultiHeadAttention", kwargs)
        if attention_mask is not None and ops.ndim(attention_mask) == 2:
            attention_mask = ops.expand_dims(attention_mask, 0)
        if use_causal_mask:
            causal = causal_mask(query, query if value is None else value)
            attention_mask = (
                causal if attention_mask is None else ops.logical_and(attention_mask, causal)
            )
        given = {"query": query, "value": value, "key": key, "attention_mask": attention_mask}
        return {role: x for role, x in given.items() if x is not None}

    def _shape_of(self, path: str, shape: tuple[int, ...]) -> tuple[int, ...]:
        heads = self._given["num_heads"]
        if not path.startswith("attention_output"):
            return (*shape[:-1], heads, shape[-1] // heads)
        features = tuple(self._given["output_shape"] or shape[-1:])
        return (heads, shape[0] // heads, *features) if len(shape) == 2 else features
