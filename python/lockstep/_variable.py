"""State that lives between steps."""

from typing import Any

import numpy as np

from . import _arrays, _native, initializers
from ._errors import error, refuse
from ._tensor import Operators, Value, as_dtype, is_tracing, paused


class Variable(Operators):
    """An array that a step can read and change. It lives on the strategy whose scope it is made in.

    Outside a step it acts as a NumPy array.

    Args:
        initializer: Its first value, or an initializer, which needs `shape`.
        dtype: By default that of the value. Only a float can be trained.
    """

    def __init__(
        self,
        initializer: Any,
        shape: tuple[int, ...] | None = None,
        dtype: Any = None,
        trainable: bool = True,
        *,
        name: str | None = None,
        **kwargs: Any,
    ) -> None:
        refuse("Variable", kwargs)
        if isinstance(initializer, str) or callable(initializer):
            if shape is None:
                raise error("a Variable with an initializer needs a shape.")
            with paused():
                initializer = initializers.get(initializer)(tuple(shape), dtype=dtype or "float32")
        value = np.asarray(initializer)
        value = value.astype(_arrays.dtype_name(dtype or value.dtype), order="C")
        self._handle = _native.Variable(name or "variable", value, trainable)
        self._shape: tuple[int, ...] = value.shape
        self.regularizer: Any = None

    @classmethod
    def _of(cls, handle: _native.Variable, shape: tuple[int, ...] | None = None) -> "Variable":
        """`shape` is the one that Keras gives the same elements, where that is another."""
        made = cls.__new__(cls)
        made._handle, made._shape, made.regularizer = handle, shape or handle.shape, None
        return made

    @property
    def shape(self) -> tuple[int, ...]:
        """The size of each axis."""
        return self._shape

    @property
    def dtype(self) -> str:
        """Such as "float32"."""
        return self._handle.dtype

    @property
    def path(self) -> str:
        """Its place in its model, such as "dense/kernel"."""
        return self._handle.name

    @property
    def name(self) -> str:
        """The last part of its path."""
        return self.path.rpartition("/")[2]

    @property
    def trainable(self) -> bool:
        """Whether it is among its layer's `trainable_weights`. A change holds at once."""
        return self._handle.trainable

    @trainable.setter
    def trainable(self, value: bool) -> None:
        self._handle.trainable = bool(value)

    @property
    def value(self) -> Value:
        """A tensor inside a step, and else a NumPy array."""
        return self.reshape(self.shape) if is_tracing() else self.numpy()

    def numpy(self) -> _arrays.Array:
        """Outside a step: a copy of its numbers."""
        return np.reshape(self._handle.value(), self.shape)

    def assign(self, value: Value) -> None:
        """Replaces its value with one of the same shape. Nothing is compiled again."""
        given: Any = as_dtype(value, self.dtype) if is_tracing() else np.asarray(value, self.dtype)
        if given.shape != self.shape:
            raise error(
                f'the variable "{self.path}" has the shape {self.shape}, but got {given.shape}.'
            )
        if is_tracing():
            self._handle.assign(_native.reshape(given, self._handle.shape))
        else:
            self._handle.set_value(_arrays.to_native(given.reshape(self._handle.shape)))

    def assign_add(self, value: Value) -> None:
        """Adds to its value."""
        self.assign(self.value + value)

    def assign_sub(self, value: Value) -> None:
        """Subtracts from its value."""
        self.assign(self.value - value)

    def _read(self) -> _native.Tensor:
        value = self._handle.read()
        return value if value.shape == self.shape else _native.reshape(value, self.shape)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> _arrays.Array:
        if is_tracing():
            raise error(
                f'inside a step, the numbers of "{self.path}" would be read just once.',
                "Compute with the variable itself, through lockstep.ops.",
                "invalid_state",
            )
        return np.asarray(self.numpy(), dtype)

    def __bool__(self) -> bool:
        return bool(self.value)

    def __float__(self) -> float:
        return float(self.value)

    def __int__(self) -> int:
        return int(self.value)

    def __format__(self, spec: str) -> str:
        return format(self.numpy(), spec) if spec else repr(self)

    def __repr__(self) -> str:
        return f"<Variable path={self.path} shape={self.shape} dtype={self.dtype}>"
