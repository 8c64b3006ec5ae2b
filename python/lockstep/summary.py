"""Logs for TensorBoard, from inside a step too. Each value is the whole batch's.

They go to the `Writer` that is in force when the step is called, or to `fit`'s `TensorBoard`.
"""

import os
import threading
from typing import Any, Self

from . import _arrays, _native
from ._checked import checked
from ._errors import wrong_state
from ._tensor import Value, is_tracing, traced

__all__ = ["Writer", "histogram", "image", "scalar"]


class _InForce(threading.local):
    def __init__(self) -> None:
        self.writers: list[_native.Writer] = []


_in_force = _InForce()


@checked
class Writer:
    """Writes an event file into a folder, for the length of a `with` block.

    Args:
        every: What steps log is kept only where `step` is a multiple of this.
    """

    def __init__(self, logdir: str | os.PathLike[str], *, every: int = 1) -> None:
        self._arguments = os.fspath(logdir), every
        self._handle = _native.Writer()

    def __enter__(self) -> Self:
        self._handle.open(*self._arguments)
        _in_force.writers.append(self._handle)
        return self

    def __exit__(self, *_: Any) -> None:
        _in_force.writers.remove(self._handle)
        self._handle.close()

    @property
    def step(self) -> int:
        """The number that summaries are logged under. Each step that logs first adds 1."""
        return self._handle.step

    @step.setter
    def step(self, value: int) -> None:
        self._handle.step = value


def _writer() -> _native.Writer:
    if not _in_force.writers:
        raise wrong_state(
            "outside a step, a summary needs a writer.", "Put it in `with summary.Writer(folder):`."
        )
    return _in_force.writers[-1]


def scalar(name: str, data: Value) -> None:
    """A point on the curve of that name."""
    if is_tracing():
        _native.log_scalar(name, traced(data))
    else:
        _writer().scalar(name, float(data))


def histogram(name: str, data: Value) -> None:
    """Of the finite elements."""
    if is_tracing():
        _native.log_histogram(name, traced(data))
    else:
        _writer().histogram(name, _arrays.to_native(data))


def image(name: str, data: Value, *, max_outputs: int = 3) -> None:
    """The first few of `[batch, height, width, 1 or 3]`: bytes, or floats from 0 to 1."""
    if is_tracing():
        _native.log_image(name, traced(data), max_outputs)
    else:
        _writer().image(name, _arrays.to_native(data[:max_outputs]))
