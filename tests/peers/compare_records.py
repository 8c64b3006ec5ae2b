"""TFRecords between Lockstep and TensorFlow, both ways: compare_records.py PROGRAM DATA."""

import json
import os
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from pathlib import Path

import tensorflow as tf

PROGRAM, DATA = sys.argv[1], Path(sys.argv[2])
DTYPES = {"bytes_list": "bytes", "float_list": "f32", "int64_list": "i64"}


def lockstep(*words):
    return json.loads(subprocess.check_output([PROGRAM, "data", *words, "--json"]))


def read(files, compression=""):
    """Each record as {name: (dtype, values)}."""
    examples = []
    for record in tf.data.TFRecordDataset([str(file) for file in files], compression):
        example = {}
        for name, feature in tf.train.Example.FromString(record.numpy()).features.feature.items():
            kind = feature.WhichOneof("kind") or "float_list"
            example[name] = (DTYPES[kind], list(getattr(feature, kind).value))
        examples.append(example)
    return examples


def describe(examples):
    """What `data inspect` should say of the features."""
    columns = defaultdict(list)
    for example in examples:
        for name, feature in example.items():
            columns[name].append(feature)
    features = {}
    for name, column in columns.items():
        dtype = column[0][0]
        values = [value for _, some in column for value in some]
        (length,) = {len(some) for _, some in column}
        features[name] = {
            "dtype": dtype,
            "shape": [] if length == 1 else [length],
            "records": len(column),
        }
        if values and dtype == "i64":
            features[name]["values"] = [min(values), max(values)]
        if values and dtype == "bytes":
            features[name]["bytes"] = [min(map(len, values)), max(map(len, values))]
    return features


def check_inspect(file, compression=""):
    examples = read([file], compression)
    report = lockstep("inspect", file)
    assert report["records"] == len(examples), report
    assert report["features"] == describe(examples), (report, describe(examples))
    if "classes" in report:
        labels = [example[report["label"]][1][0] for example in examples]
        spelled = [x.decode() if isinstance(x, bytes) else str(x) for x in labels]
        assert report["classes"] == Counter(spelled), report
    print(f"inspect agrees on {file.name}: {len(examples)} records")


def check_pack(folder):
    photos = DATA / "flowers/photos"
    report = lockstep("pack", photos, "--out", folder / "whole", "--shards", "3")
    examples = read(sorted((folder / "whole").iterdir()))
    ids = [example["id"][1][0].decode() for example in examples]
    assert sorted(ids) == sorted(str(file.relative_to(photos)) for file in photos.glob("*/*"))
    assert report["records"] == len(examples)
    classes = sorted(path.name for path in photos.iterdir())
    for name, example in zip(ids, examples, strict=True):
        kind = name.split("/")[0]
        assert example["image"] == ("bytes", [(photos / name).read_bytes()])
        assert example["label"] == ("bytes", [kind.encode()])
        assert example["label_index"] == ("i64", [classes.index(kind)])
    lockstep("pack", photos, "--out", folder / "small", "--size", "48x64")
    for example in read((folder / "small").iterdir()):
        assert tf.io.decode_jpeg(example["image"][1][0]).shape == (48, 64, 3)
    print(f"TensorFlow reads what pack wrote: {len(examples)} records, whole and resized")


with tempfile.TemporaryDirectory() as scratch:
    os.environ["LOCKSTEP_CACHE"] = scratch
    for file in sorted((DATA / "tfrecords").glob("*/*.tfrecord*")):
        check_inspect(file, "GZIP" if file.suffix == ".gz" else "")
    for compression in ("GZIP", "ZLIB"):
        copy = Path(scratch, compression)
        with tf.io.TFRecordWriter(str(copy), compression) as writer:
            for record in tf.data.TFRecordDataset(str(DATA / "graphemes/val-674.tfrec")):
                writer.write(record.numpy())
        check_inspect(copy, compression)
    check_pack(Path(scratch))
