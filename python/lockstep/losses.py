"""Losses, which take `(y_true, y_pred)` as in Keras."""

from collections.abc import Callable
from typing import Any

from . import _config, _host, _native, ops
from ._errors import choice, refuse, wrong_type
from ._function import now_or_traced
from ._tensor import Tensor, Value, floats, traced
from .layers._core import snake_case

__all__ = [
    "ArcFace",
    "BinaryCrossentropy",
    "BinaryFocalCrossentropy",
    "CategoricalCrossentropy",
    "CategoricalFocalCrossentropy",
    "Huber",
    "LogCosh",
    "Loss",
    "MeanAbsoluteError",
    "MeanSquaredError",
    "SparseCategoricalCrossentropy",
    "binary_crossentropy",
    "categorical_crossentropy",
    "get",
    "huber",
    "log_cosh",
    "mae",
    "mean_absolute_error",
    "mean_squared_error",
    "mse",
    "sparse_categorical_crossentropy",
]

_EPSILON = 1e-7
_REDUCTIONS: dict[str | None, Callable[[Value], Value]] = {
    **dict.fromkeys(("sum_over_batch_size", "mean"), ops.mean),
    **dict.fromkeys(("none", None), lambda values: values),
    "sum": ops.sum,
}


def _aligned(y_true: Value, y_pred: Value) -> tuple[Value, Value]:
    """As floats. `[batch]` and `[batch, 1]` would broadcast to compare all pairs of rows."""
    target, output = Tensor(floats(y_true)), Tensor(floats(y_pred))
    if output.shape == (*target.shape, 1):
        return target[..., None], output
    return target, output[..., None] if target.shape == (*output.shape, 1) else output


class Loss(_config.Configurable):
    """The base of your own: override `call`. A function of `(y_true, y_pred)` works too.

    Args:
        reduction: What calling it makes of the rows' losses: their mean, "sum" or None. Never
            scale a loss for the replicas: it is the whole batch's.
    """

    def __init__(
        self, name: str | None = None, reduction: str | None = "sum_over_batch_size", **kwargs: Any
    ) -> None:
        refuse(type(self).__name__, kwargs)
        choice("reduction", reduction, _REDUCTIONS)
        self.name = name or snake_case(type(self).__name__)
        self.reduction = reduction

    def call(self, y_true: Value, y_pred: Value) -> Value:
        """The loss of each row."""
        raise NotImplementedError(f"{type(self).__name__} has no call method.")

    def __call__(self, y_true: Value, y_pred: Value, sample_weight: Value = None) -> Value:
        """The loss of a batch: a tensor inside a step, and else a NumPy array."""
        return now_or_traced(self._reduced, y_true, y_pred, sample_weight)

    def _values(self, y_true: Value, y_pred: Value) -> Value:
        return Tensor(floats(self.call(Tensor(floats(y_true)), Tensor(floats(y_pred)))))

    def _reduced(self, y_true: Value, y_pred: Value, sample_weight: Value) -> Value:
        values = self._values(y_true, y_pred)
        if sample_weight is not None:
            weights = Tensor(floats(sample_weight))
            weights = weights[..., 0] if weights.shape == (*values.shape, 1) else weights
            values = values * weights[(..., *[None] * (values.ndim - weights.ndim))]
        return _REDUCTIONS[self.reduction](values)

    def _rows(self, output: _native.Tensor, target: _native.Tensor) -> _native.Tensor:
        """For `fit`, which takes the mean of a value for each row."""
        values = self._values(Tensor(target), Tensor(output))
        if self.reduction == "sum":
            values = values * ops.size(values)
        return traced(values if values.ndim else ops.broadcast_to(values, target.shape[:1]))

    def get_config(self) -> dict[str, Any]:
        """The keywords that make it again."""
        if type(self).get_config is Loss.get_config:
            return super().get_config()
        return {"name": self.name, "reduction": self.reduction}


class _Function(Loss):
    def __init__(self, function: Callable[[Value, Value], Value]) -> None:
        super().__init__(getattr(function, "__name__", None))
        self.function = function

    def call(self, y_true: Value, y_pred: Value) -> Value:
        return self.function(*_aligned(y_true, y_pred))


