"""Values and calls of layers, while a model is being wired up."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from . import _native
from ._tensor import WithoutNumbers

if TYPE_CHECKING:
    from .layers._layer import Layer


@dataclass(eq=False)
class Node:
    """One call of a layer. An input's has no inputs of its own."""

    layer: "Layer"
    inputs: dict[str, "KerasTensor"]
    training: bool | None
    symbols: dict[str, _native.Symbol]
    #: For an input: the shape of one example, with None where any size will do.
    declared: tuple[int | None, ...] | None = None

    def outputs(self) -> dict[str, "KerasTensor"]:
        return {name: KerasTensor(self, name) for name in self.symbols}


class KerasTensor(WithoutNumbers):
    """A value in a model that is being wired up. A layer or an op on it records the call."""

    _what = "a symbolic tensor"

    def __init__(self, node: Node, output: str) -> None:
        self._node = node
        self._output = output

    @property
    def _symbol(self) -> _native.Symbol:
        return self._node.symbols[self._output]

    @property
    def shape(self) -> tuple[int | None, ...]:
        """With None for the batch."""
        shape = self._symbol.shape
        return (None, *(self._node.declared or shape[1:])) if shape else ()

    @property
    def dtype(self) -> str:
        """Such as "float32"."""
        return self._symbol.dtype

    @property
    def name(self) -> str:
        """That of the layer or the input that it comes from."""
        return self._node.layer.name

    # As in Keras, symbols are compared as objects.
    def __eq__(self, other: Any) -> bool:
        return isinstance(other, KerasTensor) and (self._node, self._output) == (
            other._node,
            other._output,
        )

    def __ne__(self, other: Any) -> bool:
        return not self == other

    def __hash__(self) -> int:
        return hash((self._node, self._output))

    def __repr__(self) -> str:
        return f"<KerasTensor shape={self.shape} dtype={self.dtype} name={self.name}>"
