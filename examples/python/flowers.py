"""Fine-tunes Xception on the records of Kaggle's flower competition, and writes submission.csv.

`compile` may stand inside the strategy's scope or outside it: the weights get the same bits.
"""

import argparse
import contextlib
from pathlib import Path

import lockstep

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("records", help="a folder with the folders train, val and test")
parser.add_argument("--strategy", default="cpu")
parser.add_argument("--weights", default="imagenet", help='or "none"')
parser.add_argument("--size", type=int, default=192)
parser.add_argument("--epochs", type=int, default=12)
parser.add_argument("--steps", type=int, help="in an epoch; by default one pass")
parser.add_argument("--compile", choices=["inside", "outside"], default="inside")
args = parser.parse_args()


def photos(part: str) -> lockstep.data.Dataset:
    records = lockstep.data.tfrecords(f"{args.records}/{part}")
    return records.map(lockstep.image.decode(size=args.size))


strategy = lockstep.Strategy(args.strategy)
with strategy.scope():
    model = lockstep.Sequential(
        [
            lockstep.Input((args.size, args.size, 3), dtype="uint8", name="image"),
            lockstep.applications.Xception(include_top=False, weights=args.weights, pooling="avg"),
            lockstep.layers.Dense(104, activation="softmax", name="class"),
        ]
    )

with strategy.scope() if args.compile == "inside" else contextlib.nullcontext():
    model.compile(lockstep.optimizers.Adam(), "sparse_categorical_crossentropy", metrics=["acc"])

model.fit(
    photos("train").map(lockstep.image.random_flip()).shuffle().batch(32),
    epochs=args.epochs,
    steps_per_epoch=args.steps,
    validation_data=photos("val"),
    validation_steps=args.steps,
    callbacks=[lockstep.callbacks.LearningRateScheduler(lambda epoch: 4e-4 * 0.8**epoch)],
)
model.save_weights("xception.safetensors")

test = model.predict(photos("test"), keep=["id"])
rows = [f"{id},{label}\n" for id, label in zip(test["id"], test["class"].argmax(1), strict=True)]
if strategy.is_chief:
    Path("submission.csv").write_text("".join(["id,label\n", *rows]))
