"""`lockstep.train`, its data, and scans."""

import inspect
import io
import sys
from pathlib import Path

import lockstep
import numpy as np
import pandas as pd
import PIL.Image
import polars as pl
import pyarrow as pa
import pytest
from conftest import BUILD, ROOT, run, small_model
from lockstep import tune

IRIS = ROOT / "examples/iris.csv"
SMALL = {"model": "small-cnn", "size": 16, "epochs": 8, "batch": 8, "verbose": False}


def weights(folder):
    return Path(folder, "weights.safetensors").read_bytes()


def test_python_cpp_and_the_tool_give_the_same_bytes():
    lockstep.train(IRIS, out="python", val_split=0.2).write_predictions(
        IRIS, "python.csv", probabilities=True
    )
    run(BUILD / "examples/recipe", IRIS, "cpp", IRIS, "cpp.csv")
    for name, tool in {
        "tool": [BUILD / "bin/lockstep"],
        "module": [sys.executable, "-m", "lockstep"],
    }.items():
        run(*tool, "train", IRIS, "--val-split", 0.2, "--out", name)
        run(*tool, "predict", name, IRIS, "--probabilities", "--out", f"{name}.csv")
    for other in ("cpp", "tool", "module"):
        assert weights(other) == weights("python")
        assert Path(f"{other}.csv").read_bytes() == Path("python.csv").read_bytes()


def test_so_they_do_on_images(photos):
    lockstep.train(photos, out="python", **SMALL)
    run(
        BUILD / "bin/lockstep",
        "train",
        photos,
        "--out=tool",
        *(f"--{k}={v}" for k, v in SMALL.items() if k != "verbose"),
    )
    assert weights("tool") == weights("python")


def as_parquet(frame, name="table.parquet"):
    frame.to_parquet(name)
    return name


@pytest.mark.parametrize(
    "convert",
    [
        lambda frame: frame,
        lambda frame: frame.astype({"species": "category"}),
        lambda frame: frame.convert_dtypes(),
        lambda frame: (frame.drop(columns="species"), frame["species"]),
        pl.from_pandas,
        pa.Table.from_pandas,
        as_parquet,
    ],
)
def test_a_frame_trains_as_its_csv_file_does(convert):
    frame = pd.read_csv(IRIS)
    frame.loc[3, "sepal_width"] = np.nan
    frame.insert(0, "bed", ["north", 'say "south", please', None] * 50)
    frame.to_csv("table.csv", index=False)
    expected = lockstep.train("table.csv", out="file", label="species", epochs=3, verbose=False)
    ours = lockstep.train(convert(frame), out="frame", label="species", epochs=3, verbose=False)
    assert weights("frame") == weights("file")
    assert ours.predict(convert(frame)).labels == expected.predict("table.csv").labels


def png(image):
    PIL.Image.fromarray(image).save(file := io.BytesIO(), "png")
    return file.getvalue()


def pixel_columns(images, labels):
    frame = pd.DataFrame(images.reshape(len(images), -1)).rename(columns=str)
    return as_parquet(frame.assign(label=labels))


IMAGE_FORMS = {
    "items": lambda images, labels: list(zip(images, labels, strict=True)),
    "lists": lambda images, labels: ([png(image) for image in images], labels.tolist()),
    "channels first": lambda images, labels: list(
        zip(images.transpose(0, 3, 1, 2), labels, strict=True)
    ),
    "PIL": lambda images, labels: list(zip(map(PIL.Image.fromarray, images), labels, strict=True)),
    "encoded": lambda images, labels: as_parquet(
        pd.DataFrame({"image": map(png, images), "label": labels})
    ),
    "hub": lambda images, labels: pa.table(
        {"image": [{"bytes": png(x), "path": "a"} for x in images], "label": labels}
    ),
    "pixel columns": pixel_columns,
}


@pytest.mark.parametrize("form", IMAGE_FORMS)
def test_images_in_any_form_train_as_arrays_do(form, tinted):
    expected = lockstep.train(tinted, out="arrays", **SMALL)
    assert expected.predict(tinted[0]).labels == [str(label) for label in tinted[1]]
    shape = {"raw_shape": (16, 16, 3)} if form == "pixel columns" else {}
    ours = lockstep.train(data := IMAGE_FORMS[form](*tinted), out="other", **SMALL, **shape)
    assert weights("other") == weights("arrays")
    assert ours.evaluate(data) == expected.evaluate(tinted)


def test_floats_from_0_to_1_are_not_taken_for_black_images(tinted):
    trained = lockstep.train((tinted[0] / 255, tinted[1]), out="run", **SMALL)
    assert trained.evaluate(tinted)["accuracy"] == 1


def test_a_regression_on_arrays_gives_values(rows):
    x, y = rows
    trained = lockstep.train(
        (x, y), out="run", task="regress", val=(x, y), epochs=100, verbose=False
    )
    assert np.corrcoef(trained.predict(x).probabilities[:, 0], y)[0, 1] > 0.95
    np.testing.assert_allclose(
        trained.model.predict(x), trained.predict(x).probabilities, atol=1e-5
    )


