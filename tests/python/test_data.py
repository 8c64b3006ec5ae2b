"""Datasets."""

import tracemalloc

import lockstep
import numpy as np
import pytest
from conftest import assert_same_weights, small_model
from lockstep.data import Dataset


def numbers(count=10):
    return Dataset.from_tensor_slices(np.arange(count))


def test_stages_give_the_examples_that_they_say():
    assert list(numbers().filter(lambda x: x % 2).skip(1).take(3).repeat(2)) == [3, 5, 7] * 2
    assert list(numbers(4).shard(2, 1).concatenate(numbers(1))) == [1, 3, 0]
    assert list(numbers(2).zip(numbers(2).map(lambda x: -x))) == [(0, 0), (1, -1)]
    assert [b.tolist() for b in numbers(5).batch(2, drop_remainder=True)] == [[0, 1], [2, 3]]
    assert [len(numbers(5).batch(2)), len(numbers(5).repeat().batch(2).take(7))] == [3, 7]


def test_map_works_on_examples_and_then_on_whole_batches():
    dataset = numbers(5).map(lambda x: {"x": x, "name": f"n{x}"}).batch(3)
    first, second = dataset.map(lambda batch: (batch["x"] - batch["x"].max(), batch["name"]))
    assert (first[0].tolist(), second[0].tolist()) == ([-2, -1, 0], [-1, 0])
    assert second[1].tolist() == [b"n3", b"n4"]


def test_each_loop_is_another_epoch_that_a_rerun_repeats():
    def epochs():
        dataset = numbers(20).shuffle(seed=3).map(lambda x, rng: x + rng.random(), random=True)
        return [list(dataset), list(dataset)]

    first, second = epochs()
    assert sorted(np.floor(first)) == sorted(np.floor(second)) == list(range(20))
    assert np.floor(first).tolist() != np.floor(second).tolist()
    assert sorted(first) != sorted(second)
    assert epochs() == [first, second]


def test_a_map_may_reuse_its_array_and_change_its_argument():
    source, scratch = np.zeros((4, 2), "float32"), np.zeros(2, "float32")

    def change(x):
        x += 1
        scratch[:] = x
        return scratch

    dataset = Dataset.from_tensor_slices(source).map(change)
    assert np.sum(list(dataset)) == np.sum(list(dataset)) == 8
    assert not source.any()


def test_arrays_are_not_copied_on_their_way_in():
    x = np.zeros((2**18, 4), "float32")
    tracemalloc.start()
    dataset = Dataset.from_tensor_slices(x)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    x[0] = 7
    assert peak < x.nbytes / 10
    assert dataset.example(0).tolist() == [7] * 4


def test_an_item_that_is_refused_can_be_skipped():
    def check(x):
        if x == 2:
            raise lockstep.Error("two is bad.")
        return x

    dataset = Dataset.from_items(range(5), skip_bad_records=True).map(check).batch(5)
    assert set(next(iter(dataset))) == {0, 1, 3, 4}
    assert "two is bad" in dataset.skipped()[0]


def test_items_and_datasets_train_as_arrays_do(rows):
    class Items:
        def __len__(self):
            return 50

        def __getitem__(self, i):
            return rows[0][i], rows[1][i]

    expected = small_model()
    expected.fit(*rows, shuffle=False, verbose=0)
    for source in (
        Items(),
        Dataset.from_tensor_slices(rows),
        Dataset.from_tensor_slices(rows).batch(32).map(lambda *both: both),
    ):
        model = small_model()
        model.fit(source, shuffle=False, verbose=0)
        assert_same_weights(model, expected)


def test_a_folder_of_images_is_read_as_keras_reads_it(photos, tinted):
    dataset = lockstep.utils.image_dataset_from_directory(
        photos, image_size=(16, 16), batch_size=48, shuffle=False
    )
    ((images, labels),) = dataset
    assert dataset.class_names == ["blue", "red"]
    assert labels.tolist() == [0] * 24 + [1] * 24
    np.testing.assert_array_equal(
        images, np.vstack([tinted[0][1::2], tinted[0][::2]]).astype("float32"), strict=True
    )


def test_a_model_keeps_a_folders_classes_and_its_way_of_resizing(photos):
    def fitted(dataset, names=None):
        layers = [lockstep.layers.Flatten(), lockstep.layers.Dense(2, "softmax")]
        model = lockstep.Sequential([lockstep.Input((4, 8, 3)), *layers])
        model.compile(lockstep.optimizers.SGD(1e-6), "sparse_categorical_crossentropy")
        if names:
            model.set_classes(names)
        model.fit(dataset, verbose=0)
        return model

    dataset = lockstep.utils.image_dataset_from_directory(photos, image_size=(4, 8), shuffle=False)
    (model := fitted(dataset.cache().shuffle().prefetch())).save("model")
    assert model.classes() == ["blue", "red"]
    loss = model.evaluate(dataset, verbose=0)
    assert lockstep.Run("model").evaluate(photos)["loss"] == pytest.approx(loss, rel=1e-4)
    assert fitted(dataset.map(lambda x, y: (x, 1 - y))).classes() == ["0", "1"]
    assert fitted(dataset, ["sky", "rose"]).classes() == ["sky", "rose"]


def test_folds_hold_each_example_out_once(photos):
    images = lockstep.data.images(photos).dataset
    parts = [val for _, val in lockstep.data.folds(images, 3, stratify="label")]
    assert sorted(np.concatenate([part.column("id") for part in parts])) == sorted(
        images.column("id")
    )
    assert [part.column("label").sum() for part in parts] == [8, 8, 8]


def test_examples_of_two_shapes_are_an_error():
    with pytest.raises(lockstep.Error, match="in the same batch"):
        list(numbers(4).map(lambda x: np.zeros(x + 1)).batch(4))
