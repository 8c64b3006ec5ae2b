"""The base of callbacks."""

from typing import TYPE_CHECKING, Any

from .. import _native

if TYPE_CHECKING:
    from ..models import Model

Logs = dict[str, Any] | None


class Callback:
    """The base of your own: override any of the `on_` methods. Under MPI they run on every rank.

    Set `self.model.stop_training` to end `fit`. A score that `on_epoch_end` adds to `logs` is seen
    by later callbacks, and by the history.
    """

    model: "Model"
    #: "epochs", "steps" and "verbose".
    params: dict[str, Any]
    #: Where `fit` has got to, for the length of one call.
    _progress: _native.Progress
    #: For a built-in one: the score that it watches.
    _watched: str | None = None

    def set_model(self, model: "Model") -> None:
        """Called first, with the model."""
        self.model = model

    def set_params(self, params: dict[str, Any]) -> None:
        """Called next."""
        self.params = params

    def on_train_begin(self, logs: Logs = None) -> None:
        """Before `fit` trains."""

    def on_train_end(self, logs: Logs = None) -> None:
        """After its last epoch."""

    def on_epoch_begin(self, epoch: int, logs: Logs = None) -> None:
        """Before an epoch, which counts from 0."""

    def on_epoch_end(self, epoch: int, logs: Logs = None) -> None:
        """After an epoch's validation, with its scores."""

    def on_batch_begin(self, batch: int, logs: Logs = None) -> None:
        """Another name for `on_train_batch_begin`."""

    def on_batch_end(self, batch: int, logs: Logs = None) -> None:
        """Another name for `on_train_batch_end`."""

    def on_train_batch_begin(self, batch: int, logs: Logs = None) -> None:
        """Before a step."""
        self.on_batch_begin(batch, logs)

    def on_train_batch_end(self, batch: int, logs: Logs = None) -> None:
        """After a step, with the epoch's scores so far."""
        self.on_batch_end(batch, logs)

    def on_test_begin(self, logs: Logs = None) -> None:
        """Before `evaluate`, or a validation."""

    def on_test_end(self, logs: Logs = None) -> None:
        """After it, with its scores."""

    def on_test_batch_begin(self, batch: int, logs: Logs = None) -> None:
        """Before one of its batches."""

    def on_test_batch_end(self, batch: int, logs: Logs = None) -> None:
        """After one, with the scores so far."""

    def on_predict_begin(self, logs: Logs = None) -> None:
        """Before `predict`."""

    def on_predict_end(self, logs: Logs = None) -> None:
        """After it."""

    def on_predict_batch_begin(self, batch: int, logs: Logs = None) -> None:
        """Before one of its batches."""

    def on_predict_batch_end(self, batch: int, logs: Logs = None) -> None:
        """After one."""
