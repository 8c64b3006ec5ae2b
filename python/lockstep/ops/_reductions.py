"""Ops that combine the elements along axes, and matrix products."""

import builtins
import math
import string
from collections.abc import Sequence
from typing import Any

import numpy as np

from .. import _native
from .._errors import error
from .._function import op
from .._tensor import Tensor, Value, floats, traced
from ._elementwise import abs, cast, exp, isfinite, log, numbers, sqrt, stop_gradient, where
from ._layout import (
    Axes,
    axes_of,
    broadcast_to,
    expand_dims,
    ndim,
    ravel,
    reshape,
    shape,
    squeeze,
    swapaxes,
    transpose,
)


def _reduce(name: str, x: _native.Tensor, axis: Axes, keepdims: bool) -> Value:
    return Tensor(_native.reduce(name, x, axes_of(axis, len(x.shape)), keepdims))


@op
def sum(x: Value, axis: Axes = None, keepdims: bool = False) -> Value:
    """The sum along some axes, by default all."""
    return _reduce("sum", numbers(x), axis, keepdims)


@op
def max(x: Value, axis: Axes = None, keepdims: bool = False) -> Value:
    """The largest value. Ties share the gradient evenly."""
    return _reduce("max", numbers(x), axis, keepdims)


@op
def min(x: Value, axis: Axes = None, keepdims: bool = False) -> Value:
    """The smallest value. Ties share the gradient evenly."""
    return _reduce("min", numbers(x), axis, keepdims)


@op
def mean(x: Value, axis: Axes = None, keepdims: bool = False) -> Value:
    """The mean, as a float."""
    return _reduce("mean", floats(x), axis, keepdims)


@op
def var(x: Value, axis: Axes = None, keepdims: bool = False) -> Value:
    """The variance, which divides by the count."""
    return _reduce("var", floats(x), axis, keepdims)


@op
def std(x: Value, axis: Axes = None, keepdims: bool = False) -> Value:
    """The root of `var`."""
    return sqrt(var(x, axis, keepdims))


@op
def any(x: Value, axis: Axes = None, keepdims: bool = False) -> Value:
    """Whether any element is true."""
    return max(cast(x, "bool"), axis, keepdims) > 0


@op
def all(x: Value, axis: Axes = None, keepdims: bool = False) -> Value:
    """Whether every element is true."""
    return min(cast(x, "bool"), axis, keepdims) > 0


@op
def logsumexp(x: Value, axis: Axes = None, keepdims: bool = False) -> Value:
    """log(sum(exp(x))), without overflow."""
    values = Tensor(floats(x))
    peak = stop_gradient(max(values, axis, True))
    peak = where(isfinite(peak), peak, 0)
    total = log(sum(exp(values - peak), axis, keepdims))
    return total + reshape(peak, total.shape)


@op
def norm(x: Value, ord: Any = None, axis: Axes = None, keepdims: bool = False) -> Value:
    """The length of vectors: Euclidean, or for `ord=1` the sum of magnitudes."""
    if ord not in (None, 1, 2) or (ord and len(axes_of(axis, ndim(x))) != 1):
        raise error(
            f"Lockstep's norm does not take ord={ord!r} here.", "Give 1 or 2, and one axis."
        )
    values = Tensor(floats(x))
    return sum(abs(values), axis, keepdims) if ord == 1 else sqrt(sum(values**2, axis, keepdims))


@op
def argmax(x: Value, axis: int | None = None, keepdims: bool = False) -> Value:
    """The first position of the largest value."""
    found = Tensor(_native.along("argmax", numbers(ravel(x) if axis is None else x), axis or 0))
    return expand_dims(found, axes_of(axis, ndim(x))) if keepdims else found


@op
def argmin(x: Value, axis: int | None = None, keepdims: bool = False) -> Value:
    """The first position of the smallest value."""
    return argmax(-Tensor(numbers(x)), axis, keepdims)


@op
def cumsum(x: Value, axis: int | None = None) -> Value:
    """Each element plus all those before it."""
    return Tensor(_native.along("cumsum", numbers(ravel(x) if axis is None else x), axis or 0))


@op
def top_k(x: Value, k: int, sorted: bool = True) -> tuple[Value, Value]:
    """The largest values along the last axis, the largest first, and their positions."""
    values, indices = _native.top_k(numbers(x), k)
    return Tensor(values), Tensor(indices)


