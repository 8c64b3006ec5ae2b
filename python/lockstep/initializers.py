"""The first values of weights, by Keras's names."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from . import _arrays, _config, _native, _seeds
from ._errors import wrong_type
from ._tensor import paused

__all__ = [
    "Constant",
    "GlorotNormal",
    "GlorotUniform",
    "HeNormal",
    "HeUniform",
    "Initializer",
    "LecunNormal",
    "LecunUniform",
    "Ones",
    "Orthogonal",
    "RandomNormal",
    "RandomUniform",
    "TruncatedNormal",
    "Zeros",
    "get",
]


class Initializer(_config.Configurable):
    """The base of your own: override `__call__`. A function of its arguments works too."""

    def __call__(self, shape: Sequence[int], dtype: Any = None) -> Any:
        """An array of that shape."""
        raise NotImplementedError


class _Drawn(Initializer):
    """Without a seed of its own, it draws by the model's seed and the weight's path."""

    _name = ""

    def __init__(self, seed: int | None = None) -> None:
        self.seed = seed

    def _make(self) -> _native.Initializer:
        return _native.initializer_named(self._name)

    def _draw(self, shape: Sequence[int], seed: int) -> Any:
        return self._make().draw(shape, seed if self.seed is None else self.seed)

    def __call__(self, shape: Sequence[int], dtype: Any = None) -> Any:
        values = self._draw(shape, _seeds.next_seed("draw"))
        return values.astype(_arrays.dtype_name(dtype or "float32"))


class Constant(Initializer):
    """One value everywhere, or an array that broadcasts to the weight."""

    def __init__(self, value: Any = 0.0) -> None:
        self.value = value

    def __call__(self, shape: Sequence[int], dtype: Any = None) -> Any:
        return np.full(shape, self.value, _arrays.dtype_name(dtype or "float32"))


class Zeros(Constant):
    """0 everywhere."""

    def __init__(self) -> None:
        super().__init__(0)


class Ones(Constant):
    """1 everywhere."""

    def __init__(self) -> None:
        super().__init__(1)


class RandomNormal(_Drawn):
    """From a normal distribution."""

    _name = "normal"

    def __init__(self, mean: float = 0.0, stddev: float = 0.05, seed: int | None = None) -> None:
        super().__init__(seed)
        self.mean, self.stddev = mean, stddev

    def _make(self) -> _native.Initializer:
        return _native.scaled_initializer(self._name, self.stddev)

    def _draw(self, shape: Sequence[int], seed: int) -> Any:
        return super()._draw(shape, seed) + np.float32(self.mean)


class TruncatedNormal(RandomNormal):
    """The same, but a value beyond twice `stddev` is drawn again."""

    _name = "truncated_normal"


class RandomUniform(RandomNormal):
    """From a uniform distribution."""

    _name = "uniform"

    def __init__(
        self, minval: float = -0.05, maxval: float = 0.05, seed: int | None = None
    ) -> None:
        super().__init__((minval + maxval) / 2, (maxval - minval) / 2, seed)
        self.minval, self.maxval = minval, maxval


class Orthogonal(_Drawn):
    """As a matrix with a column for each output: orthonormal columns, or rows if fewer."""

    def __init__(self, gain: float = 1.0, seed: int | None = None) -> None:
        super().__init__(seed)
        self.gain = gain

    def _make(self) -> _native.Initializer:
        return _native.scaled_initializer("orthogonal", self.gain)


class GlorotUniform(_Drawn):
    """Uniform, with variance 2 / (fan in + fan out)."""

    _name = "glorot_uniform"


class GlorotNormal(_Drawn):
    """Truncated normal, with variance 2 / (fan in + fan out)."""

    _name = "glorot_normal"


class HeUniform(_Drawn):
    """Uniform, with variance 2 / fan in."""

    _name = "he_uniform"


class HeNormal(_Drawn):
    """Truncated normal, with variance 2 / fan in."""

    _name = "he_normal"


class LecunUniform(_Drawn):
    """Uniform, with variance 1 / fan in."""

    _name = "lecun_uniform"


class LecunNormal(_Drawn):
    """Truncated normal, with variance 1 / fan in."""

    _name = "lecun_normal"


_BY_NAME = {name: globals()[name] for name in __all__ if name not in ("Initializer", "get")}


def get(identifier: Any) -> Callable[..., Any]:
    """An initializer, from itself, its class, or a name such as "he_normal"."""
    if isinstance(identifier, str):
        known = {**_BY_NAME, "uniform": RandomUniform, "normal": RandomNormal}
        identifier = _config.find("initializer", identifier, known)
    made = identifier() if isinstance(identifier, type) else _config.deserialize(identifier)
    if not callable(made):
        raise wrong_type(f"{identifier!r} is no initializer.", "For a value, use Constant(value).")
    return made  # type: ignore[no-any-return]


def _as_native(identifier: Any) -> _native.Initializer:
    """It is called when the weight is first needed."""
    initializer = get(identifier)

    def make(shape: tuple[int, ...], seed: int) -> Any:
        if isinstance(initializer, _Drawn) and type(initializer).__call__ is _Drawn.__call__:
            return _arrays.to_native(initializer._draw(shape, seed))
        with paused():
            return _arrays.to_native(np.asarray(initializer(shape, dtype="float32"), "float32"))

    return _native.Initializer(make)