def test_no_column_of_y_is_ever_a_feature(rows):
    x, y = rows
    trained = lockstep.train(
        (x, np.stack([y, -y], 1)), out="two", task="regress", epochs=1, verbose=False
    )
    assert (trained.model.input_shape, trained.model.output_shape) == ((None, 4), (None, 2))
    labels = np.digitize(y, [-1, 1])
    for name, form in {
        "numbers": labels,
        "column": labels[:, None],
        "one-hot": np.eye(3)[labels],
    }.items():
        assert lockstep.train((x, form), out=name, epochs=1, verbose=False).model.input_shape == (
            None,
            4,
        )
        assert weights(name) == weights("numbers")


def test_a_run_knows_its_data_in_memory_too():
    frame = pd.read_csv(IRIS)
    first = lockstep.train(frame, out="run", epochs=2, verbose=False)
    assert lockstep.train(frame.copy(), out="run", epochs=2, verbose=False).scores == first.scores
    assert lockstep.Run("run").options["epochs"] == 2
    frame.loc[7, "species"] = "virginica"
    with pytest.raises(lockstep.Error, match="overwrite"):
        lockstep.train(frame, out="run", epochs=2, verbose=False)


def test_three_heads_go_from_parquet_to_a_submission(test_data):
    job = test_data / "cases/job_three_heads"
    frame = pd.read_parquet(job / "train_image_data_0.parquet").merge(
        pd.read_csv(job / "train.csv")
    )
    options = {
        "label": ["root", "side", "mark"],
        "raw_shape": (16, 28),
        "model": "small-cnn",
        "augment": "none",
    }
    trained = lockstep.train(frame, out="run", epochs=20, verbose=False, **options)
    trained.write_predictions(
        job / "test_image_data_*.parquet", "submission.csv", like=job / "sample_submission.csv"
    )
    ours, solution = pd.read_csv("submission.csv"), pd.read_csv(job / "solution.csv")
    assert list(ours.row_id) == list(solution.row_id)
    assert (ours.target == solution.target).mean() >= 0.95


def test_help_lists_the_options():
    assert {"preset", "val_split", "from_"} <= set(inspect.signature(lockstep.train).parameters)
    assert "val_split: " in lockstep.train.__doc__


def test_a_keyword_that_would_do_nothing_is_refused():
    one = lockstep.train(IRIS, "one", epochs=1, verbose=False)
    for name, call in {
        "profile": lambda: lockstep.train(IRIS, "two", profile=True),
        "like": lambda: one.evaluate(IRIS, like="sample.csv"),
        "flips": lambda: one.retrieve(IRIS, IRIS, flips="all"),
    }.items():
        with pytest.raises(TypeError, match=f"does not take {name}"):
            call()


def test_one_further_run_needs_no_list():
    one, two = (lockstep.train(IRIS, f"run{n}", epochs=1, seed=n, verbose=False) for n in (1, 2))
    mean = (one.predict(IRIS).probabilities + two.predict(IRIS).probabilities) / 2
    for other in (two, "run2", Path("run2"), [two]):
        np.testing.assert_allclose(one.predict(IRIS, with_=other).probabilities, mean, atol=1e-6)


def test_a_scan_is_not_restarted_with_other_settings():
    def scan(data):
        return tune.scan("scan", {"x": [1]}, lambda _: {"val_loss": 0}, settings={"data": data})

    assert scan(1).finished
    assert scan(1).finished
    with pytest.raises(lockstep.Error, match="data 1"):
        scan(2)


def test_a_scan_of_the_recipe_ranks_its_runs():
    results = lockstep.scan(
        pd.read_csv(IRIS), "scan", {"lr": [1e-6, 0.03]}, val_split=0.3, epochs=10, verbose=False
    )
    assert [trial.parameters for trial in results.trials] == [{"lr": 0.03}, {"lr": 1e-6}]
    assert lockstep.Run("scan/best").options["lr"] == 0.03


def test_a_scan_goes_on_past_a_failure_and_after_ctrl_c():
    tried = []

    def trial(trial):
        tried.append(trial["x"])
        if tried == [0, 1, 2]:
            raise KeyboardInterrupt
        return {"val_loss": 1 / trial["x"]}

    with pytest.raises(KeyboardInterrupt):
        tune.scan("scan", {"x": range(4)}, trial)
    results = tune.scan("scan", {"x": range(4)}, trial)
    assert tried == [0, 1, 2, 2, 3]
    assert results.best.parameters == {"x": 3}
    assert (results.trials[-1].status, results.trials[-1].error[:17]) == (
        "failed",
        "ZeroDivisionError",
    )


def test_trials_side_by_side_give_the_same_scores(rows):
    def scores(parallel):
        def trial(trial):
            model = small_model(None, optimizer=lockstep.optimizers.SGD(trial["rate"]))
            return model.fit(*rows, epochs=2, validation_split=0.2, verbose=0)

        results = tune.scan(
            f"scan{parallel}",
            {"rate": tune.log_uniform(1e-3, 0.1)},
            trial,
            trials=6,
            parallel=parallel,
        )
        return {each.number: each.scores["val_loss"] for each in results.trials}

    assert scores(3) == pytest.approx(scores(1), rel=1e-5)
