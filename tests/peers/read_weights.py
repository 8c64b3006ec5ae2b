"""Opens weights and checkpoints with the safetensors package: read_weights.py FILE..."""

import hashlib
import sys

from safetensors.numpy import load_file

DTYPES = {"float32": "f32", "int32": "i32", "uint32": "u32", "uint8": "u8", "int64": "i64"}

for path in sys.argv[1:]:
    entries = load_file(path)
    assert any(name.endswith("head/kernel") and v.shape == (128, 5) for name, v in entries.items())
    if "version" in entries:
        # By the rule in docs/formats.md.
        stored = entries.pop("checksum").tobytes().decode()
        digest = hashlib.sha256()
        for name, value in sorted(entries.items()):
            dtype = DTYPES.get(value.dtype.name, value.dtype.name)
            digest.update(f"{name} {dtype}{list(value.shape)}\n".encode() + value.tobytes())
        assert digest.hexdigest() == stored
    print(f"safetensors opens {path}: {len(entries)} entries")
