"""Fitting, scoring, predicting and saving. test_keras_programs.py holds the numbers to Keras's."""

import json
from pathlib import Path

import lockstep
import numpy as np
import pytest
from conftest import BUILD, assert_same_weights, run, run_python, small_model
from lockstep import callbacks, layers, ops


class Scale(lockstep.Layer):
    def build(self, input_shape):
        self.factor = self.add_weight(shape=input_shape[-1:], initializer="random_normal")

    def call(self, x):
        self.add_loss(ops.mean(x**2))
        return x * self.factor


class Net(lockstep.Model):
    def __init__(self, width):
        super().__init__()
        self.parts = [
            layers.Dense(width),
            layers.BatchNormalization(),
            Scale(),
            layers.Dropout(0.2),
        ]
        self.head = layers.Dense(1)

    def call(self, x):
        for part in self.parts:
            x = part(x)
        return self.head(x)


def batch_mean_error(y_true, y_pred):
    return ops.mean(abs(y_true - y_pred))


@pytest.mark.parametrize("name", ["cpu:3", "cpu:8"])
def test_a_model_of_your_own_gets_the_same_numbers_on_any_replicas(name, rows):
    def trained(name):
        lockstep.utils.set_random_seed(1)
        with lockstep.Strategy(name).scope():
            model = Net(6)
        model.compile("sgd", batch_mean_error, metrics=["mse"])
        return model, model.fit(
            *rows, batch_size=13, epochs=2, validation_split=0.1, verbose=0
        ).history

    (one, expected), (several, history) = trained("cpu"), trained(name)
    assert several.strategy.name == name
    assert history == {key: pytest.approx(values, rel=1e-4) for key, values in expected.items()}
    assert_same_weights(several, one, 1e-5)


@pytest.mark.parametrize("loss", ["mae", batch_mean_error])
def test_scores_count_each_row_once_in_any_batches(loss, rows):
    x, y = rows
    model = small_model(loss=loss, metrics=["mse"])
    errors = model.predict(x)[:, 0] - y
    for size in (1, 16, 64):
        assert model.evaluate(x, y, size, 0) == pytest.approx(
            [abs(errors).mean(), (errors**2).mean()], rel=1e-5
        )


def test_sample_weights_count_in_the_loss_and_in_weighted_metrics_alone(rows):
    x, y = rows
    model = small_model(metrics=["mae"], weighted_metrics=["mae"])
    errors, weights = model.predict(x)[:, 0] - y, np.arange(50) / 25
    assert model.evaluate(
        x, y, sample_weight=weights, verbose=0, return_dict=True
    ) == pytest.approx(
        {
            "loss": (weights * errors**2).mean(),
            "mae": abs(errors).mean(),
            "weighted_mae": np.average(abs(errors), weights=weights),
        },
        rel=1e-5,
    )
    assert model.evaluate(x, y, verbose=0)[0] == pytest.approx((errors**2).mean(), rel=1e-5)


def test_arrays_of_any_layout_give_one_result(rows):
    import pandas as pd

    model, x = small_model(), rows[0].round()
    expected = model.predict(x.astype("float32"))
    for same in (
        x,
        np.asfortranarray(x),
        x.astype("int64"),
        x.astype(">f4"),
        x.tolist(),
        pd.DataFrame(x),
    ):
        np.testing.assert_array_equal(model.predict(same), expected)
    np.testing.assert_array_equal(model.predict(x[::-1]), expected[::-1])


def test_freezing_needs_no_new_compile(rows):
    model = small_model()
    model.fit(*rows, verbose=0)
    model.get_layer("hidden").trainable = False
    before = model.get_weights()
    model.fit(*rows, verbose=0)
    assert [np.array_equal(*pair) for pair in zip(before, model.get_weights(), strict=True)] == [
        True,
        True,
        False,
        False,
    ]


