"""Choices, gradients of your own, and looking inside a step."""

import functools
from collections.abc import Callable
from typing import Any

from .. import _native, _tree
from .._function import now_or_traced, op
from .._tensor import Operators, Tensor, Value, as_dtype, is_tracing, traced
from ._elementwise import where


def cond(pred: Value, true_fn: Callable[[], Any], false_fn: Callable[[], Any]) -> Any:
    """The result of one function or the other. In a step both run, so neither may assign."""
    if not is_tracing() or not isinstance(pred, Operators):
        return true_fn() if pred else false_fn()
    chosen, others = true_fn(), _tree.leaves(false_fn())
    return _tree.mapped(lambda each: where(pred, each, next(others)), chosen)


def custom_gradient(f: Callable[..., Any]) -> Callable[..., Any]:
    """A decorator for a function of tensors that returns its result and a function `grad`.

    `grad(*args, upstream=...)` returns the gradient for each argument, or None.
    """

    def apply(*args: Value) -> Value:
        inputs = [Tensor(traced(x)) for x in args]
        output, grad = f(*inputs)

        def backward(upstream: list[_native.Tensor]) -> list[_native.Tensor | None]:
            takes_keyword = "upstream" in (grad.__kwdefaults__ or ())
            given = Tensor(upstream[0])
            parts = grad(*inputs, upstream=given) if takes_keyword else grad(given)
            listed = parts if isinstance(parts, tuple | list) else [parts]
            return [None if part is None else traced(part) for part in listed]

        return Tensor(
            _native.custom_gradient([*map(traced, inputs)], [traced(output)], backward)[0]
        )

    return functools.wraps(f)(lambda *args: now_or_traced(apply, *args))


@op
def check(condition: Value, message: str, value: Value = None) -> None:
    """Makes the step raise at this line when the condition is false anywhere.

    In the message, "{}" stands for the element of `value` at the first such place.
    """
    _native.check(as_dtype(condition, "bool"), message, None if value is None else traced(value))


@op
def print(label: str, value: Value) -> None:
    """Prints the whole batch's value each time that the step has run."""
    _native.print(label, traced(value))
