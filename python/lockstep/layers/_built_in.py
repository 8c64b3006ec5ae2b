"""The base of the layers that the library has itself."""

from collections.abc import Iterator
from typing import Any, ClassVar, Self

from .. import _arrays, _config, _native, _seeds, _tree, activations, initializers, regularizers
from .._errors import wrong_type
from .._tensor import Tensor, Value, traced
from .._variable import Variable
from ..ops._nn import is_same
from . import _core
from ._calls import Call
from ._input import inputs_shaped
from ._layer import Layer

# The library's names for settings, where they are not Keras's.
_SETTINGS = {
    **dict.fromkeys(("units", "filters", "output_dim"), "outputs"),
    **{"kernel_size": "size", "strides": "stride", "dilation_rate": "dilation"},
    **{"input_dim": "count", "pool_size": "window", "target_shape": "shape"},
}
_PAIRS = ("kernel_size", "strides", "dilation_rate", "pool_size", "size", "output_padding")
_VALID = [0, 0, 0, 0]


def _plain(value: Any) -> Any:
    return _tree.mapped(lambda leaf: leaf.item() if hasattr(leaf, "item") else leaf, value)


class BuiltIn(Layer):
    """It is the library's own layer, which C++ and the tool can load too, unless it needs Python:
    for an activation or a regularizer that the library lacks, or for a subclass's `call`."""

    _kind: ClassVar[str]
    #: The regularizer that the library applies, if it is an L1L2.
    _penalty: ClassVar[str] = ""
    #: The library's names for weights, where they are not those in Keras's keywords.
    _weight_names: ClassVar[dict[str, str]] = {}

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        if "_kind" in vars(cls):
            _core.WRAPPERS.setdefault(cls._kind, cls._around)

    def __init__(self, arguments: dict[str, Any], **settings: Any) -> None:
        """`arguments` are a subclass's `locals()`, and `settings` are for the library alone."""
        super().__init__(**arguments["kwargs"])
        self._given = {
            k: v for k, v in arguments.items() if k not in ("self", "kwargs", "__class__")
        }
        self._activation: Any = None
        self._regularizers: dict[str, Any] = {}
        for name, value in self._given.items():
            settings.update(self._settings_for(name, value))
        is_whole = (
            type(self).call.__module__.startswith("lockstep.")
            and type(self).__module__.startswith("lockstep.")
            and not (self._activation or self._regularizers or self.activity_regularizer)
        )
        name = (self._core.name or "") if is_whole else ""
        inner = self._core.inner = _native.built_in_layer(self._kind, settings, name)
        inner.label("", _seeds.next_seed("layer"))
        inner.set_trainable(self.trainable, True)
        if is_whole:
            self._become(inner)
        else:
            self._core.handle.attach("", inner)
        self._set_initializers(inner)

    def _become(self, handle: _native.Layer) -> None:
        self._core.inner, self._core.stem = handle, handle.kind
        self._core.name = handle.name or None
        _core.bind(self, handle)

    def _settings_for(self, name: str, value: Any) -> Iterator[tuple[str, Any]]:
        if name.endswith("_regularizer"):
            penalty = regularizers.get(value)
            if name == self._penalty and (factors := regularizers._factors(penalty)):
                yield from zip(("l1", "l2"), factors, strict=True)
            elif penalty is not None:
                self._regularizers[self._weight_for(name)] = penalty
        elif name == "activation":
            self.activation = activations.get(value)
            own = activations._native_name(self.activation)
            self._activation = None if own else self.activation
            yield name, own or "linear"
        elif not name.endswith("_initializer"):
            value = _arrays.pair(value, name) if name in _PAIRS and value is not None else value
            setattr(self, name, value)
            if name == "padding" and isinstance(value, str):
                value = "same" if is_same(value) else _VALID
            if value is not None:
                yield _SETTINGS.get(name, name), _plain(value)

    def _weight_for(self, keyword: str) -> str:
        stem = keyword.rpartition("_")[0]
        return self._weight_names.get(stem, stem)

    def _set_initializers(self, inner: _native.Layer) -> None:
        usual = next(c for c in type(self).__mro__ if c.__module__.startswith("lockstep."))
        for name, value in self._given.items():
            if name.endswith("_initializer") and value is not None:
                default = _config.parameters(usual)[name].default
                if value != default:
                    inner.set_initializer(self._weight_for(name), initializers._as_native(value))

    @classmethod
    def _around(cls, handle: _native.Layer) -> Self:
        settings, arguments = handle.config(), {}
        for name in _config.parameters(cls.__init__):
            if (value := settings.get(_SETTINGS.get(name, name))) not in (None, 0, [], [0, 0]):
                arguments[name] = "valid" if value == _VALID and name == "padding" else value
            elif isinstance(value, bool | float):
                arguments[name] = value
        if cls._penalty and (settings["l1"] or settings["l2"]):
            arguments[cls._penalty] = regularizers.L1L2(settings["l1"], settings["l2"])
        layer = cls.from_config(arguments)
        layer._become(handle)
        return layer

    def get_config(self) -> dict[str, Any]:
        own_config = type(self).get_config is not BuiltIn.get_config
        if own_config or type(self).__init__.__module__.startswith("lockstep."):
            return {**self._common_config(), **self._given}
        return {**super(Layer, self).get_config(), **self._common_config(only_given=True)}

    def _inner(self) -> _native.Layer:
        assert self._core.inner is not None
        return self._core.inner

    def _is_whole(self) -> bool:
        return self._core.inner is self._core.handle

    def _shape_of(self, path: str, shape: tuple[int, ...]) -> tuple[int, ...]:
        """The one that Keras gives a weight."""
        return shape

    def _named_weights(self) -> dict[str, Variable]:
        def walk(prefix: str, handle: _native.Layer) -> Iterator[tuple[str, Variable]]:
            for name, (weight, *_) in handle.own_weights().items():
                path = prefix + name
                variable = self._core.variable(weight, self._shape_of(path, weight.shape))
                variable.regularizer = self._regularizers.get(path)
                yield path, variable
            for name, child in handle.children().items():
                yield from walk(f"{prefix}{name}/", child)

        return dict(walk("", self._inner()))

    def _own_weights(self) -> list[Variable]:
        added = [] if self._is_whole() else super()._own_weights()
        return [*self._named_weights().values(), *added]

    def __getattr__(self, name: str) -> Any:
        """A weight is an attribute, such as `kernel`."""
        if name[0] != "_" and self._core.inner is not None:
            weights = self._named_weights()
            if (weight := weights.get(self._weight_names.get(name, name))) is not None:
                return weight
            if name == "bias" and weights:
                return None
        return super().__getattr__(name)

    def build(self, input_shape: Any) -> None:
        """Makes the weights for inputs of this shape."""
        symbols = self._named(inputs_shaped(input_shape))
        self._inner().on_symbols({name: x._symbol for name, x in symbols.items()}, None)

    def _named(self, inputs: Any, *args: Any, **kwargs: Any) -> dict[str, Any]:
        """The arguments of `call`, as the library's layer takes them."""
        if args or any(value is not None for value in kwargs.values()):
            extra = ", ".join(kwargs) or "a second argument"
            hint = "Give several inputs as one list."
            raise wrong_type(
                f"Lockstep's {type(self).__name__} cannot be called with {extra}.", hint
            )
        return _tree.by_name(inputs, "input")

    def call(self, *args: Any, training: bool | None = None, **kwargs: Any) -> Value:
        """For a subclass's `call` to use."""
        inputs = {name: traced(x) for name, x in self._named(*args, **kwargs).items()}
        outputs = self._inner().on_tensors(inputs, training).items()
        result = _tree.from_names({name: Tensor(x) for name, x in outputs}, "output")
        return self._activation(result) if self._activation else result

    def _on_symbols(self, call: Call, training: bool | None) -> Any:
        if not self._is_whole():
            return super()._on_symbols(call, training)
        named = self._named(*call[0], **call[1])
        if constants := [name for name, x in named.items() if not hasattr(x, "_symbol")]:
            from ._functions import beside

            anchor = next(x for x in named.values() if hasattr(x, "_symbol"))
            named.update({name: beside(anchor, named[name]) for name in constants})
        return _tree.from_names(self._record(named, training), "output")

    def _on_tensors(self, call: Call, training: bool | None) -> Any:
        if not self._is_whole():
            return super()._on_tensors(call, training)
        return BuiltIn.call(self, *call[0], training=training, **call[1])


class LibraryLayer(BuiltIn):
    """A layer of the library's that has no class here, such as a backbone."""

    _kind = ""

    @classmethod
    def _around(cls, handle: _native.Layer) -> Self:
        layer = cls.__new__(cls)
        Layer.__init__(layer)
        layer._given, layer._regularizers, layer._activation = {}, {}, None
        layer._become(handle)
        return layer

    def get_config(self) -> dict[str, Any]:
        return {"kind": self._inner().kind, "name": self.name, **self._inner().config()}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        settings = {key: value for key, value in config.items() if key not in ("kind", "name")}
        return cls._around(_native.built_in_layer(config["kind"], settings, config["name"] or ""))

    def _leaves(self) -> list[Layer]:
        """The layers inside it that hold no others, each named by its path."""

        def walk(prefix: str, handle: _native.Layer) -> Iterator[Layer]:
            for name, child in handle.children().items():
                if child.children():
                    yield from walk(f"{prefix}{name}/", child)
                else:
                    layer = _core.python_layer_for(child)
                    layer._core.name = prefix + name
                    yield layer

        self._core.kept[:] = walk("", self._inner())
        return list(self._core.kept)
