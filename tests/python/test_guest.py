"""Lockstep leaves the interpreter as it should be: the GIL, Ctrl-C, forks, memory and the exit."""

import gc
import os
import signal
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor

import lockstep
import numpy as np
import pytest
from conftest import assert_same_weights, run_python, small_model

START = """
import lockstep, numpy as np, os, sys, threading
from lockstep.callbacks import LambdaCallback
x = np.ones((64, 4), "float32")
pairs = lockstep.data.Dataset.from_tensor_slices((x, x[:, 0])).map(lambda x, y: (x + 1, y))
model = lockstep.Sequential([lockstep.layers.Dense(units) for units in (512, 512, 1)])
model.compile("sgd", lambda y_true, y_pred: 1e-3 * abs(y_true - y_pred))
"""


@pytest.mark.parametrize("call", ["fit", "evaluate", "predict"])
def test_ctrl_c_from_another_thread_ends_a_long_call_and_the_model_stays_usable(call, rows):
    """That thread can run only while the GIL is released. Unbroken, the call would take minutes."""
    model = small_model()
    long = lockstep.data.Dataset.from_tensor_slices(rows).repeat(500_000).batch(2)
    timer = threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT))
    timer.start()
    with pytest.raises(KeyboardInterrupt):
        getattr(model, call)(long, verbose=0)
    timer.join()
    before = model.evaluate(*rows, verbose=0)
    assert before == pytest.approx(np.mean((model.predict(rows[0])[:, 0] - rows[1]) ** 2), rel=1e-4)
    assert len(model.fit(*rows, epochs=2, verbose=0).epoch) == 2


def test_threads_train_their_own_models_at_once(rows):
    def trained(_):
        model = small_model()
        model.fit(
            lockstep.data.Dataset.from_tensor_slices(rows).map(lambda *both: both).batch(4),
            epochs=5,
            verbose=0,
        )
        return model

    with ThreadPoolExecutor(4) as pool:
        for model in pool.map(trained, range(4)):
            assert_same_weights(model, trained(0))


def test_threads_share_one_model_for_predictions(rows):
    model = small_model()
    with ThreadPoolExecutor(4) as pool:
        found = np.vstack(list(pool.map(model.predict, np.split(rows[0], 25))))
    np.testing.assert_allclose(found, model.predict(rows[0]), atol=1e-6)


def test_what_is_dropped_is_released(rows):
    class Net(lockstep.Model):
        def __init__(self, x, y):
            super().__init__()
            self.inner = small_model()
            self.data = lockstep.data.Dataset.from_tensor_slices((x, y)).map(self.prepare)
            self.step = lockstep.function(self.call)

        def prepare(self, *both):
            return both

        def call(self, inputs):
            return self.inner(inputs)

        def error(self, y_true, y_pred):
            return abs(y_true - y_pred)

    x, y = (each.astype("float32") for each in rows)
    model = Net(x, y)
    model.compile("adam", model.error, metrics=[model.error])
    model.fit(
        model.data,
        verbose=0,
        callbacks=[lockstep.callbacks.LambdaCallback(on_epoch_end=lambda *_, m=model: m)],
    )
    model.step(x)
    references = [weakref.ref(each) for each in (model, model.inner.layers[0], x)]
    del model, x
    gc.collect()
    assert [each() for each in references] == [None] * 3


@pytest.mark.parametrize(
    "ending",
    [
        "batches = iter(pairs.repeat().batch(2)); next(batches)",
        "model.fit(pairs, callbacks=[LambdaCallback(on_batch_end=lambda *_: sys.exit())])",
        "begun = threading.Event()\n"
        "hear = LambdaCallback(on_batch_end=lambda *_: begun.set())\n"
        "fit = lambda: model.fit(pairs, epochs=10**6, verbose=0, callbacks=[hear])\n"
        "threading.Thread(target=fit, daemon=True).start()\n"
        "begun.wait()",
    ],
)
def test_the_interpreter_ends_quietly_in_the_middle_of_work(ending):
    assert run_python(START + ending).stderr == ""


def test_a_forked_child_goes_on_with_its_parents_model_and_data():
    program = """
batches = iter(pairs.batch(2))
next(batches)
model.fit(pairs, verbose=0)
child = os.fork()
result = model.fit(pairs, verbose=0).history["loss"][0], len(list(batches))
if child:
    assert os.waitpid(child, 0)[1] == 0
print(result, flush=True)
"""
    first, second = run_python(START + program).stdout.splitlines()
    assert first == second


def test_the_import_brings_numpy_alone_and_starts_nothing():
    program = """
import numpy, os, signal, sys
before = set(sys.modules), len(os.listdir("/proc/self/task"))
import lockstep
new = {name.partition(".")[0] for name in set(sys.modules) - before[0]}
print(new - sys.stdlib_module_names - {"numpy"})
print(len(os.listdir("/proc/self/task")) - before[1], signal.getsignal(signal.SIGINT).__name__)
"""
    assert run_python(program).stdout == "{'lockstep'}\n0 default_int_handler\n"