def test_early_stopping_restores_the_best_weights(rows):
    x, y = rows
    model, stopper = (
        small_model(optimizer=lockstep.optimizers.SGD(0.05)),
        callbacks.EarlyStopping(patience=2, restore_best_weights=True),
    )
    history = model.fit(
        x, y, epochs=30, validation_data=(x, -y), callbacks=[stopper], verbose=0
    ).history
    assert (len(history["loss"]), stopper.best_epoch, stopper.stopped_epoch) == (3, 0, 2)
    assert model.evaluate(x, -y, verbose=0) == history["val_loss"][0]


def test_a_fit_that_was_broken_off_goes_on_to_the_same_bits(rows):
    def stop(epoch, _):
        if epoch == 2:
            raise KeyboardInterrupt

    whole, resumed = small_model(), small_model()
    whole.fit(*rows, batch_size=8, epochs=4, verbose=0)
    backup, breaker = (
        callbacks.BackupAndRestore("backup"),
        callbacks.LambdaCallback(on_epoch_begin=stop),
    )
    with pytest.raises(KeyboardInterrupt):
        small_model().fit(*rows, batch_size=8, epochs=4, verbose=0, callbacks=[backup, breaker])
    resumed.fit(*rows, batch_size=8, epochs=4, verbose=0, callbacks=[backup])
    assert_same_weights(resumed, whole)
    assert not list(Path("backup").glob("*.safetensors"))


def functional():
    first, second = lockstep.Input((4,), name="first"), lockstep.Input((4,), name="second")
    shared = Scale()
    x = ops.concatenate([shared(first)[:, ::2], 2 * shared(second) + 1], -1)
    return lockstep.Model([first, second], {"a": layers.Dense(1, lockstep.activations.mish)(x)})


@pytest.mark.parametrize(
    ("make", "inputs"), [(small_model, 1), (lambda: Net(5), 1), (functional, 2)]
)
def test_a_saved_model_predicts_the_same_and_is_still_compiled(make, inputs, rows):
    x, y = rows[0] if inputs == 1 else [rows[0], -rows[0]], rows[1]
    model = make()
    model.compile(lockstep.optimizers.SGD(0.003), "mae", metrics=["mse"])
    model.fit(x, y, verbose=0)
    model.save("model.keras")
    loaded = lockstep.models.load_model("model.keras")
    assert type(loaded) is type(model)
    np.testing.assert_equal(loaded.predict(x), model.predict(x))
    assert loaded.evaluate(x, y, verbose=0) == model.evaluate(x, y, verbose=0)
    assert float(loaded.optimizer.learning_rate) == pytest.approx(0.003)

    fresh = lockstep.models.clone_model(model)
    fresh(x)
    model.save_weights("model.weights.h5")
    fresh.load_weights("model.weights.h5")
    assert_same_weights(fresh, model)


def test_what_shares_its_name_with_another_is_loaded_as_itself(rows):
    curves = lockstep.layers.Dense(3, "gelu"), lockstep.layers.Lambda(lockstep.ops.gelu)
    model = lockstep.Sequential([lockstep.Input((4,)), *curves, lockstep.layers.Dense(1)])
    metrics = [lockstep.metrics.MeanSquaredError()]
    model.compile("adam", lockstep.losses.MeanAbsoluteError(), metrics=metrics)
    model.save("saved")
    loaded = lockstep.models.load_model("saved")
    assert loaded.evaluate(*rows, verbose=0) == model.evaluate(*rows, verbose=0)


def test_loading_names_a_class_that_has_not_been_defined(rows):
    model = Net(3)
    model(rows[0])
    model.save("model")
    failure = run_python("import lockstep; lockstep.models.load_model('model')", status=1).stderr
    assert "python.Net" in failure
    assert "written in Python" in failure


