"""Features, heat maps and suspect labels."""

import csv
from pathlib import Path

import lockstep
import numpy as np
import pytest
from conftest import BUILD, ROOT, run
from lockstep import layers

TOOL = BUILD / "bin/lockstep"
SMALL = {"model": "small-cnn", "augment": "none", "batch": 16, "verbose": False}


def drawn(count, seed):
    """Noise with a ring or a cross in one corner. Gives the images, the shapes and the corners."""
    random = np.random.default_rng(seed)
    images = random.integers(0, 60, (count, 32, 32, 3), "uint8")
    shapes, corners = random.integers(2, size=count), random.integers(2, size=(count, 2))
    y, x = np.ogrid[-5:6, -5:6]
    masks = abs(np.hypot(x, y) - 4) < 1.2, (abs(x) < 2) | (abs(y) < 2)
    for image, shape, (top, left) in zip(images, shapes, 16 * corners + 2, strict=True):
        image[top : top + 11, left : left + 11][masks[shape]] = 255
    return images, shapes, corners


def share_in_the_corner(trained):
    images, shapes, corners = drawn(100, 1)
    found = trained.explain({"image": images})
    assert np.mean(np.array(found.labels) == shapes.astype(str)) > 0.9
    count, *grid = found.heat_maps.shape
    peaks = np.unravel_index(found.heat_maps.reshape(count, -1).argmax(1), grid)
    return np.mean((2 * np.transpose(peaks) // grid == corners).all(1))


def test_a_heat_map_peaks_in_the_corner_that_holds_the_shape():
    assert share_in_the_corner(lockstep.train(drawn(400, 0)[:2], "run", epochs=5, **SMALL)) >= 0.9


class SmallViT(lockstep.Layer):
    def build(self, shape):
        self.patches = layers.Conv2D(32, 8, 8, activation="relu")
        self.token = self.add_weight(shape=(1, 1, 32), initializer="zeros")
        self.norms = [layers.LayerNormalization() for _ in range(2)]
        self.blocks = [layers.MultiHeadAttention(2, 16) for _ in range(2)]

    def call(self, images):
        cells = lockstep.ops.reshape(self.patches(images / 255), (len(images), 16, 32))
        x = lockstep.ops.concatenate([self.token + 0 * cells[:, :1], cells], 1)
        for norm, attend in zip(self.norms, self.blocks, strict=True):
            x = x + attend(normed := norm(x), normed)
        return x[:, 0]


def test_behind_a_class_token_it_follows_the_attention():
    model = lockstep.Sequential([lockstep.Input((32, 32, 3)), SmallViT(), layers.Dense(2)])
    model.compile("adam", lockstep.losses.SparseCategoricalCrossentropy(from_logits=True))
    model.fit(*drawn(400, 0)[:2], epochs=5, verbose=0)
    model.save("run")
    assert share_in_the_corner(lockstep.Run("run")) >= 0.9


def test_the_tool_writes_a_picture_for_each_image(photos):
    trained = lockstep.train(photos, "run", epochs=4, **SMALL)
    run(TOOL, "explain", "run", photos, "--out", "maps", "--batch", 20)
    rows = list(csv.DictReader(Path("maps/index.csv").read_text().splitlines()))
    predicted = trained.predict(photos)
    assert [(row["id"], row["prediction"]) for row in rows] == [
        *zip(predicted.ids, predicted.labels, strict=True)
    ]
    probabilities = [float(row["probability"]) for row in rows]
    np.testing.assert_allclose(probabilities, predicted.probabilities.max(1), atol=1e-3)
    assert {lockstep.image.read(Path("maps", row["file"])).shape for row in rows} == {(192, 384, 3)}


def test_heat_maps_replace_their_own_files_alone_and_stay_out_of_the_data(photos):
    trained = lockstep.train(photos, "run", epochs=1, **SMALL)
    trained.explain(photos, out="maps")
    Path("maps/mine.png").write_text("mine")
    trained.explain(photos / "red/00.png", out="maps")
    assert {file.name for file in Path("maps").iterdir()} == {
        "000001-00.png",
        "index.csv",
        "mine.png",
    }
    Path("maps/index.csv").write_text("mine")
    with pytest.raises(lockstep.Error, match=r"index\.csv"):
        trained.explain(photos, out="maps")
    with pytest.raises(lockstep.Error, match="taken for data"):
        trained.explain(photos, out="photos/maps")
    with pytest.raises(lockstep.Error, match='no head "cosine"'):
        trained.explain(photos, head="cosine")


def test_a_runs_features_are_what_its_head_reads(photos):
    trained = lockstep.train(photos, "run", epochs=1, **SMALL)
    run(TOOL, "embed", "run", photos, "--out", "out/features.npy", "--batch", 20)
    features, predicted = np.load("out/features.npy"), trained.predict(photos)
    assert Path("out/features.ids.csv").read_text().split() == ["id", *predicted.ids]
    np.testing.assert_allclose(features, trained.embed(photos).features, atol=1e-5)
    kernel, bias = trained.model.get_layer("head").get_weights()
    odds = np.exp(features @ kernel + bias)
    np.testing.assert_allclose(odds / odds.sum(1)[:, None], predicted.probabilities, atol=1e-5)


def test_a_backbones_features_are_its_pooled_map(tinted):
    images = tinted[0][:5].repeat(2, 1).repeat(2, 2)
    backbone = lockstep.applications.ResNet18(False, None, input_shape=(32, 32, 3), pooling="avg")
    backbone.export("weights.safetensors", "timm")
    found = lockstep.embed("resnet18", {"image": images}, size=32, weights="weights.safetensors")
    np.testing.assert_allclose(found.features, backbone.predict(images, verbose=0), atol=1e-4)


def test_mistakes_in_using_them_are_named(photos):
    table = lockstep.train(ROOT / "examples/iris.csv", "run", epochs=1, verbose=False)
    assert table.embed(ROOT / "examples/iris.csv").features.shape[0] == 150
    for call, words in {
        lambda: table.explain(photos): "heat maps are for images",
        lambda: table.embed(photos, out="features.csv"): r"ends in \.npy",
        lambda: lockstep.embed("small-cnn", photos): "no pretrained backbone",
        table.suspect_labels: "(?s)no list of suspect labels.*folds",
    }.items():
        with pytest.raises(lockstep.Error, match=words):
            call()


def test_folds_find_the_labels_that_were_swapped(tinted):
    images, labels = np.tile(tinted[0], (2, 1, 1, 1)), np.tile(tinted[1], 2)
    images = images + np.arange(96, dtype="uint8")[:, None, None, None] // 48
    swapped = [3, 40, 77]
    labels[swapped] = 1 - labels[swapped]
    data = {"image": images, "label": labels, "id": [f"<{i}>" for i in range(96)]}
    options = {**SMALL, "model": "mlp", "folds": 3, "epochs": 10, "final_model": False}
    trained = lockstep.train(data, "run", **options)
    found = trained.suspect_labels()
    assert sorted(each.id for each in found) == sorted(f"<{i}>" for i in swapped)
    assert all(each.suggestion != each.label and each.probability > 0.5 for each in found)
    assert "For 3 of the training labels" in trained.report()
    assert "&#60;77&#62;" in trained.report().partition("Labels that look wrong")[2]
    assert trained.report().count('alt="its heat map"') >= 3
    with pytest.raises(lockstep.Error, match="fold-1"):
        trained.explain(data)
    lockstep.train(data, "run", overwrite=True, epochs=1, **SMALL)
    assert not Path("run/suspect_labels.csv").exists()