class _BuiltIn(Loss):
    _handle: _native.Loss

    def _apply(self, y_true: Value, output: Value, by_last_axis: bool) -> Value:
        """The library takes the mean of a whole row, where Keras takes that of the last axis."""
        target, output = (
            _aligned(y_true, output) if by_last_axis else (Tensor(traced(y_true)), output)
        )
        if not by_last_axis or output.ndim == 2 or target.shape != output.shape:
            return Tensor(self._handle.apply(floats(output), traced(target)))
        flat = (ops.reshape(each, (-1, *output.shape[-1:])) for each in (output, target))
        return ops.reshape(Tensor(self._handle.apply(*map(traced, flat))), output.shape[:-1])


class _Regression(_BuiltIn):
    _kind = ""

    def __init__(
        self, reduction: str | None = "sum_over_batch_size", name: str | None = None, **kwargs: Any
    ) -> None:
        super().__init__(name, reduction, **kwargs)
        self._handle = _native.loss_named(self._kind, {"delta": getattr(self, "delta", 0)})

    def call(self, y_true: Value, y_pred: Value) -> Value:
        return self._apply(y_true, y_pred, True)


class MeanSquaredError(_Regression):
    """mean((y_true - y_pred) ** 2)."""

    _kind = "mse"


class MeanAbsoluteError(_Regression):
    """mean(|y_true - y_pred|)."""

    _kind = "mae"


class LogCosh(_Regression):
    """mean(log(cosh(y_true - y_pred))), without overflow."""

    _kind = "log_cosh"


class Huber(_Regression):
    """Half the squared error up to `delta`, and a straight line beyond."""

    _kind = "huber"

    def __init__(
        self,
        delta: float = 1.0,
        reduction: str | None = "sum_over_batch_size",
        name: str | None = None,
        **kwargs: Any,
    ) -> None:
        self.delta = delta
        super().__init__(reduction, name, **kwargs)


def _as_logits(y_pred: Value, from_logits: bool, is_binary: bool) -> Value:
    """The library takes logits, and finds those of a softmax or a sigmoid by itself."""
    output = Tensor(floats(y_pred))
    if from_logits or _native.holds_probabilities(output._handle):
        return output
    if _native.is_affine(output._handle):
        _host.warn(
            "the output has no softmax or sigmoid, so it is taken as logits. Pass from_logits=True."
        )
        return output
    message = (
        "probabilities lie from 0 to 1, but the output has {}. For logits, pass from_logits=True."
    )
    ops.check(~((output < -1e-4) | (output > 1 + 1e-4)), message, output)
    clipped = ops.clip(output, _EPSILON, 1 - _EPSILON)
    return ops.log(clipped) - ops.log1p(-clipped) if is_binary else ops.log(clipped)


