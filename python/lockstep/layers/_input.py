"""A model's inputs."""

import weakref
from collections.abc import Sequence
from typing import Any

from .. import _arrays, _native, _tree
from .._checked import checked
from .._errors import error, refuse
from .._symbolic import KerasTensor, Node
from ._layer import Layer


def stand_in_shape(shape: Sequence[int | None]) -> list[int]:
    """Layers are built for one size. Where any will do, it suits a backbone or a sequence."""
    return [(224 if len(shape) == 3 else 4) if size is None else size for size in shape]


class InputLayer(Layer):
    """Stands for an input in a `Sequential`, and in a model's `layers`. See `Input`."""

    def __init__(
        self,
        shape: Sequence[int | None] | None = None,
        batch_size: int | None = None,
        dtype: Any = None,
        *,
        batch_shape: Sequence[int | None] | None = None,
        name: str | None = None,
        input_shape: Sequence[int | None] | None = None,
        **kwargs: Any,
    ) -> None:
        refuse("Input", {"batch_size": batch_size or (batch_shape or (None,))[0], **kwargs})
        super().__init__(name=name)
        given = batch_shape[1:] if batch_shape else input_shape if shape is None else shape
        if not isinstance(given, tuple | list):
            raise error(f"an Input needs a shape, but got {given!r}.", "Write Input(shape=(784,)).")
        self.shape = tuple(given)
        self.dtype = _arrays.dtype_name(dtype or "float32")
        self.built = True

    def _symbol(self) -> KerasTensor:
        symbol = _native.Symbol(self.name, stand_in_shape(self.shape), self.dtype)
        node = Node(self, {}, None, {"output": symbol}, self.shape)
        self._core.nodes.append(weakref.ref(node))
        return KerasTensor(node, "output")

    @property
    def output(self) -> Any:
        """Its symbol."""
        is_used = any(node() for node in self._core.nodes)
        return super().output if is_used else self._symbol()

    def get_config(self) -> dict[str, Any]:
        return {"shape": self.shape, "dtype": self.dtype, "name": self.name}


@checked
def Input(  # noqa: N802
    shape: Sequence[int | None] | None = None,
    batch_size: int | None = None,
    dtype: Any = None,
    *,
    name: str | None = None,
    **kwargs: Any,
) -> KerasTensor:
    """The symbol for a model's input.

    Args:
        shape: Of one example. With None in it the model takes any size, and compiles for each.
        dtype: By default "float32". Data of another dtype is converted.
        name: The feature of a dataset, or the key of a dict, that feeds it.
    """
    return InputLayer(shape, batch_size, dtype, name=name, **kwargs)._symbol()


def inputs_shaped(shapes: Any) -> Any:
    """Symbols for a batch's shape, or for a list or a dict of them."""
    if isinstance(shapes, dict):
        return {name: inputs_shaped(shape) for name, shape in shapes.items()}
    if _tree.is_nested(shapes[0]):
        return [inputs_shaped(shape) for shape in shapes]
    return Input(tuple(shapes[1:]))
