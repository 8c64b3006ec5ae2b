"""Holds the public names and their signatures to tests/api/python.txt.

LOCKSTEP_RECORD_API=1 adds what is new to that record, and writes the module's stub anew. Nothing
ever takes a line out.
"""

import inspect
import os
import re
import sys
from pathlib import Path

import lockstep
from conftest import ROOT, run

RECORDS = "LOCKSTEP_RECORD_API" in os.environ


def public(thing=lockstep, path="lockstep", seen=()):
    """Each public name, with what it names."""
    yield path, thing
    if inspect.ismodule(thing) and thing not in seen:
        for name in thing.__all__:
            yield from public(getattr(thing, name), f"{path}.{name}", (*seen, thing))
    elif inspect.isclass(thing):
        # What it has from a public base is listed there.
        listed = [base for base in thing.__mro__[1:] if is_public(base) or not is_ours(base)]
        for name in dir(thing):
            if not name.startswith("_") and not any(hasattr(base, name) for base in listed):
                yield f"{path}.{name}", inspect.getattr_static(thing, name)


def is_ours(kind):
    return kind.__module__.startswith("lockstep")


def is_public(kind):
    parts = (*vars(lockstep).values(), lockstep, lockstep.optimizers.schedules)
    return any(inspect.ismodule(m) and kind.__name__ in getattr(m, "__all__", ()) for m in parts)


def lines_of(path, thing):
    """A parameter has a line of its own, with its position and default, so more may follow."""
    yield path
    if inspect.isclass(thing):
        yield from (
            f"{path} is a {base.__name__}"
            for base in thing.__mro__[1:]
            if is_ours(base) and is_public(base)
        )
        thing = thing.__init__ if inspect.isfunction(thing.__init__) else thing.__new__
    if inspect.isfunction(thing := getattr(thing, "__func__", thing)):
        parameters = [
            p
            for p in inspect.signature(thing).parameters.values()
            if p.name not in ("self", "cls", "_cls")
        ]
        for i, each in enumerate(parameters, 1):
            if each.kind is not each.VAR_KEYWORD:
                place = "" if each.kind is each.KEYWORD_ONLY else f" #{i}"
                yield f"{path}{place}: {each.replace(annotation=each.empty)}"


def test_every_recorded_name_is_still_there():
    file = ROOT / "tests/api/python.txt"
    recorded = file.read_text().splitlines()
    present = [line for path, thing in public() for line in lines_of(path, thing)]
    assert not set(recorded) - set(present), "Released programs rely on these lines."
    added = [line for line in present if line not in set(recorded)]
    if RECORDS:
        file.write_text("".join(f"{line}\n" for line in recorded + added))
    else:
        assert not added, "To promise these, run the test with LOCKSTEP_RECORD_API=1."


def test_everything_public_has_a_docstring():
    is_code = (
        inspect.ismodule,
        inspect.isclass,
        inspect.isfunction,
        lambda each: isinstance(each, property),
    )
    assert not [
        path
        for path, thing in public()
        if any(test(thing) for test in is_code) and not inspect.getdoc(thing)
    ]


def test_the_modules_stub_is_current():
    run(
        sys.executable,
        "-m",
        "nanobind.stubgen",
        "--quiet",
        "-m",
        "lockstep._native",
        "-o",
        "native.pyi",
    )
    made, kept = Path("native.pyi").read_text(), ROOT / "python/lockstep/_native.pyi"
    if RECORDS:
        kept.write_text(made)
    assert kept.read_text() == made, "Run the test with LOCKSTEP_RECORD_API=1."


def test_the_python_in_the_docs_uses_names_that_exist():
    known = {path for path, _ in public()}
    for page in (ROOT / "README.md", *(ROOT / "docs").glob("*.md")):
        for block in re.findall(r"```python\n(.*?)```", page.read_text(), re.DOTALL):
            compile(block, page, "exec")
            assert set(re.findall(r"\blockstep(?:\.\w+)+", block)) <= known
