"""How a Python layer's arguments pass through the library, which knows named tensors alone.

A lone argument that is all tensors travels under names that spell its structure. Any other call's
tensors are numbered, and one more name is "@" and the call as JSON. So a saved model holds it too.
"""

import functools
import inspect
import json
import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from .. import _config, _tree
from .._errors import wrong_type
from .._symbolic import KerasTensor
from .._tensor import Operators

if TYPE_CHECKING:
    from ._layer import Layer

Call = tuple[tuple[Any, ...], dict[str, Any]]


def named_symbols(call: Call) -> dict[str, KerasTensor]:
    args, kwargs = call
    is_plain = len(args) == 1 and not kwargs
    if is_plain and all(isinstance(leaf, KerasTensor) for leaf in _tree.leaves(args)):
        return _tree.by_name(args[0], "input")
    named: dict[str, KerasTensor] = {}

    def number(leaf: Any) -> Any:
        if isinstance(leaf, KerasTensor):
            named[name := str(len(named))] = leaf
            return {"class_name": "__tensor__", "config": name}
        if isinstance(leaf, Operators):
            raise wrong_type(
                f"{leaf!r} cannot go beside a symbolic tensor.",
                "Compute with it in the call method of a layer that holds it.",
            )
        return None

    spelled = "@" + json.dumps(_config.serialize(call, number))
    return {**named, spelled: named["0"]}


def call_from(named: dict[str, Any]) -> Call:
    if (spelled := list(named)[-1]).startswith("@"):
        return _config.deserialize(json.loads(spelled[1:]), {"__tensor__": named.get})  # type: ignore[no-any-return]
    tree = _tree.from_names(named, "input")
    return (list(tree) if isinstance(tree, tuple) else tree,), {}


@functools.lru_cache(maxsize=1024)
def parameters_of(function: Callable[..., Any]) -> tuple[str, ...]:
    """The named ones, after `self`."""
    found = list(inspect.signature(function).parameters.values())[1:]
    return tuple(p.name for p in found if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD))


@functools.lru_cache(maxsize=1024)
def positions_of(function: Callable[..., Any]) -> tuple[str, ...]:
    """Those of them that can be given by position."""
    found = list(inspect.signature(function).parameters.values())[1:]
    return tuple(p.name for p in found if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD))


@dataclass
class Pending:
    """A call on traced tensors. It goes round the library, so its arguments may be anything."""

    layer: "Layer"
    call: Call
    result: Any = None


class _Stacks(threading.local):
    def __init__(self) -> None:
        self.pending: list[Pending] = []
        #: The Python layers whose `call` is running, the innermost last.
        self.callers: list[Layer] = []


stacks = _Stacks()
