"""Traced functions, variables, and strategies."""

import os
import shutil
import sys
from pathlib import Path

import lockstep
import numpy as np
import pytest
from conftest import ROOT, assert_same_weights, needs, run, small_model
from lockstep import ops


def test_a_step_is_traced_again_for_other_shapes_and_python_values_alone():
    step = lockstep.function(lambda x, factor: {"scaled": x["a"] * factor, "note": "kept"})
    assert step({"a": np.ones(2)}, 2)["note"] == "kept"
    assert step({"a": np.full(2, 3.0)}, 2)["scaled"].tolist() == [6, 6]
    assert step.traces == 1
    assert step({"a": np.ones(3)}, 2)["scaled"].tolist() == [2, 2, 2]
    assert step({"a": np.ones(3)}, 5)["scaled"].tolist() == [5, 5, 5]
    assert step.traces == 3


@pytest.mark.parametrize("name", ["cpu", "cpu:3", "cpu:8"])
def test_a_step_of_sgd_follows_the_whole_batchs_gradient(name, rows):
    x, y = rows
    with lockstep.Strategy(name).scope():
        w, unused = lockstep.Variable(np.zeros(4)), lockstep.Variable(1.0)
        optimizer = lockstep.optimizers.SGD(0.1)

        @lockstep.function
        def step(x, y):
            loss = ops.mean((x @ w - y) ** 2)
            optimizer.apply_gradients(
                zip(lockstep.gradients(loss, [w, unused]), [w, unused], strict=True)
            )
            return loss

    assert step(x, y) == pytest.approx(np.mean(y**2))
    np.testing.assert_allclose(w, 0.1 * 2 * x.T @ y / len(x), rtol=1e-5)
    assert (float(unused), int(optimizer.iterations)) == (1, 1)


def test_a_variable_does_not_share_the_memory_of_an_array():
    first = np.zeros(3, "float32")
    variable = lockstep.Variable(first)
    first += 1
    variable.numpy()[:] = 5
    variable.assign_add([1, 2, 3])
    assert variable.numpy().tolist() == [1, 2, 3]


def test_random_numbers_differ_between_steps_but_not_between_strategies():
    def draws(name):
        seed = lockstep.random.SeedGenerator(1)
        step = lockstep.Strategy(name).function(
            lambda x: x + lockstep.random.normal(x.shape, seed=seed)
        )
        return [step(np.zeros((50, 40))) for _ in range(2)]

    first, second = draws("cpu")
    assert abs(np.corrcoef(first.ravel(), second.ravel())[0, 1]) < 0.1
    assert first.std() == pytest.approx(1, abs=0.1)
    np.testing.assert_array_equal(draws("cpu:3"), [first, second])


def test_summaries_from_inside_a_step_reach_the_event_file():
    step = lockstep.Strategy("cpu:3").function(
        lambda x: lockstep.summary.scalar("the/mean", ops.mean(x))
    )
    with lockstep.summary.Writer("logs") as writer:
        step(np.arange(6.0))
        assert writer.step == 1
    (events,) = Path("logs").iterdir()
    assert b"the/mean\x15" + np.float32(2.5).tobytes() in events.read_bytes()


def test_checkpoints_restore_a_loop_of_your_own(rows):
    def start():
        model = small_model()
        return model, lockstep.Checkpoints("kept", model=model, optimizer=model.optimizer)

    whole, checkpoints = start()
    assert checkpoints.restore() is None
    whole.train_on_batch(*rows)
    checkpoints.save(epoch=1)
    whole.train_on_batch(*rows)
    del checkpoints

    resumed, checkpoints = start()
    assert checkpoints.restore()["epoch"] == 1
    resumed.train_on_batch(*rows)
    assert_same_weights(resumed, whole)


FIT = """
import sys, lockstep, numpy as np
from lockstep import layers
x = np.random.default_rng(0).normal(size=(50, 4))
with lockstep.Strategy(sys.argv[1]).scope() as strategy:
    model = lockstep.Sequential([layers.Dense(8), layers.BatchNormalization(), layers.Dense(1)])
model.compile("sgd", lambda y_true, y_pred: abs(y_true - y_pred))
model.fit(x, x.sum(1), epochs=2, verbose=0)
predictions = model.predict(x)
if strategy.is_chief:
    np.save(f"{sys.argv[1]}-{strategy.replicas}.npy", predictions)
"""


@pytest.mark.skipif("LOCKSTEP_TEST_NO_MPI" in os.environ, reason="This build has no MPI.")
def test_two_mpi_ranks_give_the_numbers_of_one_process():
    needs(shutil.which("mpirun"), "mpirun")
    run(sys.executable, "-c", FIT, "cpu")
    loopback = [
        "--mca",
        "pml",
        "ob1",
        "--mca",
        "btl",
        "self,vader",
        "--mca",
        "oob_tcp_if_include",
        "lo",
    ]
    run(
        "mpirun",
        "--allow-run-as-root",
        "--oversubscribe",
        *loopback,
        "-n",
        2,
        sys.executable,
        "-c",
        FIT,
        "mpi",
    )
    np.testing.assert_allclose(np.load("mpi-2.npy"), np.load("cpu-1.npy"), atol=1e-5)


@pytest.mark.skipif("LOCKSTEP_TEST_NO_XLA" in os.environ, reason="This build has no XLA.")
def test_xla_is_found_among_the_packages_and_gives_the_same_numbers():
    packages = ROOT / ".cache/xla/cpu"
    needs(packages.exists(), "XLA's CPU plugin: scripts/setup --xla cpu")
    for name in ("cpu", "xla-cpu:2"):
        run(sys.executable, "-c", f"import sys; sys.path.append({str(packages)!r})" + FIT, name)
    np.testing.assert_allclose(np.load("xla-cpu:2-2.npy"), np.load("cpu-1.npy"), atol=1e-5)
