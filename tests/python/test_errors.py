"""A mistake is an exception of a fitting class, at the line that made it."""

import pickle
import traceback

import lockstep
import numpy as np
import pytest
from conftest import small_model
from lockstep import layers, ops
from lockstep.callbacks import EarlyStopping

X, Y = np.ones((8, 4)), np.ones(8)
YES_OR_NO = lockstep.losses.BinaryCrossentropy(from_logits=True)

# Each is on one line, which the error must name.
# fmt: off
MISTAKES = [
    (ValueError, "4", lambda: small_model().fit(np.ones((8, 5)), Y)),
    (ValueError, "rows|examples", lambda: small_model().fit(X, Y[:7])),
    (ValueError, "targets", lambda: small_model().fit(X)),
    (FloatingPointError, "loss", lambda: small_model().fit(X * np.nan, Y, verbose=0)),
    (ValueError, "7", lambda: small_model(loss=YES_OR_NO).fit(X, 7 * Y, verbose=0)),
    (KeyError, "adamw|AdamW", lambda: small_model().compile("adamm")),
    (KeyError, "val_los", lambda: small_model().fit(X, Y, callbacks=[EarlyStopping("val_los")])),
    (RuntimeError, "compile", lambda: lockstep.Sequential([layers.Dense(1)]).fit(X, Y)),
    (ValueError, "height", lambda: layers.Conv2D(4, 3)(lockstep.Input((4,)))),
    (ValueError, "0", lambda: layers.Dense(0)(lockstep.Input((4,)))),
    (ValueError, "8, 4", lambda: ops.matmul(X, X)),
    (ValueError, "cpu", lambda: lockstep.Strategy("cpus")),
    (FileNotFoundError, "nowhere", lambda: lockstep.models.load_model("nowhere")),
    (FileNotFoundError, "nowhere", lambda: lockstep.train("nowhere", out="run")),
    (TypeError, "epochs", lambda: lockstep.train((X, Y), out="run", epoch=3)),
    (TypeError, r"ops\.where", lambda: lockstep.function(lambda x: x if ops.sum(x) > 0 else -x)(X)),
    (TypeError, r"lockstep\.ops", lambda: lockstep.function(lambda x: np.asarray(x))(X)),
    (TypeError, r"ops\.where", lambda: lockstep.function(lambda x: x[x > 0])(X)),
    (RuntimeError, "lockstep.function", lambda: lockstep.gradients(1.0, [])),
    (TypeError, r"Flatten\(\)", lambda: lockstep.Sequential([layers.Flatten])),
    (TypeError, "epochs", lambda: small_model().fit(X, Y, epochs=2.5)),
    (TypeError, "batch_size", lambda: small_model().fit(X, Y, batch_size="8")),
    (TypeError, "units", lambda: layers.Dense("three")),
    (TypeError, "rate", lambda: layers.Dropout(None)(X)),
    (TypeError, "name", lambda: lockstep.Strategy(8)),
    (TypeError, "shape", lambda: lockstep.Input((4.5,))),
    (TypeError, "keep", lambda: small_model().predict(X, keep="id")),
]

LACKING = [
    ("kernel_constraint", lambda: layers.Dense(3, kernel_constraint="max_norm")),
    ("data_format", lambda: layers.Conv2D(3, 3, data_format="channels_first")),
    ("mask_zero", lambda: layers.Embedding(3, 3, mask_zero=True)),
    ("axis", lambda: layers.BatchNormalization(axis=1)(np.zeros((2, 3, 4)))),
    ("unit", lambda: layers.Dense(3, unit=4)),
    ("amsgrad", lambda: lockstep.optimizers.Adam(amsgrad=True)),
    ("learning_rate", lambda: lockstep.optimizers.Adam(lr=0.1)),
    ("ignore_class", lambda: lockstep.losses.SparseCategoricalCrossentropy(ignore_class=0)),
    ("curve", lambda: lockstep.metrics.AUC(curve="PR")),
    ("run_eagerly", lambda: small_model().compile(run_eagerly=True)),
    ("validation_freq", lambda: small_model().fit(X, Y, validation_freq=2)),
    ("baseline", lambda: EarlyStopping(baseline=0.5)),
]
# fmt: on


