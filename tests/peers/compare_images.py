"""Decodes a folder's images with Lockstep and with Pillow: compare_images.py PROGRAM FOLDER."""

import io
import subprocess
import sys
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

MOST_LEVELS = 2
SMALL = 96


def ours(*arguments):
    return subprocess.run([sys.argv[1], *arguments], capture_output=True, check=False)


def pillows(path):
    image = ImageOps.exif_transpose(Image.open(path))
    if image.mode.startswith("I"):  # Pillow would clip 16-bit grey, and not scale it
        image = Image.fromarray(np.round(np.asarray(image) / 257).astype(np.uint8))
    return image.convert("RGBA").convert("RGB")


def differences(result, expected):
    decoded = np.asarray(Image.open(io.BytesIO(result.stdout)), dtype=int)
    assert decoded.shape == np.shape(expected)
    return np.abs(decoded - np.asarray(expected, dtype=int))


endings = {".png", ".jpg", ".webp", ".gif", ".bmp"}
worst, resized, refused, faults = {}, {}, 0, []
for path in sorted(path for path in Path(sys.argv[2]).rglob("*") if path.suffix in endings):
    result = ours(path)
    if path.parent.name == "pngsuite" and path.name.startswith("x"):
        refused += 1
        if result.returncode != 1 or path.name.encode() not in result.stderr:
            faults.append(f"{path} is broken, but was not refused by name")
    elif result.returncode != 0:
        faults.append(result.stderr.decode())
    else:
        expected = pillows(path)
        worst[path] = differences(result, expected).max()
        small = ImageOps.fit(expected, (SMALL, SMALL), Image.Resampling.BILINEAR)
        resized[path] = differences(ours(path, str(SMALL)), small).mean()

faults += [f"{path} is off by {most} levels" for path, most in worst.items() if most > MOST_LEVELS]
faults += [f"{path}, resized, is off by {mean:.2f}" for path, mean in resized.items() if mean > 1]
exact = sum(most == 0 for most in worst.values())
print(f"{len(worst)} decoded: {exact} exactly, and all within {max(worst.values())} levels")
print(f"resized to {SMALL} px, the worst is off by {max(resized.values()):.2f} levels on average")
print(f"{refused} broken files")
sys.exit("\n".join(faults) or None)
