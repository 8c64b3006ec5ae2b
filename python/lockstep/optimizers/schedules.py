"""Learning rates that follow from the number of steps taken, inside the step."""

import math
from collections.abc import Sequence
from typing import Any

from .. import _config, ops
from .._errors import error, refuse
from .._tensor import Value

__all__ = [
    "CosineDecay",
    "ExponentialDecay",
    "LearningRateSchedule",
    "PiecewiseConstantDecay",
    "PolynomialDecay",
]


class LearningRateSchedule(_config.Configurable):
    """The base of your own: override `__call__`, and write it in `lockstep.ops`."""

    def __call__(self, step: Value) -> Value:
        """The rate once so many updates have been made."""
        raise NotImplementedError


def _positive(steps: float) -> float:
    if steps <= 0:
        raise error(f"decay_steps must be above 0, but is {steps}.")
    return steps


class ExponentialDecay(LearningRateSchedule):
    """Multiplies by `decay_rate` over every `decay_steps`: with `staircase`, at their end."""

    def __init__(
        self,
        initial_learning_rate: float,
        decay_steps: float,
        decay_rate: float,
        staircase: bool = False,
    ) -> None:
        self.initial_learning_rate, self.decay_steps = initial_learning_rate, _positive(decay_steps)
        self.decay_rate, self.staircase = decay_rate, staircase

    def __call__(self, step: Value) -> Value:
        # The half step keeps a quotient that is rounded down from missing a whole period.
        periods = (
            ops.floor_divide(step + 0.5, self.decay_steps)
            if self.staircase
            else step / self.decay_steps
        )
        return self.initial_learning_rate * ops.power(self.decay_rate, periods)


class CosineDecay(LearningRateSchedule):
    """Falls along half a cosine to the share `alpha`. It first rises to any `warmup_target`."""

    def __init__(
        self,
        initial_learning_rate: float,
        decay_steps: float,
        alpha: float = 0.0,
        *,
        warmup_target: float | None = None,
        warmup_steps: float = 0,
    ) -> None:
        self.initial_learning_rate, self.decay_steps = initial_learning_rate, _positive(decay_steps)
        self.alpha, self.warmup_target, self.warmup_steps = alpha, warmup_target, warmup_steps

    def __call__(self, step: Value) -> Value:
        first = self.initial_learning_rate
        peak, warmup = (
            (first, 0) if self.warmup_target is None else (self.warmup_target, self.warmup_steps)
        )
        done = ops.minimum((step - warmup) / self.decay_steps, 1.0)
        falling = peak * ((1 - self.alpha) * 0.5 * (1 + ops.cos(math.pi * done)) + self.alpha)
        return ops.where(step < warmup, first + (peak - first) * step / max(warmup, 1), falling)


class PiecewiseConstantDecay(LearningRateSchedule):
    """`values[i]` up to and with the step `boundaries[i]`, and then the last value."""

    def __init__(self, boundaries: Sequence[float], values: Sequence[float]) -> None:
        if len(values) != len(boundaries) + 1:
            raise error(f"{len(boundaries)} boundaries need one value more, but got {len(values)}.")
        self.boundaries, self.values = list(boundaries), [float(value) for value in values]

    def __call__(self, step: Value) -> Value:
        rate: Value = self.values[0]
        for boundary, value in zip(self.boundaries, self.values[1:], strict=True):
            rate = ops.where(step > boundary, value, rate)
        return rate


class PolynomialDecay(LearningRateSchedule):
    """Falls to `end_learning_rate` in `decay_steps`: in a straight line, or as another `power`."""

    def __init__(
        self,
        initial_learning_rate: float,
        decay_steps: float,
        end_learning_rate: float = 0.0001,
        power: float = 1.0,
        **kwargs: Any,
    ) -> None:
        refuse("PolynomialDecay", kwargs)
        self.initial_learning_rate, self.decay_steps = initial_learning_rate, _positive(decay_steps)
        self.end_learning_rate, self.power = end_learning_rate, power

    def __call__(self, step: Value) -> Value:
        left = ops.power(ops.maximum(1 - step / self.decay_steps, 0.0), self.power)
        return self.end_learning_rate + (self.initial_learning_rate - self.end_learning_rate) * left
