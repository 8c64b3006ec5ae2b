"""Checks that folders depend one way only, as docs/architecture.md lists them."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
INCLUDE = re.compile(r'#\s*include\s*(["<])([^">]+)')


def folders_in_order() -> list[str]:
    page = (ROOT / "docs/architecture.md").read_text()
    return re.findall(r"^\| `src/(\w+)` \|", page, re.MULTILINE)


def includes(folder: Path) -> Iterator[tuple[str, str, bool]]:
    """Each include's place and name, and whether it is in quotes."""
    for path in sorted(folder.rglob("*.[ch]pp")):
        for number, line in enumerate(path.read_text().splitlines(), 1):
            if found := INCLUDE.match(line):
                yield f"{path.relative_to(ROOT)}:{number}", found[2], found[1] == '"'


def faults() -> Iterator[str]:
    order = folders_in_order()
    for folder in sorted((ROOT / "src").iterdir()):
        if folder.is_dir() and folder.name not in order:
            yield f"src/{folder.name}: add it to the folders in docs/architecture.md"
    for rank, name in enumerate(order):
        for place, header, _ in includes(ROOT / "src" / name):
            if header.split("/")[0] in order[rank + 1 :]:
                yield f"{place}: {header} is in a folder that comes after src/{name}"
    for place, header, _ in includes(ROOT / "include"):
        if not header.startswith("lockstep/") and re.search(r"[./]", header):
            yield f"{place}: a public header may use only others and the standard library"
    for user in ("cli", "examples"):
        for place, header, is_quoted in includes(ROOT / user):
            is_private = is_quoted and ((ROOT / "src" / header).exists() or "src/" in header)
            if is_private:
                yield f"{place}: {user} may use only the public headers"


if __name__ == "__main__":
    sys.exit("\n".join(faults()) or 0)
