"""Traced functions, and ops that are called outside one."""

import functools
import os
import threading
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, ParamSpec, TypeVar

import numpy as np

from . import _arrays, _native, _tree
from ._errors import wrong_state
from ._symbolic import KerasTensor
from ._tensor import OPS, Operators, Tensor, Value, floats, is_tracing, paused, traced

P = ParamSpec("P")
R = TypeVar("R")
_MOST_KEPT = 32


@dataclass(frozen=True)
class _Slot:
    """Stands for an array among a step's arguments or results."""

    name: str


class _Local(threading.local):
    strategy: _native.Strategy | None = None


_local = _Local()
os.register_at_fork(after_in_child=lambda: setattr(_local, "strategy", None))


def _strategy_of(
    variables: Iterable[_native.Variable], otherwise: _native.Strategy | None
) -> _native.Strategy:
    for variable in variables:
        if (home := variable.home) is not None:
            return home
    if otherwise is not None:
        return otherwise
    if _local.strategy is None:
        _local.strategy = _native.Strategy()
    return _local.strategy


def _take_out(tree: Any, is_taken: Callable[[Any], bool]) -> tuple[Any, dict[str, Any]]:
    taken: dict[str, Any] = {}

    def replace(leaf: Any) -> Any:
        if not is_taken(leaf):
            return leaf
        taken[name := str(len(taken))] = leaf
        return _Slot(name)

    return _tree.mapped(replace, tree), taken


def _put_in(tree: Any, values: dict[str, Any]) -> Any:
    return _tree.mapped(lambda x: values.get(x.name) if isinstance(x, _Slot) else x, tree)


def _is_input(leaf: Any) -> bool:
    return _arrays.is_array(leaf) and not isinstance(leaf, Operators)


class _Step:
    """A function with some of its arguments fixed, and slots for the others."""

    def __init__(
        self, body: Callable[..., Any], arguments: Any, strategy: _native.Strategy
    ) -> None:
        self._body = body
        self._arguments = arguments
        self._results: dict[Any, Any] = {}
        self.handle = _native.Function(strategy, _tree.weakly(self._trace))

    def _trace(self, inputs: dict[str, _native.Tensor]) -> dict[str, _native.Tensor]:
        args, kwargs = _put_in(self._arguments, {name: Tensor(x) for name, x in inputs.items()})
        with paused(False):
            returned = self._body(*args, **kwargs)
            results, tensors = _take_out(returned, lambda leaf: isinstance(leaf, Operators))
            self._results[tuple(x.shape for x in inputs.values())] = results
            return {name: traced(x) for name, x in tensors.items()}

    def run(self, inputs: dict[str, Any]) -> Any:
        arrays = {name: _arrays.to_native(x) for name, x in inputs.items()}
        outputs = self.handle.run(arrays)
        shapes = tuple(x.shape for x in arrays.values() if isinstance(x, np.ndarray))
        return _put_in(self._results[shapes], outputs)


def evaluate(
    body: Callable[..., Any],
    args: Sequence[Any] = (),
    kwargs: dict[str, Any] | None = None,
    near: Iterable[_native.Variable] = (),
    otherwise: _native.Strategy | None = None,
) -> Any:
    """Traces a function and runs it once, where its variables are: those given, and `near`."""
    given = [leaf._handle for leaf in _tree.leaves((args, kwargs)) if hasattr(leaf, "_read")]
    arguments, inputs = _take_out((args, kwargs or {}), _is_input)
    return _Step(body, arguments, _strategy_of((*given, *near), otherwise)).run(inputs)


def now_or_traced(body: Callable[..., Any], *args: Any) -> Any:
    return body(*args) if is_tracing() else evaluate(body, args)


