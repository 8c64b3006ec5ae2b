"""Ops that work element by element, and broadcast as in NumPy."""

import builtins
from collections.abc import Sequence
from typing import Any

import numpy as np

from .. import _arrays, _native
from .._function import op
from .._tensor import Tensor, Value, as_dtype, floats, traced

_ORDER = ("bool", "uint8", "uint32", "int32", "float32")


def promoted(values: Sequence[Value], least: str = "bool") -> list[Any]:
    """In one dtype, of at least `least`. A Python number stays one, unless all are."""
    plain = [x.item() if isinstance(x, np.generic) else x for x in values]
    operands = [x if isinstance(x, int | float) else traced(x) for x in plain]
    if not builtins.any(isinstance(x, _native.Tensor) for x in operands):
        operands[0] = traced(operands[0])
    dtypes = [x.dtype for x in operands if isinstance(x, _native.Tensor)]
    if builtins.any(isinstance(x, float) for x in operands):
        dtypes.append("float32")
    dtype = builtins.max(*dtypes, least, key=_ORDER.index)
    has_integers = builtins.any(type(x) is int for x in operands)
    if dtype in ("bool", "uint8") and (least != "bool" or has_integers):
        dtype = "int32"
    return [as_dtype(Tensor(x), dtype) if isinstance(x, _native.Tensor) else x for x in operands]


def numbers(x: Value) -> _native.Tensor:
    """In a dtype that has arithmetic."""
    return promoted([x], "uint8")[0]  # type: ignore[no-any-return]


def _binary(name: str, x1: Value, x2: Value, least: str = "uint8") -> Value:
    return Tensor(_native.binary(name, *promoted([x1, x2], least)))


@op
def cast(x: Value, dtype: Any) -> Value:
    """In another dtype. From a float to an integer drops the fraction."""
    return Tensor(as_dtype(x, _arrays.dtype_name(dtype)))


@op
def where(condition: Value, x1: Value, x2: Value) -> Value:
    """`x1` where the condition holds, else `x2`. The side that is not taken may be NaN."""
    return Tensor(_native.select(as_dtype(condition, "bool"), *promoted([x1, x2])))


@op
def stop_gradient(variable: Value) -> Value:
    """The same, with no gradient flowing back through it."""
    return Tensor(_native.unary("stop_gradient", traced(variable)))


@op
def add(x1: Value, x2: Value) -> Value:
    """x1 + x2."""
    return _binary("add", x1, x2)


@op
def subtract(x1: Value, x2: Value) -> Value:
    """x1 - x2."""
    return _binary("subtract", x1, x2)


@op
def multiply(x1: Value, x2: Value) -> Value:
    """x1 * x2."""
    return _binary("multiply", x1, x2)


@op
def divide(x1: Value, x2: Value) -> Value:
    """x1 / x2, as floats."""
    return _binary("divide", x1, x2, "float32")


@op
def maximum(x1: Value, x2: Value) -> Value:
    """The larger of each pair. NaN wins."""
    return _binary("maximum", x1, x2)


@op
def minimum(x1: Value, x2: Value) -> Value:
    """The smaller of each pair. NaN wins."""
    return _binary("minimum", x1, x2)


@op
def equal(x1: Value, x2: Value) -> Value:
    """x1 == x2."""
    return _binary("equal", x1, x2)


@op
def not_equal(x1: Value, x2: Value) -> Value:
    """x1 != x2."""
    return _binary("not_equal", x1, x2)


@op
def less(x1: Value, x2: Value) -> Value:
    """x1 < x2."""
    return _binary("less", x1, x2)


@op
def less_equal(x1: Value, x2: Value) -> Value:
    """x1 <= x2."""
    return _binary("less_equal", x1, x2)


@op
def greater(x1: Value, x2: Value) -> Value:
    """x1 > x2."""
    return _binary("greater", x1, x2)


@op
def greater_equal(x1: Value, x2: Value) -> Value:
    """x1 >= x2."""
    return _binary("greater_equal", x1, x2)


@op
def bitwise_and(x1: Value, x2: Value) -> Value:
    """x1 & x2."""
    return _binary("and", x1, x2, "bool")


@op
def bitwise_or(x1: Value, x2: Value) -> Value:
    """x1 | x2."""
    return _binary("or", x1, x2, "bool")


@op
def bitwise_xor(x1: Value, x2: Value) -> Value:
    """x1 ^ x2."""
    return _binary("xor", x1, x2, "bool")


@op
def negative(x: Value) -> Value:
    """-x."""
    return Tensor(_native.unary("negative", numbers(x)))


@op
def abs(x: Value) -> Value:
    """The magnitude."""
    return Tensor(_native.unary("abs", numbers(x)))


