"""From data to a finished run: what the `lockstep` command does."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from . import _frames, _native, _options, tune
from ._arrays import Array
from ._checked import checked
from ._errors import choice, wrong_type
from .layers import _core
from .models import Model, _saving
from .models._model import FLIPS

Place = str | os.PathLike[str]

_FOR_SCORES = {"batch", "flips", "with_", "average_folds", "task"}
_FOR_TABLES = _FOR_SCORES | {"probabilities", "formula_guard", "like", "form"}
#: What a method of `Run` takes beside the keywords for reading, where that is not all of those.
_TAKEN_BY = {"evaluate": _FOR_SCORES, "retrieve": {"batch", "formula_guard", "like"}}


@dataclass
class Predictions:
    """What `Run.predict` gives. For a run with several heads, the last two are dicts by head."""

    ids: list[str]
    #: Each example's likeliest class, or its tags. A regression has None.
    labels: Any
    #: `[examples, classes]`, in the order of the model's `classes`; for a regression, the values.
    probabilities: Any
    #: The header and the rows that `write_predictions` writes.
    table: list[list[str]]


@dataclass
class Matches:
    """What `Run.retrieve` gives."""

    #: By each query's id, the ids of its matches, the best first.
    found: dict[str, list[str]]
    #: With labels, "map" is among them.
    scores: dict[str, float]


@dataclass
class Embeddings:
    """What `embed` and `Run.embed` give."""

    ids: list[str]
    #: `[examples, features]`.
    features: Array


@dataclass
class Explanations:
    """What `Run.explain` gives."""

    ids: list[str]
    #: What each map speaks for: the likeliest class or tag, or a regression's first target.
    labels: list[str]
    #: The probability of that, or the predicted value.
    probabilities: Array
    #: `[examples, rows, columns]`, from 0 to 1, on a grid over the image as the model saw it.
    heat_maps: Array


@dataclass
class SuspectLabel:
    """A training example whose label looks wrong to the model of the fold that never saw it."""

    id: str
    head: str
    label: str
    #: The class that this model gives, and its probability.
    suggestion: str
    probability: float


class Run:
    """A finished run, or a saved model, which prepares data as its training did.

    Its methods take data as `lockstep.train` does, and the keywords that say how that is read, such
    as `id` and `images`. It runs on the strategy in whose scope it was opened. In a notebook it
    shows as its report.
    """

    def __init__(self, folder: Place) -> None:
        with _core.loading() as self._layers:
            self._handle = _native.Run(os.fspath(folder))
        self._model: Model | None = None

    @classmethod
    def _of(cls, handle: _native.Run) -> "Run":
        run = cls.__new__(cls)
        run._handle, run._layers, run._model = handle, [], None
        return run

    @property
    def folder(self) -> Path:
        """Where it is."""
        return Path(self._handle.folder)

    @property
    def model(self) -> Model:
        """It takes raw pixels or a table's numbers, and gives logits or values."""
        if self._model is None:
            self._model = _saving.around(self._handle.model())
        return self._model

    @property
    def options(self) -> dict[str, Any]:
        """The settled options that shaped it, as keywords for `train`."""
        return _options.from_library(self._handle.options())

    @property
    def scores(self) -> dict[str, float]:
        """Those of the epoch whose weights it kept, or the means over its folds."""
        return self._handle.scores()

    def report(self) -> str:
        """The page about its training, as HTML."""
        return self._handle.report()

    def _repr_html_(self) -> str | None:
        return tune.framed(self.report()) if (self.folder / "report.html").exists() else None

    def __repr__(self) -> str:
        scores = "".join(f" {name}={value:.4f}" for name, value in self.scores.items())
        return f"<Run {str(self.folder)!r}{scores}>"

    @contextmanager
    def _reading(
        self, call: str, given: Sequence[Any], keywords: dict[str, Any]
    ) -> Iterator[tuple[list[str], _native.PredictOptions]]:
        for name in keywords.keys() & (_FOR_TABLES - _TAKEN_BY.get(call, _FOR_TABLES)):
            hint = f"help(Run.{call}) lists the keywords."
            raise wrong_type(f"Run.{call} does not take {name}.", hint)
        take = keywords.pop
        runs = take("with_", ())
        others = [
            os.fspath(run.folder if isinstance(run, Run) else run)
            for run in ([runs] if isinstance(runs, Run | str | os.PathLike) else runs)
        ]
        how = (
            take("batch", 32),
            choice("flips", take("flips", None), FLIPS),
            others,
            take("probabilities", False),
            take("formula_guard", True),
            take("average_folds", False),
            take("task", ""),
            os.fspath(take("like", "")),
            take("form", ""),
        )
        _options.require_known(f"Run.{call}", keywords, only_for_data=True)
        own = self.options
        keywords["id"] = keywords.get("id") or _frames.index_name(given[-1])
        for data in given:
            _frames.require_like_training(data, own)
        raw_shape, label = (keywords.get(name) or own.get(name) for name in ("raw_shape", "label"))
        with _frames.offered(raw_shape, own.get("task", ""), label) as names_for:
            found = [names_for(data) for data in given]
            reading = _options.for_library(keywords, found[-1][1:])
            yield [names[0] for names in found], _native.PredictOptions(reading, *how)

    def evaluate(self, data: Any, **options: Any) -> dict[str, float]:
        """The number of "examples", and their scores by the run's loss and metrics.

        Options:
            batch: By default 32.
            flips: "left_right" or "all", to average over mirrored copies.
            with_: A further run to average with, or several.
            average_folds: Take the mean of the folds in the place of the final model.
            task: For a saved model that does not say what its outputs are.
        """
        with self._reading("evaluate", [data], options) as (names, how):
            return self._handle.evaluate(names[0], how)

    def predict(self, data: Any, **options: Any) -> Predictions:
        """The predictions for data that needs no labels.

        Options:
            like: A sample submission, whose header, ids and order the table then has.
            form: "label", "probability", "tags", "columns" or "rows", where that leaves it open.
            probabilities: Give the table a column for each class.

        It also takes those of `evaluate`.
        """
        with self._reading("predict", [data], options) as (names, how):
            ids, labels, probabilities, table = self._handle.predict(names[0], how)
        by_head: tuple[dict[str, list[str]], dict[str, Array]] = labels, probabilities
        if len(probabilities) > 1:
            return Predictions(ids, *by_head, table)
        return Predictions(
            ids, next(iter(labels.values()), None) or None, *probabilities.values(), table
        )  # type: ignore[call-arg]

    def write_predictions(self, data: Any, out: Place, **options: Any) -> None:
        """As `predict`, into a CSV file. It holds no more than a batch in memory."""
        with self._reading("write_predictions", [data], options) as (names, how):
            self._handle.write_predictions(names[0], os.fspath(out), how)

    @checked
    def embed(
        self,
        data: Any,
        *,
        out: Place = "",
        batch: int = 32,
        formula_guard: bool = True,
        **options: Any,
    ) -> Embeddings:
        """The features that its heads read.

        Args:
            out: A file to write, "NAME.npy". The ids go beside it, in "NAME.ids.csv".
            options: The keywords of `train` that say how data is read, such as `id`.
        """
        _options.require_known("Run.embed", options, only_for_data=True)
        options |= {"batch": batch, "formula_guard": formula_guard}
        with self._reading("embed", [data], options) as (names, how):
            return Embeddings(*self._handle.embed(names[0], how, os.fspath(out)))

    @checked
    def explain(
        self,
        data: Any,
        *,
        out: Place = "",
        head: str = "",
        batch: int = 32,
        formula_guard: bool = True,
        **options: Any,
    ) -> Explanations:
        """For each image, where the evidence for its prediction lies.

        Args:
            out: A folder to write: each image beside its heat map as a PNG file, and "index.csv".
            head: Which of several heads to explain, by its label's name; by default the first.
            options: As in `embed`.
        """
        _options.require_known("Run.explain", options, only_for_data=True)
        options |= {"batch": batch, "formula_guard": formula_guard}
        with self._reading("explain", [data], options) as (names, how):
            return Explanations(*self._handle.explain(names[0], how, os.fspath(out), head))

    def suspect_labels(self) -> list[SuspectLabel]:
        """For a run of classes that has folds. The most doubtful come first."""
        return [SuspectLabel(*found) for found in self._handle.suspect_labels()]

    @checked
    def retrieve(
        self,
        index: Any,
        queries: Any,
        *,
        top: int = 100,
        rerank: bool = False,
        shortlist: int = 100,
        out: Place = "",
        save_index: Place = "",
        picture: Place = "",
        **options: Any,
    ) -> Matches:
        """Ranks an index's images for each query. The index may also be a file from `save_index`.

        With `rerank`, each query's first `shortlist` matches are verified by their local features.

        Args:
            out: A CSV file to write the matches to, in the form of the sample `like` if given.
            picture: A PNG file to draw the first query in, beside its best match.
        """
        with self._reading("retrieve", [index, queries], options) as (names, how):
            files = os.fspath(out), os.fspath(save_index), os.fspath(picture)
            ids, found, scores = self._handle.retrieve(
                names[0], names[1], how, top, rerank, shortlist, *files
            )
        return Matches(dict(zip(ids, found, strict=True)), scores)

    @checked
    def export(self, file: Place, format: str, *, batch: int = 1) -> None:
        """Writes the model for other programs, as "onnx", "stablehlo" or "timm"."""
        self._handle.export(os.fspath(file), format, batch)


