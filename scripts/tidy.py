"""Runs clang-tidy on the files given, in parallel, for scripts/lint.

Most of clang-tidy's time goes to the headers that every file includes, so files with the same flags
are checked several to a translation unit.

A file is skipped if it passed before with the same flags, configuration and clang-tidy, and the
same contents in itself and in each project header that it includes. The stamps lie in the user's
cache and do not depend on where the checkout is, so clones and worktrees share them.
"""

import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / "build"
STAMPS = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "lockstep" / "tidy"
# The flags are GCC's. Its warnings are the build's business, and Clang does not know them all.
TIDY = ["clang-tidy-19", "--quiet", "--extra-arg=-Wno-everything"]
CONFIG = ROOT / ".clang-tidy"
MOST_IN_A_UNIT = 16


@dataclass
class Source:
    path: Path
    command: tuple[str, ...]
    """The compiler and its flags."""
    stamp: Path | None = None


def run(command: list[str | Path]) -> subprocess.CompletedProcess[str]:
    return subprocess.run(command, cwd=BUILD, capture_output=True, text=True, check=False)


def compile_commands() -> dict[Path, tuple[str, ...]]:
    """The compiler's command for each source file, without its input and output."""
    commands = {}
    for entry in json.loads((BUILD / "compile_commands.json").read_text()):
        words = shlex.split(entry["command"])
        flags = words[: words.index("-o")]
        commands[Path(entry["file"]).resolve()] = tuple(f for f in flags if f != "-Werror")
    return commands


def command_for(path: Path, commands: dict[Path, tuple[str, ...]]) -> tuple[str, ...]:
    """A file that this build leaves out borrows the flags of the one nearest to it."""
    return commands[max(commands, key=lambda known: len(os.path.commonpath([known, path])))]


def stamp_for(source: Source, settings: bytes) -> Path | None:
    """Names all that a verdict depends on. None if the file's includes cannot be found."""
    if (rule := run([*source.command, "-MM", source.path])).returncode != 0:
        return None
    digest = hashlib.sha256(settings)
    digest.update("\0".join(source.command).replace(str(ROOT), "").encode())
    for name in shlex.split(rule.stdout.replace("\\\n", " "))[1:]:
        digest.update(hashlib.sha256((BUILD / name).read_bytes()).digest())
    return STAMPS / digest.hexdigest()


def into_units(sources: list[Source]) -> list[list[Source]]:
    alike = defaultdict(list)
    for source in sources:
        # Highway's files include themselves, once for each instruction set, and programs clash.
        text = source.path.read_text()
        alone = source.stamp is None or "foreach_target.h" in text or "int main(" in text
        alike[source.path if alone else source.command].append(source)
    units = [
        group[start : start + MOST_IN_A_UNIT]
        for group in alike.values()
        for start in range(0, len(group), MOST_IN_A_UNIT)
    ]
    return sorted(units, key=len, reverse=True)


def for_clang(command: tuple[str, ...]) -> list[str]:
    """The flags, with the precompiled header read as text, since Clang cannot load GCC's.

    Without that header, a file that leans on it would pass or fail by its neighbours in a unit.
    """
    flags = list(command[1:])
    if "-include" in flags:
        at = flags.index("-include")
        flags[at : at + 1] = ["-Xclang", "-include", "-Xclang"]
    return flags


def passes(unit: list[Source]) -> bool:
    flags = ["--", *for_clang(unit[0].command), "-ferror-limit=0"]
    if len(unit) == 1:
        result = run([*TIDY, unit[0].path, *flags])
    else:
        with tempfile.NamedTemporaryFile("w", suffix=".cpp") as joined:
            joined.writelines(f'#include "{source.path}"  // NOLINT\n' for source in unit)
            joined.flush()
            tidy: list[str | Path] = [*TIDY, f"--config-file={CONFIG}", joined.name]
            # Files' private names may clash. A run with one cheap check finds those that do.
            parsed = run([*tidy, "--checks=-*,readability-duplicate-include", *flags])
            if "clang-diagnostic-error" in parsed.stdout:
                blamed = set(re.findall(r"^(\S+):\d+:\d+: error:", parsed.stdout, re.MULTILINE))
                first = [source for source in unit if str(source.path) not in blamed]
                if len(first) in (0, len(unit)):
                    first = unit[: len(unit) // 2]
                verdicts = [passes(first), passes([s for s in unit if s not in first])]
                return all(verdicts)
            result = run([*tidy, *flags])
    if result.returncode != 0:
        print(result.stdout + result.stderr, flush=True)
        return False
    for source in unit:
        print(f"  {source.path.relative_to(ROOT)}", file=sys.stderr, flush=True)
        if source.stamp:
            source.stamp.touch()
    return True


def main() -> int:
    STAMPS.mkdir(parents=True, exist_ok=True)
    commands = compile_commands()
    version = subprocess.check_output([TIDY[0], "--version"]).splitlines()[0]
    settings = version + " ".join(TIDY).encode() + CONFIG.read_bytes()
    paths = [Path(name).resolve() for name in sys.argv[1:]]
    sources = [Source(path, command_for(path, commands)) for path in paths]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        stamps = pool.map(lambda source: stamp_for(source, settings), sources)
        for source, stamp in zip(sources, stamps, strict=True):
            source.stamp = stamp
        pending = [source for source in sources if not (source.stamp and source.stamp.exists())]
        verdicts = list(pool.map(passes, into_units(pending)))
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
