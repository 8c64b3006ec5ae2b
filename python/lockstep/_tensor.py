"""Values inside a step, and the operators that they share with variables and symbols."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NoReturn, TypeAlias

import numpy as np

from . import _arrays, _native
from ._errors import wrong_type

Value: TypeAlias = Any
"""A `Tensor` in a step, a `KerasTensor` while a model is wired up, and else a NumPy array. As an
argument it may also be a `Variable`, a number or a list of numbers."""

OPS: dict[str, Callable[..., Any]] = {}
"""Every op, by its name."""


class _Tracing(threading.local):
    is_paused = False


_tracing = _Tracing()


def is_tracing() -> bool:
    return not _tracing.is_paused and _native.is_tracing()


@contextmanager
def paused(is_paused: bool = True) -> Iterator[None]:
    """Meanwhile ops give numbers at once, even inside a trace, as they must in `build`."""
    outer, _tracing.is_paused = _tracing.is_paused, is_paused
    try:
        yield
    finally:
        _tracing.is_paused = outer


def _operator(name: str, is_reflected: bool = False) -> Callable[..., Value]:
    def apply(*operands: Value) -> Value:
        return OPS[name](*(operands[::-1] if is_reflected else operands))

    return apply


class Operators:
    """Python's operators and NumPy's indexing, as ops."""

    # So that `array + tensor` is ours to do.
    __array_priority__ = 100

    @property
    def shape(self) -> tuple[Any, ...]:
        """The size of each axis."""
        raise NotImplementedError

    @property
    def dtype(self) -> str:
        """Such as "float32"."""
        raise NotImplementedError

    @property
    def ndim(self) -> int:
        """The number of axes."""
        return len(self.shape)

    @property
    def T(self) -> Value:  # noqa: N802
        """With its axes in reverse order."""
        return OPS["transpose"](self)

    def reshape(self, *shape: Any) -> Value:
        """As `ops.reshape`."""
        return OPS["reshape"](self, shape[0] if len(shape) == 1 else shape)

    def astype(self, dtype: Any) -> Value:
        """As `ops.cast`."""
        return OPS["cast"](self, dtype)

    def __len__(self) -> int:
        if not self.shape or self.shape[0] is None:
            raise wrong_type(f"a value of shape {self.shape} has no length.")
        return int(self.shape[0])

    def __iter__(self) -> Iterator[Value]:
        return (self[i] for i in range(len(self)))

    def __getitem__(self, key: Any) -> Value:
        return OPS["get_item"](self, key)

    def __setitem__(self, key: Any, value: Any) -> NoReturn:
        raise wrong_type(
            "a part of a tensor cannot be assigned to.",
            "Make a new one, as in x = ops.where(mask, value, x).",
        )

    __add__, __radd__ = _operator("add"), _operator("add", True)
    __sub__, __rsub__ = _operator("subtract"), _operator("subtract", True)
    __mul__, __rmul__ = _operator("multiply"), _operator("multiply", True)
    __truediv__, __rtruediv__ = _operator("divide"), _operator("divide", True)
    __floordiv__, __rfloordiv__ = _operator("floor_divide"), _operator("floor_divide", True)
    __mod__, __rmod__ = _operator("mod"), _operator("mod", True)
    __pow__, __rpow__ = _operator("power"), _operator("power", True)
    __matmul__, __rmatmul__ = _operator("matmul"), _operator("matmul", True)
    __and__, __rand__ = _operator("bitwise_and"), _operator("bitwise_and", True)
    __or__, __ror__ = _operator("bitwise_or"), _operator("bitwise_or", True)
    __xor__, __rxor__ = _operator("bitwise_xor"), _operator("bitwise_xor", True)
    __lt__, __le__ = _operator("less"), _operator("less_equal")
    __gt__, __ge__ = _operator("greater"), _operator("greater_equal")
    __eq__, __ne__ = _operator("equal"), _operator("not_equal")
    __neg__, __abs__, __invert__ = _operator("negative"), _operator("abs"), _operator("logical_not")
    __hash__ = object.__hash__


class WithoutNumbers(Operators):
    """A value whose numbers do not exist yet."""

    __array_ufunc__ = None
    _what = "a traced tensor"

    def __bool__(self) -> NoReturn:
        raise wrong_type(
            f"{self._what} has no numbers yet, so it is neither true nor false.",
            "In the place of `a if condition else b`, write ops.where(condition, a, b), and in "
            "that of `and`, `or` and `not`, write &, | and ~.",
        )

    def _refuse(self, *_: Any, **__: Any) -> NoReturn:
        """An error, which says what to write instead."""
        raise wrong_type(
            f"{self._what} has no numbers yet, so NumPy and Python cannot compute with it.",
            "Use lockstep.ops. To see its numbers, return it from the step or call ops.print.",
        )

    __array__ = __float__ = __int__ = __index__ = numpy = item = _refuse


class Tensor(WithoutNumbers):
    """A value inside a step, with a dtype and a shape. It has numbers only while that runs."""

    def __init__(self, handle: _native.Tensor) -> None:
        self._handle = handle

    @property
    def shape(self) -> tuple[int, ...]:
        """The size of each axis, the whole batch's rows first."""
        return self._handle.shape

    @property
    def dtype(self) -> str:
        """Such as "float32"."""
        return self._handle.dtype

    def __repr__(self) -> str:
        return f"<Tensor shape={self.shape} dtype={self.dtype}>"


def traced(x: Value) -> _native.Tensor:
    """Any value, in the current trace."""
    if isinstance(x, Tensor):
        return x._handle
    if isinstance(x, Operators) and hasattr(x, "_read"):
        return x._read()  # type: ignore[no-any-return]
    if isinstance(x, tuple | list) and any(isinstance(item, Operators) for item in x):
        return traced(OPS["stack"](x))
    array = None if x is None or isinstance(x, str | bytes) else np.asarray(x)
    if array is None or array.dtype.kind not in "fiub":
        raise wrong_type(f"this needs a tensor, an array or a number, but got {type(x).__name__}.")
    narrow = array.astype(_arrays.dtype_name(array.dtype), order="C")
    if array.dtype.kind in "iu" and not np.array_equal(narrow, array):
        raise wrong_type("a step holds integers in 32 bits, and these do not fit.")
    return _native.constant(narrow)


def as_dtype(x: Value, dtype: str) -> _native.Tensor:
    handle = traced(x)
    return handle if handle.dtype == dtype else _native.cast(handle, dtype)


def floats(x: Value) -> _native.Tensor:
    return as_dtype(x, "float32")
