"""Penalties on weights or outputs, which `fit` adds to the loss."""

from typing import Any

from . import _config, ops
from ._errors import wrong_type
from ._tensor import Value

__all__ = ["L1", "L1L2", "L2", "Regularizer", "get", "l1", "l1_l2", "l2"]


class Regularizer(_config.Configurable):
    """The base of your own: override `__call__`. A plain function works too."""

    def __call__(self, x: Value) -> Value:
        """The penalty, as a scalar."""
        return 0.0


class L1L2(Regularizer):
    """l1 * sum(|x|) + l2 * sum(x ** 2)."""

    def __init__(self, l1: float | None = 0.0, l2: float | None = 0.0) -> None:
        self.l1, self.l2 = float(l1 or 0), float(l2 or 0)

    def __call__(self, x: Value) -> Value:
        return self.l1 * ops.sum(ops.abs(x)) + self.l2 * ops.sum(ops.square(x))


class L1(L1L2):
    """l1 * sum(|x|)."""

    def __init__(self, l1: float = 0.01) -> None:
        super().__init__(l1=l1)


class L2(L1L2):
    """l2 * sum(x ** 2)."""

    def __init__(self, l2: float = 0.01) -> None:
        super().__init__(l2=l2)


l1, l2, l1_l2 = L1, L2, L1L2


def get(identifier: Any) -> Any:
    """A regularizer, from itself or a name such as "l2". None stays None."""
    if isinstance(identifier, str):
        return _config.find("regularizer", identifier, {"l1": L1, "l2": L2, "l1_l2": L1L2})()
    made = _config.deserialize(identifier)
    if made is not None and not callable(made):
        raise wrong_type(f"{identifier!r} is no regularizer.", "Write regularizers.L2(1e-4).")
    return made


def _factors(regularizer: Any) -> tuple[float, float] | None:
    """For one that the library can apply and save by itself."""
    if regularizer is None:
        return 0.0, 0.0
    return (regularizer.l1, regularizer.l2) if type(regularizer) in (L1, L2, L1L2) else None