@checked
def embed(
    backbone: str,
    data: Any,
    *,
    out: Place = "",
    size: int | Sequence[int] | None = None,
    weights: Place | None = None,
    batch: int = 32,
    formula_guard: bool = True,
    **options: Any,
) -> Embeddings:
    """The pooled features of a pretrained backbone, such as "vit_small_patch14_dinov2".

    `data`, `size`, `weights` and the keywords for reading are as in `train`, and `out` is as in
    `Run.embed`.
    """
    _options.require_known("embed", options, only_for_data=True)
    options["id"] = options.get("id") or _frames.index_name(data)
    with _frames.offered(options.get("raw_shape"), "", options.get("label")) as names_for:
        first, *more = names_for(data)
        how = _options.for_library({"size": size, "weights": weights, **options}, more)
        return Embeddings(
            *_native.embed(backbone, first, how, batch, os.fspath(out), formula_guard)
        )


@contextmanager
def _training(
    call: str, data: Any, keywords: dict[str, Any], verbose: bool
) -> Iterator[tuple[str, _native.Options]]:
    _options.require_known(call, keywords)
    task = keywords.get("task") or ""
    keywords["label"] = keywords.get("label") or _frames.label_names(data, task)
    if (index := _frames.index_name(data)) and not any(
        index in _options.as_items(k, keywords[k])
        for k in ("label", "columns", "group")
        if keywords.get(k)
    ):
        keywords["id"] = keywords.get("id") or index
    with _frames.offered(keywords.get("raw_shape"), task, keywords["label"]) as names_for:
        names = names_for(data)
        for name in ("val", "unlabelled"):
            if keywords.get(name) is not None:
                keywords[name] = names_for(keywords[name])
                keywords[name] = keywords[name][0] if len(keywords[name]) == 1 else keywords[name]
        if isinstance(keywords.get("from_"), Run):
            keywords["from_"] = keywords["from_"].folder
        yield names[0], _options.for_library(keywords, names[1:], bool(verbose))


