"""A model whose layers follow one another."""

from collections.abc import Sequence
from typing import Any, Self

from .. import _config, _tree
from .._errors import wrong_state, wrong_type
from .._symbolic import KerasTensor
from .._tensor import paused
from ..layers import Input, InputLayer, Layer, _core
from ._graph import Graph
from ._model import Model


class Sequential(Model):
    """A model whose layers follow one another. Without an `Input`, its first call builds it."""

    def __init__(
        self,
        layers: Sequence[Any] | None = None,
        trainable: bool = True,
        name: str | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(name=name, trainable=trainable, **kwargs)
        self._core.stem = "model"
        self._stack: list[Layer] = []
        self._first_input: Any = None
        self._takes_any_size = False
        for layer in layers or ():
            self._append(layer)
        self._graph()

    def _append(self, layer: Any) -> None:
        layer = layer.output if isinstance(layer, InputLayer) else layer
        if isinstance(layer, KerasTensor) and not self._stack and self._first_input is None:
            self._first_input = layer
            return
        if not isinstance(layer, Layer):
            hint = "An Input comes first, and layers are objects: Flatten(), not Flatten."
            raise wrong_type(f"a Sequential cannot hold {layer!r} here.", hint)
        if self._first_input is None and not self._stack and layer._given_input_shape:
            self._first_input = Input(layer._given_input_shape)
        self._stack.append(layer)

    def _forget_graph(self) -> None:
        is_trainable = self.trainable
        self._model_graph = self._core.inner = None
        _core.bind_to_python(self)
        self._core.handle.set_trainable(is_trainable, False)

    def add(self, layer: Any) -> None:
        """Puts a layer at the end."""
        self._append(layer)
        self._forget_graph()
        try:
            self._graph()
        except Exception:
            self._stack.pop()
            raise

    def pop(self) -> Layer:
        """Takes the last layer away."""
        if not self._stack:
            raise wrong_state("the model has no layers.")
        layer = self._stack.pop()
        self._forget_graph()
        self._graph()
        return layer

    def _graph(self, x: Any = None) -> Graph | None:
        if self._first_input is None and x is not None:
            if not self._stack:
                raise wrong_state("the model has no layers.", "Add some.")
            self._first_input = _tree.mapped(self._input_like, x)
            self._takes_any_size = True
        if self._model_graph is None and self._first_input is not None and self._stack:
            end = self._first_input
            with paused():
                for layer in self._stack:
                    end = layer(end)
            self._take_graph(Graph(self._first_input, end))
            if self._takes_any_size and self._core.inner is not None:
                self._core.inner.takes_any_size = True
        return self._model_graph

    @staticmethod
    def _input_like(x: Any) -> KerasTensor:
        # As floats, since whole numbers may come in one call, and fractions in the next.
        return Input(x.shape[1:])

    @property
    def layers(self) -> list[Layer]:
        """In order, without the input."""
        return list(self._stack)

    def get_config(self) -> dict[str, Any]:
        """Its layers."""
        first = (
            [self._first_input._node.layer] if isinstance(self._first_input, KerasTensor) else []
        )
        return {"name": self.name, "layers": _config.serialize([*first, *self._stack])}

    @classmethod
    def from_config(cls, config: dict[str, Any], custom_objects: Any = None) -> Self:
        """A new model with new layers, from what `get_config` gave."""
        with _config.given_objects(custom_objects):
            return cls(_config.deserialize(config["layers"]), name=config["name"])
