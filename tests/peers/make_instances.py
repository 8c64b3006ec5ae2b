"""Makes a synthetic set for instance retrieval from the flower records: make_instances.py FROM TO

An instance is one photo, and its views are windows of it under an affine warp, with other lighting,
some blur and a patch of another photo in front. TO gets class folders:

  train/    250 instances of 8 views, from the training records
  dev/      60 instances from the test records, for choosing settings
  test/     100 instances from the validation records

The last two hold `queries`, with one view of each instance, `index`, with four more, and
warps.json, with each view's matrix from its own pixels to the photo's.
"""

import io
import json
import sys
from pathlib import Path

import numpy as np
from PIL import Image, ImageFilter
from pytorch_recipe import read_records

SIDE = 128


def random_warp(random, photo_side):
    """In Pillow's coordinates, where the first pixel is centred on 0.5. It stays in the photo."""
    while True:
        angle = np.radians(random.uniform(-30, 30))
        turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
        stretch = np.exp(random.uniform(-0.15, 0.15))
        skew = np.array([[stretch, random.uniform(-0.2, 0.2)], [0, 1 / stretch]])
        linear = turn @ skew * random.uniform(0.4, 0.75) * photo_side / SIDE
        corners = linear @ np.array([[0, SIDE, 0, SIDE], [0, 0, SIDE, SIDE]])
        least, most = -corners.min(1), photo_side - corners.max(1)
        if (least <= most).all():
            return np.column_stack([linear, random.uniform(least, most)])


def relit(random, view):
    pixels = (np.asarray(view) / 255) ** np.exp(random.uniform(-0.5, 0.5))
    grey = pixels.mean(2, keepdims=True)
    pixels = grey + (pixels - grey) * random.uniform(0.4, 1.3)
    pixels = pixels * random.uniform(0.6, 1.2) * random.uniform(0.8, 1.2, 3)
    pixels += random.normal(0, 0.01, pixels.shape)
    return Image.fromarray((255 * pixels.clip(0, 1)).round().astype(np.uint8))


def make_view(random, photo, strangers):
    warp = random_warp(random, photo.width)
    view = photo.transform((SIDE, SIDE), Image.AFFINE, tuple(warp.ravel()), Image.BICUBIC)
    width, height = random.integers(SIDE // 5, SIDE * 2 // 5, 2)
    patch = strangers[random.integers(len(strangers))].crop((64, 64, 64 + width, 64 + height))
    view.paste(patch, (random.integers(SIDE - width), random.integers(SIDE - height)))
    return relit(random, view.filter(ImageFilter.GaussianBlur(random.uniform(0, 1.2)))), warp


def make_part(records, folder, instances, views, seed):
    """`views` names the subfolder for each view of an instance."""
    random = np.random.default_rng(seed)
    files = [example["image"] for example in read_records(records)]
    photos = [
        Image.open(io.BytesIO(files[i])).convert("RGB") for i in random.permutation(len(files))
    ]
    warps = {}
    for number, photo in enumerate(photos[:instances]):
        for count, subfolder in enumerate(views):
            path = Path(subfolder, str(number), f"{count}.jpg")
            view, warp = make_view(random, photo, photos[instances:])
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            view.save(folder / path, quality=90)
            warps[str(path)] = warp.tolist()
    (folder / "warps.json").write_text(json.dumps(warps))


def main():
    source, target = (Path(each) for each in sys.argv[1:])
    searched = ["queries"] + 4 * ["index"]
    make_part(source / "train", target / "train", 250, 8 * ["."], seed=0)
    make_part(source / "test", target / "dev", 60, searched, seed=1)
    make_part(source / "val", target / "test", 100, searched, seed=2)


if __name__ == "__main__":
    main()
