"""Keras's callbacks, and one that hears of everything."""

import keras
import numpy as np
from keras import layers

rng = np.random.default_rng(0)
x = rng.normal(size=(32, 3))
y = x.sum(axis=1, keepdims=True)


class Witness(keras.callbacks.Callback):
    def __init__(self):
        super().__init__()
        self.heard = []

    def on_train_begin(self, logs=None):
        self.heard.append("train")

    def on_train_batch_end(self, batch, logs=None):
        self.heard.append(f"step {batch} {sorted(logs)}")

    def on_test_batch_end(self, batch, logs=None):
        self.heard.append(f"test {batch}")

    def on_predict_end(self, logs=None):
        self.heard.append("predicted")

    def on_epoch_end(self, epoch, logs=None):
        self.heard.append(f"epoch {epoch}")
        logs["norm"] = float(np.linalg.norm(self.model.get_weights()[0]))
        self.model.stop_training = epoch == 1


model = keras.Sequential([keras.Input((3,)), layers.Dense(4, "tanh"), layers.Dense(1)])
model.compile(keras.optimizers.SGD(0.1), "mse")
witness = Witness()
halve = keras.callbacks.LearningRateScheduler(lambda epoch, rate: rate / 2)
history = model.fit(
    x,
    y,
    batch_size=16,
    epochs=5,
    validation_data=(x[:8], y[:8]),
    callbacks=[witness, halve],
    verbose=0,
)
model.predict(x, callbacks=[witness], verbose=0)
an_epoch = ["step 0 ['loss']", "step 1 ['loss']", "test 0"]
assert witness.heard == ["train", *an_epoch, "epoch 0", *an_epoch, "epoch 1", "predicted"], (
    witness.heard
)
assert history.epoch == [0, 1] and len(history.history["norm"]) == 2
np.testing.assert_allclose(history.history["learning_rate"], [0.05, 0.025], rtol=1e-6)

stop = keras.callbacks.EarlyStopping(
    monitor="loss", min_delta=100, patience=2, restore_best_weights=True
)
slow = keras.callbacks.ReduceLROnPlateau(monitor="loss", min_delta=100, factor=0.5, patience=1)
best = keras.callbacks.ModelCheckpoint(
    "best.weights.h5", monitor="loss", save_best_only=True, save_weights_only=True
)
history = model.fit(x, y, epochs=9, callbacks=[stop, slow, best], verbose=2)
assert (stop.stopped_epoch, stop.best_epoch) == (2, 0)
np.testing.assert_allclose(history.history["learning_rate"], [0.025, 0.025, 0.0125], rtol=1e-6)
model.load_weights("best.weights.h5")
