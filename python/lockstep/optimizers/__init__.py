"""Optimizers, by Keras's formulas. One follows its model to any strategy, wherever it was made."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from .. import _config, _native, _tree
from .._errors import error, refuse, wrong_state, wrong_type
from .._function import evaluate
from .._tensor import Tensor, Value, floats, is_tracing
from .._variable import Variable
from . import schedules
from .schedules import LearningRateSchedule

__all__ = ["SGD", "Adam", "AdamW", "Nadam", "Optimizer", "RMSprop", "get", "schedules"]

Rate = float | Callable[[Value], Value]


class Optimizer(_config.Configurable):
    """What all optimizers have. These keywords are common to them:

    Args:
        clipvalue: A limit on each element of the whole batch's gradients.
        clipnorm: One on the norm of each variable's gradient.
        global_clipnorm: One on the norm of all together.
        use_ema: Keep a moving average of each variable, with `ema_momentum`. `fit` validates on the
            averages, and ends by making them the weights.
        gradient_accumulation_steps: The calls whose gradients are averaged for each update.
    """

    def __init__(
        self,
        learning_rate: Rate,
        settings: dict[str, Any],
        *,
        clipnorm: float | None = None,
        clipvalue: float | None = None,
        global_clipnorm: float | None = None,
        use_ema: bool = False,
        ema_momentum: float = 0.99,
        gradient_accumulation_steps: int | None = None,
        name: str | None = None,
        **kwargs: Any,
    ) -> None:
        self._kind = next(c for c in type(self).__mro__ if c.__module__ == __name__).__name__
        if "lr" in kwargs:
            raise wrong_type(f"{self._kind} does not take lr.", "Write learning_rate.")
        refuse(self._kind, kwargs)
        if {"update_step", "build"} & set(dir(self)):
            hint = "Assign to the variables in a lockstep.function."
            raise wrong_type("Lockstep cannot use an optimizer's own update_step.", hint)
        self.name = name or self._kind.lower()
        self._schedule = learning_rate if callable(learning_rate) else None
        common = {
            "learning_rate": 1 if callable(learning_rate) else learning_rate,
            "clipnorm": clipnorm or 0,
            "clipvalue": clipvalue or 0,
            "global_clipnorm": global_clipnorm or 0,
            "ema_momentum": ema_momentum if use_ema else 0,
            "accumulate": gradient_accumulation_steps or 1,
        }
        self._settings = {k: float(v) for k, v in {**common, **settings}.items() if v is not None}
        vars(self).update(settings)
        self._make([])

    def _make(self, no_decay: Sequence[str]) -> None:
        schedule = _tree.weakly(self._rate_at) if self._schedule else None
        self._handle = _native.optimizer_named(self._kind, self._settings, no_decay, schedule)

    def _rate_at(self, step: _native.Tensor) -> _native.Tensor:
        assert self._schedule is not None
        return floats(self._schedule(Tensor(step)))

    @property
    def iterations(self) -> Variable:
        """How many updates it has made."""
        return Variable._of(self._handle.steps)

    @property
    def learning_rate(self) -> Value:
        """A variable, or the value of a schedule. Setting it compiles nothing."""
        if self._schedule is None:
            return Variable._of(self._handle.learning_rate)
        return self._schedule(self.iterations.value.astype("float32"))

    @learning_rate.setter
    def learning_rate(self, rate: float) -> None:
        if self._schedule is not None or isinstance(rate, LearningRateSchedule):
            raise wrong_type("a schedule cannot be set or replaced.", "Make a new optimizer.")
        if not is_tracing() and not float(rate) >= 0:
            raise error(f"the learning rate must be 0 or more, but is {rate}.")
        self.learning_rate.assign(rate)

    def exclude_from_weight_decay(self, *, var_names: Sequence[str]) -> None:
        """Before its first use: spares the variables with one of these in their path."""
        if int(self.iterations) > 0:
            raise wrong_state("exclude_from_weight_decay must come before the first update.")
        self._make(var_names)

    def apply_gradients(self, grads_and_vars: Iterable[tuple[Value, Variable]]) -> None:
        """Updates each variable by its gradient, and passes over a gradient of None."""
        pairs = list(grads_and_vars)
        if any(not isinstance(variable, Variable) for _, variable in pairs):
            raise wrong_type("apply_gradients takes pairs of a gradient and then its variable.")
        if not is_tracing():
            return evaluate(self.apply_gradients, (pairs,))  # type: ignore[no-any-return]
        applied = []
        for gradient, variable in pairs:
            if gradient is not None:
                value = floats(gradient)
                fitted = (
                    _native.reshape(value, variable._handle.shape)
                    if value.shape == variable.shape
                    else value
                )
                applied.append((fitted, variable._handle))
        return self._handle.apply(applied)

    def apply(self, grads: Sequence[Value], trainable_variables: Sequence[Variable]) -> None:
        """The same, from two lists."""
        self.apply_gradients(zip(grads, trainable_variables, strict=True))

    def swap_averages(self) -> None:
        """With `use_ema`, in a loop of your own: exchanges the variables with their averages."""
        self._handle.swap_averages()

    def get_config(self) -> dict[str, Any]:
        """The keywords that make it again, with the rate that it has now."""
        return {
            **super().get_config(),
            "learning_rate": self._schedule or float(self.learning_rate),
        }


class SGD(Optimizer):
    """Gradient descent, with or without momentum."""

    def __init__(
        self,
        learning_rate: Rate = 0.01,
        momentum: float = 0.0,
        nesterov: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(learning_rate, {"momentum": momentum, "nesterov": nesterov}, **kwargs)


class RMSprop(Optimizer):
    """Divides each gradient by its running root mean square."""

    def __init__(
        self,
        learning_rate: Rate = 0.001,
        rho: float = 0.9,
        momentum: float = 0.0,
        epsilon: float = 1e-7,
        centered: bool = False,
        **kwargs: Any,
    ) -> None:
        settings = {"rho": rho, "momentum": momentum, "epsilon": epsilon, "centered": centered}
        super().__init__(learning_rate, settings, **kwargs)


class Adam(Optimizer):
    """Steps along the gradient's running mean, over its running root mean square."""

    def __init__(
        self,
        learning_rate: Rate = 0.001,
        beta_1: float = 0.9,
        beta_2: float = 0.999,
        epsilon: float = 1e-7,
        *,
        weight_decay: float | None = None,
        **kwargs: Any,
    ) -> None:
        settings = {
            "beta_1": beta_1,
            "beta_2": beta_2,
            "epsilon": epsilon,
            "weight_decay": weight_decay,
        }
        super().__init__(learning_rate, settings, **kwargs)


