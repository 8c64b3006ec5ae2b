"""Ops that make tensors, and that move their elements."""

import math
import operator
from collections.abc import Sequence
from typing import Any

import numpy as np

from .. import _arrays, _native
from .._errors import error
from .._function import op
from .._symbolic import KerasTensor
from .._tensor import Operators, Tensor, Value, as_dtype, is_tracing, traced
from ._elementwise import cast, promoted, where

Axes = int | Sequence[int] | None


def sizes(given: Any) -> list[int]:
    return [operator.index(size) for size in (given if np.ndim(given) else [given])]


def axis_of(axis: int, rank: int) -> int:
    if not -rank <= axis < rank:
        raise error(f"there is no axis {axis} among {rank}.", kind="out_of_range")
    return operator.index(axis) % rank


def axes_of(axis: Axes, rank: int) -> list[int]:
    return list(range(rank)) if axis is None else [axis_of(each, rank) for each in sizes(axis)]


def shape(x: Value) -> tuple[Any, ...]:
    """The size of each axis, as Python integers: shapes are fixed when a step is traced."""
    return x.shape if isinstance(x, Operators) else np.shape(x)


def ndim(x: Value) -> int:
    """The number of axes."""
    return len(shape(x))


def size(x: Value) -> int:
    """The number of elements."""
    return math.prod(shape(x))


def convert_to_numpy(x: Value) -> _arrays.Array:
    """Outside a step: the numbers of a variable or an array."""
    return np.asarray(x)


def convert_to_tensor(x: Value, dtype: Any = None) -> Value:
    """A tensor inside a step, and else a NumPy array in a dtype that a step has."""
    if is_tracing() or isinstance(x, KerasTensor):
        made = x if isinstance(x, KerasTensor) else Tensor(traced(x))
        return made if dtype is None else cast(made, dtype)
    given = np.asarray(x)
    return given.astype(_arrays.dtype_name(dtype or given.dtype))


array = convert_to_tensor


@op
def full(shape: Any, fill_value: Value, dtype: Any = None) -> Value:
    """One value, everywhere."""
    return broadcast_to(cast(fill_value, dtype or "float32"), shape)


def zeros(shape: Any, dtype: Any = None) -> Value:
    """0 everywhere."""
    return full(sizes(shape), 0, dtype)


def ones(shape: Any, dtype: Any = None) -> Value:
    """1 everywhere."""
    return full(sizes(shape), 1, dtype)


@op
def full_like(x: Value, fill_value: Value, dtype: Any = None) -> Value:
    """One value, in the shape and by default the dtype of `x`."""
    return full(shape(x), fill_value, dtype or traced(x).dtype)


def zeros_like(x: Value, dtype: Any = None) -> Value:
    """0, in the shape of `x`."""
    return full_like(x, 0, dtype)


def ones_like(x: Value, dtype: Any = None) -> Value:
    """1, in the shape of `x`."""
    return full_like(x, 1, dtype)


def arange(start: Any, stop: Any = None, step: Any = None, dtype: Any = None) -> Value:
    """As NumPy's, of Python numbers."""
    return convert_to_tensor(np.arange(start, stop, step), dtype)


def linspace(start: float, stop: float, num: int = 50, endpoint: bool = True) -> Value:
    """As NumPy's, of Python numbers."""
    return convert_to_tensor(np.linspace(start, stop, num, endpoint))


def eye(N: int, M: int | None = None, k: int = 0, dtype: Any = None) -> Value:  # noqa: N803
    """Ones on a diagonal."""
    return convert_to_tensor(np.eye(N, M, k), dtype)


@op
def tril(x: Value, k: int = 0) -> Value:
    """With zeros above the diagonal `k` of its last two axes."""
    return where(np.tri(shape(x)[-2], shape(x)[-1], k, bool), x, zeros_like(x))


@op
def triu(x: Value, k: int = 0) -> Value:
    """With zeros below the diagonal `k` of its last two axes."""
    return where(np.tri(shape(x)[-2], shape(x)[-1], k - 1, bool), zeros_like(x), x)


@op
def reshape(x: Value, newshape: Any) -> Value:
    """The same elements in another shape. One size may be -1, for whatever is left."""
    wanted = newshape if isinstance(newshape, tuple | list) else [newshape]
    # A symbol's batch is None.
    given = [shape(x)[0] if each is None else each for each in wanted]
    return Tensor(_native.reshape(traced(x), sizes(given)))


@op
def broadcast_to(x: Value, shape: Any) -> Value:
    """Repeats it along new leading axes, and along those of size 1."""
    return Tensor(_native.broadcast_to(traced(x), sizes(shape)))


@op
def transpose(x: Value, axes: Sequence[int] | None = None) -> Value:
    """Axis i of the result is axis `axes[i]`. By default their order is reversed."""
    handle = traced(x)
    order = axes_of(axes, len(handle.shape))[:: -1 if axes is None else 1]
    return Tensor(_native.transpose(handle, order) if order != sorted(range(ndim(x))) else handle)


@op
def swapaxes(x: Value, axis1: int, axis2: int) -> Value:
    """Exchanges two axes."""
    order = list(range(ndim(x)))
    order[axis1], order[axis2] = order[axis2], order[axis1]
    return transpose(x, order)


