"""Runs clang-tidy on the files given, in parallel, for scripts/lint.

A file is skipped if it passed before with the same flags, configuration and clang-tidy, and the
same contents in itself and in each project header that it includes. The stamps lie in the user's
cache and do not depend on where the checkout is, so clones and worktrees share them.
"""

import hashlib
import json
import os
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / "build"
STAMPS = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "lockstep" / "tidy"
# The flags are GCC's. Its warnings are the build's business, and Clang does not know them all.
TIDY = ["clang-tidy-19", "--quiet", "--extra-arg=-Wno-everything"]


def compile_flags() -> dict[Path, list[str]]:
    """The compiler's command for each source file, without its output."""
    commands = {}
    for entry in json.loads((BUILD / "compile_commands.json").read_text()):
        words = shlex.split(entry["command"])
        output = words.index("-o")
        del words[output : output + 2]
        commands[Path(entry["file"]).resolve()] = [word for word in words if word != "-Werror"]
    return commands


def stamp_for(command: list[str], settings: bytes) -> Path | None:
    """Names all that a verdict depends on. None if the file's includes cannot be found."""
    rule = subprocess.run([*command, "-MM"], cwd=BUILD, capture_output=True, text=True, check=False)
    if rule.returncode != 0:
        return None
    digest = hashlib.sha256(settings)
    digest.update("\0".join(command).replace(str(ROOT), "").encode())
    for name in shlex.split(rule.stdout.replace("\\\n", " "))[1:]:
        digest.update(hashlib.sha256((BUILD / name).read_bytes()).digest())
    return STAMPS / digest.hexdigest()


def passes(source: Path, command: list[str] | None, settings: bytes) -> bool:
    """For a file that the build leaves out, clang-tidy borrows the flags of a neighbour."""
    stamp = stamp_for(command, settings) if command else None
    if stamp and stamp.exists():
        return True
    print(f"  {source}", file=sys.stderr, flush=True)
    result = subprocess.run(
        [*TIDY, "-p", BUILD, source], capture_output=True, text=True, check=False
    )
    if result.returncode != 0:
        print(result.stdout + result.stderr, flush=True)
    elif stamp:
        stamp.touch()
    return result.returncode == 0


def main() -> int:
    STAMPS.mkdir(parents=True, exist_ok=True)
    commands = compile_flags()
    version = subprocess.check_output([TIDY[0], "--version"]).splitlines()[0]
    settings = version + " ".join(TIDY).encode() + (ROOT / ".clang-tidy").read_bytes()
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        verdicts = [
            pool.submit(passes, source, commands.get(source.resolve()), settings)
            for source in map(Path, sys.argv[1:])
        ]
    return 0 if all(verdict.result() for verdict in verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
