"""A dataset, and its stages."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from .. import _arrays, _native, _tree
from .._checked import checked
from .._errors import error, refuse, wrong_type

AUTOTUNE = -1
"""As in tf.data. Stages run in parallel and ahead of time without it."""


@dataclass(frozen=True)
class Stage:
    """A function of the library's for `Dataset.map`, such as `image.decode`. It needs no GIL."""

    _handle: _native.Stage


def _spread(function: Callable[..., Any], features: dict[str, Any], *more: Any) -> Any:
    example = _arrays.from_features(features)
    return function(*(example if isinstance(example, tuple) else (example,)), *more)


@checked
class Dataset:
    """Examples, as a plan of their order and a lazy getter. Each stage gives a new dataset.

    An example is a NumPy array, or a tuple or a dict of them. Strings are `bytes`, but for the
    feature "id". Each `for` loop over a dataset is its next epoch, with a new order and new random
    draws; `epoch` gives any one of them.
    """

    def __init__(
        self, handle: _native.Dataset, kept: Sequence[Any] = (), maps_batches: bool = False
    ) -> None:
        self._handle = handle
        #: The functions that the library refers to weakly.
        self._kept = list(kept)
        self._maps_batches = maps_batches
        #: For plain items, which `fit` shuffles as it does arrays.
        self._is_in_order = False
        self._epochs = itertools.count()
        #: Once it is batched: its examples, and what makes it from them again.
        self._made_from: tuple[Dataset, Callable[[Dataset], Dataset]] | None = None
        #: So that a cache can go before the shuffle.
        self._shuffle_of: tuple[Dataset, int, int | None] | None = None
        #: From `image_dataset_from_directory`, for the model that is fitted: how the images were
        #: brought to their size, and the labels' names until a `map` may have changed the labels.
        self._image_fit = ""
        self._classes: list[str] = []

    def _remakes(self, made: "Dataset", stage: Callable[["Dataset"], "Dataset"]) -> "Dataset":
        """Notes that `made` is `stage` of this one."""
        if self._made_from is not None:
            examples, earlier = self._made_from
            made._made_from = examples, lambda changed: stage(earlier(changed))
        return made

    def _on_examples(self, stage: Callable[["Dataset"], "Dataset"]) -> "Dataset":
        """A stage that follows `batch` goes before it."""
        examples, remake = self._made_from or (self, lambda changed: changed)
        made = remake(stage(examples))
        made._image_fit, made._classes = self._image_fit, self._classes
        return made

    def _then(self, handle: _native.Dataset, *kept: Any) -> "Dataset":
        made = Dataset(handle, [*self._kept, *kept], self._maps_batches)
        made._image_fit, made._classes = self._image_fit, self._classes
        return made

    @staticmethod
    def _of_features(features: dict[str, Any]) -> "Dataset":
        return Dataset(_native.arrays(features))

    @staticmethod
    def from_tensor_slices(tensors: Any) -> "Dataset":
        """An example for each row of some arrays. Those of 32 bits or bytes are not copied."""
        return Dataset._of_features(_arrays.to_features(tensors))

    @staticmethod
    def from_items(items: Any, *, skip_bad_records: bool = False) -> "Dataset":
        """From anything with a length and items, such as a PyTorch dataset.

        Several threads ask it for items. With `skip_bad_records`, one for which it or a later `map`
        raises `lockstep.Error` is passed over.
        """
        kept: list[Any] = []
        get = _tree.weakly(lambda position: _arrays.to_features(items[position]), kept)
        dataset = Dataset(_native.from_function(len(items), get, skip_bad_records), kept)
        dataset._is_in_order = True
        return dataset

    def map(
        self,
        map_func: Callable[..., Any] | Stage,
        num_parallel_calls: int | None = None,
        *,
        random: bool = False,
    ) -> "Dataset":
        """Applies a function to each example, or after `batch` to each whole batch, in NumPy.

        A tuple is spread over its arguments. It runs whenever the data is read, on several threads.

        Args:
            random: Give it a last argument, a `numpy.random.Generator` that is keyed by the seed,
                the epoch and the example. Draws from anywhere else differ from run to run.
        """
        refuse(
            "map",
            {}
            if num_parallel_calls in (None, AUTOTUNE)
            else {"num_parallel_calls": num_parallel_calls},
        )
        if isinstance(map_func, Stage):
            mapped = self._then(self._handle.map(map_func._handle, False))
            return self._remakes(mapped, lambda other: other.map(map_func))
        if not callable(map_func):
            raise wrong_type(f"map needs a function, but got {map_func!r}.")

        def apply(features: dict[str, Any], seed: int) -> dict[str, Any]:
            more = (np.random.default_rng(seed),) if random else ()
            return _arrays.to_features(_spread(map_func, features, *more))

        kept: list[Any] = []
        stage = _native.python_stage(_tree.weakly(apply, kept), random)
        mapped = self._then(self._handle.map(stage, self.batch_size is not None), *kept)
        mapped._maps_batches = self.batch_size is not None
        mapped._classes = []
        return self._remakes(mapped, lambda other: other.map(map_func, random=random))

    def filter(self, predicate: Callable[..., Any]) -> "Dataset":
        """Keeps some examples. It reads all of them now, once, so put it before costly stages."""
        kept: list[Any] = []
        return self._then(
            self._handle.filter(
                _tree.weakly(lambda example: bool(_spread(predicate, example)), kept)
            )
        )

    def cache(self) -> "Dataset":
        """Holds each example in memory once it has been read. It cannot follow a random `map`."""
        return self._on_examples(Dataset._cached)

    def _cached(self) -> "Dataset":
        if self._shuffle_of is None:
            return self._then(self._handle.cache())
        examples, window, seed = self._shuffle_of
        return examples._cached()._shuffled(window, seed)

    def shuffle(self, buffer_size: int | None = None, seed: int | None = None) -> "Dataset":
        """Puts all examples in a new order in each epoch. A `buffer_size` mixes only so far."""
        window = (buffer_size or 0) * (self.batch_size or 1)
        return self._on_examples(lambda d: d._shuffled(window, seed))

    def _shuffled(self, window: int, seed: int | None) -> "Dataset":
        shuffled = self._then(self._handle.shuffle(window))
        shuffled = shuffled if seed is None else shuffled.with_seed(seed)
        shuffled._shuffle_of = self, window, seed
        return shuffled

    def with_seed(self, seed: int) -> "Dataset":
        """Sets the seed of every shuffle and random stage, before or after this one. It is 0."""
        return self._on_examples(lambda d: d._then(d._handle.with_seed(seed)))

    def repeat(self, count: int | None = None) -> "Dataset":
        """Goes through the examples so many times, or for ever."""
        times = None if count == -1 else count
        return self._on_examples(lambda d: d._then(d._handle.repeat(times)))

    def take(self, count: int) -> "Dataset":
        """Keeps the first examples, or after `batch` the first batches."""
        return self._then(
            self._handle.take_batches(count) if self.batch_size else self._handle.take(count)
        )

    def skip(self, count: int) -> "Dataset":
        """Leaves out the first examples or batches. After a shuffle, use `data.split`."""
        rows = count * (self.batch_size or 1)
        return self._on_examples(lambda d: d._then(d._handle.skip(rows)))

    def shard(self, num_shards: int, index: int) -> "Dataset":
        """Keeps one example in so many. Replicas need no sharding: they share batches."""
        return self._then(self._handle.shard(index, num_shards))

    def zip(self, other: "Dataset") -> "Dataset":
        """Joins examples with another's, by position: dicts merge, and others make a pair."""
        sides = [self, other]
        if not all(isinstance(side.example(0), dict) for side in sides):
            sides = [
                self.map(lambda *x: (x if len(x) > 1 else x[0],)),
                other.map(lambda *x: (None, x if len(x) > 1 else x[0])),
            ]
        return sides[0]._then(sides[0]._handle.zip(sides[1]._handle), *sides[1]._kept)

    def concatenate(self, dataset: "Dataset") -> "Dataset":
        """These examples, and then those of another."""
        both = self._then(self._handle.concatenate(dataset._handle), *dataset._kept)
        both._classes = self._classes if self._classes == dataset._classes else []
        return both

    def batch(self, batch_size: int, drop_remainder: bool = False) -> "Dataset":
        """Groups examples into whole batches, whose size does not depend on the replicas."""
        batched = self._then(self._handle.batch(batch_size, drop_remainder))
        batched._made_from = self, lambda changed: changed.batch(batch_size, drop_remainder)
        return batched

    def prefetch(self, buffer_size: int = AUTOTUNE, *, threads: int = 0) -> "Dataset":
        """Sets how many batches are read ahead, by default 2, and by how many threads."""
        ahead = self._handle.prefetch(2 if buffer_size == AUTOTUNE else buffer_size, threads)
        return self._remakes(self._then(ahead), lambda d: d.prefetch(buffer_size, threads=threads))

    @property
    def batch_size(self) -> int | None:
        """None until `batch`."""
        return self._handle.batch_size or None

    def __len__(self) -> int:
        """The examples in an epoch, or after `batch` the batches."""
        if (count := self._count()) is None:
            raise wrong_type("an endless dataset has no length.")
        return count

    def __bool__(self) -> bool:
        return True

    def _count(self) -> int | None:
        return self._handle.batches() if self.batch_size else self._handle.examples

    def epoch(self, number: int) -> Iterator[Any]:
        """The examples or batches of one epoch, whose number keys their order and augmentation."""
        reader = _native.Reader(
            self._handle if self.batch_size else self._handle.batch(1, False), number
        )
        count = self._count()
        for position in itertools.count() if count is None else range(count):
            batch = _arrays.from_features(reader.read(position))
            yield (
                batch
                if self.batch_size
                else _tree.mapped(lambda a: a if a is None else a[0], batch)
            )

    def __iter__(self) -> Iterator[Any]:
        """The next epoch."""
        return self.epoch(next(self._epochs))

    as_numpy_iterator = __iter__

    def example(self, position: int) -> Any:
        """One example of epoch 0, as it is before `batch`."""
        return _arrays.from_features(self._handle.example(position))

    def column(self, feature: str) -> _arrays.Array:
        """One feature of every example, such as the labels."""
        return _arrays.from_native(self._handle.column(feature), feature)  # type: ignore[no-any-return]

    def skipped(self) -> list[str]:
        """Under `skip_bad_records`: what was wrong with each example skipped so far."""
        return self._handle.skipped()

    def _sample(self) -> dict[str, _arrays.Array]:
        """The features of a batch, by the library's names."""
        if self._maps_batches:
            features = _native.Reader(self._handle.prefetch(0, 0), 0).read(0)
            return {name: _arrays.from_native(a) for name, a in features.items()}
        example = self._handle.example(0)
        return {name: _arrays.as_numpy(_arrays.from_native(a))[None] for name, a in example.items()}


class PyDataset:
    """As in Keras: a base for a source of whole batches, all but the last of one size.

    Override `__len__` and `__getitem__`, and if you like `on_epoch_end`. It is read in order, on
    the thread that trains.
    """

    def __init__(self, **kwargs: Any) -> None:
        refuse("PyDataset", kwargs)

    def __len__(self) -> int:
        raise NotImplementedError

    def __getitem__(self, index: int) -> Any:
        raise NotImplementedError

    def on_epoch_end(self) -> None:
        """`fit` calls it after each epoch."""

    def _batches(self) -> Dataset:
        if len(self) == 0:
            raise error("the PyDataset has no batches.")
        size, last = (
            len(next(_tree.leaves(_arrays.as_arrays(self[i])))) for i in (0, len(self) - 1)
        )
        positions = Dataset.from_tensor_slices(np.arange((len(self) - 1) * size + last))
        return positions.batch(size).map(lambda rows: self[int(rows[0]) // size])