class _Entropy(_BuiltIn):
    def __init__(
        self, kind: str, from_logits: bool, settings: dict[str, float], **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.from_logits, self._is_binary = from_logits, kind.startswith("binary")
        self._handle = _native.loss_named(kind, settings)

    def call(self, y_true: Value, y_pred: Value) -> Value:
        output = Tensor(floats(y_pred))
        if output.ndim == 1 and not self._is_binary:
            return self.call(ops.expand_dims(y_true, 0), output[None])[0]
        return self._apply(
            y_true, _as_logits(output, self.from_logits, self._is_binary), self._is_binary
        )


class CategoricalCrossentropy(_Entropy):
    """For one class in a row, with labels as rows of probabilities."""

    def __init__(
        self, from_logits: bool = False, label_smoothing: float = 0.0, **kwargs: Any
    ) -> None:
        super().__init__(
            "cross_entropy", from_logits, {"label_smoothing": label_smoothing}, **kwargs
        )


class SparseCategoricalCrossentropy(CategoricalCrossentropy):
    """The same with labels as class numbers. One that is out of range makes the step fail."""

    def __init__(
        self, from_logits: bool = False, *, label_smoothing: float = 0.0, **kwargs: Any
    ) -> None:
        super().__init__(from_logits, label_smoothing, **kwargs)


class CategoricalFocalCrossentropy(_Entropy):
    """Cross-entropy times alpha * (1 - p) ** gamma, so that easy examples count for little."""

    def __init__(
        self,
        alpha: float = 0.25,
        gamma: float = 2.0,
        from_logits: bool = False,
        label_smoothing: float = 0.0,
        **kwargs: Any,
    ) -> None:
        settings = {"alpha": alpha, "gamma": gamma, "label_smoothing": label_smoothing}
        super().__init__("focal", from_logits, settings, **kwargs)


class BinaryCrossentropy(_Entropy):
    """For a yes or no in each unit."""

    def __init__(
        self, from_logits: bool = False, label_smoothing: float = 0.0, **kwargs: Any
    ) -> None:
        super().__init__("binary", from_logits, {"label_smoothing": label_smoothing}, **kwargs)


class BinaryFocalCrossentropy(_Entropy):
    """Binary cross-entropy times (1 - p) ** gamma. With balancing, a yes weighs `alpha`."""

    def __init__(
        self,
        apply_class_balancing: bool = False,
        alpha: float = 0.25,
        gamma: float = 2.0,
        from_logits: bool = False,
        label_smoothing: float = 0.0,
        **kwargs: Any,
    ) -> None:
        settings = {"gamma": gamma, "label_smoothing": label_smoothing}
        settings |= {"alpha": alpha} if apply_class_balancing else {}
        super().__init__("binary_focal", from_logits, settings, **kwargs)


class ArcFace(_Entropy):
    """Cross-entropy with a margin, in radians, on the angle between each row and its own class.

    The output must be the direct result of a `layers.CosineClassifier`.
    """

    def __init__(self, margin: float = 0.1, **kwargs: Any) -> None:
        super().__init__("arcface", True, {"margin": margin}, **kwargs)


def mean_squared_error(y_true: Value, y_pred: Value) -> Value:
    """`MeanSquaredError` of each row."""
    return MeanSquaredError(None)(y_true, y_pred)


def mean_absolute_error(y_true: Value, y_pred: Value) -> Value:
    """`MeanAbsoluteError` of each row."""
    return MeanAbsoluteError(None)(y_true, y_pred)


def log_cosh(y_true: Value, y_pred: Value) -> Value:
    """`LogCosh` of each row."""
    return LogCosh(None)(y_true, y_pred)


def huber(y_true: Value, y_pred: Value, delta: float = 1.0) -> Value:
    """`Huber` of each row."""
    return Huber(delta, None)(y_true, y_pred)


def categorical_crossentropy(
    y_true: Value, y_pred: Value, from_logits: bool = False, label_smoothing: float = 0.0
) -> Value:
    """`CategoricalCrossentropy` of each row."""
    return CategoricalCrossentropy(from_logits, label_smoothing, reduction=None)(y_true, y_pred)


def sparse_categorical_crossentropy(
    y_true: Value, y_pred: Value, from_logits: bool = False
) -> Value:
    """`SparseCategoricalCrossentropy` of each row."""
    return SparseCategoricalCrossentropy(from_logits, reduction=None)(y_true, y_pred)


def binary_crossentropy(
    y_true: Value, y_pred: Value, from_logits: bool = False, label_smoothing: float = 0.0
) -> Value:
    """`BinaryCrossentropy` of each row."""
    return BinaryCrossentropy(from_logits, label_smoothing, reduction=None)(y_true, y_pred)


mse, mae = mean_squared_error, mean_absolute_error
_CLASSES: dict[str, type[Loss]] = {
    **{name: globals()[name] for name in __all__ if name[0].isupper() and name != "Loss"},
    **{"mse": MeanSquaredError, "mae": MeanAbsoluteError, "bce": BinaryCrossentropy},
}
for _name in set(__all__) - {"get"}:
    _config.remember(globals()[_name])


def get(identifier: Any) -> Loss:
    """A loss, from itself, a function, or a name such as "mse"."""
    if isinstance(identifier, str):
        return _config.find("loss", identifier, _CLASSES)()  # type: ignore[no-any-return]
    if isinstance(identifier, type) and issubclass(identifier, Loss):
        return identifier()
    if not callable(identifier):
        raise wrong_type(f"{identifier!r} is no loss.", 'Give a name such as "mse", or a function.')
    return identifier if isinstance(identifier, Loss) else _Function(identifier)
