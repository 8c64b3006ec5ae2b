"""What ties a Python layer to the library's, and makes either again from the other."""

import json
import re
import threading
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from .. import _config, _host, _native, _seeds, _tree
from .._errors import Error, error
from .._symbolic import Node
from .._variable import Variable

if TYPE_CHECKING:
    from ._layer import Layer

_PYTHON = "python."
_by_handle: "weakref.WeakValueDictionary[int, Layer]" = weakref.WeakValueDictionary()
WRAPPERS: dict[str, Callable[[_native.Layer], "Layer"]] = {}
"""By the library's kind of layer: what makes a Python layer around one. "" is for all others."""


class _Loading(threading.local):
    layers: list["Layer"] | None = None


_loading = _Loading()


@dataclass(eq=False)
class Core:
    """A layer's own state, in one attribute so that a subclass may use any other name."""

    #: The name that it was given, and the one that it has in its first model.
    name: str | None
    stem: str
    place: str | None = None
    #: What callers call. For a layer that the library has whole, it is `inner`.
    handle: _native.Layer = field(init=False)
    inner: _native.Layer | None = None
    variables: dict[int, Variable] = field(default_factory=dict)
    nodes: list["weakref.ref[Node]"] = field(default_factory=list)
    #: The losses that its last call on NumPy arrays added.
    losses: list[Any] = field(default_factory=list)
    #: Whatever the library refers to weakly.
    kept: list[Any] = field(default_factory=list)
    is_built: bool = False
    #: That of the scope that it was made in.
    strategy: _native.Strategy | None = field(default_factory=_native.strategy_in_scope)

    def variable(self, handle: _native.Variable, shape: tuple[int, ...] | None = None) -> Variable:
        if handle.key not in self.variables:
            self.variables[handle.key] = Variable._of(handle, shape)
        return self.variables[handle.key]


def snake_case(name: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "_", name).lower().strip("_")


def bind(layer: "Layer", handle: _native.Layer) -> None:
    layer._core.handle = handle
    _by_handle[handle.key] = layer


def bind_to_python(layer: "Layer") -> None:
    """Gives it a handle whose calls come back to it."""
    core = layer._core
    kind = _PYTHON + _config.name_of(type(layer))
    settings = _tree.weakly(layer._saved_settings)
    bind(layer, _native.python_layer(kind, core.name or "", _tree.weakly(layer._enter), settings))
    core.handle.label(core.stem, _seeds.next_seed("layer"))


def python_layer_for(handle: _native.Layer) -> "Layer":
    # A key is an address, which a handle that a layer has given up leaves free for another.
    if (known := _by_handle.get(handle.key)) is not None and known._core.handle.key == handle.key:
        return known
    return WRAPPERS.get(handle.kind, WRAPPERS[""])(handle)


def saved_settings(layer: "Layer") -> dict[str, Any]:
    """Layers in the config are saved as layers, so that one that is shared stays so."""
    inner: list[_native.Layer] = []

    def refer(thing: Any) -> Any:
        if not isinstance(getattr(thing, "_core", None), Core):
            return None
        inner.append(thing._handle())
        return {"class_name": "__layer__", "config": len(inner) - 1}

    try:
        return {"config": json.dumps(_config.serialize(layer.get_config(), refer)), "layers": inner}
    except Error as failure:
        # The weights are worth more than the config.
        _host.warn(
            f"load_model will refuse this model, but load_weights will work: {failure.problem}"
        )
        return {"unsaved": failure.problem}


def register(name: str) -> None:
    """Lets a saved model hold layers of the class that has this name when it is loaded."""

    def make(settings: dict[str, Any], _: str) -> _native.Layer:
        if "unsaved" in settings:
            hint = "Build the model in code, and call load_weights on it."
            raise error(f"{name} was saved without its config: {settings['unsaved']}", hint)
        special = {"__layer__": lambda i: python_layer_for(settings["layers"][i])}
        config = _config.deserialize(json.loads(settings["config"]), special)
        layer: Layer = _config.look_up(name).from_config(config)
        if _loading.layers is None:
            raise error("a model with Python layers must be opened by load_model or Run.")
        _loading.layers.append(layer)
        return layer._handle()

    _native.register_kind(_PYTHON + name, make)


@contextmanager
def loading() -> Iterator[list["Layer"]]:
    """Gives the Python layers that the library makes meanwhile, which nothing else holds."""
    outer, _loading.layers = _loading.layers, []
    try:
        yield _loading.layers
    finally:
        _loading.layers = outer
