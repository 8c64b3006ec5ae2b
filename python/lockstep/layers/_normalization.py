"""Layers that normalise the last axis, and dropout."""

from typing import Any, Self

import numpy as np

from .. import _native, _tree, initializers
from .._errors import error, refuse
from ._built_in import BuiltIn, LibraryLayer


class _OfLastAxis(BuiltIn):
    _axis: Any = -1

    def _named(self, inputs: Any, *args: Any, **kwargs: Any) -> dict[str, Any]:
        if self._axis != -1 and self._axis not in (last := len(inputs.shape) - 1, [last], (last,)):
            refuse(type(self).__name__, {"axis": self._axis})
        return super()._named(inputs, *args, **kwargs)


class BatchNormalization(_OfLastAxis):
    """Normalises by the whole batch in training, however many replicas share it.

    In inference, and while it is frozen, it uses its moving statistics.
    """

    _kind = "batch_norm"

    def __init__(
        self,
        axis: int = -1,
        momentum: float = 0.99,
        epsilon: float = 0.001,
        *,
        beta_initializer: Any = "zeros",
        gamma_initializer: Any = "ones",
        moving_mean_initializer: Any = "zeros",
        moving_variance_initializer: Any = "ones",
        beta_regularizer: Any = None,
        gamma_regularizer: Any = None,
        **kwargs: Any,
    ) -> None:
        self._axis = axis
        del axis
        super().__init__(locals())


class LayerNormalization(_OfLastAxis):
    """Normalises each position by itself."""

    _kind = "layer_norm"

    def __init__(
        self,
        axis: int = -1,
        epsilon: float = 0.001,
        *,
        beta_initializer: Any = "zeros",
        gamma_initializer: Any = "ones",
        beta_regularizer: Any = None,
        gamma_regularizer: Any = None,
        **kwargs: Any,
    ) -> None:
        self._axis = axis
        del axis
        super().__init__(locals())


class GroupNormalization(BuiltIn):
    """Cuts the channels into groups, and normalises each group of each example."""

    _kind = "group_norm"

    def __init__(
        self,
        groups: int = 32,
        *,
        epsilon: float = 0.001,
        beta_initializer: Any = "zeros",
        gamma_initializer: Any = "ones",
        beta_regularizer: Any = None,
        gamma_regularizer: Any = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(locals())


class Normalization(BuiltIn):
    """(x - mean) / sqrt(variance), by the statistics that are given, or that `adapt` finds."""

    _kind = "normalization"

    def __init__(
        self, axis: int = -1, mean: Any = None, variance: Any = None, **kwargs: Any
    ) -> None:
        refuse("Normalization", {"axis": axis})
        super().__init__({"kwargs": kwargs}, keras_weights=True)
        if (mean is None) != (variance is None):
            raise error("Normalization takes both a mean and a variance, or neither.")
        self._given = {"mean": mean, "variance": variance}
        for name, value in self._given.items() if mean is not None else ():
            self._inner().set_initializer(
                name, initializers._as_native(initializers.Constant(value))
            )

    @classmethod
    def _around(cls, handle: _native.Layer) -> Self:
        is_ours = handle.config() == {"keras_weights": True}
        return super()._around(handle) if is_ours else LibraryLayer._around(handle)  # type: ignore[return-value]

    def _own_weights(self) -> list[Any]:
        # In Keras, statistics that were given are no weights.
        return super()._own_weights() if self._given["mean"] is None else []

    def adapt(self, data: Any) -> None:
        """Takes the statistics from an array, or from a dataset of arrays."""
        parts = data if hasattr(data, "epoch") else [np.asarray(data)]
        count, mean, squares = 0, np.zeros(()), np.zeros(())
        for part in parts:
            if _tree.is_nested(part):
                raise error("adapt needs the inputs alone.", "Add .map(lambda x, y: x).")
            rows = np.asarray(part, "float64").reshape(-1, np.shape(part)[-1])
            gap, count = rows.mean(0) - mean, count + len(rows)
            mean = mean + gap * len(rows) / count
            squares = squares + len(rows) * (rows.var(0) + gap**2 * (count - len(rows)) / count)
        if not np.isfinite(squares).all():
            raise error("adapt's data is not all finite.", "Fill in its gaps.", "bad_data")
        self.build((None, len(mean)))
        self._named_weights()["mean"].assign(mean)
        self._named_weights()["variance"].assign(squares / count)


class Dropout(BuiltIn):
    """In training, zeroes each element with probability `rate`, and scales up the rest.

    Its masks follow from the model's seed and the layer's path, so it needs no `seed`.
    """

    _kind = "dropout"

    def __init__(self, rate: float, **kwargs: Any) -> None:
        super().__init__(locals())


class StochasticDepth(Dropout):
    """The same for whole examples. Put it on a residual branch, before the sum."""

    _kind = "stochastic_depth"
