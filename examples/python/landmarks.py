"""DELF, trained by a loop of its own that logs from inside its step, on any strategy.

Then try `tensorboard --logdir RUN/logs` and `lockstep retrieve RUN --index A --queries B`.
"""

import argparse
from pathlib import Path
from typing import Any

import lockstep
from lockstep import ops, summary

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("train", help="labelled images: records, class folders or a list")
parser.add_argument("run", type=Path)
parser.add_argument("--strategy", default="cpu")
parser.add_argument("--backbone", default="resnet50")
parser.add_argument("--weights", default="imagenet", help='or "none"')
parser.add_argument("--size", type=int, default=321)
parser.add_argument("--steps", type=int, default=1000)
args = parser.parse_args()

# The landmarks' ids may be sparse: labels are positions in `landmarks.classes`.
landmarks = lockstep.data.images(args.train)
crop = lockstep.image.random_resized_crop(size=args.size, min_area=0.25)
batches = landmarks.dataset.map(crop).shuffle().repeat().batch(32).take(args.steps)

with lockstep.Strategy(args.strategy).scope() as strategy:
    shape, classes = (args.size, args.size, 3), landmarks.classes
    model = lockstep.applications.Delf(
        shape, len(classes), backbone=args.backbone, weights=args.weights
    )
    model.set_classes(classes)
    rate = lockstep.optimizers.schedules.CosineDecay(
        0, args.steps, warmup_target=0.01, warmup_steps=200
    )
    optimizer = lockstep.optimizers.SGD(rate, momentum=0.9, global_clipnorm=10)


@strategy.function
def step(images: Any, labels: Any) -> Any:
    features = model.features(images, training=True)
    losses = model.losses_of(features, labels)
    optimizer.apply(
        lockstep.gradients(losses["total"], model.trainable_weights), model.trainable_weights
    )

    # Each is of the whole batch, however many replicas share it.
    for name in ("global", "attention", "reconstruction"):
        summary.scalar(f"loss/{name}", ops.mean(losses[name]))
    summary.scalar("sparsity/conv4", ops.mean(features["conv4"] == 0))
    attention = features["attention"]
    summary.histogram("attention/scores", attention)
    small = ops.average_pool(images / 255, 16, padding="same")
    summary.image("attention/images", small * attention / ops.max(attention, (1, 2), keepdims=True))
    return losses["total"]


every = min(max(args.steps // 10, 1), 100)
with summary.Writer(args.run / "logs", every=every):
    for done, batch in enumerate(batches, 1):
        loss = step(batch["image"], batch["label"])
        if done % every == 0 and strategy.is_chief:
            print(f"step {done}  loss {loss:.4f}")
model.save(args.run)