class AdamW(Adam):
    """Adam with weight decay that does not pass through its averages."""

    def __init__(
        self,
        learning_rate: Rate = 0.001,
        weight_decay: float = 0.004,
        beta_1: float = 0.9,
        beta_2: float = 0.999,
        epsilon: float = 1e-7,
        **kwargs: Any,
    ) -> None:
        super().__init__(
            learning_rate, beta_1, beta_2, epsilon, weight_decay=weight_decay, **kwargs
        )


class Nadam(Optimizer):
    """Adam with Nesterov momentum."""

    def __init__(
        self,
        learning_rate: Rate = 0.001,
        beta_1: float = 0.9,
        beta_2: float = 0.999,
        epsilon: float = 1e-7,
        **kwargs: Any,
    ) -> None:
        super().__init__(
            learning_rate, {"beta_1": beta_1, "beta_2": beta_2, "epsilon": epsilon}, **kwargs
        )


def get(identifier: Any) -> Optimizer:
    """An optimizer, from itself or a name such as "adam"."""
    if isinstance(identifier, str):
        known = {kind.__name__: kind for kind in (SGD, RMSprop, Adam, AdamW, Nadam)}
        return _config.find("optimizer", identifier, known)()  # type: ignore[no-any-return]
    if not isinstance(identifier, Optimizer):
        raise wrong_type(f"{identifier!r} is no optimizer.", 'Give "adam", or optimizers.Adam().')
    return identifier
