"""Makes the library's long calls with Keras's callbacks."""

import functools
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from .. import _host, _native
from .._errors import choice, wrong_type
from ._base import Callback
from ._built_in import (
    BackupAndRestore,
    LambdaCallback,
    LearningRateScheduler,
    ReduceLROnPlateau,
    TensorBoard,
    TimeLimit,
)

if TYPE_CHECKING:
    from ..models import Model


def _hears(callback: Callback, *events: str) -> bool:
    return any(
        e in vars(callback) or getattr(type(callback), e) is not getattr(Callback, e)
        for e in events
    )


def _may_add_scores(callback: Callback) -> bool:
    is_users = type(callback).__module__.partition(".")[0] != "lockstep" or isinstance(
        callback, LambdaCallback
    )
    return is_users or isinstance(callback, LearningRateScheduler | ReduceLROnPlateau)


class Hooks:
    def __init__(self, model: "Model", callbacks: Sequence[Callback], verbose: Any) -> None:
        self._model, self._callbacks = model, list(callbacks)
        self._verbose = choice("verbose", verbose, {"auto": 1, 0: 0, 1: 1, 2: 2})
        self.checkpoints, self._logs = ("", 0), ("", 10)
        self._last_scores: dict[str, Any] = {}
        for callback in self._callbacks:
            if not isinstance(callback, Callback):
                raise wrong_type(
                    f"{callback!r} is no callback.", "Derive it from callbacks.Callback."
                )
            callback.set_model(model)
            if isinstance(callback, BackupAndRestore):
                self.checkpoints = callback.backup_dir, callback._every
            if isinstance(callback, TensorBoard):
                self._logs = callback.log_dir, callback._every

    def _tell(self, event: str, *arguments: Any) -> None:
        for callback in self._callbacks:
            getattr(callback, event)(*arguments)

    @contextmanager
    def _running(
        self, model: _native.Model, phase: str, epochs: int, steps: int | None
    ) -> Iterator[None]:
        def on_batch(batch: int, batches: int, is_done: bool) -> None:
            logs = model.scores_so_far(False) if is_done and phase == "test" else {}
            if batch == 0 and not is_done:
                self._tell(f"on_{phase}_begin", {})
            self._tell(f"on_{phase}_batch_{'end' if is_done else 'begin'}", batch, logs)
            if batch == batches - 1 and is_done:
                self._tell(f"on_{phase}_end", dict(logs))

        self._tell("set_params", {"verbose": self._verbose, "epochs": epochs, "steps": steps})
        events = [f"on_{phase}_{when}" for when in ("begin", "end", "batch_begin", "batch_end")]
        # A callback may itself call evaluate or predict.
        outer = vars(self._model).get("_on_batch"), _host.printer.hides_bar
        own = on_batch if any(_hears(callback, *events) for callback in self._callbacks) else None
        try:
            vars(self._model)["_on_batch"], _host.printer.hides_bar = own, self._verbose == 2
            model.set_on_batch(own)
            yield
        finally:
            vars(self._model)["_on_batch"], _host.printer.hides_bar = outer
            model.set_on_batch(outer[0])

    def _event(
        self, callback: Callback, tell: Callable[[Callback, _native.Progress], None]
    ) -> Callable[..., None]:
        def happen(progress: _native.Progress) -> None:
            callback._progress = progress
            try:
                tell(callback, progress)
            finally:
                del callback._progress
            progress.stop = self._model.stop_training = progress.stop or self._model.stop_training

        return happen

    def _before_epoch(self, callback: Callback, progress: _native.Progress) -> None:
        callback.on_epoch_begin(progress.epoch, {})
        callback.on_train_batch_begin(0, {})

    def _after_step(
        self, model: _native.Model, callback: Callback, progress: _native.Progress
    ) -> None:
        callback.on_train_batch_end(progress.step - 1, model.scores_so_far(True))
        if progress.step < progress.steps and not self._model.stop_training:
            callback.on_train_batch_begin(progress.step, {})

    def _after_epoch(self, callback: Callback, progress: _native.Progress) -> None:
        # The library knows numbers alone, and a callback may add anything.
        logs = self._last_scores = {**self._last_scores, **progress.scores}
        callback.on_epoch_end(progress.epoch, logs)
        progress.scores = {
            k: float(v)
            for k, v in logs.items()
            if hasattr(v, "__float__") and getattr(v, "size", 1) == 1
        }

    def _start_epoch(self, _: _native.Progress) -> None:
        self._last_scores = {}

    def _for_library(self, model: _native.Model, callback: Callback) -> _native.Callback:
        if isinstance(callback, TimeLimit):
            return callback._handle
        steps = (f"on_{kind}batch_{when}" for kind in ("", "train_") for when in ("begin", "end"))
        after_step = (
            functools.partial(self._after_step, model) if _hears(callback, *steps) else None
        )
        return _native.Callback(
            self._event(callback, self._before_epoch),
            after_step and self._event(callback, after_step),
            self._event(callback, self._after_epoch),
            self._event(callback, lambda each, _: each.on_train_end(self._last_scores)),
            _may_add_scores(callback) and callback._watched is None,
            callback._watched,
        )

    def fit(
        self,
        model: _native.Model,
        batches: _native.Dataset,
        validation: _native.Dataset | None,
        epochs: range,
        steps: int | None,
        after_pass: Callable[[], None] | None,
    ) -> None:
        def nothing(_: _native.Progress) -> None:
            pass

        self._model.stop_training = False
        first = _native.Callback(
            self._start_epoch, None, lambda _: after_pass and after_pass(), nothing, False, None
        )
        listed = [first, *(self._for_library(model, callback) for callback in self._callbacks)]
        with self._running(model, "test", epochs.stop, steps or batches.batches()):
            self._tell("on_train_begin", {})
            model.fit(
                batches,
                validation,
                epochs.start,
                epochs.stop,
                steps or 0,
                listed,
                bool(self._verbose),
                self.checkpoints,
                self._logs,
            )
        for callback in self._callbacks:
            if isinstance(callback, BackupAndRestore):
                callback._after_fit()

    def evaluate(self, model: _native.Model, batches: _native.Dataset) -> dict[str, float]:
        with self._running(model, "test", 1, batches.batches()):
            scores = model.evaluate(batches)
        if self._verbose and model.strategy().is_chief:
            _host.say("  ".join(f"{name} {value:.4f}" for name, value in scores.items()))
        return scores

    def predict(
        self, model: _native.Model, batches: _native.Dataset, *options: Any
    ) -> dict[str, Any]:
        with self._running(model, "predict", 1, batches.batches()):
            return model.predict(batches, *options)