def op(function: Callable[P, R]) -> Callable[P, R]:
    """Lets a function of traced tensors take symbols and NumPy arrays too."""

    @functools.wraps(function)
    def dispatch(*args: P.args, **kwargs: P.kwargs) -> Any:
        if any(isinstance(leaf, KerasTensor) for leaf in _tree.leaves((args, kwargs))):
            from .layers._functions import Operation

            return Operation(function.__name__)(args, kwargs)
        return function(*args, **kwargs) if is_tracing() else evaluate(function, args, kwargs)

    OPS[function.__name__] = dispatch
    return dispatch


def _key(tree: Any) -> Any:
    if isinstance(tree, dict):
        return dict, tuple((name, _key(item)) for name, item in tree.items())
    if isinstance(tree, tuple | list):
        return type(tree), tuple(map(_key, tree))
    return (type(tree), tree) if isinstance(tree, _Slot | int | float | str) else id(tree)


class Function:
    """What `lockstep.function` makes of a function."""

    def __init__(self, body: Callable[..., Any], strategy: _native.Strategy | None = None) -> None:
        functools.update_wrapper(self, body)
        self._body = body
        self._strategy = strategy or _native.strategy_in_scope()
        self._steps: dict[Any, _Step] = {}
        self._name = getattr(body, "__name__", "")

    @property
    def traces(self) -> int:
        """How often it has been traced."""
        return sum(step.handle.traces for step in self._steps.values())

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if is_tracing():
            return self._body(*args, **kwargs)
        arguments, inputs = _take_out(
            (args, kwargs), lambda leaf: _is_input(leaf) or isinstance(leaf, np.generic)
        )
        key = _key(arguments)
        if key not in self._steps:
            self._strategy = self._strategy or _strategy_of((), _native.strategy_in_scope())
            if len(self._steps) == _MOST_KEPT:
                from ._host import warn

                warn(
                    f"{self._name} has been traced for {_MOST_KEPT} different Python values. Pass "
                    "a number that changes as a NumPy value, such as np.int32(step)."
                )
                del self._steps[next(iter(self._steps))]
            self._steps[key] = _Step(self._body, arguments, self._strategy)
        return self._steps[key].run(inputs)

    def __get__(self, instance: Any, owner: Any = None) -> Any:
        return self if instance is None else functools.partial(self, instance)


def function(body: Callable[..., Any]) -> Function:
    """Makes a step of a function that is written for the whole batch, as if there were one device.

    Arrays among the arguments, in tuples, lists and dicts too, arrive as tensors, and tensors that
    it returns come back as NumPy arrays. Arrays of strings arrive as None. It is traced at the
    first call, and again only for other shapes, for other Python values as arguments, or when
    something has been frozen or unfrozen. So all else that it reads is constant, but for variables.

    It runs on the strategy whose scope it is defined in, or else first called in.

    Example:
        @lockstep.function
        def train_step(x, y):
            loss = loss_fn(y, model(x, training=True))
            weights = model.trainable_variables
            optimizer.apply_gradients(zip(lockstep.gradients(loss, weights), weights))
            return loss
    """
    return Function(body)


def require_step(what: str) -> None:
    if not is_tracing():
        raise wrong_state(
            f"{what} works only inside a step.",
            "Put it in a function with @lockstep.function above it, or in a model's train_step.",
        )


def gradients(loss: Value, sources: Any) -> Any:
    """Inside a step: the gradient of a scalar with respect to each variable or tensor.

    The result has the structure of `sources`, with None for a variable that the loss does not
    depend on. It is that of the whole batch, however many replicas share it.
    """
    require_step("gradients")
    variables = [leaf._handle for leaf in _tree.leaves(sources) if not isinstance(leaf, Tensor)]
    found = iter(_native.gradients(floats(loss), variables) if variables else ())

    def gradient_for(source: Any) -> Value:
        is_tensor = isinstance(source, Tensor)
        part = _native.gradient(floats(loss), source._handle) if is_tensor else next(found)
        return None if part is None else Tensor(_native.reshape(part, source.shape))

    if not _tree.is_nested(sources) or sources:
        return _tree.mapped(gradient_for, sources)
    raise wrong_state("there are no variables to take gradients of.", "Unfreeze some layers.")
