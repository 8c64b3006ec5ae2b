"""Metrics, which take `(y_true, y_pred)` as in Keras. Their totals are those of the whole batch."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from . import _config, _native, _tree, losses, ops
from ._errors import error, refuse, wrong_type
from ._function import now_or_traced
from ._tensor import Tensor, Value, floats, is_tracing, traced
from ._variable import Variable
from .layers._core import snake_case
from .losses import (
    binary_crossentropy,
    categorical_crossentropy,
    mean_absolute_error,
    mean_squared_error,
    sparse_categorical_crossentropy,
)

__all__ = [
    "AUC",
    "Accuracy",
    "BinaryAccuracy",
    "BinaryCrossentropy",
    "CategoricalAccuracy",
    "CategoricalCrossentropy",
    "ExactAUC",
    "F1Score",
    "MacroF1",
    "MacroRecall",
    "Mean",
    "MeanAbsoluteError",
    "MeanMetricWrapper",
    "MeanSquaredError",
    "Metric",
    "Precision",
    "QuadraticKappa",
    "R2Score",
    "Recall",
    "RootMeanSquaredError",
    "SparseCategoricalAccuracy",
    "SparseCategoricalCrossentropy",
    "SparseTopKCategoricalAccuracy",
    "Sum",
    "TopKCategoricalAccuracy",
    "binary_crossentropy",
    "categorical_crossentropy",
    "get",
    "mean_absolute_error",
    "mean_squared_error",
    "sparse_categorical_crossentropy",
]


class Metric(_config.Configurable):
    """The base of your own: make totals with `add_weight`, and write `update_state` and `result`.

    Both are traced, and may also be called on NumPy arrays.
    """

    #: "min" or "max", if it is known which is better.
    _direction = ""

    def __init__(self, dtype: Any = None, name: str | None = None) -> None:
        refuse(type(self).__name__, {"dtype": dtype})
        self.name = name or snake_case(type(self).__name__)
        self.dtype = "float32"
        self.variables: list[Variable] = []

    def add_variable(
        self, shape: tuple[int, ...], initializer: Any, dtype: Any = None, name: str | None = None
    ) -> Variable:
        """Makes one of its totals."""
        self.variables.append(Variable(initializer, shape, dtype, False, name=name))
        self.variables[-1]._handle.follow()
        return self.variables[-1]

    def add_weight(
        self,
        shape: tuple[int, ...] = (),
        initializer: Any = None,
        dtype: Any = None,
        name: str | None = None,
    ) -> Variable:
        """The same, by default a scalar that starts at 0."""
        return self.add_variable(shape, initializer or "zeros", dtype, name)

    def update_state(self, *args: Any, **kwargs: Any) -> None:
        """Counts a batch: as a rule `(y_true, y_pred, sample_weight=None)`."""
        raise NotImplementedError(f"{type(self).__name__} has no update_state method.")

    def result(self) -> Any:
        """The score since the last reset."""
        raise NotImplementedError(f"{type(self).__name__} has no result method.")

    def reset_state(self) -> None:
        """Sets its totals to 0, and those of metrics that are its attributes."""
        for variable in self.variables:
            variable.assign(np.zeros(variable.shape))
        for part in _tree.leaves(vars(self)):
            if isinstance(part, Metric):
                part.reset_state()

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        """Counts a batch, and gives the score so far."""
        self.update_state(*args, **kwargs)
        return self.result()

    def get_config(self) -> dict[str, Any]:
        """The keywords that make it again."""
        return (
            super().get_config()
            if type(self).get_config is Metric.get_config
            else {"name": self.name}
        )

    def _for_compile(self, is_weighted: bool, kept: list[Any]) -> _native.Metric:
        def update(output: _native.Tensor, target: _native.Tensor, rows: _native.Tensor) -> None:
            self.update_state(
                Tensor(target), Tensor(output), sample_weight=Tensor(rows) if is_weighted else None
            )

        parts = (update, lambda: float(self.result()), lambda: self.reset_state())
        return _native.own_metric(self.name, *(_tree.weakly(part, kept) for part in parts))


@dataclass
class _Later:
    """What a built-in metric's `result` gives inside a step. `fit` asks again once that has run."""

    metric: Metric


