"""Compiling, fitting, scoring and predicting."""

import os
from collections.abc import Mapping, Sequence
from typing import Any, Self

from .. import _arrays, _config, _native, _tree, metrics, ops, optimizers
from .._checked import checked
from .._errors import choice, error, refuse, wrong_state, wrong_type
from .._function import gradients
from .._tensor import Value
from ..callbacks import Callback, History
from ..callbacks._hooks import Hooks
from ..layers import Layer, _core
from . import _feeding
from ._compiled import Compiled
from ._feeding import Feed
from ._graph import Graph, Ports
from ._network import Network

FLIPS = {None: 0, "none": 0, "left_right": 1, "all": 2}


class Model(Network):
    """Layers that can be compiled, fitted and saved: from `inputs` and `outputs`, or as a subclass.

    Args:
        seed: Keys the first weights, dropout and the order of arrays. By default it is the next one
            after `utils.set_random_seed`, so that models differ and a rerun repeats them.

    Example:
        inputs = lockstep.Input((4,))
        model = lockstep.Model(inputs, lockstep.layers.Dense(3, "softmax")(inputs))
        model.compile("adam", "sparse_categorical_crossentropy", metrics=["accuracy"])
        model.fit(x, y, epochs=10, validation_split=0.2)
    """

    def __init__(
        self, inputs: Any = None, outputs: Any = None, *, name: str | None = None, **kwargs: Any
    ) -> None:
        super().__init__(inputs, outputs, name=name, **kwargs)
        self._compiled: Compiled | None = None
        #: A callback sets it to end `fit`.
        self.stop_training = False
        self.history: History | None = None
        for method in ("predict_step", "make_train_function"):
            if hasattr(self, method):
                raise wrong_type(
                    f"Lockstep never calls {method}.", "Put that code in call or train_step."
                )

    def compile(
        self,
        optimizer: Any = "rmsprop",
        loss: Any = None,
        loss_weights: Any = None,
        metrics: Any = None,
        weighted_metrics: Any = None,
        *,
        mix: Any = None,
        **kwargs: Any,
    ) -> None:
        """Says how to train and score, inside a strategy's scope or outside it. Weights stay.

        Args:
            loss: A name, a `Loss` or a function of `(y_true, y_pred)`. It, `loss_weights` and the
                lists of metrics may be given for each output, as a list or a dict by name.
            weighted_metrics: Those in which `sample_weight` counts.
            mix: `image.MixUp()` or `image.CutMix()`, for the training batches.
        """
        refuse("compile", kwargs)
        options = {
            "loss": loss,
            "loss_weights": loss_weights,
            "metrics": metrics,
            "weighted_metrics": weighted_metrics,
            "mix": mix,
        }
        compiled = Compiled(
            self, optimizers.get("rmsprop" if optimizer is None else optimizer), options
        )
        if self._model_graph is not None and not self._has_own_call():
            compiled.settle(self._model_graph.output_ports)
        self._compiled, self.optimizer, self.loss = compiled, compiled.optimizer, loss

    @property
    def compiled(self) -> bool:
        """Whether `compile` has been called."""
        return self._compiled is not None

    def _compiled_for(self, call: str) -> Compiled:
        if self._compiled is None:
            raise wrong_state(f"{call} needs a loss.", "First call model.compile(optimizer, loss).")
        return self._compiled

    def _overrides(self, method: str) -> bool:
        return getattr(type(self), method) is not getattr(Model, method)

    @checked
    def fit(
        self,
        x: Any = None,
        y: Any = None,
        batch_size: int | None = None,
        epochs: int = 1,
        verbose: Any = "auto",
        callbacks: Sequence[Callback] | None = None,
        validation_split: float = 0.0,
        validation_data: Any = None,
        shuffle: bool = True,
        class_weight: Any = None,
        sample_weight: Any = None,
        initial_epoch: int = 0,
        steps_per_epoch: int | None = None,
        validation_steps: int | None = None,
        validation_batch_size: int | None = None,
        **kwargs: Any,
    ) -> History:
        """Trains on from its weights and its optimizer's state. Ctrl-C ends it after a step.

        Args:
            x: Arrays, in the structure of the model's inputs; or without `y`, a `data.Dataset`,
                a `PyDataset`, or anything with a length and items. A dataset's examples are
                `(x, y)`, `(x, y, sample_weight)`, or a dict by the names of inputs and outputs.
            batch_size: The whole batch, on any number of replicas. By default it is 32.
            verbose: 0 for silence, 1 for a bar, and 2 for a line after each epoch.
            validation_split: The share of the arrays' last rows that is scored and not trained on.
            shuffle: For arrays and items. A `Dataset` has its own stage for that.
            class_weight: A dict from classes to factors on their losses, or one for each output.
        """
        refuse("fit", kwargs)
        compiled = self._compiled_for("fit")
        given, held_out = (x, y, sample_weight), validation_data
        if held_out is not None:
            held_out = _feeding.unpack(tuple(held_out) if isinstance(held_out, list) else held_out)
        elif validation_split:
            given, held_out = _feeding.split_off(given, validation_split)
        with self._model_lock:
            training = Feed(self, given, batch_size)
            compiled.settle(training.outputs)
            hooks = Hooks(self, [*(callbacks or ()), history := History()], verbose)
            # A further call goes on to another order, unless it takes up an earlier one.
            turn = (
                0 if initial_epoch or hooks.checkpoints[0] else int(compiled.optimizer.iterations)
            )
            batches = training.batches((training.model.seed + turn) % 2**64 if shuffle else None)
            trains, scores = compiled.own_steps()
            weighted = set() if trains else set(training.weight_features())
            validation = validation_batches = None
            if held_out is not None:
                is_batched = getattr(held_out[0], "batch_size", None) or hasattr(
                    held_out[0], "_batches"
                )
                feed = Feed(
                    self,
                    held_out,
                    validation_batch_size or (None if is_batched else batches.batch_size),
                )
                validation_batches = feed.batches(steps=validation_steps)
                validation = (
                    validation_batches._handle if scores else feed.renamed(validation_batches, True)
                )
                weighted |= set() if scores else set(feed.weight_features())
            compiled.bind(training.model, weighted, class_weight)
            _feeding.note_images(training.model, x, self._has_own_classes)
            self.history = history._without_model()
            named = batches._handle if trains else training.renamed(batches, True)
            hooks.fit(
                training.model,
                named,
                validation,
                range(initial_epoch, epochs),
                steps_per_epoch,
                getattr(x, "on_epoch_end", None),
            )
        return history

    @checked
    def evaluate(
        self,
        x: Any = None,
        y: Any = None,
        batch_size: int | None = None,
        verbose: Any = "auto",
        sample_weight: Any = None,
        steps: int | None = None,
        callbacks: Sequence[Callback] | None = None,
        return_dict: bool = False,
    ) -> Any:
        """Scores every example once. It gives the loss, or a list of it and the other scores."""
        compiled = self._compiled_for("evaluate")
        with self._model_lock:
            feed = Feed(self, (x, y, sample_weight), batch_size)
            compiled.settle(feed.outputs)
            batches, is_own = feed.batches(steps=steps), compiled.own_steps()[1]
            weighted = set() if is_own else set(feed.weight_features())
            hooks = Hooks(self, callbacks or (), verbose)
            compiled.bind_for_scoring(feed.model, weighted)
            scores = hooks.evaluate(
                feed.model, batches._handle if is_own else feed.renamed(batches, True)
            )
        return scores if return_dict else self._listed(scores)

    @checked
    def predict(
        self,
        x: Any,
        batch_size: int | None = None,
        verbose: Any = "auto",
        steps: int | None = None,
        callbacks: Sequence[Callback] | None = None,
        *,
        keep: Sequence[str] = (),
        probabilities: bool = False,
        flips: str | None = None,
    ) -> Any:
        """The outputs for every example, in order, as NumPy arrays in the structure of the outputs.

        Args:
            keep: Features of a dataset, such as "id", to get row for row. It then gives a dict.
            probabilities: Give the softmax of logits, or for one unit their sigmoid.
            flips: "left_right" or "all", to average over mirrored copies of the images.
        """
        with self._model_lock:
            feed = Feed(self, (x, None, None), batch_size)
            batches = feed.batches(steps=steps)
            arguments = (
                feed.renamed(batches, False),
                list(keep),
                probabilities,
                choice("flips", flips, FLIPS),
            )
            found = Hooks(self, callbacks or (), verbose).predict(feed.model, *arguments)
        named = {name: _arrays.from_native(array, name) for name, array in found.items()}
        return named if keep else feed.outputs.pack(named)

    def predict_on_batch(self, x: Any) -> Any:
        """`predict`, for one batch."""
        return self.predict(x, _rows_in(x), 0)

    def test_on_batch(
        self, x: Any, y: Any = None, sample_weight: Any = None, return_dict: bool = False
    ) -> Any:
        """`evaluate`, for one batch."""
        return self.evaluate(x, y, _rows_in(x), 0, sample_weight, return_dict=return_dict)

    def train_on_batch(
        self,
        x: Any,
        y: Any = None,
        sample_weight: Any = None,
        class_weight: Any = None,
        return_dict: bool = False,
    ) -> Any:
        """One step of `fit`. It gives that batch's scores."""
        history = self.fit(
            x,
            y,
            _rows_in(x),
            verbose=0,
            shuffle=False,
            class_weight=class_weight,
            sample_weight=sample_weight,
        )
        scores = {name: values[0] for name, values in history.history.items()}
        return scores if return_dict else self._listed(scores)

    def _listed(self, scores: Mapping[str, float]) -> Any:
        """In Keras's order: the total, each output's loss, `metrics`, and the others by name."""
        losses = [f"{name}_loss" for name in self._compiled_for("evaluate").losses]
        names = dict.fromkeys(("loss", *losses, *(m.name for m in self.metrics), *sorted(scores)))
        listed = [scores[name] for name in names if name in scores]
        return listed[0] if len(listed) == 1 else listed

    # Steps of your own

    def train_step(self, data: Any) -> Mapping[str, Any]:
        """Override it to change a step of `fit`. It is traced, and written for the whole batch.

        It returns the scores by name: results of metrics, or tensors whose means are wanted.
        """
        x, y, sample_weight = _feeding.unpack(data)
        y_pred = self(x, training=True)
        loss = self.compute_loss(x=x, y=y, y_pred=y_pred, sample_weight=sample_weight)
        ops.check(
            ops.isfinite(loss),
            "the loss is {}. Lower the learning rate, and look for NaN in the data.",
            loss,
        )
        self.optimizer.apply(gradients(loss, weights := self.trainable_weights), weights)
        return self._count(loss, x, y, y_pred, sample_weight)

    def test_step(self, data: Any) -> Mapping[str, Any]:
        """The same for `evaluate` and validation."""
        x, y, sample_weight = _feeding.unpack(data)
        y_pred = self(x, training=False)
        loss = self.compute_loss(x=x, y=y, y_pred=y_pred, sample_weight=sample_weight)
        return self._count(loss, x, y, y_pred, sample_weight)

    def _count(
        self, loss: Value, x: Any, y: Any, y_pred: Any, sample_weight: Any
    ) -> Mapping[str, Any]:
        self._compiled_for("a step").loss_tracker.update_state(loss, _rows_in(x))
        return self.compute_metrics(x, y, y_pred, sample_weight)

    def _by_output(
        self, y: Any, y_pred: Any, sample_weight: Any
    ) -> dict[str, tuple[Any, Any, Any]]:
        """For each output that has a loss or a metric: its target, itself, and sample weights."""
        compiled = self._compiled_for("compute_loss")
        ports = compiled.outputs or Ports(
            "outputs", _tree.from_names({n: n for n in _tree.by_name(y_pred, "output")}, "output")
        )
        compiled.settle(ports)
        wanted = [name for name in ports.names if compiled.losses[name] or compiled.metrics[name]]
        if not wanted:
            return {}
        if y is None:
            raise error(
                "the loss needs targets, but the data has none.", "Give y, or pairs of (x, y)."
            )
        is_whole = len(list(_tree.leaves(y))) == len(ports.names) and not isinstance(y, Mapping)
        some = ports if is_whole else Ports("outputs", wanted, ports.aliases)
        outputs, targets = ports.match(y_pred, "y_pred"), some.match(y, "y")
        weights = (
            some.match(sample_weight)
            if _tree.is_nested(sample_weight)
            else dict.fromkeys(wanted, sample_weight)
        )
        return {name: (targets[name], outputs[name], weights[name]) for name in wanted}

    def compute_loss(
        self,
        x: Any = None,
        y: Any = None,
        y_pred: Any = None,
        sample_weight: Any = None,
        training: bool = True,
    ) -> Value:
        """The compiled losses, times their weights, plus `losses`."""
        compiled, terms = self._compiled_for("compute_loss"), list(self.losses)
        for name, arguments in self._by_output(y, y_pred, sample_weight).items():
            if (loss := compiled.losses[name]) is not None:
                terms.append(compiled.loss_weights[name] * ops.mean(loss(*arguments)))
        if not terms:
            raise wrong_state("there is no loss.", "Give compile one, or call add_loss in a layer.")
        return sum(map(ops.sum, terms))

    def compute_metrics(
        self, x: Any, y: Any, y_pred: Any, sample_weight: Any = None
    ) -> Mapping[str, Any]:
        """Updates the compiled metrics, and gives the result of every metric."""
        compiled = self._compiled_for("compute_metrics")
        for name, (target, output, weights) in self._by_output(y, y_pred, sample_weight).items():
            for metric, is_weighted in compiled.metrics[name]:
                metric.update_state(target, output, sample_weight=weights if is_weighted else None)
        return self.get_metrics_result()

    def _labelled_metrics(self) -> dict[str, "metrics.Metric"]:
        compiled = self._compiled_for("a step")
        return {
            compiled.label(name, m): m
            for name, listed in compiled.metrics.items()
            for m, _ in listed
        }

    @property
    def metrics(self) -> list["metrics.Metric"]:
        """A mean named "loss", the compiled metrics, and those that its layers hold."""
        own = [m for layer in self._all_layers() for m in layer._parts(metrics.Metric).values()]
        compiled = self._compiled.all_metrics() if self._compiled else []
        return [m for m in compiled if all(m.name != other.name for other in own)] + own

    def get_metrics_result(self) -> dict[str, Any]:
        """The result of each of `metrics`, by name."""
        labelled = self._labelled_metrics() if self._compiled else {}
        others = {m.name: m for m in self.metrics if m not in labelled.values()}
        return {name: metric.result() for name, metric in (others | labelled).items()}

    def reset_metrics(self) -> None:
        """Resets each of `metrics`."""
        for metric in self.metrics:
            metric.reset_state()

    # Saving

    @checked
    def save(
        self, filepath: "str | os.PathLike[str]", overwrite: bool = True, **kwargs: Any
    ) -> None:
        """Writes a folder of that name, which `load_model` opens.

        If the library has all of its layers, C++, `Run` and the tool open it too. It holds how the
        model was compiled, but not the optimizer's state: see `callbacks.BackupAndRestore`.
        """
        from ._saving import save

        refuse("save", kwargs)
        with self._model_lock:
            save(self, os.fspath(filepath), overwrite)

    def save_weights(self, filepath: "str | os.PathLike[str]", overwrite: bool = True) -> None:
        """Writes the weights alone. The file is in the safetensors format, whatever its name."""
        if not overwrite and os.path.lexists(filepath):
            raise error(f"{filepath} exists already.", "Pass overwrite=True.", "already_exists")
        self._weights_model().save_weights(os.fspath(filepath))

    def load_weights(self, filepath: "str | os.PathLike[str]", **kwargs: Any) -> None:
        """Sets every weight by its path, from a saved model or a file; or on an error none."""
        refuse("load_weights", kwargs)
        self._weights_model().load_weights(os.fspath(filepath))

    @checked
    def export(
        self, filepath: "str | os.PathLike[str]", format: str, *, batch_size: int = 1
    ) -> None:
        """Writes it for other programs.

        Args:
            format: "onnx" for any batch size, "stablehlo" text for one `batch_size`, or a
                backbone's weights for "timm".
        """
        model, file = self._library_model(), os.fspath(filepath)
        formats = {
            "onnx": lambda: model.export_onnx(file),
            "stablehlo": lambda: model.export_stablehlo(file, batch_size),
            "timm": lambda: model.export_timm(file),
        }
        choice("format", format, formats)()

    def get_config(self) -> dict[str, Any]:
        """For a functional model its layers and their calls, and for a subclass its keywords."""
        is_own = type(self).get_config is not Model.get_config
        if self._model_graph is not None and type(self) is Model:
            return {"name": self.name, "graph": self._model_graph.get_config()}
        if is_own:
            return self._common_config()
        return {**_config.Configurable.get_config(self), **self._common_config(only_given=True)}

    @classmethod
    def from_config(
        cls, config: dict[str, Any], custom_objects: Mapping[str, Any] | None = None
    ) -> Self:
        """A new model with new weights, from what `get_config` gave."""
        with _config.given_objects(custom_objects):
            if cls is not Model:
                return cls(**config)
            model = cls(name=config["name"])
            model._take_graph(Graph.from_config(config["graph"]))
            return model


def _rows_in(x: Any) -> int:
    return len(
        next(_tree.leaves(x if hasattr(next(_tree.leaves(x)), "_handle") else _arrays.as_arrays(x)))
    )


def clone_model(model: Model) -> Model:
    """A model of the same structure, with new weights."""
    return _config.deserialize(_config.serialize(model))  # type: ignore[no-any-return]


def _around_network(handle: _native.Layer) -> Layer:
    return Model._around(handle)


_core.WRAPPERS["model"] = _around_network
