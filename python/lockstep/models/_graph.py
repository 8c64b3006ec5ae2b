"""The calls of layers that lead from a functional model's inputs to its outputs."""

from collections.abc import Iterator, Mapping
from typing import Any, Self

from .. import _config, _native, _tree, ops
from .._errors import error, wrong_type
from .._symbolic import KerasTensor, Node
from .._tensor import Value
from ..layers import Input, InputLayer, Layer, _core
from ..layers._functions import Operation


def _unique(stem: str, taken: Any) -> str:
    return next(
        n for i in range(len(taken) + 1) if (n := f"{stem}_{i}" if i else stem) not in taken
    )


def _symbols_in(tree: Any, what: str) -> list[KerasTensor]:
    found = list(_tree.leaves(tree))
    if not found or not all(isinstance(leaf, KerasTensor) for leaf in found):
        hint = "Begin with Input(shape), and call layers on that: x = layers.Dense(3)(inputs)."
        raise wrong_type(f"a model's {what} must be symbolic tensors, but are {tree!r}.", hint)
    return found


class Ports:
    """A model's inputs or its outputs: their structure, and the names that the library has."""

    def __init__(self, what: str, structure: Any, aliases: Mapping[str, str] | None = None) -> None:
        self.what = what
        #: With a name for each leaf.
        self.structure = structure
        self.names: list[str] = list(_tree.leaves(structure))
        #: By name: that of its layer, which a dict may use as well.
        self.aliases = aliases or {}

    def key_in(self, given: Mapping[str, Any], name: str) -> str | None:
        return next((key for key in (name, self.aliases.get(name)) if key in given), None)

    def match(self, given: Any, purpose: str = "the data") -> dict[str, Any]:
        """By name, from one value, a sequence in order, or a dict."""
        if isinstance(given, Mapping):
            flat = _tree.by_name(given, "")
            if len(self.names) == len(flat) == 1:
                return {self.names[0]: next(iter(flat.values()))}
            keys = {name: self.key_in(flat, name) for name in self.names}
            if None not in keys.values():
                return {name: flat[key] for name, key in keys.items() if key is not None}
            found = f"has {list(given)}"
        else:
            values = list(_tree.leaves(given))
            is_ordered = len(self.names) == 1 or not isinstance(self.structure, Mapping)
            if len(values) == len(self.names) and is_ordered:
                return dict(zip(self.names, values, strict=True))
            found = f"has {len(values)} without names"
        raise error(
            f"the model has the {self.what} {self.names}, but {purpose} {found}.",
            "Give one for each: as a dict by these names, or in the model's own structure.",
        )

    def pack(self, named: Mapping[str, Any]) -> Any:
        return _tree.mapped(named.__getitem__, self.structure)