class _BuiltIn(Metric):
    _kind = _usual_name = ""

    def __init__(self, name: str | None = None, dtype: Any = None, **kwargs: Any) -> None:
        refuse(type(self).__name__, kwargs)
        super().__init__(dtype, name or self._usual_name)
        self._handle = self._make().copy(self.name, True)
        kind = self._built_in_class()
        if not kind.endswith(("Mean", "Wrapper")):
            self._direction = "min" if kind.endswith(("Error", "entropy")) else "max"

    def _built_in_class(self) -> str:
        return next(c for c in type(self).__mro__ if c.__module__ == __name__).__name__

    def _make(self) -> _native.Metric:
        return _native.metric_of_kind(self._kind, {})

    def update_state(self, y_true: Value, y_pred: Value, sample_weight: Value = None) -> None:
        """Counts a batch."""
        now_or_traced(self._count, y_true, y_pred, sample_weight)

    def _count(self, y_true: Value, y_pred: Value, sample_weight: Value) -> None:
        output, weights = floats(y_pred), None
        if sample_weight is not None:
            given = ops.reshape(sample_weight, -1) if output.shape else sample_weight
            weights = floats(ops.broadcast_to(given, output.shape[:1]))
        self._handle.update(output, None if y_true is None else traced(y_true), weights)

    def result(self) -> Any:
        """The score since the last reset. A `train_step` may return it, but not compute with it."""
        return _Later(self) if is_tracing() else np.float32(self._handle.result())

    def reset_state(self) -> None:
        """Outside a step: forgets what has been counted."""
        self._handle.reset()

    def _for_compile(self, is_weighted: bool, kept: list[Any]) -> _native.Metric:
        is_ours = type(self).__module__ == __name__
        return self._handle if is_ours else super()._for_compile(is_weighted, kept)


class Mean(_BuiltIn):
    """The mean of the values that it is given."""

    _kind = _usual_name = "mean"

    def update_state(self, values: Value, sample_weight: Value = None) -> None:  # type: ignore[override]
        """Counts a scalar, or a value for each row."""
        now_or_traced(self._count, None, values, sample_weight)


class Sum(Metric):
    """The sum of the values that it is given."""

    def __init__(self, name: str = "sum", dtype: Any = None) -> None:
        super().__init__(dtype, name)
        self.total = self.add_weight(name="total")

    def update_state(self, values: Value, sample_weight: Value = 1) -> None:
        """Counts values."""
        weights = 1 if sample_weight is None else sample_weight
        for _ in range(ops.ndim(values) - ops.ndim(weights)):
            weights = ops.expand_dims(weights, -1)
        self.total.assign_add(ops.sum(ops.multiply(values, weights)))

    def result(self) -> Any:
        """Their sum."""
        return self.total.value


class MeanMetricWrapper(_BuiltIn):
    """The mean of what a function of `(y_true, y_pred, **kwargs)` gives for each row."""

    def __init__(
        self, fn: Callable[..., Value], name: str | None = None, dtype: Any = None, **kwargs: Any
    ) -> None:
        self._of = (
            fn
            if isinstance(fn, losses.Loss)
            else losses._Function(lambda *pair: fn(*pair, **kwargs))
        )
        super().__init__(name or getattr(fn, "name", None) or getattr(fn, "__name__", None), dtype)

    def _make(self) -> _native.Metric:
        return _native.mean_metric(_native.Loss(_tree.weakly(self._of._rows)))


class Accuracy(MeanMetricWrapper):
    """The share of predictions that equal their labels. For logits, use the name "accuracy"."""

    def __init__(self, name: str = "accuracy", dtype: Any = None) -> None:
        super().__init__(_are_equal, name, dtype)


def _are_equal(y_true: Value, y_pred: Value) -> Value:
    if y_true.shape != y_pred.shape:
        raise error(
            f"Accuracy compares predicted labels, but got {y_pred.shape} for {y_true.shape}.",
            'For scores of classes, use "accuracy" or SparseCategoricalAccuracy.',
        )
    return y_true == y_pred


class BinaryAccuracy(MeanMetricWrapper):
    """The share of elements that are right, where an output above `threshold` is a yes."""

    def __init__(
        self, name: str = "binary_accuracy", dtype: Any = None, threshold: float = 0.5
    ) -> None:
        super().__init__(lambda y_true, y_pred: (y_pred > threshold) == y_true, name, dtype)


class CategoricalCrossentropy(MeanMetricWrapper):
    """The loss of that name, as a metric."""

    def __init__(
        self, name: str | None = None, dtype: Any = None, from_logits: bool = False, **kwargs: Any
    ) -> None:
        kind = self._built_in_class()
        super().__init__(getattr(losses, kind)(from_logits, **kwargs), name, dtype)


class SparseCategoricalCrossentropy(CategoricalCrossentropy):
    """The loss of that name, as a metric."""


class BinaryCrossentropy(CategoricalCrossentropy):
    """The loss of that name, as a metric."""


class CategoricalAccuracy(_BuiltIn):
    """The share of rows whose largest output is at the label."""

    _kind, _usual_name = "categorical_accuracy", "categorical_accuracy"


class SparseCategoricalAccuracy(_BuiltIn):
    """The same, for labels that are class numbers."""

    _kind, _usual_name = "sparse_categorical_accuracy", "sparse_categorical_accuracy"


class MacroF1(_BuiltIn):
    """The mean F1 score of the classes that occur among the labels or the predictions."""

    _kind, _usual_name = "macro_f1", "macro_f1"


class MacroRecall(_BuiltIn):
    """The mean, over the classes among the labels, of the share of each that is found."""

    _kind, _usual_name = "macro_recall", "macro_recall"


