"""Nested tuples, lists and dicts of values, and their flat forms."""

import functools
import re
import weakref
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from ._errors import wrong_state

_LEVEL = "|"


@functools.lru_cache(maxsize=256)
def _nests(kind: type) -> bool:
    return issubclass(kind, tuple | list | Mapping)


def is_nested(value: Any) -> bool:
    return _nests(value.__class__)


def mapped(function: Callable[[Any], Any], tree: Any) -> Any:
    """The same structure, with the function's result for each leaf."""
    if isinstance(tree, Mapping):
        return {key: mapped(function, item) for key, item in tree.items()}
    if isinstance(tree, tuple | list):
        items = [mapped(function, item) for item in tree]
        if hasattr(tree, "_fields"):
            return type(tree)(*items)
        return items if isinstance(tree, list) else tuple(items)
    return function(tree)


def leaves(tree: Any) -> Iterator[Any]:
    if not is_nested(tree):
        yield tree
        return
    for item in tree.values() if isinstance(tree, Mapping) else tree:
        yield from leaves(item)


def by_name(tree: Any, stem: str) -> dict[str, Any]:
    """The leaves, under names from which `from_names` can make the tree again.

    A lone leaf is called `stem`, a sequence's items `stem_0` and so on, and a dict's by their keys.
    """
    if not is_nested(tree):
        return {} if tree is None else {stem: tree}
    is_dict = isinstance(tree, Mapping)
    named = {}
    for key, item in tree.items() if is_dict else enumerate(tree):
        head = str(key) if is_dict else f"{stem}_{key}"
        for rest, leaf in by_name(item, "item").items():
            named[head + _LEVEL + rest if is_nested(item) else head] = leaf
    return named


def from_names(named: Mapping[str, Any], stem: str) -> Any:
    if list(named) == [stem]:
        return named[stem]
    level: dict[str, Any] = {}
    for name, leaf in named.items():
        head, _, rest = name.partition(_LEVEL)
        level.setdefault(head, {})[rest or "item"] = leaf
    items = {head: from_names(inner, "item") for head, inner in level.items()}
    if not items or not all(re.fullmatch(stem + r"_\d+", head) for head in items):
        return items
    count = 1 + max(int(head.rpartition("_")[2]) for head in items)
    return tuple(items.get(f"{stem}_{i}") for i in range(count))


def weakly(function: Callable[..., Any], owner: list[Any] | None = None) -> Callable[..., Any]:
    """A stand-in for the library to keep, where the garbage collector cannot see.

    The function lives as long as `owner`. Without one it is a method, and lives with its object.
    """
    reference: Callable[[], Any]
    if owner is None:
        reference = weakref.WeakMethod(function)
    else:
        owner.append(function)
        reference = weakref.ref(function)

    def stand_in(*arguments: Any) -> Any:
        if (alive := reference()) is None:
            raise wrong_state("this uses a Python layer or function that has been deleted.")
        return alive(*arguments)

    return stand_in
