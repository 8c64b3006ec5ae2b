"""Holds RANSAC's warps against those that made the views: compare_warps.py PROGRAM RUN FOLDER

Each query is paired with its instance's first view in the index. A pair's error is the mean
distance between the two warps' results, over the query's pixels that the other view shows too.
Among the pairs that share a quarter of the query, the median must be within the feature map's
stride. A ResNet's features do not follow large rotations, so those pairs are counted apart.
"""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np

SIDE, STRIDE, DEGREES = 128, 16, 25


def main():
    program, run, folder = (Path(each) for each in sys.argv[1:])
    stored = json.loads((folder / "warps.json").read_text())
    warps = {name: np.vstack([warp, [0, 0, 1]]) for name, warp in stored.items()}
    queries = [name for name in warps if name.startswith("queries")]
    pairs = [(name, f"index/{Path(name).parent.name}/1.jpg") for name in queries]
    files = [folder / name for pair in pairs for name in pair]
    lines = subprocess.check_output([program, run, *files], text=True).splitlines()

    points = np.vstack([np.indices((SIDE, SIDE)).reshape(2, -1), np.ones(SIDE * SIDE)])
    to_pillow = np.array([[1, 0, 0.5], [0, 1, 0.5], [0, 0, 1]])
    measured = []
    for (first, second), line in zip(pairs, lines, strict=True):
        warp = np.linalg.inv(warps[second] @ to_pillow) @ warps[first] @ to_pillow
        truth = warp[:2] @ points
        shared = ((truth >= 0) & (truth <= SIDE - 1)).all(0)
        inliers, *affine = map(float, line.split())
        distances = np.linalg.norm(np.reshape(affine, (2, 3)) @ points - truth, axis=0)
        turn = np.degrees(np.arctan2(warp[1, 0] - warp[0, 1], warp[0, 0] + warp[1, 1]))
        if shared.mean() >= 0.25:
            measured.append((distances[shared].mean() if inliers else np.inf, abs(turn)))
    errors, turns = np.transpose(measured)
    print(f"The median error of {len(errors)} warps is {np.median(errors):.1f} pixels")
    for name, chosen in ("up to", turns <= DEGREES), ("over", turns > DEGREES):
        within = (errors[chosen] <= STRIDE).sum()
        print(f"  turned by {name} {DEGREES} degrees: {within} of {chosen.sum()} within {STRIDE}")
    return 0 if np.median(errors) <= STRIDE else 1


if __name__ == "__main__":
    sys.exit(main())
