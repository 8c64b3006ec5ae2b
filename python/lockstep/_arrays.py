"""Users' arrays, as the library takes and gives them."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _tree
from ._errors import wrong_type

Array = NDArray[Any]

# What a step computes in, for each of NumPy's dtypes.
_IN_A_STEP = {
    **dict.fromkeys(("float16", "float32", "float64", "bfloat16"), "float32"),
    **dict.fromkeys(("int8", "int16", "uint16", "int32", "int64", "uint64"), "int32"),
    **{name: name for name in ("uint8", "uint32", "bool")},
}


def dtype_name(dtype: Any) -> str:
    """The dtype that stands for one in a step. As in Keras on JAX, 64 bits become 32."""
    name = dtype if isinstance(dtype, str) and dtype in _IN_A_STEP else np.dtype(dtype).name
    if name not in _IN_A_STEP:
        raise wrong_type(f"a tensor cannot have the dtype {name}.", "Use float32, int32 or bool.")
    return _IN_A_STEP[name]


def is_array(value: Any) -> bool:
    """Whether it is one of NumPy's, pandas's, PyTorch's or the like, and no mere number."""
    return hasattr(type(value), "__array__") and not isinstance(value, np.generic)


def as_arrays(tree: Any) -> Any:
    """A structure of NumPy arrays. A list of numbers or strings counts as one array."""
    if isinstance(tree, Mapping):
        return {key: as_arrays(item) for key, item in tree.items()}
    if isinstance(tree, tuple) or (
        isinstance(tree, list) and any(is_array(item) or isinstance(item, Mapping) for item in tree)
    ):
        return tuple(as_arrays(item) for item in tree)
    return None if tree is None else as_numpy(tree)


def as_numpy(value: Any) -> Array:
    # NumPy's own strings would drop zeros at the end.
    is_text = isinstance(value, bytes | str) or (
        isinstance(value, list) and bool(value) and isinstance(value[0], bytes | str)
    )
    return np.asarray(value, dtype=object if is_text else None)


def to_native(value: Any) -> Any:
    """Copies only what is not contiguous, or is of a dtype that the library lacks."""
    array = as_numpy(value)
    if array.dtype.kind in "OSUT":
        items = array.ravel().tolist()
        if all(isinstance(item, bytes | str) for item in items):
            encoded = [
                i.encode(errors="surrogateescape") if isinstance(i, str) else i for i in items
            ]
            return array.shape, encoded
        try:
            array = array.astype("float32")
        except (TypeError, ValueError) as failure:
            raise wrong_type(
                f"an array must hold numbers alone or strings alone: {failure}.",
                "Convert columns of text to numbers, and give rows of one length.",
            ) from None
    is_wide = array.dtype.kind in "iu" and array.dtype.itemsize == 8
    return np.require(array, "int64" if is_wide else dtype_name(array.dtype), ["C", "A"])


def from_native(value: Any, name: str = "") -> Any:
    """Strings come as `bytes`, but for the feature "id", whose are `str`."""
    if not isinstance(value, tuple):
        return value
    shape, items = value
    if name == "id":
        items = [item.decode(errors="surrogateescape") for item in items]
    return np.array(items, dtype=object).reshape(shape) if shape else items[0]


def to_features(example: Any) -> dict[str, Any]:
    """An example or a batch of any structure, as the named features that a dataset holds."""
    return {name: to_native(a) for name, a in _tree.by_name(as_arrays(example), "item").items()}


def from_features(features: Mapping[str, Any]) -> Any:
    return _tree.from_names({name: from_native(a, name) for name, a in features.items()}, "item")


def pair(value: Any, what: str) -> tuple[int, int]:
    """A size on an image's two axes. One number stands for both."""
    sides = tuple(value) if isinstance(value, tuple | list) else (value, value)
    if len(sides) != 2 or not all(isinstance(side, int | np.integer) for side in sides):
        raise wrong_type(f"{what} must be a whole number or a pair of them, but is {value!r}.")
    return int(sides[0]), int(sides[1])
