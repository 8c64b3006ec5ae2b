"""Writes a few valid files for each fuzzer to start from: seeds.py FOLDER."""

import gzip
import json
import struct
import sys
import zlib
from pathlib import Path


def with_checksum(data: bytes) -> bytes:
    crc = 0xFFFFFFFF
    for byte in data:
        crc ^= byte
        for _ in range(8):
            crc = crc >> 1 ^ (0x82F63B78 if crc % 2 else 0)
    crc ^= 0xFFFFFFFF
    return data + struct.pack("<I", ((crc >> 15 | crc << 17) + 0xA282EAD8) % 2**32)


def field(number: int, contents: bytes) -> bytes:
    return bytes([number << 3 | 2, len(contents)]) + contents


def tfrecord_seeds() -> list[bytes]:
    lists = {b"s": (1, b"text"), b"f": (2, struct.pack("<2f", 1, 2)), b"i": (3, b"\x05\x81\x01")}
    entries = [
        field(1, field(1, name) + field(2, field(kind, field(1, values))))
        for name, (kind, values) in lists.items()
    ]
    example = field(1, b"".join(entries))
    records = 3 * (with_checksum(struct.pack("<Q", len(example))) + with_checksum(example))
    return [example, records, gzip.compress(records, 0), zlib.compress(records)]


def idx_seeds() -> list[bytes]:
    images = struct.pack(">4I", 0x803, 2, 3, 4) + bytes(range(24))
    return [images, gzip.compress(images), struct.pack(">2I", 0x801, 2) + b"\1\2"]


def safetensors_seeds() -> list[bytes]:
    seeds = []
    for dtype, size in {"F32": 4, "F16": 2, "BF16": 2, "F64": 8, "BOOL": 1, "I16": 2}.items():
        entries = {
            "__metadata__": {"format": "pt"},
            "a": {"dtype": dtype, "shape": [2, 1], "data_offsets": [0, 2 * size]},
            "b": {"dtype": "U8", "shape": [], "data_offsets": [2 * size, 2 * size + 1]},
        }
        header = json.dumps(entries).encode()
        file = header + bytes(2 * size + 1)
        seeds += [file, struct.pack("<Q", len(header)) + file]
    return seeds


def csv_seeds() -> list[bytes]:
    texts = [
        'id,x,y,label\n1,1.5,-2e3,"a ""b"""\n2,"1,234.5",TRUE,rosé\n',
        "sep=;\r\nTitle;;\r\n\r\nx;y;class\r\n1,5;1.000;1,0\r\n2;3 000;2\r\n",
        '# note\n\tx\tkind\n0\t="07"\ta\n1\t2\tb\n',
        "1|2|a.jpg\n3|4|b.jpg\n",
    ]
    return [text.encode(encoding) for text in texts for encoding in ("utf-8", "utf-16", "cp1252")]


def jpeg_seeds() -> list[bytes]:
    def segment(marker: int, contents: bytes) -> bytes:
        return struct.pack(">BBH", 0xFF, marker, len(contents) + 2) + contents

    # A code of each length: 0, 10, 110 and so on. The first of the second table ends a block.
    tables = b"\0" + 16 * b"\1" + bytes(range(16))
    tables += b"\x10" + 16 * b"\1" + b"\0\1\x12\xf0" + bytes(range(0x23, 0x2F))
    unit = b"\xab\x4d\x31\xff\0\x5c" + bytes(12)
    seeds = []
    for components in (1, 3):
        ids = range(1, components + 1)
        frame = struct.pack(">BHHB", 8, 8, 16, components) + b"".join(
            bytes([i, 17, 0]) for i in ids
        )
        scan = bytes([components]) + b"".join(bytes([i, 0]) for i in ids) + b"\0\x3f\0"
        start = b"\xff\xd8" + segment(0xDB, b"\0" + 64 * b"\2") + segment(0xC0, frame)
        start += segment(0xC4, tables)
        seeds.append(start + segment(0xDA, scan) + unit + b"\xff\xd9")
        start += segment(0xDD, b"\0\1") + segment(0xDA, scan)
        seeds.append(start + unit + b"\xff\xd0" + unit + b"\xff\xd9")
    return seeds


for seeds in (tfrecord_seeds, idx_seeds, safetensors_seeds, csv_seeds, jpeg_seeds):
    folder = Path(sys.argv[1], seeds.__name__.removesuffix("_seeds"))
    folder.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(seeds()):
        (folder / f"seed-{number}").write_bytes(seed)