@op
def moveaxis(x: Value, source: Axes, destination: Axes) -> Value:
    """Moves axes to other places. The rest keep their order."""
    sources, places = axes_of(source, ndim(x)), axes_of(destination, ndim(x))
    order = [axis for axis in range(ndim(x)) if axis not in sources]
    for place, axis in sorted(zip(places, sources, strict=True)):
        order.insert(place, axis)
    return transpose(x, order)


@op
def expand_dims(x: Value, axis: int | Sequence[int]) -> Value:
    """Adds axes of size 1."""
    rank = ndim(x) + len(sizes(axis))
    added, rest = axes_of(axis, rank), iter(shape(x))
    return reshape(x, [1 if each in added else next(rest) for each in range(rank)])


@op
def squeeze(x: Value, axis: Axes = None) -> Value:
    """Removes axes of size 1: those given, or all."""
    dropped = [i for i in axes_of(axis, ndim(x)) if axis is not None or shape(x)[i] == 1]
    if any(shape(x)[i] != 1 for i in dropped):
        raise error(f"axis {axis} of the shape {shape(x)} cannot be squeezed: its size is not 1.")
    return reshape(x, [each for i, each in enumerate(shape(x)) if i not in dropped])


def ravel(x: Value) -> Value:
    """With one axis."""
    return reshape(x, -1)


@op
def concatenate(xs: Sequence[Value], axis: int = 0) -> Value:
    """Joins tensors along an axis that they have."""
    return Tensor(_native.concatenate(promoted([Tensor(traced(x)) for x in xs]), axis))


@op
def stack(x: Sequence[Value], axis: int = 0) -> Value:
    """Joins tensors of one shape along a new axis."""
    return concatenate([expand_dims(Tensor(traced(each)), axis) for each in x], axis)


@op
def split(x: Value, indices_or_sections: int | Sequence[int], axis: int = 0) -> list[Value]:
    """Cuts an axis into so many equal parts, or at these positions."""
    length = shape(x)[axis_of(axis, ndim(x))]
    if isinstance(indices_or_sections, int):
        if indices_or_sections < 1 or length % indices_or_sections:
            raise error(
                f"an axis of {length} cannot be cut into {indices_or_sections} equal parts."
            )
        indices_or_sections = range(0, length, length // indices_or_sections)[1:]
    cuts = [None, *indices_or_sections, None]
    before = (slice(None),) * axis_of(axis, ndim(x))
    return [Tensor(traced(x))[(*before, slice(*cuts[i : i + 2]))] for i in range(len(cuts) - 1)]


@op
def unstack(x: Value, num: int | None = None, axis: int = 0) -> list[Value]:
    """The inverse of `stack`."""
    return [squeeze(part, axis) for part in split(x, num or shape(x)[axis], axis)]


@op
def flip(x: Value, axis: Axes = None) -> Value:
    """Turns the order of axes round."""
    handle = traced(x)
    for each in axes_of(axis, ndim(x)):
        handle = _native.reverse(handle, each)
    return Tensor(handle)


@op
def roll(x: Value, shift: Any, axis: Any = None) -> Value:
    """Moves elements along an axis. Those that leave one end come in at the other."""
    if axis is None:
        return reshape(roll(ravel(x), shift, 0), shape(x))
    if not isinstance(axis, int | np.integer):
        for each, along in np.broadcast(shift, axis):
            x = roll(x, int(each), int(along))
        return x
    cut = -shift % shape(x)[axis]
    return concatenate(split(x, [cut], int(axis))[::-1], int(axis)) if cut else Tensor(traced(x))


@op
def tile(x: Value, repeats: int | Sequence[int]) -> Value:
    """Lays copies of the whole side by side."""
    counts, own = sizes(repeats), list(shape(x))
    rank = max(len(counts), len(own))
    pairs = list(zip(([1] * rank + counts)[-rank:], ([1] * rank + own)[-rank:], strict=True))
    spaced = reshape(x, [each for _, length in pairs for each in (1, length)])
    copies = broadcast_to(spaced, [each for both in pairs for each in both])
    return reshape(copies, [count * length for count, length in pairs])


@op
def repeat(x: Value, repeats: int, axis: int | None = None) -> Value:
    """Repeats each element along an axis."""
    if axis is None:
        return repeat(ravel(x), repeats, 0)
    axis = axis_of(axis, ndim(x))
    before, length, after = shape(x)[:axis], shape(x)[axis], shape(x)[axis + 1 :]
    copies = broadcast_to(expand_dims(x, axis + 1), (*before, length, repeats, *after))
    return reshape(copies, (*before, length * repeats, *after))


@op
def pad(x: Value, pad_width: Any, mode: str = "constant", constant_values: Any = None) -> Value:
    """Adds to both ends of each axis. `mode` is "constant", "reflect", "symmetric" or "edge"."""
    handle = traced(x)
    widths = np.broadcast_to(pad_width, (ndim(x), 2)).tolist()
    for axis, ends in enumerate(widths):
        if mode == "constant" and any(ends):
            handle = _native.pad(handle, axis, *ends)
        elif any(ends):
            places = np.pad(np.arange(handle.shape[axis]), ends, mode)  # type: ignore[call-overload]
            handle = _native.gather(handle, as_dtype(places, "int32"), axis, 0)
    if not constant_values:
        return Tensor(handle)
    return where(pad(ones(shape(x)), widths), Tensor(handle), cast(constant_values, handle.dtype))