@_options.documented
@checked
def train(data: Any, out: Place, *, verbose: bool = True, **options: Any) -> Run:
    """Looks at the data, settles the options, and trains into the folder `out`.

    An unfinished run there is resumed, and a finished one is opened, if it had the same data and
    options. After Ctrl-C, or the `Suspended` of a time limit, the same call goes on.

    Args:
        data: A path or several, as the tool takes them, or of Parquet files; `(x, y)` or a dict of
            arrays; a pandas or polars DataFrame or an Arrow table; or anything with a length and
            items that are `(image, label)` or dicts. So may `val` be.

    Example:
        run = lockstep.train("flowers", out="run", preset="fast", val_split=0.2)
        run.write_predictions("test", "submission.csv", like="sample_submission.csv")
    """
    with _training("train", data, {"out": out, **options}, verbose) as (name, settled):
        return Run._of(_native.train(name, settled))


@_options.documented
@checked
def scan(
    data: Any,
    out: Place,
    space: tune.Space,
    *,
    rank_by: str | None = None,
    trials: int = 0,
    fraction: float = 0,
    halving: bool = False,
    parallel: int = 1,
    verbose: bool = True,
    **options: Any,
) -> tune.Results:
    """Trains a run for points of a space of options, and copies the best to "best" in `out`.

    Args:
        space: For each option, a list of values or a `tune.Range`: `{"lr": [0.001, 0.01]}`.
        rank_by: The score that decides, such as "val_auc".
        trials: With this or `fraction`, so many points are drawn at random. Else the grid is tried.
        halving: One trial in three goes on after each round.
    """
    _options.require_known("scan", space)
    points = tune._Points(space, lambda name, value: "+".join(_options.as_items(name, value)))
    with _training("scan", data, {"out": out, **options}, verbose) as (name, settled):
        found = _native.scan_recipe(
            name, points.ranges, settled, rank_by, trials, fraction, halving, parallel
        )
    return tune.Results(found, points, os.fspath(out))
