import os
import subprocess
import sys
from pathlib import Path

import lockstep
import numpy as np
import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(lockstep._native.__file__).parents[2]
SECONDS = 1500 if "ASAN_OPTIONS" in os.environ else 250


def needs(is_there, what):
    """Skips for a user, and fails in CI."""
    if not is_there:
        (pytest.fail if "LOCKSTEP_TEST_STRICT" in os.environ else pytest.skip)(
            f"This needs {what}."
        )


def run(*command, status=0, **more):
    done = subprocess.run(
        [*map(str, command)], capture_output=True, text=True, timeout=SECONDS, **more
    )
    assert done.returncode == status, done.stdout + done.stderr
    return done


def run_python(code, *arguments, **more):
    return run(sys.executable, "-c", code, *arguments, **more)


def small_model(seed=0, loss="mse", **options):
    layers = [
        lockstep.layers.Dense(8, "tanh", name="hidden"),
        lockstep.layers.Dense(1, name="head"),
    ]
    model = lockstep.Sequential([lockstep.Input((4,)), *layers], seed=seed)
    model.compile(options.pop("optimizer", "adam"), loss, **options)
    return model


def assert_same_weights(first, second, atol=0):
    for a, b in zip(first.get_weights(), second.get_weights(), strict=True):
        np.testing.assert_allclose(a, b, rtol=0, atol=atol)


@pytest.fixture(autouse=True)
def _afresh(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    lockstep.utils.set_random_seed(0)


@pytest.fixture
def test_data():
    folder = os.environ.get("LOCKSTEP_TEST_DATA")
    needs(folder, "the folder named by LOCKSTEP_TEST_DATA")
    return Path(folder)


@pytest.fixture
def rows():
    """50 rows of four numbers, and their sums."""
    x = np.random.default_rng(0).normal(size=(50, 4))
    return x, x.sum(1)


@pytest.fixture
def tinted():
    """Noise that is redder for class 0 and bluer for class 1, and the classes."""
    labels = np.arange(48) % 2
    images = np.random.default_rng(0).integers(0, 150, (48, 16, 16, 3), "uint8")
    images[np.arange(48), :, :, 2 * labels] += 100
    return images, labels


@pytest.fixture
def photos(tinted):
    """Those images, in class folders."""
    for i, (image, label) in enumerate(zip(*tinted, strict=True)):
        (folder := Path("photos", ["red", "blue"][label])).mkdir(parents=True, exist_ok=True)
        lockstep.image.write(folder / f"{i:02}.png", image)
    return Path("photos").resolve()