@op
def square(x: Value) -> Value:
    """x * x."""
    return Tensor(_native.unary("square", numbers(x)))


@op
def sqrt(x: Value) -> Value:
    """The square root."""
    return Tensor(_native.unary("sqrt", floats(x)))


@op
def exp(x: Value) -> Value:
    """e to the power of x."""
    return Tensor(_native.unary("exp", floats(x)))


@op
def expm1(x: Value) -> Value:
    """exp(x) - 1, accurate near 0."""
    return Tensor(_native.unary("expm1", floats(x)))


@op
def log(x: Value) -> Value:
    """The natural logarithm."""
    return Tensor(_native.unary("log", floats(x)))


@op
def log1p(x: Value) -> Value:
    """log(1 + x), accurate near 0."""
    return Tensor(_native.unary("log1p", floats(x)))


@op
def sin(x: Value) -> Value:
    """The sine."""
    return Tensor(_native.unary("sin", floats(x)))


@op
def cos(x: Value) -> Value:
    """The cosine."""
    return Tensor(_native.unary("cos", floats(x)))


@op
def tanh(x: Value) -> Value:
    """The hyperbolic tangent."""
    return Tensor(_native.unary("tanh", floats(x)))


@op
def erf(x: Value) -> Value:
    """The error function."""
    return Tensor(_native.unary("erf", floats(x)))


@op
def floor(x: Value) -> Value:
    """Rounds down, to a float."""
    return Tensor(_native.unary("floor", floats(x)))


@op
def isfinite(x: Value) -> Value:
    """Whether it is neither infinite nor NaN."""
    return Tensor(_native.unary("isfinite", floats(x)))


@op
def power(x1: Value, x2: Value) -> Value:
    """x1 ** x2. A small whole exponent is multiplied out, and keeps integers so."""
    if isinstance(x2, int | float) and x2 in (1, 2, 3, 4):
        base = result = Tensor(numbers(x1) if isinstance(x2, int) else floats(x1))
        for _ in range(int(x2) - 1):
            result = result * base
        return result
    return _binary("power", x1, x2, "float32")


@op
def floor_divide(x1: Value, x2: Value) -> Value:
    """x1 // x2. Integers are exact up to 2 ** 24."""
    quotient = floor(divide(x1, x2))
    return cast(quotient, multiply(x1, x2).dtype)


@op
def mod(x1: Value, x2: Value) -> Value:
    """x1 % x2, with the sign of x2."""
    return subtract(x1, floor_divide(x1, x2) * x2)


@op
def divide_no_nan(x1: Value, x2: Value) -> Value:
    """x1 / x2, and 0 where x2 is 0."""
    is_zero = equal(x2, 0)
    return where(is_zero, 0.0, divide(x1, where(is_zero, 1, x2)))


@op
def clip(x: Value, x_min: Value, x_max: Value) -> Value:
    """Held between two limits, either of which may be None."""
    raised = x if x_min is None else maximum(x, x_min)
    return raised if x_max is None else minimum(raised, x_max)


@op
def rsqrt(x: Value) -> Value:
    """1 / sqrt(x)."""
    return 1 / sqrt(x)


@op
def reciprocal(x: Value) -> Value:
    """1 / x."""
    return divide(1, x)


@op
def sign(x: Value) -> Value:
    """-1, 0 or 1."""
    return cast(subtract(greater(x, 0), less(x, 0)), numbers(x).dtype)


@op
def ceil(x: Value) -> Value:
    """Rounds up, to a float."""
    return -floor(negative(x))


@op
def round(x: Value, decimals: int = 0) -> Value:
    """To the nearest, and a half to the even neighbour."""
    scaled = Tensor(floats(x)) * 10.0**decimals
    below = floor(scaled)
    rest = scaled - below
    goes_up = (rest > 0.5) | ((rest == 0.5) & (below % 2 == 1))
    return cast((below + goes_up) / 10.0**decimals, numbers(x).dtype)


@op
def isnan(x: Value) -> Value:
    """Whether it is NaN."""
    return ~isfinite(x) & ~(abs(x) > 0)


@op
def logical_not(x: Value) -> Value:
    """~x, of truth values."""
    return Tensor(_native.unary("not", as_dtype(x, "bool")))


@op
def logical_and(x1: Value, x2: Value) -> Value:
    """x1 & x2, of truth values."""
    return cast(x1, "bool") & cast(x2, "bool")


@op
def logical_or(x1: Value, x2: Value) -> Value:
    """x1 | x2, of truth values."""
    return cast(x1, "bool") | cast(x2, "bool")


@op
def logical_xor(x1: Value, x2: Value) -> Value:
    """x1 ^ x2, of truth values."""
    return cast(x1, "bool") ^ cast(x2, "bool")


absolute = abs
true_divide = divide
