"""What `fit`, `evaluate` and `predict` are given, as batches of named features."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from .. import _arrays, _native, _tree, data
from .._errors import error, wrong_type
from ._graph import Ports
from ._network import Network, signature_of

_DEFAULT_BATCH = 32


def unpack(batch: Any) -> tuple[Any, Any, Any]:
    """x, y and the sample weights, from a tuple of as many of them as there are."""
    if not isinstance(batch, tuple):
        return batch, None, None
    if not 1 <= len(batch) <= 3:
        raise error(
            f"a batch must be x, (x, y) or (x, y, sample_weight), but has {len(batch)} parts."
        )
    x, y, weights = (*batch, None, None)[:3]
    return x, y, weights


def split_features(features: Mapping[str, Any], inputs: Ports | None) -> tuple[Any, Any, Any]:
    """The same for a dict of features. Inputs go by name, or are "image" or "features"."""
    rest = dict(features)
    weights = rest.pop("sample_weight", None)
    if inputs is not None and all(inputs.key_in(rest, name) for name in inputs.names):
        return (
            inputs.pack({n: rest.pop(inputs.key_in(features, n) or n) for n in inputs.names}),
            rest,
            weights,
        )
    if inputs is None or len(inputs.names) == 1:
        for usual in ("image", "features"):
            if usual in rest:
                return rest.pop(usual), rest, weights
    if inputs is not None and len(rest) > 1:
        inputs.match(rest, "the dataset")
    return {key: value for key, value in rest.items() if key != "label"}, rest, weights


def _as_dataset(x: Any) -> data.Dataset | None:
    if isinstance(x, data.Dataset):
        return x
    if isinstance(x, data.PyDataset):
        return x._batches()
    if _arrays.is_array(x) or _tree.is_nested(x):
        return None
    if hasattr(x, "__len__") and hasattr(x, "__getitem__") and not isinstance(x, str):
        return data.Dataset.from_items(x)
    raise wrong_type(
        f"a {type(x).__name__} cannot feed a model.",
        "Give arrays, a lockstep.data.Dataset, a PyDataset, or anything with a length and items, "
        "such as a DataLoader's .dataset. For a path, use lockstep.train.",
    )


class Feed:
    """Data for one model. It builds a model that is not built yet."""

    def __init__(self, model: Network, given: tuple[Any, Any, Any], batch_size: int | None) -> None:
        x, y, weights = given
        self._dataset = _as_dataset(x)
        self._batch_size = batch_size
        if self._dataset is None:
            self._features = _tree.by_name(_arrays.as_arrays(given), "item")
            if any(array.ndim == 0 for array in self._features.values()):
                raise error("the data needs a row for each example, but a part of it is one value.")
        elif y is not None or weights is not None:
            raise error(
                "a dataset holds its own targets and weights.", "Leave out y and sample_weight."
            )
        else:
            self._features = self._dataset._sample()
        numeric = {
            name: name
            for name, a in self._features.items()
            if a.dtype != object or self._dataset is None
        }
        structure = _tree.from_names(numeric, "item")
        graph = None if model._has_own_call() else model._graph()
        self._is_by_name = isinstance(structure, Mapping)
        self.x, self.y, self.weights = (
            split_features(structure, graph.input_ports if graph else None)
            if self._is_by_name
            else unpack(structure)
        )
        example = _tree.mapped(self._first_row, self.x)
        graph = model._graph(example)
        self.model = model._library_model(signature_of(example))
        self.inputs, self.outputs = model._ports(self.model)
        self._sources = self.inputs.match(self.x)
        if self._dataset is None and graph is not None and not model._has_own_call():
            for name, source in self._sources.items():
                self._features[source] = graph.conformed(name, self._features[source])

    def _first_row(self, name: str | None) -> _arrays.Array:
        row = None if name is None else _arrays.to_native(self._features[name][:1])
        if not isinstance(row, np.ndarray):
            hint = "Convert strings first, and decode images with .map(lockstep.image.decode(...))."
            raise wrong_type("a model's inputs must be numbers.", hint)
        return row

    def weight_features(self) -> dict[str, str]:
        """By output: the feature that weighs its examples."""
        if self.weights is None:
            return {}
        if not _tree.is_nested(self.weights):
            return dict.fromkeys(self.outputs.names, self.weights)
        return self.outputs.match(self.weights, "sample_weight")

    def _targets(self) -> dict[str, str]:
        if self._is_by_name:
            keys = {name: self.outputs.key_in(self.y, name) for name in self.outputs.names}
            return {name: key for name, key in keys.items() if key is not None}
        if self.y is None:
            raise error(
                "the loss needs targets, but the data has none.", "Give y, or pairs of (x, y)."
            )
        return self.outputs.match(self.y, "y")

    def batches(self, shuffle_seed: int | None = None, steps: int | None = None) -> data.Dataset:
        """In the structure that the user gave. Only arrays and plain items are shuffled."""
        dataset = self._dataset
        if dataset is None:
            dataset = data.Dataset._of_features(
                {name: _arrays.to_native(a) for name, a in self._features.items()}
            )
        if shuffle_seed is not None and (self._dataset is None or dataset._is_in_order):
            dataset = dataset.shuffle(seed=shuffle_seed)
        if dataset.batch_size is None:
            dataset = dataset.batch(
                _DEFAULT_BATCH if self._batch_size is None else self._batch_size
            )
        elif self._batch_size not in (None, dataset.batch_size):
            raise error(
                f"batch_size is {self._batch_size}, but the dataset's is {dataset.batch_size}.",
                "Set only one of them.",
            )
        return dataset if steps is None else dataset.take(steps)

    def renamed(self, batches: data.Dataset, with_targets: bool) -> _native.Dataset:
        """With the names by which the library finds inputs, targets and weights."""
        sources = dict(self._sources)
        if with_targets:
            targets = self._targets()
            if clash := [n for n in targets if sources.get(n, targets[n]) != targets[n]]:
                raise error(
                    f'an input and an output are both named "{clash[0]}".', "Rename one of them."
                )
            sources |= targets
            sources |= {
                weights_for(name): source for name, source in self.weight_features().items()
            }
        return batches._handle.renamed(sources)


def weights_for(output: str) -> str:
    return f"sample_weight of {output}"


def split_off(given: tuple[Any, Any, Any], fraction: float) -> tuple[Any, Any]:
    """As in Keras, the last rows are for validation."""
    if _as_dataset(given[0]) is not None:
        raise error("validation_split needs arrays.", "For a dataset, use lockstep.data.split.")
    arrays = _arrays.as_arrays(given)
    lengths = {len(array) for array in _tree.leaves(arrays) if array is not None}
    if len(lengths) != 1:
        raise error(f"the arrays have different numbers of rows: {sorted(lengths)}.")
    cut = int(np.floor((rows := lengths.pop()) * (1 - fraction)))
    if not 0 < cut < rows:
        raise error(f"a validation_split of {fraction} leaves one part of {rows} rows empty.")

    def part(rows: slice) -> Any:
        return _tree.mapped(lambda array: array if array is None else array[rows], arrays)

    return part(slice(cut)), part(slice(cut, None))


def note_images(model: _native.Model, x: Any, has_own_classes: bool) -> None:
    """Keeps with a model what `Run`, the tool and an export need to know of its folder."""
    if not isinstance(x, data.Dataset) or not x._image_fit:
        return
    model.set_image_fit(x._image_fit)
    rows = [shape[1:] for shape in model.output_shapes().values()]
    if rows == [(len(x._classes),)] and not has_own_classes:
        model.set_classes(x._classes, "")
