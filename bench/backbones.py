"""Prints each backbone's cost and score under `--preset fast`, on the flowers.

Run it twice if the weights have yet to be downloaded.
"""

import argparse

from peers.tables import print_header, print_row
from peers.whole_runs import flowers, train_fast

USUAL = [
    "vit_small_patch14_dinov2",
    "vit_small_patch16_224",
    "convnext_tiny",
    "tf_efficientnetv2_s",
    "efficientnet_b0",
    "mobilenetv3_large_100",
    "densenet121",
    "resnet18",
    "resnet34",
    "resnet50",
]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", default=USUAL, metavar="MODEL")
    parser.add_argument("--precision", choices=["f32", "bf16"], default="f32")
    options = parser.parse_args()
    print_header("`--model`", "weights", "seconds", "val_accuracy", "val_loss")
    for model in options.models:
        run = train_fast(
            f"--model={model}", f"--val={flowers('val')}", f"--precision={options.precision}"
        )
        scores = (f"{run[name]:.3f}" for name in ("val_accuracy", "val_loss"))
        print_row(f"`{model}`", f"{run['megabytes']:.0f} MB", f"{run['seconds']:.0f}", *scores)


if __name__ == "__main__":
    main()