def test_the_tool_scores_a_model_that_python_has_saved(photos, tinted):
    model = lockstep.Sequential(
        [
            lockstep.Input((16, 16, 3)),
            layers.Rescaling(1 / 255),
            layers.GlobalAveragePooling2D(),
            layers.Dense(2, "softmax"),
        ]
    )
    model.compile(lockstep.optimizers.Adam(0.1), "sparse_categorical_crossentropy")
    model.fit(*tinted, epochs=10, verbose=0)
    model.set_classes(["red", "blue"])
    model.save("model")
    scores = json.loads(run(BUILD / "bin/lockstep", "evaluate", "model", photos, "--json").stdout)
    assert scores["accuracy"] == 1
    assert scores["loss"] == pytest.approx(model.evaluate(*tinted, verbose=0), rel=1e-4)


def test_a_model_of_format_version_1_still_loads():
    model = lockstep.models.load_model(Path(__file__).parents[1] / "fixtures/version-1/python")
    first, second = np.random.default_rng(0).normal(size=(2, 3, 4))
    factor, kernel, bias = model.get_weights()
    z = np.hstack([(first * factor)[:, ::2], 2 * second * factor + 1]) @ kernel + bias
    np.testing.assert_allclose(
        model.predict([first, second])["a"], z * np.tanh(np.log1p(np.exp(z))), atol=1e-6
    )
    assert isinstance(model.optimizer, lockstep.optimizers.SGD)


def test_an_input_of_any_size_takes_several():
    model = lockstep.Sequential(
        [lockstep.Input((None, None, 3)), layers.Conv2D(2, 1), layers.GlobalAveragePooling2D()]
    )
    model.save("model")
    kernel, _ = model.get_weights()
    for each in (model, lockstep.models.load_model("model")):
        for side in (5, 9):
            np.testing.assert_allclose(
                each.predict(np.ones((1, side, side, 3)))[0], kernel.sum((0, 1, 2)), atol=1e-6
            )


def test_summary_lists_the_layers_and_their_weights():
    lines = []
    small_model().summary(print_fn=lines.append)
    assert any("hidden" in line and "40" in line for line in lines)
    assert any("49" in line for line in lines)


def test_search_ranks_by_dot_products():
    index, queries = np.random.default_rng(0).normal(size=(2, 20, 6))
    rankings = lockstep.retrieval.search(index, queries, 3)
    np.testing.assert_array_equal(rankings.positions, np.argsort(-queries @ index.T)[:, :3])


def test_delf_fits_as_in_cpp_and_stops_at_a_loss_that_is_not_finite(tinted, photos):
    images, labels = (each[:8] for each in tinted)
    images = images.repeat(2, 1).repeat(2, 2)
    model = lockstep.applications.Delf((32, 32, 3), 2, backbone="resnet18", weights=None)
    model.compile(lockstep.optimizers.SGD(0.0))

    @lockstep.function
    def guesses(x):
        return lockstep.ops.argmax(model.features(x, training=True)["attention_logits"], -1)

    expected = (guesses(images) == labels).mean()
    history = model.fit(images, labels, verbose=0).history
    assert history["attention_accuracy"] == [pytest.approx(expected)]

    model.set_classes(["red", "blue"])
    model.save("delf")
    lockstep.Run("delf").retrieve(photos, photos, top=2, picture="match.png")
    assert Path("match.png").read_bytes().startswith(b"\x89PNG")

    model.optimizer.learning_rate = 1e30
    with pytest.raises(lockstep.Error, match="the sum of DELF's losses is"):
        model.fit(images, labels, epochs=3, verbose=0)


def test_retrieval_finds_images_of_the_same_class(photos):
    model = lockstep.applications.Delf((32, 32, 3), 2, backbone="resnet18", weights=None)
    images = lockstep.data.images(photos)
    found = lockstep.retrieval.describe(model, images)
    rankings = lockstep.retrieval.search(found.vectors, found.vectors)
    assert lockstep.retrieval.mean_average_precision(rankings, found.labels, found.labels) > 0.9

    noise = np.random.default_rng(0).integers(0, 256, (128, 128, 3), "uint8")
    features = lockstep.retrieval.Extractor(model, scales=[1])(noise)
    np.testing.assert_allclose(
        lockstep.retrieval.verify(features, features).affine, np.eye(2, 3), atol=1e-3
    )