@pytest.mark.parametrize(
    ("kind", "words", "mistake"), [*MISTAKES, *((TypeError, *each) for each in LACKING)]
)
def test_a_mistake_is_reported_at_its_line(kind, words, mistake):
    with pytest.raises(kind, match=words) as caught:
        mistake()
    assert isinstance(caught.value, lockstep.Error)
    assert str(caught.value).startswith(f"{__file__}:{mistake.__code__.co_firstlineno}: ")
    for foreign in ("ls::", "lockstep::", "{.", " --", "_native"):
        assert foreign not in str(caught.value)


@pytest.mark.parametrize(
    ("module", "name", "advice"),
    [
        (lockstep, "mixed_precision", 'precision="bf16"'),
        (layers, "RandomRotation", "image.random_affine"),
        (layers, "LSTM", "Subclass lockstep.Layer"),
        (lockstep.metrics, "MeanAbsolutePercentageError", "y_true, y_pred"),
        (lockstep.utils, "load_img", "lockstep.image"),
        (lockstep.utils, "nothing", "no attribute 'nothing'$"),
    ],
)
def test_a_name_of_kerass_that_is_lacking_says_what_to_use(module, name, advice):
    assert not hasattr(module, name)
    with pytest.raises(AttributeError, match=advice):
        getattr(module, name)


def test_a_keyword_that_asks_for_what_is_done_anyway_is_taken():
    layer = layers.Conv2D(3, 1, data_format="channels_last", kernel_constraint=None)
    assert layer(np.ones((1, 2, 2, 1))).shape == (1, 2, 2, 3)


def test_a_check_that_fails_in_a_later_step_names_the_line_that_traced_it():
    @lockstep.function
    def step(x):
        ops.check(x > 0, "got {}.", x)

    step(np.ones(2))
    with pytest.raises(lockstep.Error, match="got -2") as caught:
        step(np.array([1.0, -2.0]))
    assert caught.value.line == step.__wrapped__.__code__.co_firstlineno + 2


def test_advice_about_an_option_is_spelt_as_a_keyword():
    with pytest.raises(ValueError, match="val_split") as caught:
        lockstep.train((X, Y), out="run", val_split=2)
    assert caught.value.option == "val_split"
    assert "--" not in str(caught.value)


class OwnError(Exception):
    pass


def fail(*_, **__):
    raise OwnError("mine")


class Failing(lockstep.Layer):
    call = fail


def fail_late(x, y):
    return fail() if y > 5 else (x, y)


def pairs():
    return lockstep.data.Dataset.from_tensor_slices((X, np.arange(8.0)))


@pytest.mark.parametrize(
    "attempt",
    [
        lambda: lockstep.Sequential([lockstep.Input((4,)), Failing()]),
        lambda: lockstep.Sequential([layers.Dense(2), Failing()]).predict(X),
        lambda: small_model(loss=fail).fit(X, Y),
        lambda: small_model(metrics=[fail]).evaluate(X, Y),
        lambda: small_model().fit(pairs().map(fail_late).batch(2)),
        lambda: list(pairs().map(fail_late)),
        lambda: small_model().fit(
            X, Y, callbacks=[lockstep.callbacks.LambdaCallback(on_epoch_end=fail)]
        ),
        lambda: small_model().predict(
            X, callbacks=[lockstep.callbacks.LambdaCallback(on_predict_batch_end=fail)]
        ),
        lambda: layers.Dense(2, kernel_initializer=fail)(X),
    ],
)
def test_your_own_exception_keeps_its_type_and_its_traceback(attempt):
    with pytest.raises(OwnError, match="mine") as caught:
        attempt()
    assert traceback.extract_tb(caught.tb)[-1].name == "fail"


def test_an_error_can_be_sent_to_another_process():
    with pytest.raises(FileNotFoundError) as caught:
        lockstep.Run("nowhere")
    copy = pickle.loads(pickle.dumps(caught.value))
    assert (type(copy), str(copy), copy.kind) == (caught.type, str(caught.value), "not_found")
