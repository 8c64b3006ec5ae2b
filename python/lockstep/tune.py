"""Hyperparameter scans. Each trial is recorded as it ends, and the same call runs the rest."""

import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from . import _native, _seeds, _tree
from ._checked import checked
from ._errors import choice, wrong_type
from .callbacks import BackupAndRestore, History
from .models import Model

__all__ = ["Outcome", "Range", "Results", "Trial", "log_uniform", "scan", "steps", "uniform"]

_STATUSES = ("done", "paused", "stopped", "failed")


@dataclass(frozen=True)
class Range:
    """What `uniform` and `log_uniform` give."""

    _handle: _native.Range


Space = Mapping[str, Iterable[Any] | Range]


@checked
def uniform(low: float, high: float) -> Range:
    """Any number from `low` to `high`."""
    return Range(_native.uniform(low, high, False))


@checked
def log_uniform(low: float, high: float) -> Range:
    """The same, with each power of ten as likely as any other."""
    return Range(_native.uniform(low, high, True))


@checked
def steps(first: float, end: float, count: int) -> list[float]:
    """Even steps short of `end`, as in Talos: `steps(20, 50, 5)` is 20, 26, 32, 38, 44."""
    return [
        int(text) if text.lstrip("-").isdigit() else float(text)
        for text in _native.steps(first, end, count)
    ]


def _text_of(value: Any) -> str:
    return str(getattr(value, "__name__", value))


class _Points:
    """The library has each value as the text that trials.csv shows."""

    def __init__(
        self, space: Space, text_of: Callable[[str, Any], str] = lambda _, value: _text_of(value)
    ) -> None:
        self.ranges: dict[str, _native.Range] = {}
        self._values: dict[str, dict[str, Any]] = {}
        for name, given in space.items():
            if isinstance(given, Range):
                self.ranges[name] = given._handle
                continue
            if isinstance(given, str) or not isinstance(given, Iterable):
                raise wrong_type(
                    f"the parameter {name!r} is {given!r}.", "Give a list of its values."
                )
            pairs = [(text_of(name, value), value) for value in given]
            if any(" at 0x" in text for text, _ in pairs):
                hint = "List names, and make the objects in the trial."
                raise wrong_type(
                    f"a value of {name!r} has no name that a later run would know.", hint
                )
            self.ranges[name], self._values[name] = (
                _native.Range([text for text, _ in pairs]),
                dict(pairs),
            )

    def value(self, name: str, text: str) -> Any:
        return self._values[name].get(text, text) if name in self._values else float(text)


class Trial:
    """One point of a space: `trial["units"]` is that parameter's value."""

    def __init__(self, handle: _native.Trial, points: _Points) -> None:
        self._handle, self._points = handle, points

    def __getitem__(self, name: str) -> Any:
        return self._points.value(name, self._handle.text(name))

    @property
    def number(self) -> int:
        """From 1."""
        return self._handle.number

    @property
    def folder(self) -> Path:
        """For files of your own. The best trial's is copied to the scan's folder, as "best"."""
        return Path(self._handle.folder())

    def epochs(self, full: int) -> int:
        """The epochs to train up to, where a whole training has `full`: fewer early in halving."""
        return self._handle.epochs(full)

    def checkpoints(self) -> BackupAndRestore:
        """A callback by which a later round or a restart goes on where training stopped."""
        return BackupAndRestore(self._handle.checkpoints(), delete_checkpoint=False)

    def save(self, model: Model) -> None:
        """Saves a model in its folder."""
        model.save(self.folder)


@dataclass
class Outcome:
    """What became of a trial."""

    number: int
    parameters: dict[str, Any]
    #: "done" or "failed"; under halving also "paused", or "stopped" if it was too weak to go on.
    status: str
    scores: dict[str, float]
    #: Why it failed, with the traceback.
    error: str
    seconds: float


class Results:
    """What a scan gives. It prints as a table, and in a notebook shows as its report.

    Attributes:
        trials: The best first, and the failed last.
        finished: False if the time limit came first. The same call goes on from there.
    """

    def __init__(self, handle: _native.Results, points: _Points, folder: str) -> None:
        self._handle, self.folder = handle, Path(folder)
        self.finished = handle.finished
        self.trials = [
            Outcome(
                number,
                {k: points.value(k, v) for k, v in parameters.items()},
                _STATUSES[status],
                scores,
                why,
                seconds,
            )
            for number, parameters, status, scores, why, seconds in handle.trials()
        ]

    @property
    def best(self) -> Outcome:
        """An error if no trial is done."""
        number = self._handle.best()
        return next(trial for trial in self.trials if trial.number == number)

    def __repr__(self) -> str:
        return self._handle.table()

    def _repr_html_(self) -> str:
        return framed((self.folder / "report.html").read_text(errors="replace"))


def framed(page: str) -> str:
    """A page for a notebook, whose styles and the page's then cannot meet."""
    import html

    style = "width: 100%; height: 48em; border: 0; background: white"
    return f'<iframe sandbox srcdoc="{html.escape(page)}" style="{style}"></iframe>'


@checked
def scan(
    folder: str | os.PathLike[str],
    space: Space,
    trial: Callable[[Trial], Any],
    *,
    metric: str = "val_loss",
    mode: str = "auto",
    trials: int = 0,
    fraction: float = 0,
    seed: int = 0,
    halving: int = 0,
    time_limit: float = 0,
    parallel: int = 1,
    threads: int = 0,
    settings: Mapping[str, Any] | None = None,
    overwrite: bool = False,
    verbose: bool = True,
) -> Results:
    """Runs a function for points of a space. A trial that raises has failed, and the scan goes on.

    Each trial's models have the seeds that a new process would give them.

    Args:
        space: For each parameter, a list of values or a `Range`.
        trial: It trains, and returns what `fit` returned, or a dict of scores.
        metric: What ranks the trials. `mode` is "min", "max", or "auto" to go by its name.
        trials: With this or `fraction`, so many points are drawn at random. Else the grid is tried.
        halving: From 2 on, one in so many trials goes on after each round: see `Trial.epochs`.
        time_limit: In seconds, after which no trial begins.
        parallel: How many trials run side by side, on `threads` each.
        settings: Whatever else decides the results, as text. A restart with others is refused.
    """
    points = _Points(space)

    def run(handle: _native.Trial) -> dict[str, float]:
        with _seeds.afresh():
            result = trial(Trial(handle, points))
        if isinstance(result, History):
            result = {name: values[-1] for name, values in result.history.items()}
        if not isinstance(result, Mapping):
            raise wrong_type(
                f"the trial returned {result!r}.", "Return fit's result, or a dict of scores."
            )
        return {name: float(value) for name, value in result.items()}

    wants_lower = choice("mode", mode, {"auto": None, "min": True, "max": False})
    kept: list[Any] = []
    options = (
        trials,
        fraction,
        seed,
        halving,
        time_limit,
        parallel,
        threads,
        {name: str(value) for name, value in (settings or {}).items()},
        overwrite,
        bool(verbose),
    )
    path = os.fspath(folder)
    return Results(
        _native.scan(path, points.ranges, _tree.weakly(run, kept), metric, wants_lower, *options),
        points,
        path,
    )
