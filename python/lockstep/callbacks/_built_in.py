"""The built-in callbacks. What they remember from epoch to epoch is in checkpoints."""

import copy
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from .. import _host, _native
from .._checked import checked
from .._errors import error, refuse, wrong_type
from ..layers._calls import parameters_of
from ._base import Callback, Logs

_NEVER = 2**31 - 1
_ENDINGS = {
    "min": ("loss", "error", "mae", "mse", "entropy"),
    "max": ("acc", "accuracy", "auc", "f1", "precision", "recall"),
}


class History(Callback):
    """What `fit` returns: `history` has a list of each score, and `epoch` the epochs' numbers."""

    def __init__(self) -> None:
        self.history: dict[str, list[float]] = {}
        self.epoch: list[int] = []

    def on_epoch_end(self, epoch: int, logs: Logs = None) -> None:
        self.epoch.append(epoch)
        for name, value in (logs or {}).items():
            self.history.setdefault(name, []).append(value)

    def _without_model(self) -> "History":
        """The same lists, for the model to hold without a cycle that would delay its release."""
        twin = copy.copy(self)
        vars(twin).pop("model", None)
        return twin


class LambdaCallback(Callback):
    """A callback of functions, each named as the method that it stands for."""

    def __init__(self, **functions: Callable[..., Any] | None) -> None:
        refuse(
            "LambdaCallback",
            {name: f for name, f in functions.items() if not hasattr(Callback, name)},
        )
        vars(self).update({name: function for name, function in functions.items() if function})


class _OfTheLibrary(Callback):
    _handle: _native.Callback

    def on_epoch_end(self, epoch: int, logs: Logs = None) -> None:
        self._handle.after_epoch(self._progress)


class _Watcher(_OfTheLibrary):
    """It watches a score, in the direction that its metric tells unless `mode` does."""

    def _watch(self, monitor: str, mode: str, make: Callable[[str], _native.Callback]) -> None:
        self.monitor = self._watched = monitor
        self.mode, self._make, self._handle = mode, make, make(mode)

    def _settled_mode(self) -> str:
        name = self.monitor.removeprefix("val_")
        for metric in self.model.metrics:
            if metric._direction and (name == metric.name or name.endswith("_" + metric.name)):
                return metric._direction
        for mode, endings in _ENDINGS.items():
            if name.lower().endswith(endings):
                return mode
        raise error(
            f"{type(self).__name__} cannot tell whether {self.monitor!r} should fall or rise.",
            'Give mode="min" or mode="max".',
        )

    def on_epoch_end(self, epoch: int, logs: Logs = None) -> None:
        if self.mode == "auto" and self.monitor in (logs or ()):
            self.mode = self._settled_mode()
            self._handle = self._make(self.mode)
        super().on_epoch_end(epoch)

    def _has_gained(self) -> bool:
        return self._progress.recall("waited") == 0


class EarlyStopping(_Watcher):
    """Ends training once `patience` epochs in a row have brought no gain of more than `min_delta`.

    A score of your own needs `mode`, "min" or "max". Afterwards it has `best`, `best_epoch`, and
    `stopped_epoch`, which is 0 if training was not ended.
    """

    @checked
    def __init__(
        self,
        monitor: str = "val_loss",
        min_delta: float = 0,
        patience: int = 0,
        verbose: int = 0,
        mode: str = "auto",
        *,
        restore_best_weights: bool = False,
        start_from_epoch: int = 0,
        **kwargs: Any,
    ) -> None:
        refuse("EarlyStopping", kwargs)
        self.patience, self.verbose, self.start_from_epoch = patience, verbose, start_from_epoch
        settings = abs(min_delta), max(patience, 1), restore_best_weights
        self._watch(monitor, mode, lambda mode: _native.early_stopping(monitor, mode, *settings))
        self.on_train_begin()

    def on_train_begin(self, logs: Logs = None) -> None:
        self.best: float | None = None
        self.best_epoch = self.stopped_epoch = 0

    def on_epoch_end(self, epoch: int, logs: Logs = None) -> None:
        if epoch < self.start_from_epoch:
            return
        was_stopping = self._progress.stop
        super().on_epoch_end(epoch, logs)
        if self._has_gained():
            self.best, self.best_epoch = (logs or {})[self.monitor], epoch
        if self._progress.stop and not was_stopping:
            self.stopped_epoch = epoch
            if self.verbose:
                _host.say(
                    f"Stopping after epoch {epoch + 1}: the best was epoch {self.best_epoch + 1}"
                )

    def on_train_end(self, logs: Logs = None) -> None:
        self._handle.after_training(self._progress)


class ReduceLROnPlateau(_Watcher):
    """Multiplies the learning rate by `factor` whenever `patience` epochs have brought no gain."""

    @checked
    def __init__(
        self,
        monitor: str = "val_loss",
        factor: float = 0.1,
        patience: int = 10,
        verbose: int = 0,
        mode: str = "auto",
        min_delta: float = 0.0001,
        *,
        min_lr: float = 0.0,
        **kwargs: Any,
    ) -> None:
        refuse("ReduceLROnPlateau", kwargs)
        self.verbose = verbose
        settings = min_delta, max(patience, 1), factor, min_lr
        self._watch(monitor, mode, lambda mode: _native.reduce_on_plateau(monitor, mode, *settings))

    def on_train_begin(self, logs: Logs = None) -> None:
        if self.model.optimizer._schedule is not None:
            raise wrong_type(
                "ReduceLROnPlateau cannot change a schedule.", "Give the optimizer a number."
            )

    def on_epoch_end(self, epoch: int, logs: Logs = None) -> None:
        before = float(self.model.optimizer.learning_rate)
        super().on_epoch_end(epoch, logs)
        if logs is not None:
            logs["learning_rate"] = before
        if self.verbose and (rate := float(self.model.optimizer.learning_rate)) != before:
            _host.say(f"The learning rate is {rate:.3g} after epoch {epoch + 1}")


