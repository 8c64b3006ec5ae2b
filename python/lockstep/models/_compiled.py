"""What `compile` was given, and how the library comes to use it."""

import weakref
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from .. import _native, _tree, losses, metrics, optimizers
from .._errors import error, wrong_type
from .._tensor import Operators, Tensor, paused, traced
from ._feeding import split_features, weights_for
from ._graph import Ports

if TYPE_CHECKING:
    from ._model import Model


def _for_each(outputs: Ports, given: Any, what: str, is_list: bool = False) -> dict[str, Any]:
    """By output, from one value for all, a list with one for each, or a dict for some."""
    names = outputs.names
    if isinstance(given, Mapping):
        keys = {name: outputs.key_in(given, name) for name in names}
        if unknown := [key for key in given if key not in keys.values()]:
            hint = f"Its outputs are {names}."
            raise error(
                f"{what} names {unknown[0]!r}, which is no output of the model.",
                hint,
                "unknown_name",
            )
        return {name: None if key is None else given[key] for name, key in keys.items()}
    if not isinstance(given, list | tuple) or (
        is_list and (len(names) == 1 or len(given) != len(names))
    ):
        return dict.fromkeys(names, given)
    if len(given) != len(names):
        raise error(f"{what} has {len(given)} entries, but the model has the outputs {names}.")
    # Keras sorts the keys of a dict of outputs.
    in_order = sorted(names) if isinstance(outputs.structure, Mapping) else names
    return {name: given[in_order.index(name)] for name in names}


def _is_users(thing: Any) -> bool:
    """Whether it might take a mean over the batch by itself, and so count rows of padding."""
    is_function = type(thing) in (losses._Function, metrics.MeanMetricWrapper)
    return (
        is_function
        or not type(thing).__module__.startswith("lockstep.")
        or getattr(thing, "reduction", "") == "sum"
    )


def _class_weights(given: Any, classes: int) -> list[float]:
    if not given:
        return []
    if not isinstance(given, Mapping) or not all(key in range(classes) for key in given):
        raise error(
            f"class_weight must map classes from 0 to {classes - 1} to weights, but is {given!r}."
        )
    return [float(given.get(number, 1)) for number in range(classes)]


