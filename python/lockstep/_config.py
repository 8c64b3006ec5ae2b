"""Objects as JSON, and the classes and functions that a saved model may name."""

import functools
import inspect
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, Self

import numpy as np

from ._checked import checked
from ._errors import error, wrong_type

_known: dict[str, Any] = {}
_OURS = "lockstep."


class _Given(threading.local):
    objects: Mapping[str, Any] = {}


_given = _Given()


class DefaultName(str):
    """A name that nobody chose, and that a copy of the layer does not keep."""

    __slots__ = ()


def name_of(thing: Any) -> str:
    """What a saved model calls a class or a function."""
    module = getattr(thing, "__module__", "") + "."
    # These two have names that losses and activations have too.
    prefix = next(filter(module.startswith, (_OURS + "metrics.", _OURS + "ops.", _OURS)), "")
    usual: str = getattr(thing, "__name__", type(thing).__name__)
    return str(getattr(thing, "__dict__", {}).get("_registered_as", prefix + usual))


def remember(thing: Any) -> None:
    _known[name_of(thing)] = thing


def look_up(name: str) -> Any:
    for known in (_given.objects, _known):
        for spelling in (name, name.rpartition(">")[2]):
            if spelling in known:
                return known[spelling]
    raise error(
        f"the model needs {name}, which is not known here.",
        "Give it a name of its own, and pass it in custom_objects or put "
        "@register_keras_serializable() above it. Or build the model, and call load_weights.",
        "unknown_name",
    )


@contextmanager
def given_objects(objects: Mapping[str, Any] | None) -> Iterator[None]:
    outer, _given.objects = _given.objects, {**_given.objects, **(objects or {})}
    try:
        yield
    finally:
        _given.objects = outer


@functools.lru_cache(maxsize=1024)
def parameters(function: Any) -> Mapping[str, inspect.Parameter]:
    return inspect.signature(function).parameters


class Configurable:
    """An object that can be made again from its config, which is by default its arguments."""

    _arguments: tuple[tuple[Any, ...], dict[str, Any]]

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        remember(cls)
        if cls.__module__.startswith(_OURS) and "__init__" in vars(cls):
            cls.__init__ = checked(cls.__init__)  # type: ignore[method-assign]

    def __new__(cls, *args: Any, **kwargs: Any) -> Self:
        made = super().__new__(cls)
        made._arguments = args, kwargs
        return made

    def get_config(self) -> dict[str, Any]:
        """The keywords that make it again."""
        args, kwargs = self._arguments
        names = list(parameters(type(self).__init__))[1:]
        return {**dict(zip(names, args, strict=False)), **kwargs}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        """A new one, from what `get_config` gave."""
        return cls(**config)


def serialize(thing: Any, special: Callable[[Any], Any] = lambda _: None) -> Any:
    """What JSON can hold. `special` may give that for an object, or None."""

    def tagged(tag: str, config: Any) -> dict[str, Any]:
        return {"class_name": tag, "config": config}

    if isinstance(thing, DefaultName):
        return None
    if thing is None or isinstance(thing, bool | int | float | str):
        return thing
    if (own := special(thing)) is not None:
        return own
    if isinstance(thing, list | tuple):
        items = [serialize(item, special) for item in thing]
        return items if isinstance(thing, list) else tagged("__tuple__", items)
    if isinstance(thing, Mapping):
        items = [[key, serialize(item, special)] for key, item in thing.items()]
        return dict(items) if all(isinstance(k, str) for k in thing) else tagged("__dict__", items)
    if isinstance(thing, slice):
        return tagged("__slice__", serialize([thing.start, thing.stop, thing.step], special))
    if thing is Ellipsis:
        return tagged("__ellipsis__", None)
    if isinstance(thing, np.generic):
        return thing.item()
    if isinstance(thing, np.ndarray):
        return tagged("__numpy__", [thing.tolist(), thing.dtype.name])
    if isinstance(thing, np.dtype) or (isinstance(thing, type) and thing in np.ScalarType):
        return np.dtype(thing).name
    if isinstance(thing, Configurable):
        return tagged(name_of(type(thing)), serialize(thing.get_config(), special))
    if callable(thing):
        return tagged("__function__", name_of(thing))
    raise wrong_type(
        f"a {type(thing).__name__} cannot be saved in a config.",
        "Write a get_config that gives numbers, strings, lists, dicts and layers.",
    )


_PLAIN: dict[str, Callable[[Any], Any]] = {
    "__tuple__": tuple,
    "__dict__": dict,
    "__slice__": lambda parts: slice(*parts),
    "__ellipsis__": lambda _: Ellipsis,
    "__numpy__": lambda parts: np.array(*parts),
    "__function__": look_up,
}


def deserialize(data: Any, special: Mapping[str, Callable[[Any], Any]] | None = None) -> Any:
    """The inverse of `serialize`. `special` makes what has a "class_name" of its own."""
    if isinstance(data, list):
        return [deserialize(item, special) for item in data]
    if not isinstance(data, dict):
        return data
    if data.keys() != {"class_name", "config"}:
        return {key: deserialize(item, special) for key, item in data.items()}
    name = data["class_name"]
    make = {**_PLAIN, **(special or {})}.get(name) or look_up(name).from_config
    return make(deserialize(data["config"], special))


def find(what: str, name: str, known: Mapping[str, Any]) -> Any:
    """By a name in any letter case, with or without its underscores."""
    for spelling, thing in known.items():
        if spelling.replace("_", "").lower() == name.replace("_", "").lower():
            return thing
    raise error(f"there is no {what} {name!r}.", f"Choose from {', '.join(known)}.", "unknown_name")
