"""Loading models, and naming your own classes and functions for that."""

from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from typing import Any, TypeVar

from . import _config
from .layers import Layer, _core
from .models import load_model

__all__ = [
    "custom_object_scope",
    "deserialize_keras_object",
    "load_model",
    "register_keras_serializable",
    "serialize_keras_object",
]

T = TypeVar("T")


def register_keras_serializable(
    package: str = "Custom", name: str | None = None
) -> Callable[[T], T]:
    """A decorator for a class or a function, under whose `package>name` models then save it."""

    def register(thing: Any) -> Any:
        thing._registered_as = f"{package}>{name or thing.__name__}"
        _config.remember(thing)
        if isinstance(thing, type) and issubclass(thing, Layer):
            _core.register(_config.name_of(thing))
        return thing

    return register


def custom_object_scope(custom_objects: Mapping[str, Any]) -> AbstractContextManager[None]:
    """In the `with` block, loading finds these classes and functions by their names."""
    return _config.given_objects(custom_objects)


def serialize_keras_object(obj: Any) -> Any:
    """A layer, a loss or the like, as what JSON can hold."""
    return _config.serialize(obj)


def deserialize_keras_object(config: Any, custom_objects: Mapping[str, Any] | None = None) -> Any:
    """The inverse of `serialize_keras_object`."""
    with _config.given_objects(custom_objects):
        return _config.deserialize(config)
