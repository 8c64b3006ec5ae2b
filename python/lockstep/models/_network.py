"""A model as a layer: a graph of other layers, or a subclass's `call`."""

import threading
from collections.abc import Callable, Sequence
from typing import Any, Self

from .. import _arrays, _native, _seeds, _tree
from .._checked import checked
from .._errors import error, refuse, wrong_state, wrong_type
from .._strategy import Strategy, scope_of
from .._tensor import Tensor, traced
from ..layers import Layer, _core
from ..layers._built_in import LibraryLayer
from ..layers._calls import Call, named_symbols, stacks
from ..layers._input import inputs_shaped
from ._graph import Graph, Ports

Signature = dict[str, tuple[tuple[int, ...], str]]
"""By the library's name for each input: the shape of one example, and the dtype."""


def signature_of(x: Any) -> Signature:
    return {
        name: (tuple(a.shape[1:]), _arrays.dtype_name(a.dtype))
        for name, a in _tree.by_name(x, "input").items()
    }


class Network(Layer):
    """The part of `Model` that knows its layers, and makes the library's model of them."""

    def __init__(
        self, inputs: Any = None, outputs: Any = None, *, seed: int | None = None, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self._seed_of_model = _seeds.next_seed("model") if seed is None else seed
        #: The library's model is not made for several threads at once.
        self._model_lock = threading.RLock()
        self._model_graph: Graph | None = None
        #: For a subclass: the library's model around it, and the inputs that it has first had.
        self._wrapped: _native.Model | None = None
        self._signature: Signature = {}
        self._has_own_classes = False
        if inputs is not None or outputs is not None:
            self._take_graph(Graph(inputs, outputs))

    def _has_own_call(self) -> bool:
        return type(self).call is not Network.call

    def _take_graph(self, graph: Graph, network: _native.Layer | None = None) -> None:
        core, is_trainable = self._core, self.trainable
        if network is None:
            with scope_of(core.strategy):
                name = "" if self._has_own_call() else core.name or ""
                network = graph.wire(name, self._seed_of_model)
            if not is_trainable:
                network.set_trainable(False, True)
        self._model_graph, core.inner, core.stem = graph, network, "model"
        if self._has_own_call():
            core.handle.attach("", network)
            return
        _core.bind(self, network)
        if stacks.callers:
            stacks.callers[-1]._attach_parts()

    @classmethod
    def _around(cls, handle: _native.Layer, structures: Any = None) -> Self:
        model = cls.__new__(cls)
        seed = handle.seed if isinstance(handle, _native.Model) else 0
        base: Any = next(c for c in cls.__mro__ if c.__name__ == "Model")
        base.__init__(model, name=handle.name or None, seed=seed)
        model._take_graph(Graph.of(handle, structures), handle)
        return model

    def _graph(self, x: Any = None) -> Graph | None:
        """None for a subclass. A Sequential builds its own now, if need be from `x`."""
        return self._model_graph

    def _own_graph(self) -> Graph:
        if (graph := self._graph()) is None:
            raise AttributeError(
                f'the model "{self.name}" has no symbolic inputs: it was not made from an Input.'
            )
        return graph

    def _handle(self) -> _native.Layer:
        self._graph()
        return self._core.handle

    # As a layer

    def call(self, inputs: Any, training: bool | None = None) -> Any:
        """Override it in a subclass."""
        if (graph := self._graph(inputs)) is None:
            return super().call(inputs)
        assert self._core.inner is not None
        given = graph.input_ports.match(inputs).items()
        named = {name: traced(graph.conformed(name, Tensor(traced(x)))) for name, x in given}
        outputs = self._core.inner.on_tensors(named, training).items()
        return graph.output_ports.pack({name: Tensor(x) for name, x in outputs})

    def _only_input(self, call: Call) -> Any:
        args, kwargs = call
        refuse("Model", {name: value for name, value in kwargs.items() if name != "inputs"})
        if len(args) + ("inputs" in kwargs) != 1:
            raise wrong_type(
                "a functional model takes one argument.", "Give several inputs as a list."
            )
        return args[0] if args else kwargs["inputs"]

    def _on_symbols(self, call: Call, training: bool | None) -> Any:
        if self._has_own_call() or (graph := self._graph(x := self._only_input(call))) is None:
            return _tree.from_names(self._record(named_symbols(call), training), "output")
        return graph.output_ports.pack(self._record(graph.input_ports.match(x), training))

    def _on_tensors(self, call: Call, training: bool | None) -> Any:
        if not self._has_own_call():
            return self.call(self._only_input(call), training)
        result = super()._on_tensors(call, training)
        args, kwargs = call
        if len(args) == 1 and not kwargs and all(hasattr(x, "dtype") for x in _tree.leaves(args)):
            self._signature = self._signature or signature_of(args[0])
        return result

    def build(self, input_shape: Any) -> None:
        """Makes the weights for inputs of this shape, whose first size is the batch's."""
        # A subclass's own build may call this one.
        if type(self).build is Network.build:
            self(x := inputs_shaped(input_shape))
            self._signature = {
                name: (a._symbol.shape[1:], a.dtype)
                for name, a in _tree.by_name(x, "input").items()
            }

    def _sublayers(self) -> list[Layer]:
        in_graph = [node.layer for node in self._model_graph.nodes] if self._model_graph else []
        listed = self._model_graph.layers if self._model_graph else []
        return list(dict.fromkeys((*listed, *in_graph, *super()._sublayers())))

    def _attach_parts(self) -> None:
        if self._core.inner is not self._core.handle:
            super()._attach_parts()

    def _attach_all(self) -> None:
        """For the layers that its `call` has not reached."""
        for layer in self._all_layers():
            layer._handle()
        for layer in self._all_layers():
            layer._attach_parts()

    # The library's model

    def _library_model(self, signature: Signature | None = None) -> _native.Model:
        """The one that trains, predicts and saves."""
        if not self._has_own_call() and self._graph() is not None:
            inner = self._core.inner
            if not isinstance(inner, _native.Model):
                # It was loaded as a layer of another.
                assert self._model_graph is not None
                inner = self._wrapped = self._wrapped or self._model_graph.wire(
                    "", self._seed_of_model
                )
            return inner
        if signature and _kinds(signature) != _kinds(self._signature):
            self._signature, self._wrapped = signature, None
        if self._wrapped is None:
            if not self._signature:
                raise wrong_state(
                    f'the model "{self.name}" has not been built.',
                    "Call it on a batch, fit it, or begin a Sequential with an Input.",
                )
            self._wrapped = self._wrap(self._signature, self._has_own_call())
        return self._wrapped

    def _wrap(self, signature: Signature, is_called: bool) -> _native.Model:
        body = self._core.handle
        if not is_called:
            self._attach_all()
            body = _native.python_layer(
                "python.weights", "", lambda inputs: {"output": next(iter(inputs.values()))}, dict
            )
            body.attach("", self._core.handle)
        inputs = [_native.Symbol(name, *kind) for name, kind in signature.items()]
        with scope_of(self._core.strategy):
            model = _native.wrap(inputs, body, self._seed_of_model)
        model.takes_any_size = True
        return model

    def _weights_model(self) -> _native.Model:
        """Any that has all the weights."""
        self._attach_all()
        if self._signature or self._graph() is not None or not self.weights:
            return self._library_model()
        return self._wrap({"input": ((1,), "float32")}, False)

    def _ports(self, model: _native.Model) -> tuple[Ports, Ports]:
        if not self._has_own_call() and (graph := self._graph()) is not None:
            return graph.input_ports, graph.output_ports
        inputs = _tree.from_names({name: name for name in model.input_names}, "input")
        outputs = _tree.from_names({name: name for name in model.output_names}, "output")
        return Ports("inputs", inputs), Ports("outputs", outputs)

    # Looking at it

    @property
    def layers(self) -> list[Layer]:
        """Those directly inside it."""
        return self._model_graph.layers if self._model_graph else self._sublayers()

    @checked
    def get_layer(self, name: str | None = None, index: int | None = None) -> Layer:
        """One of `layers`, or a backbone's own by its path."""
        if (name is None) == (index is None):
            raise error("get_layer needs either a name or an index.")
        layers = self.layers
        if index is not None:
            if not -len(layers) <= index < len(layers):
                raise error(f"there is no layer {index} among {len(layers)}.", kind="out_of_range")
            return layers[index]
        inside = (
            leaf for each in layers if isinstance(each, LibraryLayer) for leaf in each._leaves()
        )
        for layer in (*layers, *inside):
            if layer.name == name:
                return layer
        names = [str(layer.name) for layer in layers]
        raise error(f"there is no layer {name!r}.", f"The layers are {names}.", "unknown_name")

    @property
    def inputs(self) -> list[Any]:
        """Its input symbols."""
        return self._own_graph().inputs

    @property
    def outputs(self) -> list[Any]:
        """Its output symbols."""
        return self._own_graph().outputs

    @property
    def input(self) -> Any:
        """Its inputs, in the structure that they were given in."""
        return self._own_graph().input

    @property
    def output(self) -> Any:
        """Its outputs, in the structure that they were given in."""
        return self._own_graph().output

    @property
    def input_shape(self) -> Any:
        """The shape of `input`."""
        return _tree.mapped(lambda x: x.shape, self.input)

    @property
    def output_shape(self) -> Any:
        """The shape of `output`."""
        return _tree.mapped(lambda x: x.shape, self.output)

    def summary(self, *, print_fn: Callable[[str], Any] | None = None, **kwargs: Any) -> None:
        """Prints each layer with its output's shape and its number of weights."""
        refuse("summary", kwargs)
        is_ready = self.weights or self._signature or self._graph() is not None
        text = (
            self._weights_model().summary()
            if is_ready
            else f'"{self.name}" has not been built yet.'
        )
        for line in text.splitlines():
            (print_fn or print)(line)

    @property
    def strategy(self) -> Strategy:
        """Where it lives: on that of the scope that it was made in, or else of its first use."""
        return Strategy._of(self._weights_model().strategy())

    def move_to(self, strategy: Strategy) -> None:
        """Takes its weights to another strategy. The optimizer and the metrics follow."""
        self._weights_model().move_to(strategy._handle)
        self._core.strategy = strategy._handle

    def classes(self, output: str = "") -> list[str]:
        """The names of an output's classes: "0", "1" and so on until they have been set."""
        return self._library_model().classes(output)

    def set_classes(self, names: Sequence[str], output: str = "") -> None:
        """Names an output's classes. They are saved with the model, for `Run` and the tool."""
        self._library_model().set_classes([str(name) for name in names], output)
        self._has_own_classes = True


def _kinds(signature: Signature) -> dict[str, tuple[int, str]]:
    return {name: (len(shape), dtype) for name, (shape, dtype) in signature.items()}
