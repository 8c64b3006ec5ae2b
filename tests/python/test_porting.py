"""Keras idioms and frames that could be taken for something else without a word."""

import lockstep
import numpy as np
import pandas as pd
import pytest
from conftest import small_model
from lockstep import callbacks, layers, ops
from lockstep.data import Dataset

QUIET = {"verbose": False, "overwrite": True}


@pytest.mark.parametrize("dtype", [int, bool])
def test_a_sequentials_first_data_does_not_fix_its_dtype(dtype):
    model = lockstep.Sequential([layers.Dense(1, kernel_initializer="ones")])
    assert model.predict(np.ones((2, 4), dtype))[0, 0] == 4
    assert model.predict(np.full((1, 4), 0.25))[0, 0] == 1


def test_a_checkpoint_keeps_its_best_through_a_second_fit(rows):
    model = small_model(optimizer=lockstep.optimizers.SGD(0.05))
    keeper = callbacks.ModelCheckpoint(
        "best.weights.h5", save_best_only=True, save_weights_only=True
    )
    options = {"validation_data": rows, "callbacks": [keeper], "verbose": 0}
    best = min(model.fit(*rows, epochs=20, **options).history["val_loss"])
    model.compile(lockstep.optimizers.SGD(2.0), "mse")
    assert model.fit(*rows, **options).history["val_loss"][0] > best
    model.load_weights("best.weights.h5")
    assert model.evaluate(*rows, verbose=0) == keeper.best == best


def test_a_monitors_direction_is_its_metrics_and_is_never_guessed(rows):
    def distance(y_true, y_pred):
        return ops.abs(y_true - y_pred)

    def epochs_with(metric, **options):
        stopper = callbacks.EarlyStopping("distance", patience=2, **options)
        model = small_model(metrics=[metric])
        return len(model.fit(*rows, epochs=6, callbacks=[stopper], verbose=0).epoch)

    assert epochs_with(lockstep.metrics.MeanAbsoluteError(name="distance")) == 6
    assert (epochs_with(distance, mode="min"), epochs_with(distance, mode="max")) == (6, 3)
    with pytest.raises(ValueError, match='mode="min"'):
        epochs_with(distance)


def test_class_weights_are_refused_for_tags(rows):
    model = lockstep.Sequential([layers.Dense(3, "sigmoid")])
    model.compile("sgd", "binary_crossentropy")
    with pytest.raises(ValueError, match="has tags"):
        model.fit(rows[0], np.zeros((50, 3)), class_weight={1: 5})


def test_a_flip_acts_when_called_by_itself_and_not_in_a_prediction():
    images = np.tile(np.arange(2.0).reshape(1, 1, 2, 1), (64, 1, 1, 1))
    for flip in (layers.RandomFlip(), lockstep.Sequential([layers.RandomFlip()])):
        assert 16 < flip(images)[:, 0, 0].sum() < 48
        assert flip(images, training=False)[:, 0, 0].sum() == 0
    assert flip.predict(images)[:, 0, 0].sum() == 0


def test_a_list_of_losses_meets_a_dicts_outputs_by_their_sorted_keys():
    x = lockstep.Input((1,))
    model = lockstep.Model(x, {key: layers.Dense(1)(x) for key in "za"})
    model.compile("sgd", ["mse", "mae"])
    targets = {"z": np.array([3.0]), "a": np.array([5.0])}
    assert model.evaluate(np.zeros((1, 1)), targets, return_dict=True)["loss"] == 5**2 + 3


def test_merging_adds_missing_axes_after_the_batchs():
    full, short = np.zeros((2, 2, 1)), np.array([[1.0], [2.0]])
    for layer, factor in ((layers.Add(), 1), (layers.Subtract(), -1), (layers.Average(), 0.5)):
        assert (layer([full, short])[..., 0] == factor * short).all()
    x = lockstep.Input((3, 3, 2))
    excited = lockstep.Model(x, layers.Multiply()([x, layers.GlobalAveragePooling2D()(x)]))
    assert (excited.predict(np.full((5, 3, 3, 2), 3)) == 9).all()


