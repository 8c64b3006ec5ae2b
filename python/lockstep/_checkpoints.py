"""Checkpoints for a loop of your own."""

import os
from typing import Any

from . import _arrays, _native
from ._checked import checked
from ._errors import wrong_type
from ._variable import Variable
from .layers import Layer
from .metrics import Metric, _BuiltIn
from .models import Model
from .optimizers import Optimizer


@checked
class Checkpoints:
    """A folder of checkpoints, which is locked while this lives. `fit` has `BackupAndRestore`.

    Args:
        keep: How many of the latest stay on disk.
        tracked: Built models and layers, optimizers, metrics and variables, by any names.

    Example:
        checkpoints = lockstep.Checkpoints("checkpoints", model=model, optimizer=optimizer)
        first = int((checkpoints.restore() or {"epoch": 0})["epoch"])
    """

    def __init__(self, folder: str | os.PathLike[str], *, keep: int = 3, **tracked: Any) -> None:
        handles: dict[str, Any] = {}
        strategy = _native.strategy_in_scope()
        for name, thing in tracked.items():
            if isinstance(thing, Model):
                strategy = thing.strategy._handle
            if isinstance(thing, Layer):
                handles[name] = thing._handle()
            elif isinstance(thing, Optimizer | Variable | _BuiltIn):
                handles[name] = thing._handle
            elif isinstance(thing, Metric):
                handles |= {f"{name}.{i}": each._handle for i, each in enumerate(thing.variables)}
            else:
                raise wrong_type(
                    f"a checkpoint cannot hold {name}={thing!r}.", "Give numbers to save as notes."
                )
        self._tracked = tracked
        self._handle = _native.Checkpoints(
            strategy or _native.Strategy(), os.fspath(folder), handles, keep
        )

    def save(self, **notes: Any) -> None:
        """Saves all that is tracked, and numbers of your own. The file is whole or absent."""
        self._handle.save({name: _arrays.to_native(value) for name, value in notes.items()})

    def restore(self) -> dict[str, _arrays.Array] | None:
        """Restores the latest one that is intact, and gives its notes. With none, it gives None."""
        return self._handle.restore()
