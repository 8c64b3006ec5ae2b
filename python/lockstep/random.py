"""Random numbers, which are the same in every rerun and on any number of replicas.

Without a seed, each call in each step draws anew: in a layer, by the model's seed and the layer's
path. A `SeedGenerator` has a stream of its own, and an integer gives the same numbers every time.
"""

from typing import Any

import numpy as np

from . import _native, _seeds, ops
from ._function import op
from ._tensor import Tensor, Value, traced
from .ops._layout import sizes

__all__ = ["SeedGenerator", "dropout", "normal", "randint", "uniform"]


class SeedGenerator:
    """A stream of random numbers, to pass as a `seed`."""

    def __init__(self, seed: int | None = None) -> None:
        self._stream = _native.RandomStream(_seeds.next_seed("draw") if seed is None else seed)


Seed = int | SeedGenerator | None


def _key(seed: Seed) -> _native.Tensor:
    if isinstance(seed, SeedGenerator):
        return seed._stream.next_key()
    if seed is not None:
        return traced(np.array([seed % 2**32, (seed >> 32) % 2**32], "uint32"))
    return _native.random_key() if _native.is_in_a_layer() else _seeds.stream().next_key()


@op
def normal(
    shape: Any, mean: Value = 0.0, stddev: Value = 1.0, dtype: Any = None, seed: Seed = None
) -> Value:
    """From a normal distribution."""
    drawn = Tensor(_native.random_normal(_key(seed), sizes(shape)))
    return ops.cast(drawn * stddev + mean, dtype or "float32")


@op
def uniform(
    shape: Any, minval: Value = 0.0, maxval: Value = 1.0, dtype: Any = None, seed: Seed = None
) -> Value:
    """From `minval` up to, but not including, `maxval`."""
    drawn = Tensor(_native.random_uniform(_key(seed), sizes(shape)))
    return ops.cast(drawn * (maxval - minval) + minval, dtype or "float32")


@op
def randint(
    shape: Any, minval: Value, maxval: Value, dtype: Any = "int32", seed: Seed = None
) -> Value:
    """Integers from `minval` up to, but not including, `maxval`."""
    drawn = ops.floor(uniform(shape, minval, maxval, seed=seed))
    return ops.cast(ops.minimum(drawn, maxval - 1), dtype)


@op
def dropout(inputs: Value, rate: float, noise_shape: Any = None, seed: Seed = None) -> Value:
    """Zeroes each element with probability `rate`, and scales up the rest."""
    own = ops.shape(inputs)
    shape = [own[i - len(noise_shape)] if n is None else n for i, n in enumerate(noise_shape or ())]
    is_kept = uniform(shape or own, seed=seed) >= rate
    return ops.where(is_kept, ops.divide(inputs, 1 - rate), 0)
