"""NumPy's side of bench/search.py: a matrix product, a partial sort, and a sort of what is left."""

import argparse
import json
import time
from pathlib import Path
from typing import Any

import numpy as np
from safetensors.numpy import load_file, save_file

COUNT = 100


def search(index: Any, queries: Any) -> Any:
    scores = queries @ index.T
    best = np.argpartition(scores, -COUNT, axis=1)[:, -COUNT:]
    order = np.argsort(-np.take_along_axis(scores, best, axis=1), axis=1)
    return np.take_along_axis(best, order, axis=1)


def peak_rss_mb() -> float:
    """Unlike getrusage's figure, this leaves out the parent's memory."""
    return int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) / 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("vectors", type=Path)
    parser.add_argument("output", type=Path)
    parser.add_argument("--block", type=int, help="queries at a time; by default all")
    options = parser.parse_args()
    vectors = load_file(options.vectors)
    index, queries = vectors["index"], vectors["queries"]
    search(index[:1000], queries[:100])

    block = options.block or len(queries)
    start = time.perf_counter()
    parts = [search(index, queries[i : i + block]) for i in range(0, len(queries), block)]
    print(json.dumps({"seconds": time.perf_counter() - start, "peak_rss_mb": peak_rss_mb()}))
    save_file({"positions": np.concatenate(parts)}, options.output)


if __name__ == "__main__":
    main()