class Compiled:
    def __init__(
        self, model: "Model", optimizer: optimizers.Optimizer, options: dict[str, Any]
    ) -> None:
        self._model = weakref.ref(model)
        self.optimizer = optimizer
        #: compile's other arguments. Names are checked now.
        self.options = options
        self._losses = _tree.mapped(
            lambda each: None if each is None else losses.get(each), options["loss"]
        )
        _tree.mapped(
            lambda each: each is None or metrics.get(each),
            (options["metrics"], options["weighted_metrics"]),
        )
        self.loss_tracker = metrics.Mean("loss")
        self.outputs: Ports | None = None
        self.losses: dict[str, losses.Loss | None] = {}
        self.loss_weights: dict[str, float] = {}
        #: By output, each with whether sample weights count in it.
        self.metrics: dict[str, list[tuple[metrics.Metric, bool]]] = {}
        self._bound: Any = None
        self._kept: list[Any] = []

    @property
    def model(self) -> "Model":
        model = self._model()
        assert model is not None
        return model

    def settle(self, outputs: Ports) -> None:
        """Shares the options out, once the outputs are known."""
        if self.outputs is not None and self.outputs.names == outputs.names:
            return
        self.losses = _for_each(outputs, self._losses, "loss")
        weights = _for_each(outputs, self.options["loss_weights"], "loss_weights")
        self.loss_weights = {name: 1.0 if w is None else float(w) for name, w in weights.items()}
        self.metrics = {name: [] for name in outputs.names}
        for what in ("metrics", "weighted_metrics"):
            for name, listed in _for_each(outputs, self.options[what], what, True).items():
                with paused():
                    made = [metrics.get(each) for each in _tree.leaves(listed) if each is not None]
                self.metrics[name] += [(metric, what != "metrics") for metric in made]
        for name, own in self.metrics.items():
            others = [m for key, listed in self.metrics.items() if key != name for m, _ in listed]
            if shared := [m.name for m, _ in own if m in others and _is_users(m)]:
                raise error(
                    f'one metric "{shared[0]}" cannot count several outputs.',
                    "Give each its own, in a dict.",
                )
        self.outputs = outputs

    def all_metrics(self) -> list[metrics.Metric]:
        return [
            self.loss_tracker,
            *(metric for listed in self.metrics.values() for metric, _ in listed),
        ]

    def label(self, output: str, metric: metrics.Metric) -> str:
        return f"{output}_{metric.name}" if len(self.metrics) > 1 else metric.name

    def own_steps(self) -> tuple[bool, bool]:
        """Whether training, and whether scoring, goes through the model's step in Python."""
        model = self.model
        needs_python = None in self.losses.values() or any(
            map(model._overrides, ("compute_loss", "compute_metrics"))
        )
        return needs_python or model._overrides("train_step"), needs_python or model._overrides(
            "test_step"
        )

    def bind(self, model: _native.Model, weighted: set[str], class_weight: Any = None) -> None:
        """Compiles the library's model, unless that has been done for the same arguments."""
        assert self.outputs is not None
        trains, scores = self.own_steps()
        if class_weight and trains:
            raise wrong_type("class_weight cannot reach a step of your own.", "Give sample_weight.")
        if self._bound == (key := (model.key, weighted, repr(class_weight))):
            return
        is_by_output = isinstance(class_weight, Mapping) and any(
            isinstance(k, str) for k in class_weight
        )
        by_class = _for_each(self.outputs, class_weight, "class_weight") if is_by_output else {}
        kept: list[Any] = []
        outputs = {}
        for name, loss in self.losses.items():
            listed = [
                metric._for_compile(is_weighted and name in weighted, kept).copy(
                    self._shown(name, metric, is_weighted), is_weighted
                )
                for metric, is_weighted in ([] if trains and scores else self.metrics[name])
            ]
            classes = max(2, model.output_shapes()[name][-1]) if class_weight else 0
            weights = _class_weights(by_class.get(name) if is_by_output else class_weight, classes)
            if (
                weights
                and getattr(loss, "_is_binary", False)
                and model.output_shapes()[name][-1] > 1
            ):
                hint = "Give sample_weight, or weigh the tags in a loss of your own."
                raise error(f'class_weight needs one class a row, but "{name}" has tags.', hint)
            outputs[name] = (
                self._library_loss(loss),
                self.loss_weights[name],
                listed,
                weights,
                weights_for(name) if name in weighted else "",
            )
        steps = [
            self._own_step(step, kept) if is_own else None
            for step, is_own in (("train_step", trains), ("test_step", scores))
        ]
        mixer = self.options["mix"] and self.options["mix"]._handle
        avoids_padding = any(map(_is_users, (*self.losses.values(), *self.all_metrics())))
        model.compile(self.optimizer._handle, outputs, mixer, steps[0], steps[1], avoids_padding)
        self._bound, self._kept = key, kept

    def bind_for_scoring(self, model: _native.Model, weighted: set[str]) -> None:
        """Keeps what `fit` has set up if it has these weights: a callback may be the caller."""
        if self._bound is None or self._bound[0] != model.key or not weighted <= self._bound[1]:
            self.bind(model, weighted)

    def _shown(self, output: str, metric: metrics.Metric, is_weighted: bool) -> str:
        is_twice = sum(other.name == metric.name for other, _ in self.metrics[output]) > 1
        return "weighted_" + metric.name if is_weighted and is_twice else metric.name

    @staticmethod
    def _library_loss(loss: losses.Loss | None) -> _native.Loss | None:
        if loss is None:
            return None
        # The library's own tells a saved model what its task is.
        is_plain = isinstance(loss, losses._Regression) or getattr(loss, "from_logits", False)
        if isinstance(loss, losses._BuiltIn) and is_plain and not _is_users(loss):
            return loss._handle
        return _native.Loss(_tree.weakly(loss._rows))

    def _own_step(self, step: str, kept: list[Any]) -> Any:
        """The step, what reads the metrics whose results it returns, and what clears them."""
        reference, reported = self._model, dict[str, metrics.Metric]()

        def trace(batch: dict[str, _native.Tensor]) -> dict[str, _native.Tensor]:
            model = reference()
            assert model is not None
            given = _tree.from_names({name: Tensor(x) for name, x in batch.items()}, "item")
            if isinstance(given, Mapping) and not model._overrides(step):
                given = split_features(given, model._ports(model._library_model())[0])
            with paused(False):
                results = getattr(model, step)(given)
                model._attach_all()
                if not isinstance(results, Mapping):
                    hint = 'Return a dict, such as {"loss": loss}.'
                    raise wrong_type(f"{step} returned a {type(results).__name__}.", hint)
                known = {
                    metric.name: metric for metric in model.metrics
                } | model._labelled_metrics()
                tensors = {}
                for name, value in results.items():
                    if isinstance(value, metrics._Later):
                        reported[name] = value.metric
                    elif (
                        name in known
                        and not isinstance(known[name], metrics._BuiltIn)
                        and isinstance(value, Operators)
                    ):
                        reported[name] = known[name]
                    else:
                        tensors[name] = traced(value)
                return tensors

        def read() -> dict[str, float]:
            return {name: float(metric.result()) for name, metric in reported.items()}

        def reset() -> None:
            for metric in (*reported.values(), *(model.metrics if (model := reference()) else ())):
                metric.reset_state()

        return tuple(_tree.weakly(part, kept) for part in (trace, read, reset))
