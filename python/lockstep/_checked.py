"""Holds the arguments of public calls to their annotations, so that an error names the keyword."""

import functools
import inspect
import types
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, TypeVar, Union, get_args, get_origin

import numpy as np

from ._errors import wrong_type

T = TypeVar("T")

_WORDS = {int: "a whole number", float: "a number", str: "a string", bool: "True or False"}


def _choices(hint: Any) -> tuple[Any, ...]:
    return get_args(hint) if get_origin(hint) in (Union, types.UnionType) else (hint,)


@functools.cache
def _test_for(hint: Any) -> Callable[[Any], bool]:
    """Only numbers, strings, truth values and sequences of them are judged."""
    if len(choices := _choices(hint)) > 1:
        tests = [_test_for(each) for each in choices]
        return lambda value: any(fits(value) for fits in tests)
    if get_origin(hint) in (tuple, Sequence):
        fits = _test_for(get_args(hint)[0])
        return lambda value: _is_list(value) and all(map(fits, value))
    if hint in (str, types.NoneType):
        return lambda value: isinstance(value, hint)
    if hint is bool:
        return lambda value: isinstance(value, int | np.bool_) and value in (0, 1)
    if hint is int:
        return lambda value: isinstance(value, int | np.integer)
    if hint is float:
        return lambda value: hasattr(value, "__float__") and not getattr(value, "shape", ())
    return lambda _: True


def _is_list(value: Any) -> bool:
    is_sized = isinstance(value, Iterable) and hasattr(value, "__len__")
    return is_sized and not isinstance(value, str | Mapping)


def _described(hint: Any) -> str:
    if len(choices := _choices(hint)) > 1:
        return " or ".join(map(_described, choices))
    if get_origin(hint) in (tuple, Sequence):
        return f"a list or a tuple, each item {_described(get_args(hint)[0])}"
    return _WORDS.get(
        hint, "None" if hint is types.NoneType else f"a {getattr(hint, '__name__', hint)}"
    )


def _checked_function(function: Callable[..., Any]) -> Callable[..., Any]:
    code, hints = function.__code__, function.__annotations__
    positions = code.co_varnames[: code.co_argcount]
    owner = function.__qualname__.removesuffix(".__init__")

    def taken(name: str, value: Any) -> Any:
        hint = hints.get(name, Any)
        if type(value) is hint or hint is Any:
            return value
        if not _test_for(hint)(value):
            made = wrong_type(f"{owner} needs {name} as {_described(hint)}, but got {value!r}.")
            made.option = name
            raise made
        return bool(value) if hint is bool else value

    @functools.wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        named = {name: taken(name, value) for name, value in kwargs.items()}
        return function(*map(taken, positions, args), *args[len(positions) :], **named)

    return call


def checked(thing: T) -> T:
    """A decorator for a function, or for a class's `__init__` and its public methods."""
    if inspect.isfunction(thing):
        return _checked_function(thing)  # type: ignore[return-value]
    for name, member in list(vars(thing).items()):
        if inspect.isfunction(member) and (name == "__init__" or name[0] != "_"):
            setattr(thing, name, _checked_function(member))
    return thing