class LearningRateScheduler(Callback):
    """Before each epoch, sets the rate to `schedule(epoch, rate)`, or to `schedule(epoch)`."""

    def __init__(self, schedule: Callable[..., float], verbose: int = 0) -> None:
        self.schedule, self.verbose = schedule, verbose

    def on_epoch_begin(self, epoch: int, logs: Logs = None) -> None:
        optimizer = self.model.optimizer
        rest = (float(optimizer.learning_rate),) if parameters_of(self.schedule) else ()
        optimizer.learning_rate = rate = float(self.schedule(epoch, *rest))
        if self.verbose:
            _host.say(f"The learning rate is {rate:.3g} for epoch {epoch + 1}")

    def on_epoch_end(self, epoch: int, logs: Logs = None) -> None:
        if logs is not None:
            logs["learning_rate"] = float(self.model.optimizer.learning_rate)


class ModelCheckpoint(_Watcher):
    """Saves the model or its weights after each epoch, or each that is the best so far.

    `filepath` may hold fields such as `{epoch:02d}` and `{val_loss:.2f}`. The score to beat is
    `best`, which lasts from one `fit` to the next.
    """

    def __init__(
        self,
        filepath: "str | os.PathLike[str]",
        monitor: str = "val_loss",
        verbose: int = 0,
        save_best_only: bool = False,
        save_weights_only: bool = False,
        mode: str = "auto",
        save_freq: str = "epoch",
        initial_value_threshold: float | None = None,
        **kwargs: Any,
    ) -> None:
        refuse("ModelCheckpoint", kwargs if save_freq == "epoch" else {"save_freq": save_freq})
        self.filepath, self.verbose, self.save_weights_only = (
            os.fspath(filepath),
            verbose,
            save_weights_only,
        )
        self._watch(
            monitor, mode, lambda mode: _native.early_stopping(monitor, mode, 0, _NEVER, False)
        )
        self._watched = monitor if save_best_only else None
        self.best = initial_value_threshold

    def on_epoch_end(self, epoch: int, logs: Logs = None) -> None:
        if self._watched:
            super().on_epoch_end(epoch, logs)
            score, sign = (logs or {})[self.monitor], 1 if self.mode == "max" else -1
            if not self._has_gained() or (
                self.best is not None and sign * (score - self.best) <= 0
            ):
                return
            self.best = score
        try:
            path = self.filepath.format(epoch=epoch + 1, **logs or {})
        except KeyError as missing:
            raise error(
                f"{self.filepath} names {missing}, but the scores are {list(logs or ())}."
            ) from None
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        (self.model.save_weights if self.save_weights_only else self.model.save)(path)
        if self.verbose:
            _host.say(f"Saved epoch {epoch + 1} in {path}")


class CSVLogger(_OfTheLibrary):
    """Keeps a CSV file with a row for each epoch: its number from 1, scores, rate and times."""

    def __init__(self, filename: "str | os.PathLike[str]", **kwargs: Any) -> None:
        refuse("CSVLogger", kwargs)
        self._handle = _native.csv_logger(os.fspath(filename))

    def on_train_end(self, logs: Logs = None) -> None:
        self._handle.after_training(self._progress)


class TerminateOnNaN(_OfTheLibrary):
    """Stops once a score is not finite. A training loss that is not finite is an error anyway."""

    def __init__(self) -> None:
        self._handle = _native.terminate_on_nan()


class TensorBoard(Callback):
    """Logs the scores, histograms of the weights, a few inputs, and the step's summaries.

    Args:
        update_freq: The steps from one that is logged to the next. "batch" is 1, and "epoch" 10.
    """

    def __init__(
        self,
        log_dir: "str | os.PathLike[str]" = "logs",
        *,
        update_freq: int | str = "epoch",
        **kwargs: Any,
    ) -> None:
        if kwargs.get("histogram_freq") == 1:
            del kwargs["histogram_freq"]
        refuse("TensorBoard", kwargs)
        self.log_dir = os.fspath(log_dir)
        self._every = int({"epoch": 10, "batch": 1}.get(str(update_freq), update_freq))


class BackupAndRestore(Callback):
    """Keeps checkpoints, from which the same `fit` goes on to the very bits of an unbroken one.

    Args:
        save_freq: "epoch", or a number of steps. Ctrl-C and `TimeLimit` save one too.
        delete_checkpoint: Remove them once training has ended.
    """

    def __init__(
        self,
        backup_dir: "str | os.PathLike[str]",
        save_freq: int | str = "epoch",
        *,
        delete_checkpoint: bool = True,
        **kwargs: Any,
    ) -> None:
        refuse("BackupAndRestore", kwargs)
        self.backup_dir, self.delete_checkpoint = os.fspath(backup_dir), delete_checkpoint
        self._every = 0 if save_freq == "epoch" else int(save_freq)

    def _after_fit(self) -> None:
        if self.delete_checkpoint and self.model.strategy.is_chief:
            _native.remove_checkpoints(self.backup_dir)


class TimeLimit(Callback):
    """Ends training in time to be done within so many seconds of now.

    Beside `BackupAndRestore` it raises `Suspended`, after which the same `fit` goes on.
    """

    @checked
    def __init__(self, seconds: float) -> None:
        self._handle = _native.time_limit(seconds)
