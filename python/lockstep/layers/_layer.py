"""The base of all layers."""

import functools
import weakref
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from .. import _arrays, _config, _native, _tree, initializers, regularizers
from .._checked import checked
from .._errors import error, refuse, wrong_state
from .._function import evaluate
from .._symbolic import KerasTensor, Node
from .._tensor import Operators, Tensor, Value, floats, is_tracing, paused, traced
from .._variable import Variable
from . import _calls, _core
from ._calls import Call, stacks

_PLAIN = str, int, float, type(None)


def _marks_as_built(build: Callable[..., None]) -> Callable[..., None]:
    @functools.wraps(build)
    def build_once(self: "Layer", *args: Any, **kwargs: Any) -> None:
        with paused():
            build(self, *args, **kwargs)
        self.built = True

    return build_once


def _attributes(path: str, value: Any) -> Iterator[tuple[str, Any]]:
    if not _tree.is_nested(value):
        yield path, value
        return
    for key, item in value.items() if hasattr(value, "items") else enumerate(value):
        if not isinstance(item, _PLAIN):
            yield from _attributes(f"{path}.{key}".replace("/", "."), item)


class Layer(_config.Configurable):
    """The base of your own layers: override `call`, and for weights `build`.

    `call` runs while a step is traced, and not when it runs. Layers and variables that are
    attributes, in lists and dicts too, belong to this one. A layer can also be called on NumPy
    arrays, which traces and runs it at once.

    Example:
        class Scale(lockstep.Layer):
            def build(self, input_shape):
                self.factor = self.add_weight(shape=input_shape[-1:], initializer="ones")

            def call(self, x):
                return x * self.factor
    """

    _augments = False

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        _core.register(_config.name_of(cls))
        if "build" in vars(cls) and not cls.__module__.startswith("lockstep."):
            cls.build = _marks_as_built(cls.build)  # type: ignore[method-assign]

    def __init__(
        self,
        *,
        activity_regularizer: Any = None,
        trainable: bool = True,
        name: str | None = None,
        **kwargs: Any,
    ) -> None:
        #: The shape of one example, for the first layer of a Sequential.
        self._given_input_shape = kwargs.pop("input_shape", None)
        if "input_dim" in kwargs:
            self._given_input_shape = (kwargs.pop("input_dim"),)
        refuse(type(self).__name__, kwargs)
        given = None if isinstance(name, _config.DefaultName) else name
        self._core = _core.Core(given, _core.snake_case(type(self).__name__))
        self.activity_regularizer = regularizers.get(activity_regularizer)
        _core.bind_to_python(self)
        self._core.handle.set_trainable(bool(trainable), False)

    def __getattr__(self, name: str) -> Any:
        if name == "_core":
            raise wrong_state(f"{type(self).__name__}.__init__ must first call super().__init__().")
        # A property's own AttributeError leads here too, and is raised again.
        return object.__getattribute__(self, name)

    def build(self, input_shape: Any) -> None:
        """Makes the weights before the first call, from the shape of its first argument."""

    def call(self, *args: Any, **kwargs: Any) -> Any:
        """The computation, in `lockstep.ops`. It may take a keyword `training`."""
        raise NotImplementedError(f"{type(self).__name__} has no call method.")

    def get_config(self) -> dict[str, Any]:
        """The keywords that make it again. By default they are those that it was made with."""
        if type(self).get_config is Layer.get_config:
            return {**super().get_config(), **self._common_config(only_given=True)}
        return self._common_config()

    def _common_config(self, only_given: bool = False) -> dict[str, Any]:
        config = {"name": self.name, "trainable": self.trainable}
        if self.activity_regularizer is not None:
            config["activity_regularizer"] = self.activity_regularizer
        return {k: v for k, v in config.items() if not only_given or k in self._arguments[1]}

    @property
    def name(self) -> str:
        """The one that it was given, or else one from its kind and its place in its model."""
        return self._core.name or _config.DefaultName(self._core.place or self._core.stem)

    @property
    def built(self) -> bool:
        """Whether it has made its weights."""
        return self._core.is_built or self._core.handle.was_called

    @built.setter
    def built(self, value: bool) -> None:
        self._core.is_built = value

    @property
    def trainable(self) -> bool:
        """Setting it freezes or unfreezes all inside the layer, from the next step on."""
        return self._core.handle.trainable

    @trainable.setter
    def trainable(self, value: bool) -> None:
        self._core.handle.set_trainable(bool(value), True)
        for layer in self._sublayers():
            layer.trainable = value

    dtype = compute_dtype = variable_dtype = "float32"

    # Weights

    @checked
    def add_weight(
        self,
        shape: Sequence[int] | None = None,
        initializer: Any = None,
        dtype: Any = None,
        trainable: bool = True,
        *,
        regularizer: Any = None,
        name: str | None = None,
        **kwargs: Any,
    ) -> Variable:
        """Makes a weight of this layer's. Floats start as "glorot_uniform", and others as zeros."""
        refuse("add_weight", kwargs)
        if isinstance(shape, str):
            raise error("add_weight's first argument is the shape.", f"Write name={shape!r}.")
        handle, sizes = self._core.handle, tuple(() if shape is None else shape)
        taken, stem = handle.own_weights(), (name or "variable").replace("/", ".")
        name = next(
            n for i in range(len(taken) + 1) if (n := f"{stem}_{i}" if i else stem) not in taken
        )
        if _arrays.dtype_name(dtype or "float32") != "float32":
            made = Variable(initializer or "zeros", sizes, dtype, name=name)
            handle.attach_weight(name, made._handle)
            self._core.variables[made._handle.key] = made
            return made
        first = initializers._as_native(initializer or "glorot_uniform")
        penalty = regularizers.get(regularizer)
        factors = regularizers._factors(penalty)
        made = self._core.variable(
            handle.add_weight(name, sizes, first, trainable, *factors or (0, 0))
        )
        made.regularizer = None if factors else penalty
        return made

    def _parts(self, kind: type) -> dict[str, Any]:
        """The attributes of a class, by their paths, each once."""
        found: dict[int, tuple[str, Any]] = {}
        for name, value in list(vars(self).items()):
            for path, part in () if isinstance(value, _PLAIN) else _attributes(name, value):
                if isinstance(part, kind) and part is not self:
                    found.setdefault(id(part), (path, part))
        return dict(found.values())

    def _sublayers(self) -> list["Layer"]:
        return list(self._parts(Layer).values())

    def _all_layers(self) -> list["Layer"]:
        """This one and all inside it, parents first."""
        inside = (each for layer in self._sublayers() for each in layer._all_layers())
        return list(dict.fromkeys((self, *inside)))

    def _attach_parts(self) -> None:
        """Tells the library of the attributes, whose names become those in the weights' paths."""
        core = self._core
        for path, layer in self._parts(Layer).items():
            core.handle.attach(path, layer._core.handle)
            layer._core.place = layer._core.place or path
        known = {entry[0].key for entry in core.handle.own_weights().values()}
        for path, variable in self._parts(Variable).items():
            if variable._handle.key not in known and not any(
                variable._handle.key in layer._core.variables for layer in self._all_layers()
            ):
                core.handle.attach_weight(path, variable._handle)
                core.variables[variable._handle.key] = variable

    def _own_weights(self) -> list[Variable]:
        """As in Keras, those that can be trained come first."""
        self._attach_parts()
        entries = sorted(self._core.handle.own_weights().values(), key=lambda entry: not entry[1])
        return [self._core.variable(entry[0]) for entry in entries]

    @property
    def weights(self) -> list[Variable]:
        """Its own and those of the layers inside it, in Keras's order."""
        every = (weight for layer in self._all_layers() for weight in layer._own_weights())
        return list({weight._handle.key: weight for weight in every}.values())

    @property
    def trainable_weights(self) -> list[Variable]:
        """Those that are neither frozen nor mere state."""
        return [weight for weight in self.weights if weight.trainable]

    @property
    def non_trainable_weights(self) -> list[Variable]:
        """The others."""
        return [weight for weight in self.weights if not weight.trainable]

    variables = weights
    trainable_variables = trainable_weights
    non_trainable_variables = non_trainable_weights

    def get_weights(self) -> list[_arrays.Array]:
        """A copy of each of `weights`."""
        return [weight.numpy() for weight in self.weights]

    def set_weights(self, weights: Sequence[Any]) -> None:
        """Sets each of `weights`, or on an error none."""
        own = self.weights
        if len(weights) != len(own):
            hint = "" if self.built else "Call it once first, so that it makes its weights."
            raise error(f'"{self.name}" has {len(own)} weights, but got {len(weights)}.', hint)
        for variable, value in zip(own, weights, strict=True):
            if np.shape(value) != variable.shape:
                raise error(
                    f'"{variable.path}" has the shape {variable.shape}, but got {np.shape(value)}.'
                )
        for variable, value in zip(own, weights, strict=True):
            variable.assign(value)

    def count_params(self) -> int:
        """The number of elements in its weights."""
        return sum(int(np.prod(weight.shape)) for weight in self.weights)

    # Losses

    def add_loss(self, loss: Value) -> None:
        """In `call`: adds the sum of a tensor to the loss of `fit`."""
        if not is_tracing() or not _native.is_in_a_layer():
            raise wrong_state("add_loss works only in a layer's call method.")
        for each in _tree.leaves(loss):
            _native.add_loss(floats(each))

    def _added_losses(self) -> list[Value]:
        """A layer that a step has called directly is inside no other."""
        own = [Tensor(loss) for loss in self._core.handle.added_losses()]
        return own or [loss for layer in self._sublayers() for loss in layer._added_losses()]

    @property
    def losses(self) -> list[Value]:
        """What its last call gave to `add_loss`, and the penalty of each trainable weight."""
        found = self._added_losses() if is_tracing() else list(self._core.losses)
        seen, handles = set(), [layer._core.handle for layer in self._all_layers()]
        for handle in handles:
            if handle.key not in seen:
                seen.add(handle.key)
                handles.extend(handle.children().values())
                found += [
                    regularizers.L1L2(l1, l2)(Variable._of(weight))
                    for weight, _, l1, l2 in handle.own_weights().values()
                    if (l1 or l2) and weight.trainable
                ]
        return found

    def _add_penalties(self, result: Any, is_first_call: bool) -> None:
        for weight in self._own_weights() if is_first_call else ():
            if weight.regularizer is not None and weight.trainable:
                self.add_loss(weight.regularizer(weight))
        for output in _tree.leaves(result) if self.activity_regularizer is not None else ():
            self.add_loss(self.activity_regularizer(output) / (output.shape or (1,))[0])

    # Calls

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        """Calls it on tensors, on symbols or on NumPy arrays. Inner layers inherit `training`."""
        if "training" in (names := _calls.positions_of(type(self).call)[: len(args)]):
            kwargs = {**dict(zip(names[1:], args[1:], strict=False)), **kwargs}
            args = args[:1]
        training = kwargs.pop("training", None)
        training = None if training is None else bool(training)
        if (
            args
            and isinstance(args[0], list)
            and all(isinstance(leaf, int | float | np.generic) for leaf in _tree.leaves(args[0]))
        ):
            args = (np.asarray(args[0]), *args[1:])
        if any(isinstance(leaf, KerasTensor) for leaf in _tree.leaves((args, kwargs))):
            return self._on_symbols((args, kwargs), training)
        if training is None and not stacks.callers and self._only_augments():
            training = True
        if is_tracing():
            return self._on_tensors((args, kwargs), training)

        def once(call: Call) -> Any:
            return self._on_tensors(call, training), self._added_losses()

        near = (weight._handle for weight in self.weights)
        strategy = self._core.strategy or _native.strategy_in_scope()
        result, self._core.losses = evaluate(once, ((args, kwargs),), None, near, strategy)
        return result

    def _only_augments(self) -> bool:
        """As in Keras, such a layer or model acts when it is called by itself."""
        return any(layer._augments for layer in self._all_layers()) and not self.weights

    def _handle(self) -> _native.Layer:
        """The one that it will keep, if that can be made yet."""
        return self._core.handle

    def _record(
        self, inputs: dict[str, KerasTensor], training: bool | None
    ) -> dict[str, KerasTensor]:
        symbols = {name: x._symbol for name, x in inputs.items()}
        node = Node(self, inputs, training, self._handle().on_symbols(symbols, training))
        self._core.nodes.append(weakref.ref(node))
        return node.outputs()

    def _on_symbols(self, call: Call, training: bool | None) -> Any:
        return _tree.from_names(self._record(_calls.named_symbols(call), training), "output")

    def _on_tensors(self, call: Call, training: bool | None) -> Any:
        def as_tensor(leaf: Any) -> Any:
            is_numbers = _arrays.is_array(leaf) and not isinstance(leaf, Operators)
            return Tensor(traced(leaf)) if is_numbers else leaf

        stacks.pending.append(pending := _calls.Pending(self, _tree.mapped(as_tensor, call)))
        try:
            self._core.handle.on_tensors({}, training)
        finally:
            stacks.pending.pop()
        return pending.result

    def _enter(self, inputs: dict[str, _native.Tensor]) -> dict[str, _native.Tensor]:
        """Where the library calls a Python layer."""
        given = {name: Tensor(x) for name, x in inputs.items()}
        pending = _calls.Pending(self, _calls.call_from(given)) if given else stacks.pending[-1]
        args, kwargs = pending.call
        names = _calls.positions_of(type(self).call)
        if not self.built:
            self._build_for({**dict(zip(names, args, strict=False)), **kwargs} or {"": args[0]})
        self._attach_parts()
        if "training" in _calls.parameters_of(type(self).call):
            kwargs = {**kwargs, "training": _native.is_training()}
        stacks.callers.append(self)
        try:
            with paused(False):
                is_first_call = not self._core.handle.added_losses()
                pending.result = self.call(*args, **kwargs)
                self._add_penalties(pending.result, is_first_call)
        finally:
            stacks.callers.pop()
        outputs = _tree.by_name(pending.result, "output").items()
        return {name: traced(x) for name, x in outputs if isinstance(x, Operators | np.ndarray)}

    def _build_for(self, arguments: dict[str, Any]) -> None:
        """A `build` of several arguments names each after one of `call`'s, as in `query_shape`."""
        shapes = {
            k: _tree.mapped(lambda x: getattr(x, "shape", None), v) for k, v in arguments.items()
        }
        if type(self).build.__module__.startswith("lockstep."):
            return
        wanted = _calls.parameters_of(type(self).build)
        if len(wanted) > 1:
            self.build(**{name: shapes.get(name.removesuffix("_shape")) for name in wanted})
        else:
            self.build(next(iter(shapes.values())))

    def _saved_settings(self) -> dict[str, Any]:
        return _core.saved_settings(self)

    # Its place in a functional model

    def _first_node(self) -> Node:
        for reference in self._core.nodes:
            if (node := reference()) is not None:
                return node
        raise AttributeError(f'the layer "{self.name}" has not been called in a functional model.')

    @property
    def input(self) -> Any:
        """The symbol that it was first called on, or a list of several."""
        node = self._first_node()
        given = [x for name, x in (node.inputs or node.outputs()).items() if name[0] != "@"]
        return given[0] if len(given) == 1 else given

    @property
    def output(self) -> Any:
        """The symbol that its first call gave."""
        return _tree.from_names(self._first_node().outputs(), "output")

    def compute_output_shape(self, input_shape: Any) -> Any:
        """The shape of its result for an input of this shape. That builds it."""
        from ._input import inputs_shaped

        return _tree.mapped(lambda x: x.shape, self(inputs_shaped(input_shape)))

    def __repr__(self) -> str:
        return f"<{type(self).__name__} name={self.name}>"
