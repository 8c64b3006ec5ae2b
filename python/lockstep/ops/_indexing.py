"""NumPy's indexing."""

import operator
from typing import Any

import numpy as np

from .. import _native
from .._errors import error, wrong_type
from .._function import op
from .._tensor import Operators, Tensor, Value, as_dtype, traced
from ._elementwise import where
from ._layout import axis_of, broadcast_to, moveaxis, ndim, ravel, reshape, shape


def _positions(indices: Value, length: int) -> Value:
    """A negative index counts from the end."""
    given = Tensor(traced(indices))
    if given.dtype == "bool":
        raise wrong_type(
            "a mask cannot index a tensor, since the result's shape would depend on the data.",
            "Keep the shape, as in ops.where(mask, x, 0), and divide a sum by ops.sum(mask).",
        )
    if given.dtype == "float32":
        raise wrong_type("indices must be integers.", 'Convert them with ops.cast(x, "int32").')
    whole = Tensor(as_dtype(given, "int32"))
    return where(whole < 0, whole + length, whole)


@op
def take(x: Value, indices: Value, axis: int | None = None) -> Value:
    """The slices at some positions of an axis. One that is out of range makes the step fail."""
    if axis is None:
        return take(ravel(x), indices, 0)
    axis = axis_of(axis, ndim(x))
    return Tensor(_native.gather(traced(x), traced(_positions(indices, shape(x)[axis])), axis, 0))


@op
def take_along_axis(x: Value, indices: Value, axis: int | None = None) -> Value:
    """For each row along an axis, the elements at its own indices."""
    if axis is None:
        return take(x, indices)
    rows, places = moveaxis(x, axis, -1), moveaxis(_positions(indices, shape(x)[axis]), axis, -1)
    common = np.broadcast_shapes(rows.shape[:-1], places.shape[:-1])
    rows, places = (broadcast_to(each, (*common, each.shape[-1])) for each in (rows, places))
    found = _native.gather(traced(rows), traced(places), len(common), len(common))
    return moveaxis(Tensor(found), -1, axis)


def _is_array(part: Any) -> bool:
    return isinstance(part, Operators | np.ndarray | list | tuple | range)


def _sliced(handle: _native.Tensor, axis: int, part: Any) -> _native.Tensor:
    length = handle.shape[axis]
    if not isinstance(part, slice):
        if not -length <= operator.index(part) < length:
            raise error(f"there is no index {part} in an axis of {length}.", kind="out_of_range")
        part = slice(part % length, part % length + 1)
    bounds = part.indices(length)
    if not range(*bounds):
        raise error(f"this slice of an axis of {length} is empty, which a tensor cannot be.")
    return handle if bounds == (0, length, 1) else _native.slice(handle, axis, *bounds)


def _gathered(x: Value, arrays: dict[int, Value], stay_in_place: bool) -> Value:
    """Several arrays of indices act as one, into their axes taken together."""
    axes = list(arrays)
    if len(axes) == 1:
        found = take(x, arrays[axes[0]], axes[0])
        rank = ndim(arrays[axes[0]])
        own = list(range(axes[0], axes[0] + rank))
        return found if stay_in_place else moveaxis(found, own, list(range(rank)))
    flat: Value = 0
    for axis, indices in arrays.items():
        places = _positions(indices, x.shape[axis])
        message = f"the index {{}} is out of range for an axis of {x.shape[axis]}."
        _native.check(traced((places >= 0) & (places < x.shape[axis])), message, traced(places))
        flat = flat * x.shape[axis] + places
    front = moveaxis(x, axes, list(range(len(axes))))
    found = take(reshape(front, (-1, *front.shape[len(axes) :])), flat, 0)
    own = list(range(flat.ndim))
    return moveaxis(found, own, [axes[0] + i for i in own]) if stay_in_place else found


@op
def get_item(x: Value, key: Any) -> Value:
    """x[key], with integers, slices, None, an ellipsis and arrays of integers."""
    handle = traced(x)
    parts = list(key) if isinstance(key, tuple) else [key]
    picks = [i for i, p in enumerate(parts) if not (p is None or p is ... or isinstance(p, slice))]
    spare = len(handle.shape) - sum(p is not None and p is not ... for p in parts)
    dots = [i for i, part in enumerate(parts) if part is ...] or [len(parts)]
    if spare < 0 or len(dots) > 1:
        raise error(
            f"these are too many indices for the shape {handle.shape}.", kind="out_of_range"
        )
    parts[dots[0] : dots[0] + 1] = [slice(None)] * spare

    axis, sizes, arrays = 0, list[int](), {}
    for part in parts:
        if part is None:
            sizes.append(1)
            continue
        if _is_array(part) or isinstance(part, bool):
            arrays[len(sizes)] = part
        else:
            handle = _sliced(handle, axis, part)
        if isinstance(part, slice) or len(sizes) in arrays:
            sizes.append(handle.shape[axis])
        axis += 1
    result = reshape(Tensor(handle), sizes)
    return _gathered(result, arrays, picks[-1] - picks[0] < len(picks)) if arrays else result
