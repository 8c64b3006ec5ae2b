"""The peers' side of bench/input.py. Each is timed over one pass, after a few batches' warm-up."""

import argparse
import itertools
import json
import os
import resource
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Any

Batches = Iterable[tuple[Any, Any]]


def tensorflow_batches(options: argparse.Namespace) -> Batches:
    os.environ["TF_CPP_MIN_LOG_LEVEL"] = "2"
    import tensorflow as tf

    schema = {
        "image": tf.io.FixedLenFeature([], tf.string),
        "label_index": tf.io.FixedLenFeature([], tf.int64),
    }

    def prepare(record: Any) -> tuple[Any, Any]:
        features = tf.io.parse_single_example(record, schema)
        image = tf.io.decode_jpeg(features["image"], channels=3)
        image = tf.image.resize(image, [options.size] * 2, antialias=options.antialias)
        return tf.image.random_flip_left_right(image), features["label_index"]

    files = sorted(map(str, options.data.iterdir()))
    batches: Batches = (
        tf.data.TFRecordDataset(files, num_parallel_reads=tf.data.AUTOTUNE)
        .map(prepare, num_parallel_calls=tf.data.AUTOTUNE)
        .batch(options.batch)
        .prefetch(tf.data.AUTOTUNE)
    )
    return batches


def pytorch_batches(options: argparse.Namespace) -> Batches:
    """PyTorch has no reader of TFRecords, so it gets the same photos as files."""
    import torch
    from torchvision import datasets, transforms

    steps = [
        transforms.Resize([options.size] * 2),
        transforms.RandomHorizontalFlip(),
        transforms.PILToTensor(),
    ]
    photos = datasets.ImageFolder(options.data, transforms.Compose(steps))
    batches: Batches = torch.utils.data.DataLoader(
        torch.utils.data.ConcatDataset([photos] * options.copies),
        options.batch,
        num_workers=len(os.sched_getaffinity(0)),
    )
    return batches


def cpu_seconds() -> float:
    """Of this process, and of its workers once they have ended."""
    return sum(os.times()[:4])


def main() -> None:
    peers = {"tensorflow": tensorflow_batches, "pytorch": pytorch_batches}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer", choices=peers)
    parser.add_argument("data", type=Path)
    parser.add_argument("size", type=int)
    parser.add_argument("batch", type=int)
    parser.add_argument("--antialias", action="store_true")
    parser.add_argument("--copies", type=int, default=1)
    options = parser.parse_args()

    batches = peers[options.peer](options)
    list(itertools.islice(batches, 4))
    start, cpu_before = time.perf_counter(), cpu_seconds()
    images = sum(len(pixels) for pixels, _ in batches)
    seconds = time.perf_counter() - start
    figures = {
        "images_per_s": images / seconds,
        "cpu_ms": 1e3 * (cpu_seconds() - cpu_before) / images,
        # The DataLoader's workers are processes of their own, and their memory is not counted.
        "peak_rss_mb": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024,
    }
    print(json.dumps(figures))


if __name__ == "__main__":
    main()
