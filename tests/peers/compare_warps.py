"""Holds RANSAC's warps against those that made the views: compare_warps.py PROGRAM RUN FOLDER

Each query is paired with its instance's first view in the index. A pair's error is the mean distance
between the two warps' results, over the query's pixels that the other view shows too. Nine in ten
of the pairs that share a quarter of the query must be within the feature map's stride.
"""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np

SIDE, STRIDE = 128, 16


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
    errors = []
    for (first, second), line in zip(pairs, lines, strict=True):
        truth = (np.linalg.inv(warps[second] @ to_pillow) @ warps[first] @ to_pillow @ points)[:2]
        shared = ((truth >= 0) & (truth <= SIDE - 1)).all(0)
        inliers, *affine = map(float, line.split())
        distances = np.linalg.norm(np.reshape(affine, (2, 3)) @ points - truth, axis=0)
        if shared.mean() >= 0.25:
            errors.append(distances[shared].mean() if inliers else np.inf)
    within = sum(error <= STRIDE for error in errors)
    print(f"{len(errors)} of {len(pairs)} pairs share a quarter of the query")
    print(f"{within} of those are within {STRIDE} pixels; the median is {np.median(errors):.1f}")
    return 0 if within >= 0.9 * len(errors) else 1


if __name__ == "__main__":
    sys.exit(main())