def test_older_spellings_of_shapes_and_axes():
    model = lockstep.Sequential([layers.Dense(2, input_dim=4), layers.BatchNormalization(axis=1)])
    assert model.count_params() == 10 + 8
    with pytest.raises(TypeError, match="axis=1"):
        layers.BatchNormalization(axis=1)(np.zeros((2, 3, 3, 3)))
    x = np.arange(6.0).reshape(2, 3)
    assert (ops.roll(x, (1, 1), (0, 1)) == np.roll(x, (1, 1), (0, 1))).all()
    np.testing.assert_allclose(ops.softmax(x, None), np.exp(x) / np.exp(x).sum(), 1e-6)
    assert lockstep.metrics.Sum()(np.array([[1.0, 2], [3, 4]]), np.array([1.0, 0])) == 3


def test_stages_may_follow_batch():
    batches = Dataset.from_tensor_slices(np.arange(8)).batch(4).map(lambda x: -x).prefetch()
    assert [each.tolist() for each in batches.cache().skip(1).repeat(2)] == [[-4, -5, -6, -7]] * 2
    mixed = np.concatenate(list(batches.shuffle(2, seed=1))).tolist()
    assert sorted(mixed) == list(range(-7, 1))
    assert mixed != sorted(mixed, reverse=True)


def test_numbered_class_folders_are_in_kerass_order(photos):
    (photos / "red").rename(photos / "2")
    (photos / "blue").rename(photos / "10")
    dataset = lockstep.utils.image_dataset_from_directory(photos, image_size=(4, 4), batch_size=48)
    assert dataset.class_names == ["10", "2"]
    images, labels = next(iter(dataset.cache().shuffle(100).prefetch(lockstep.data.AUTOTUNE)))
    assert ((images[..., 0] > images[..., 2]).all((1, 2)) == labels).all()


@pytest.fixture
def frame():
    kinds = pd.Categorical(["u", None, "w"] * 20)
    index = pd.Index(np.arange(100, 160), name="customer")
    return pd.DataFrame({"kind": kinds, "x": np.arange(60) % 2, "t": kinds.isna() * 1}, index)


def test_a_gap_among_parquets_categories_stays_a_gap(frame):
    frame.reset_index(drop=True).to_parquet("frame.parquet")
    run = lockstep.train("frame.parquet", "run", label="t", epochs=50, **QUIET)
    assert run.scores["accuracy"] == 1


def test_a_named_index_gives_the_ids_and_an_unnamed_y_takes_the_labels_name(frame):
    x, y = frame[["kind", "x"]], frame["t"].to_numpy()
    run = lockstep.train((x, frame[["t"]]), "run", val=(x, y), epochs=50, **QUIET)
    assert "customer" not in run.options["columns"]
    assert run.predict(x).ids[:2] == ["100", "101"]
    assert run.evaluate((x, y))["accuracy"] == 1


def test_a_missing_label_is_no_class(frame):
    with pytest.raises(ValueError, match=r"line 2 has NA under .t.*numbers"):
        lockstep.train(frame.assign(t=[0, np.nan, 1] * 20), "run", label="t", **QUIET)
    run = lockstep.train(frame.assign(t=["EU", "NA", "AS"] * 20), "run", label="t", **QUIET)
    assert run.model.classes() == ["AS", "EU", "NA"]


def test_arrays_of_another_form_than_in_training_are_pointed_out(tinted, rows):
    images, labels = tinted
    run = lockstep.train((images / 255, labels), "run", model="small-cnn", epochs=1, **QUIET)
    with pytest.warns(match="from 0 to 1, but these reach 249"):
        run.predict(images * 1.0)
    with pytest.raises(ValueError, match=r"image\[None\]"):
        run.predict(images[0])
    run = lockstep.train((rows[0], rows[1] > 0), "run", epochs=1, **QUIET)
    with pytest.warns(match="reads 4 columns, and not the last of these 5"):
        run.predict(np.c_[np.arange(50), rows[0]])
