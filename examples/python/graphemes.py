"""EfficientNet with GeM and three heads, from the Parquet files of a competition in the layout of
Kaggle's Bengali graphemes to its submission.csv.
"""

import argparse
from pathlib import Path
from typing import Any

import lockstep
import pandas as pd
from lockstep import layers

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("folder", type=Path, help="the download")
parser.add_argument("--shape", type=int, nargs=2, default=[137, 236], help="height and width")
parser.add_argument("--strategy", default="cpu")
parser.add_argument("--weights", default="timm/tf_efficientnet_b0.ns_jft_in1k", help='or "none"')
parser.add_argument("--epochs", type=int, default=30)
parser.add_argument("--rate", type=float, default=0.001)
args = parser.parse_args()


def read(part: str) -> tuple[Any, Any]:
    """The ids, and the images, which have a column for each pixel."""
    files = sorted(args.folder.glob(f"{part}_image_data_*.parquet"))
    frame = pd.concat(map(pd.read_parquet, files)).set_index("image_id")
    return frame.index, frame.to_numpy("uint8").reshape(-1, *args.shape, 1)


ids, images = read("train")
labels = (
    pd.read_csv(args.folder / "train.csv", index_col="image_id").select_dtypes("number").loc[ids]
)

with lockstep.Strategy(args.strategy).scope() as strategy:
    image = lockstep.Input((*args.shape, 1), dtype="uint8")
    backbone = lockstep.applications.Backbone(
        "tf_efficientnet_b0", weights=args.weights, input_shape=image.shape[1:]
    )
    pooled = layers.GeM()(backbone(image))
    heads = {name: layers.Dense(labels[name].max() + 1, name=name)(pooled) for name in labels}
    model = lockstep.Model(image, heads)

steps = args.epochs * len(images) // 32
rate = lockstep.optimizers.schedules.CosineDecay(
    0, steps, warmup_target=args.rate, warmup_steps=steps // 10
)
model.compile(
    lockstep.optimizers.AdamW(rate),
    lockstep.losses.SparseCategoricalCrossentropy(from_logits=True),
    metrics={name: [lockstep.metrics.MacroRecall()] for name in heads},
)
model.fit(images, dict(labels.items()), epochs=args.epochs, validation_split=0.1)

ids, images = read("test")
answers = {
    f"{id}_{head}": label
    for head, logits in model.predict(images).items()
    for id, label in zip(ids, logits.argmax(1), strict=True)
}
submission = pd.read_csv(args.folder / "sample_submission.csv")
submission["target"] = [answers[row] for row in submission["row_id"]]
if strategy.is_chief:
    submission.to_csv("submission.csv", index=False)
