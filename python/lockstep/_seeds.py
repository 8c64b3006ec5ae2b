"""The seeds of new models and layers: all different, and the same in every run of a program."""

import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from . import _native

_GOLDEN_RATIO = 0x9E3779B97F4A7C15


class _Seeds:
    def __init__(self, seed: int) -> None:
        self.seed = seed
        self.drawn: Counter[str] = Counter()
        self.stream: _native.RandomStream | None = None


class _Own(threading.local):
    seeds: _Seeds | None = None


_shared = _Seeds(0)
_own = _Own()


def _current() -> _Seeds:
    return _own.seeds or _shared


def reset(seed: int) -> None:
    _current().__init__(seed)  # type: ignore[misc]


def next_seed(purpose: str) -> int:
    """The first model has the seed itself, as one in C++ that is given it."""
    seeds = _current()
    offset = seeds.drawn[purpose] + (("model", "layer", "draw").index(purpose) << 32)
    seeds.drawn[purpose] += 1
    return (seeds.seed + offset * _GOLDEN_RATIO) % 2**64


def stream() -> _native.RandomStream:
    """For random numbers that are drawn outside any layer."""
    seeds = _current()
    if seeds.stream is None:
        seeds.stream = _native.RandomStream(seeds.seed % 2**64)
    return seeds.stream


@contextmanager
def afresh() -> Iterator[None]:
    """Meanwhile this thread draws as a new process would, whatever has come before."""
    outer, _own.seeds = _own.seeds, _Seeds(_current().seed)
    try:
        yield
    finally:
        _own.seeds = outer
