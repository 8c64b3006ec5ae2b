"""A subclassed model, trained on the flowers' records by a loop of its own, on any strategy.

python custom_loop.py RECORDS --strategy cpu:8
mpirun -n 4 python custom_loop.py RECORDS --strategy mpi
"""

import argparse
from typing import Any

import lockstep
from lockstep import layers, ops

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("records", help="a folder with the folders train and val")
parser.add_argument("--strategy", default="cpu")
parser.add_argument("--epochs", type=int, default=5)
args = parser.parse_args()


class Net(lockstep.Model):
    def __init__(self, classes: int) -> None:
        super().__init__()
        self.convs = [layers.Conv2D(n, 3, padding="same", use_bias=False) for n in (16, 32, 64)]
        self.norms = [layers.BatchNormalization(momentum=0.9) for _ in self.convs]
        self.head = layers.Dense(classes, kernel_regularizer=lockstep.regularizers.L2(1e-4))

    def call(self, inputs: Any, training: bool | None = None) -> Any:
        x = inputs / 255
        for conv, norm in zip(self.convs, self.norms, strict=True):
            x = ops.average_pool(ops.silu(norm(conv(x))), 2)
        return self.head(ops.mean(x, (1, 2)))


def photos(part: str) -> lockstep.data.Dataset:
    return lockstep.data.tfrecords(f"{args.records}/{part}").map(lockstep.image.decode(size=32))


# 64 is the whole batch, however many replicas share it.
train = photos("train").cache().map(lockstep.image.random_flip()).shuffle().batch(64)
val = photos("val").cache().batch(64)

with lockstep.Strategy(args.strategy).scope() as strategy:
    model = Net(5)
    rate = lockstep.optimizers.schedules.CosineDecay(0.01, args.epochs * len(train))
    optimizer = lockstep.optimizers.Adam(rate, global_clipnorm=5)
    loss_fn = lockstep.losses.SparseCategoricalCrossentropy(from_logits=True)
    accuracy = lockstep.metrics.SparseCategoricalAccuracy()


# Steps are written for the whole batch. Nothing is scaled by the number of replicas.
@strategy.function
def train_step(images: Any, labels: Any) -> Any:
    loss = loss_fn(labels, model(images, training=True)) + sum(model.losses)
    weights = model.trainable_variables
    optimizer.apply_gradients(zip(lockstep.gradients(loss, weights), weights, strict=True))
    return loss


@strategy.function
def test_step(images: Any, labels: Any) -> None:
    accuracy.update_state(labels, model(images))


for epoch in range(1, args.epochs + 1):
    losses = [train_step(batch["image"], batch["class"]) for batch in train]
    accuracy.reset_state()
    for batch in val:
        test_step(batch["image"], batch["class"])
    score = accuracy.result()
    if strategy.is_chief:
        print(f"epoch {epoch}  loss {sum(losses) / len(losses):.4f}  val_accuracy {score:.4f}")