class Graph:
    def __init__(self, inputs: Any, outputs: Any) -> None:
        self.input, self.output = inputs, outputs
        self.inputs = _symbols_in(inputs, "inputs")
        self.outputs = _symbols_in(outputs, "outputs")
        self._visits: dict[Node, int] = {}
        self.nodes: list[Node] = []
        by_key = isinstance(outputs, Mapping)
        for output in _tree.leaves(sorted(outputs.items()) if by_key else outputs):
            if isinstance(output, KerasTensor):
                self._visit(output)
        self._name_layers()
        self.input_ports = self._ports("inputs", inputs, "input_layer")
        self.output_ports = self._ports("outputs", outputs, "output")

    def _visit(self, symbol: KerasTensor) -> None:
        """Depth first, without recursion, since a network may be thousands of layers deep."""
        stack: list[tuple[Node | None, Iterator[KerasTensor]]] = [(None, iter([symbol]))]
        while stack:
            node, pending = stack[-1]
            if (source := next(pending, None)) is None:
                stack.pop()
                self.nodes += [node] if node else []
            elif source not in self.inputs and source._node not in self._visits:
                if not source._node.inputs:
                    raise error(
                        f'the outputs need the input "{source.name}", which the model lacks.',
                        "Add it to the model's inputs.",
                    )
                self._visits[source._node] = len(self._visits)
                stack.append((source._node, iter(source._node.inputs.values())))

    def _name_layers(self) -> None:
        """As the library will: by their kinds, in the order of their calls."""
        taken: dict[str, Layer] = {}
        for layer in dict.fromkeys(node.layer for node in self.nodes):
            taken[name := layer._core.name or _unique(layer._core.stem, taken)] = layer
            layer._core.place = layer._core.place or name

    def _ports(self, what: str, tree: Any, usual: str) -> Ports:
        aliases: dict[str, str] = {}
        keys = iter(_tree.by_name(tree, "") if isinstance(tree, Mapping) else ())
        is_alone = len(list(_tree.leaves(tree))) == 1

        def name_for(symbol: KerasTensor) -> str:
            core = symbol._node.layer._core
            own = core.name or (usual if is_alone or what == "inputs" else symbol.name)
            aliases[name := _unique(next(keys, own), aliases)] = symbol.name
            return str(name)

        return Ports(what, _tree.mapped(name_for, tree), aliases)

    @property
    def layers(self) -> list[Layer]:
        """In Keras's order, which the weights follow: the farthest from an output first."""
        depths: dict[Any, int] = {}
        for node in reversed(self.nodes):
            depth = depths[node.layer] = max(depths.get(node, 0), depths.get(node.layer, 0))
            for source in node.inputs.values():
                depths[source._node] = max(depths.get(source._node, 0), depth + 1)
        visited = dict.fromkeys(node.layer for node in self._visits)
        ordered = sorted(visited, key=lambda layer: -depths[layer])
        own_inputs = [x._node.layer for x in self.inputs if not x._node.inputs]
        return own_inputs + [layer for layer in ordered if not isinstance(layer, Operation)]

    def wire(self, name: str, seed: int) -> _native.Model:
        """The same calls again, from inputs that have the model's own names."""
        inputs = [
            _native.Symbol(port, x._symbol.shape[1:], x.dtype)
            for port, x in zip(self.input_ports.names, self.inputs, strict=True)
        ]
        symbols = dict(zip(self.inputs, inputs, strict=True))
        for node in self.nodes:
            given = {port: symbols[x] for port, x in node.inputs.items()}
            for port, made in node.layer._handle().on_symbols(given, node.training).items():
                symbols.setdefault(KerasTensor(node, port), made)
        outputs = {
            port: symbols[x] for port, x in zip(self.output_ports.names, self.outputs, strict=True)
        }
        model = _native.wire(inputs, outputs, name, seed)
        model.takes_any_size = any(None in x.shape[1:] for x in self.inputs)
        return model

    def conformed(self, name: str, x: Value) -> Value:
        """As Keras does, it adds or drops a last axis of size 1, and converts the dtype."""
        wanted = self.inputs[self.input_ports.names.index(name)]
        if x.ndim == wanted.ndim - 1 and wanted.shape[-1] == 1:
            x = x[..., None]
        elif x.ndim == wanted.ndim + 1 and x.shape[-1] == 1:
            x = x[..., 0]
        is_narrowed = wanted.dtype == "int32" and str(x.dtype) == "int64"
        needs_cast = wanted.dtype not in ("float32", str(x.dtype)) and not is_narrowed
        return (
            (ops.cast(x, wanted.dtype) if hasattr(x, "_handle") else x.astype(wanted.dtype))
            if needs_cast
            else x
        )

    # A graph as data: inputs by name, calls whose sources are pairs of a call's number and an
    # output's name, and outputs. The library's networks have the same form.

    @classmethod
    def _replayed(
        cls, inputs: dict[str, KerasTensor], calls: Any, outputs: Any, structures: Any
    ) -> Self:
        results: list[dict[str, KerasTensor]] = []

        def found(sources: Mapping[str, Any]) -> dict[str, KerasTensor]:
            return {
                port: (results[i] if i >= 0 else inputs)[name]
                for port, (i, name) in sources.items()
            }

        for layer, sources, training in calls:
            results.append(layer._record(found(sources), training))
        ends = found(outputs)
        if not structures:
            structures = [
                list(inputs) if len(inputs) > 1 else next(iter(inputs)),
                {n: n for n in ends} if len(ends) > 1 else next(iter(ends)),
            ]
        graph = cls(_tree.mapped(inputs.get, structures[0]), _tree.mapped(ends.get, structures[1]))
        graph.input_ports = Ports("inputs", structures[0])
        aliases = {name: x.name for name, x in ends.items()}
        graph.output_ports = Ports("outputs", structures[1], aliases)
        return graph

    @classmethod
    def of(cls, handle: _native.Layer, structures: Any = None) -> Self:
        inputs = {
            name: Input(shape, dtype=dtype, name=name)
            for name, (shape, dtype) in handle.network_inputs().items()
        }
        calls = [(_core.python_layer_for(layer), *rest) for layer, *rest in handle.network_calls()]
        return cls._replayed(inputs, calls, handle.network_outputs(), structures)

    def structures(self) -> list[Any]:
        return [self.input_ports.structure, self.output_ports.structure]

    def get_config(self) -> dict[str, Any]:
        layers = list(dict.fromkeys(node.layer for node in self.nodes))
        numbers = {node: i for i, node in enumerate(self.nodes)}
        inputs = dict(zip(self.inputs, self.input_ports.names, strict=True))

        def sources(named: Any) -> dict[str, list[Any]]:
            return {
                port: [-1, inputs[x]] if x in inputs else [numbers[x._node], x._output]
                for port, x in named
            }

        return {
            "inputs": {name: [list(x.shape[1:]), x.dtype] for x, name in inputs.items()},
            "layers": _config.serialize(layers),
            "calls": [
                [layers.index(n.layer), sources(n.inputs.items()), n.training] for n in self.nodes
            ],
            "outputs": sources(zip(self.output_ports.names, self.outputs, strict=True)),
            "structures": self.structures(),
        }

    @classmethod
    def from_config(cls, config: Mapping[str, Any]) -> Self:
        layers = _config.deserialize(config["layers"])
        inputs = {
            n: InputLayer(shape, dtype=dtype, name=n).output
            for n, (shape, dtype) in config["inputs"].items()
        }
        calls = [(layers[number], *rest) for number, *rest in config["calls"]]
        return cls._replayed(inputs, calls, config["outputs"], config["structures"])
