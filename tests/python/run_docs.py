"""Runs the Python blocks of some pages, each in a new folder that has the files they speak of.

    run_docs.py PHOTOS PAGE...

A block also finds the variables that it takes for granted, such as `model` and `train`.
"""

import contextlib
import csv
import io
import itertools
import re
import shutil
import subprocess
import sys
import tempfile
import time
import traceback
from pathlib import Path

import lockstep
import numpy as np
from lockstep import layers, ops

ROOT = Path(__file__).resolve().parents[2]
LOSS = "sparse_categorical_crossentropy"
CLASS_FOLDERS = (
    *("photos", "flowers/photos", "flowers/train", "flowers/val"),
    *("landmarks/index", "landmarks/test", "index", "queries"),
)


def write_csv(path, *rows):
    with Path(path).open("w", newline="") as file:
        csv.writer(file).writerows(rows)


def make_files(photos):
    """Five photos of each of two classes, under every name and in every layout."""
    chosen = [each for name in ("daisy", "roses") for each in sorted((photos / name).iterdir())[:5]]
    for photo in chosen:
        folders = [Path(name, photo.parent.name) for name in CLASS_FOLDERS]
        folders += map(Path, ("flowers/test", "new_photos", "test_images", "letters"))
        for folder in folders:
            folder.mkdir(parents=True, exist_ok=True)
            shutil.copy(photo, folder)
    shutil.copy(chosen[-1], "rose.jpg")
    Path("examples").mkdir()
    for folder in (".", "examples"):
        shutil.copy(ROOT / "examples/iris.csv", folder)

    rows = [(f"test_images/{each.name}", f"{each.parent.name} flower") for each in chosen]
    write_csv("train.csv", ("image", "labels"), *rows)
    write_csv("sample_submission.csv", ("image", "labels"), *((p.name, "daisy") for p in chosen))
    rows = [(each.name, each.parent.name, i % 2) for i, each in enumerate(chosen)]
    write_csv("letters/train.csv", ("image", "root", "vowel"), *rows)
    pack = ["data", "pack", "photos", "--out", "packed"]
    subprocess.run([sys.executable, "-m", "lockstep", *pack], check=True)
    next(Path("packed").glob("*.tfrec*")).rename("landmarks/train-00000-of-00001")

    small = {"size": 64, "epochs": 1, "verbose": False}
    lockstep.train("photos", "finished/run", folds=2, model="resnet18", **small)
    lockstep.train("photos", "finished/runs/flowers", val_split=0.2, model="resnet18", **small)
    lockstep.train("photos", "finished/runs/delf", model="delf", backbone="resnet18", **small)


def make_model(activation="relu", rate=1e-3):
    backbone = layers.Conv2D(4, 3, activation=activation)
    head = [layers.GlobalAveragePooling2D(), layers.Dense(2, "softmax")]
    model = lockstep.Sequential([lockstep.Input((192, 192, 3), name="image"), backbone, *head])
    model.compile(lockstep.optimizers.Adam(rate), LOSS, metrics=["accuracy"])
    return model


def given():
    flowers = lockstep.data.images("photos")
    examples = flowers.dataset.map(lockstep.image.decode(size=192))
    x, y = np.ones((8, 192, 192, 3), "float32"), np.arange(8) % 2
    model = make_model()
    image, age = lockstep.Input((8, 8, 3), name="image"), lockstep.Input((1,), name="age")
    features = layers.GlobalAveragePooling2D()(image)
    both = layers.concatenate([features, age])
    return {
        **{"lockstep": lockstep, "ops": ops, "strategy": lockstep.Strategy("cpu")},
        **{"model": model, "backbone": model.layers[0], "loss_fn": lockstep.losses.get(LOSS)},
        **{"build_model": make_model, "make_model": make_model, "classes": len(flowers.classes)},
        **{"train": examples.batch(4), "val": examples.batch(4), "test": examples.batch(4)},
        **{"x": x, "y": y, "val_x": x, "val_y": y, "test_x": x, "test_y": y, "batches": [(x, y)]},
        **{"image": image, "age": age, "features": features},
        **{"root": layers.Dense(3, "softmax")(both), "size": layers.Dense(1)(both)},
        **{"words": lockstep.Input((6, 64)), "regions": lockstep.Input((9, 64))},
    }


def blocks_of(page):
    """Each block, after blank lines that give it its own line numbers. PyTorch's are left out."""
    text = page.read_text()
    for found in re.finditer(r"```python\n(.*?)```", text, re.DOTALL):
        if "timm." not in found[1]:
            line = text.count("\n", 0, found.start(1))
            yield f"{page.name}:{line + 1}", "\n" * line + found[1], page


def passes(place, code, page, files):
    start, output = time.monotonic(), io.StringIO()
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        shutil.copytree(files, ".", dirs_exist_ok=True)
        if "lockstep.train(" not in code and ".fit(" not in code:
            shutil.copytree("finished", ".", dirs_exist_ok=True)
        try:
            with contextlib.redirect_stdout(output), contextlib.redirect_stderr(output):
                exec(compile(code, page, "exec"), given())
        except Exception:
            print(
                f"{place} fails:\n{output.getvalue()[-2000:]}{traceback.format_exc()}", flush=True
            )
            return False
    print(f"{place} runs in {time.monotonic() - start:.0f} s", flush=True)
    return True


def main():
    photos, *pages = (Path(each).resolve() for each in sys.argv[1:])
    with tempfile.TemporaryDirectory() as files:
        with contextlib.chdir(files):
            make_files(photos)
        results = [passes(*each, files) for each in itertools.chain(*map(blocks_of, pages))]
    print(f"{sum(results)} of {len(results)} blocks run.")
    sys.exit(not results or not all(results))


if __name__ == "__main__":
    main()