class QuadraticKappa(_BuiltIn):
    """Cohen's kappa with quadratic weights, for classes that are grades in order."""

    _kind, _usual_name = "quadratic_kappa", "quadratic_kappa"


class ExactAUC(_BuiltIn):
    """The area under the ROC curve, from the order of all outputs."""

    _kind, _usual_name = "exact_auc", "auc"


class MeanSquaredError(_BuiltIn):
    """mean((y_true - y_pred) ** 2)."""

    _kind, _usual_name = "mean_squared_error", "mean_squared_error"


class MeanAbsoluteError(_BuiltIn):
    """mean(|y_true - y_pred|)."""

    _kind, _usual_name = "mean_absolute_error", "mean_absolute_error"


class RootMeanSquaredError(_BuiltIn):
    """The root of the mean squared error."""

    _kind, _usual_name = "pooled_rmse", "root_mean_squared_error"


class R2Score(_BuiltIn):
    """The share of the targets' variance that is explained."""

    _kind, _usual_name = "r2_score", "r2_score"


class F1Score(MacroF1):
    """Keras's name for `MacroF1`. It needs `average="macro"`."""

    _usual_name = "f1_score"

    def __init__(self, average: str | None = None, **kwargs: Any) -> None:
        if average != "macro":
            raise wrong_type(
                f"Lockstep's F1Score does not take average={average!r}.", 'Use "macro".'
            )
        super().__init__(**kwargs)


class TopKCategoricalAccuracy(_BuiltIn):
    """The share of rows whose label is among the `k` largest outputs."""

    _usual_name = "top_k_categorical_accuracy"

    def __init__(self, k: int = 5, name: str | None = None, **kwargs: Any) -> None:
        self.k = k
        super().__init__(name, **kwargs)

    def _make(self) -> _native.Metric:
        return _native.metric_of_kind("top_k", {"k": self.k})


class SparseTopKCategoricalAccuracy(TopKCategoricalAccuracy):
    """The same, for labels that are class numbers."""

    _usual_name = "sparse_top_k_categorical_accuracy"


class Precision(_BuiltIn):
    """The share of the predicted yeses that are right. An output above `thresholds` is a yes."""

    _kind = _usual_name = "precision"

    def __init__(
        self, thresholds: float | None = None, *, class_id: int | None = None, **kwargs: Any
    ) -> None:
        if not isinstance(thresholds, int | float | None):
            raise wrong_type(f"Lockstep's {type(self).__name__} takes one threshold.")
        self.threshold, self.class_id = 0.5 if thresholds is None else thresholds, class_id
        super().__init__(**kwargs)

    def _make(self) -> _native.Metric:
        threshold = self.threshold
        settings: dict[str, float] = {} if self.class_id is None else {"class_id": self.class_id}

        def as_logits(output: _native.Tensor) -> _native.Tensor:
            return traced(ops.where(Tensor(output) > threshold, 20.0, -20.0))

        return _native.metric_of_kind(self._kind, settings).prepared(as_logits)


class Recall(Precision):
    """The share of the actual yeses that are found."""

    _kind = _usual_name = "recall"


class AUC(_BuiltIn):
    """The area under the ROC curve, as Keras estimates it from evenly spread thresholds."""

    _usual_name = "auc"

    def __init__(
        self, num_thresholds: int = 200, *, from_logits: bool = False, **kwargs: Any
    ) -> None:
        self.num_thresholds, self.from_logits = num_thresholds, from_logits
        super().__init__(**kwargs)

    def _make(self) -> _native.Metric:
        from_logits = self.from_logits
        metric = _native.metric_of_kind("auc", {"thresholds": self.num_thresholds})
        return metric.prepared(lambda x: traced(losses._as_logits(Tensor(x), from_logits, True)))


class _FittingAccuracy(_BuiltIn):
    """For class numbers, one-hot rows or one unit. Several yes-or-no units: BinaryAccuracy."""

    _kind = _usual_name = "accuracy"


_CLASSES: dict[str, type[Metric]] = {
    **{name: globals()[name] for name in __all__ if name[0].isupper() and name != "Metric"},
    **{"Accuracy": _FittingAccuracy, "acc": _FittingAccuracy, "rmse": RootMeanSquaredError},
    **{"mse": MeanSquaredError, "mae": MeanAbsoluteError},
}


def get(identifier: Any) -> Metric:
    """A metric, from itself, a function of `(y_true, y_pred)`, or a name such as "accuracy"."""
    if isinstance(identifier, str):
        return _config.find("metric", identifier, _CLASSES)(name=identifier)  # type: ignore[no-any-return]
    made = identifier() if isinstance(identifier, type) else identifier
    if not callable(made):
        raise wrong_type(
            f"{identifier!r} is no metric.", 'Give a name such as "accuracy", or a function.'
        )
    return made if isinstance(made, Metric) else MeanMetricWrapper(made)