@op
def matmul(x1: Value, x2: Value) -> Value:
    """x1 @ x2, as floats. Leading axes broadcast."""
    a, b = Tensor(floats(x1)), Tensor(floats(x2))
    if b.ndim == 1:
        return squeeze(matmul(a, b[:, None]), -1)
    if a.ndim == 1:
        return squeeze(matmul(a[None], b), -2)
    if b.ndim > 2 and a.shape[:-2] != b.shape[:-2]:
        common = (a[..., 0, 0] + b[..., 0, 0]).shape
        a, b = (broadcast_to(each, common + each.shape[-2:]) for each in (a, b))
    return Tensor(_native.binary("matmul", traced(a), traced(b)))


@op
def dot(x1: Value, x2: Value) -> Value:
    """As NumPy's: a sum over the last axis of `x1`, and the last but one of `x2`."""
    if ndim(x1) == 0 or ndim(x2) == 0:
        return Tensor(traced(x1)) * x2
    if ndim(x2) <= 2:
        return matmul(x1, x2)
    return tensordot(x1, swapaxes(x2, -1, -2), ([-1], [-1]))


@op
def tensordot(x1: Value, x2: Value, axes: int | Sequence[Axes] = 2) -> Value:
    """A sum of products over pairs of axes: those given, or so many last and first ones."""
    first, second = (range(-axes, 0), range(axes)) if isinstance(axes, int) else axes
    left, right = list(string.ascii_lowercase[: ndim(x1)]), list(string.ascii_uppercase[: ndim(x2)])
    for i, j in zip(axes_of(first, ndim(x1)), axes_of(second, ndim(x2)), strict=True):
        right[j] = left[i]
    kept = [letter for letter in left + right if (left + right).count(letter) == 1]
    return einsum(f"{''.join(left)},{''.join(right)}->{''.join(kept)}", x1, x2)


def _summed_to(x: Value, own: str, wanted: str) -> tuple[Value, str]:
    spare = [i for i, letter in enumerate(own) if letter not in wanted]
    return (sum(x, spare) if spare else x), "".join(letter for letter in own if letter in wanted)


def _contract(a: Value, left: str, b: Value, right: str, wanted: str) -> tuple[Value, str]:
    """Two operands as one batched matrix product."""
    a, left = _summed_to(a, left, right + wanted)
    b, right = _summed_to(b, right, left + wanted)
    lengths = dict(zip(left, a.shape, strict=True))
    for letter, length in zip(right, b.shape, strict=True):
        if length != 1 and lengths.get(letter, 1) not in (1, length):
            raise error(f"einsum's axis {letter} is both {lengths[letter]} and {length} long.")
        lengths[letter] = builtins.max(lengths.get(letter, 1), length)
    batch = [letter for letter in left if letter in right and letter in wanted]
    inner = [letter for letter in left if letter in right and letter not in wanted]
    rows = [letter for letter in left if letter not in right]
    columns = [letter for letter in right if letter not in left]

    def as_matrices(x: Value, own: str, *groups: list[str]) -> Value:
        whole = broadcast_to(x, [lengths[letter] for letter in own])
        moved = transpose(
            whole, [own.index(letter) for group in (batch, *groups) for letter in group]
        )
        joined = [math.prod(lengths[letter] for letter in group) for group in groups]
        return reshape(moved, [lengths[letter] for letter in batch] + joined)

    product = matmul(as_matrices(a, left, rows, inner), as_matrices(b, right, inner, columns))
    letters = "".join(batch + rows + columns)
    return reshape(product, [lengths[letter] for letter in letters]), letters


@op
def einsum(subscripts: str, *operands: Value) -> Value:
    """As NumPy's, in floats and without diagonals. Operands are multiplied from left to right."""
    given, arrow, wanted = subscripts.replace(" ", "").partition("->")
    terms = given.split(",")
    if len(terms) != len(operands):
        raise error(f'"{subscripts}" is for {len(terms)} operands, but got {len(operands)}.')
    if not arrow:
        wanted = "..." + "".join(sorted(c for c in given if c.isalpha() and given.count(c) == 1))
    spare = [
        ndim(x) - len(t) + 3 if "..." in t else 0 for t, x in zip(terms, operands, strict=True)
    ]
    digits = string.digits[: int(np.max(spare))]
    terms = [t.replace("...", digits[len(digits) - n :]) for t, n in zip(terms, spare, strict=True)]
    wanted = wanted.replace("...", digits)
    for term, x in zip(terms, operands, strict=True):
        if len(set(term)) != len(term) or len(term) != ndim(x):
            raise error(f'"{subscripts}" must name each axis of the shape {shape(x)} once.')
    result, letters = Tensor(floats(operands[0])), terms[0]
    for i in range(1, len(terms)):
        needed = wanted + "".join(terms[i + 1 :])
        result, letters = _contract(result, letters, Tensor(floats(operands[i])), terms[i], needed)
    result, letters = _summed_to(result, letters, wanted)
    return transpose(result, [letters.index(letter) for letter in wanted])


amax, amin = max, min
